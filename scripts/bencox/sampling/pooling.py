"""The posteriors of several imputations, as one.

Their chains sample different posteriors, so R-hat across imputations would mean nothing. Each is
judged alone, on all its draws, and then gives an equal share of them to the pool.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bencox.arrays import evenly_spaced
from bencox.sampling.diagnostics import Posterior
from bencox.sampling.draws import IMPUTATION, Draws
from bencox.sampling.gate import Verdict

MOST_VALUES_UNTHINNED = 75_000_000


def share_of(posterior: Posterior, planned_draws: int, imputations: int) -> Posterior:
    """Thinned, so that the pool has the `planned_draws` per chain of one fit. A fit that went on
    for longer gets no more weight for it. A transcriptome's extended chains are thinned alike."""
    draws = posterior.draws
    extended = draws.beta.shape[1] > planned_draws
    if imputations == 1 and not (extended and draws.beta.size > MOST_VALUES_UNTHINNED):
        return posterior
    kept = evenly_spaced(draws.beta.shape[1], math.ceil(planned_draws / imputations))
    thinned = Draws(
        draws.terms,
        draws.beta.take(kept, axis=1),
        {name: own[:, kept] for name, own in draws.hyperparameters.items()},
        {name: own[:, kept] if own.ndim == 2 else own for name, own in draws.statistics.items()},
        None if draws.large is None else draws.large[:, kept],
    )
    return replace(posterior, draws=thinned)


def _pooled_draws(parts: Sequence[Draws]) -> Draws:
    """Each chain runs through the imputations in turn."""
    first = parts[0]
    statistics = {
        name: np.hstack([part.statistics[name] for part in parts]) if own.ndim == 2 else own
        for name, own in first.statistics.items()
    }
    statistics[IMPUTATION] = np.hstack(
        [np.full(part.beta.shape[:2], number) for number, part in enumerate(parts, 1)]
    )
    hyperparameters = {
        name: np.hstack([part.hyperparameters[name] for part in parts])
        for name in first.hyperparameters
    }
    beta, large = [own.beta for own in parts], [own.large for own in parts if own.large is not None]
    return Draws(
        first.terms,
        np.hstack(beta),
        hyperparameters,
        statistics,
        np.hstack(large) if large else None,
    )


def _worst(tables: Sequence[pd.DataFrame], draws: Draws) -> pd.DataFrame:
    """Each parameter's pooled median, and its worst diagnostics in any imputation."""
    medians = [np.median(own) for own in draws.hyperparameters.values()]
    medians += list(np.median(draws.coefficients, axis=0))
    if tables[0]["parameter"].tolist()[len(draws.hyperparameters) :] != draws.terms:
        medians = [np.nan] * len(tables[0])  # a fold was judged by its scores
    return tables[0].assign(
        median=np.array(medians, float),
        rhat=np.max([own["rhat"] for own in tables], axis=0),
        ess_bulk=np.min([own["ess_bulk"] for own in tables], axis=0),
        ess_tail=np.min([own["ess_tail"] for own in tables], axis=0),
    )


def _pooled_verdict(verdicts: Sequence[Verdict]) -> Verdict:
    """One failure fails the pool. The first is explained, since the rest are mostly alike."""
    failed = [number for number, own in enumerate(verdicts, 1) if not own.converged]
    warned = [number for number, own in enumerate(verdicts, 1) if own.warnings]
    problems, notes = [], []
    if failed:
        problems = [f"in imputation {failed[0]}, {own}" for own in verdicts[failed[0] - 1].problems]
        problems.insert(0, f"{len(failed)} of {len(verdicts)} imputations did not converge")
    if warned:
        where = f"in imputation {warned[0]} ({len(warned)} of {len(verdicts)} have such a warning)"
        notes = [f"{where}, {own}" for own in verdicts[warned[0] - 1].warnings]
    return Verdict(not failed, problems, notes)


def pool(shares: Sequence[Posterior]) -> Posterior:
    if len(shares) == 1:
        return shares[0]
    draws = _pooled_draws([own.draws for own in shares])
    chains = [own.chains.assign(**{IMPUTATION: k}) for k, own in enumerate(shares, 1)]
    return Posterior(
        draws,
        _worst([own.parameters for own in shares], draws),
        pd.concat(chains, ignore_index=True),
        _pooled_verdict([own.verdict for own in shares]),
    )
