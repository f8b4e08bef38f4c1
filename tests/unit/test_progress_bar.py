"""The estimator's progress bar."""

import pytest

from bencox.sampling.progress import ProgressBar


@pytest.mark.parametrize("last", [100, 60])  # CmdStan is polled, so its last report may be early
@pytest.mark.parametrize("extensions", [0, 1, 2])
def test_each_extension_of_the_chains_has_a_line_that_says_why(capsys, last, extensions):
    bar = ProgressBar(2)
    for _ in range(1 + extensions):
        for chain in (1, 2):
            for done in range(10, last + 1, 10):
                bar(chain, done, 100)
    bar.close()
    lines = capsys.readouterr().err.removesuffix("\n").split("\n")
    assert all(line.endswith("100%") for line in lines)
    said = ["not converged; extending the chains" in line for line in lines]
    assert said == [False] + [True] * extensions
