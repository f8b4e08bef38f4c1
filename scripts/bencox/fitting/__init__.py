"""From training patients to a fitted model, by every method."""
