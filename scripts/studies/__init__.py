"""Studies of the method itself, on simulated and real cohorts."""
