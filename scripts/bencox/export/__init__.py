"""A model in forms that need no bencox: a CSV, an R script and a calculator."""
