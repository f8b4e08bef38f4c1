"""The configuration as typed objects: merged, checked, and cut into what each job depends on."""
