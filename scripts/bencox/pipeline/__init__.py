"""The workflow: what its rules need of the plan, and the steps that they run."""
