"""The one evaluation path.

Metrics take a matrix of patient weights, one row a bootstrap replicate, and give one value a row:
NaN where it is undefined. The estimate itself is the row of ones.
"""
