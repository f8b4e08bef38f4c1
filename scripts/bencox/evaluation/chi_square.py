"""The chi-square distribution's tail. Importing SciPy for it would double a short step's time."""

import math


def chi_square_p(statistic: float, freedom: float) -> float:
    """A finite sum, since the degrees of freedom are whole (Abramowitz and Stegun, 26.4.4-5)."""
    if math.isnan(statistic):
        return math.nan
    if not 0 < statistic < math.inf:
        return float(statistic <= 0)
    half, odd = statistic / 2, freedom % 2
    powers = (k + odd / 2 for k in range(int(freedom) // 2))
    return odd * math.erfc(math.sqrt(half)) + sum(
        math.exp(power * math.log(half) - half - math.lgamma(power + 1)) for power in powers
    )
