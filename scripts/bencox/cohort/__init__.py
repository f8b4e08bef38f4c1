"""From any source to the one cohort type."""
