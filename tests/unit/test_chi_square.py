import numpy as np
import pytest
from scipy.stats import chi2

from bencox.evaluation.chi_square import chi_square_p


@pytest.mark.parametrize("freedom", [1, 2, 3, 4, 9, 10, 75])
def test_the_tail_matches_scipy(freedom):
    statistics = [-1e-12, 0, *np.geomspace(1e-8, 1200, 40), np.inf, np.nan]
    found = [chi_square_p(statistic, freedom) for statistic in statistics]
    np.testing.assert_allclose(found, chi2.sf(statistics, freedom), rtol=1e-10)
