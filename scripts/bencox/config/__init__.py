"""The configuration: merged, checked, and cut into what each job depends on."""
