"""Survival arithmetic that knows nothing of genes or files."""
