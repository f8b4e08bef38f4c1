"""The one evaluation path.

Metrics take a matrix of patient weights, one row per bootstrap replicate, and give each row a
value: NaN where it is undefined. The estimate itself is the row of ones.
"""
