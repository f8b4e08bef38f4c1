"""The gate that a fit must pass, and its verdict."""

from dataclasses import dataclass

RHAT_BELOW, ESS_ABOVE, MOST_DIVERGENT = 1.01, 400, 0.001
GATE_IN_WORDS = (
    f"R-hat < {RHAT_BELOW} and bulk and tail effective sample sizes > {ESS_ABOVE} for every"
    f" parameter, and at most {MOST_DIVERGENT:.1%} divergent iterations"
)


@dataclass(frozen=True)
class Verdict:
    converged: bool
    problems: list[str]
    warnings: list[str]


@dataclass(frozen=True)
class JudgedFit(Verdict):
    """A verdict, with the fit of the workflow that it is about."""

    analysis: str
    split: str
    model: str
    cause: str
    stan_version: str
