"""What stan/native/large_effects.hpp proposes large effects from.

That is a quadratic log likelihood, along the axes on which both it and the dense part's Gaussian
prior are diagonal. Integrating the dense part out then only damps each axis, by 1 + its variance.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy.special import logsumexp

from bencox.arrays import Array, chunks
from bencox.prepare.hierarchy import Coexpression
from bencox.sampling.candidates import Candidates
from bencox.sampling.design_file import rounded
from bencox.sampling.laplace import LaplaceFit
from bencox.sampling.prior_parts import StanData

LEVELS = 0.02 * 2 ** np.arange(0, 8, 0.5)  # of the effect SD, of all blocks together
CLEAR_ODDS, MOST_ROUNDS = 3, 3
# Large effects can be clear only once the dense part has shrunk, so these shares of it are tried.
SHRUNK_TO = np.array([1, 0.5, 0.25, 0.1])


class Proposals:
    """Making them refits `fit` with the large effects that are clear, since those change the effect
    SDs and the shape of the likelihood."""

    def __init__(
        self, fit: LaplaceFit, candidates: Candidates, coexpression: Coexpression | None
    ) -> None:
        self.fit, self.coexpression, self.odds = fit, coexpression, candidates.odds
        self.modules, self.prior, self.slab = candidates.modules, candidates.chance, candidates.slab
        values = self._own(fit.design.features)
        self.values = np.hstack([values @ self.modules.T, values], dtype=np.float32)
        self.clear: list[int] = []
        self._approximate()
        for _ in range(MOST_ROUNDS):
            if set(clear := self._clear_effects()) <= set(self.clear):
                break
            self.clear = clear
            fit.settle(self.values[:, clear] * self.slab[clear])
            self._approximate()

    def _own(self, rows: Array) -> Array:
        """A large effect is one gene's alone, even where dense ones spread to its neighbours."""
        rows = rows[:, : self.modules.shape[1]]
        return self.coexpression.inverse.applied_to(rows) if self.coexpression else rows

    def _approximate(self) -> None:
        """Along each axis, the log likelihood is slope t - t^2 / 2."""
        fit = self.fit
        self.level = math.hypot(*(own.effect_sd for own in fit.blocks))
        sds = fit.effect_sds[:, None] / self.level
        variances, vectors = np.linalg.eigh(sds * fit.information * sds.T)
        # The kernel works on groups of eight axes, so empty ones fill the last.
        kept = variances > 1e-7 * variances.max()
        padding = (0, -kept.sum() % 8)
        self.variances, vectors = (
            np.pad(variances[kept], padding),
            np.pad(vectors[:, kept], [(0, 0), padding]),
        )
        self.from_theta = (vectors * np.sqrt(self.variances) / sds).T
        self.to_theta = sds * vectors / np.sqrt(np.where(self.variances > 0, self.variances, 1))
        parts = [
            own.axes.to_features(self.from_theta[:, own.columns] / own.unit, np.float32)
            for own in fit.blocks
        ]
        self.drift = fit.drift @ self.to_theta
        dense = np.hstack([*parts, self.drift.T], dtype=np.float32)
        del parts  # a transcriptome's are large
        own = self._own(dense)
        self.columns = np.hstack([own @ self.modules.T, *[own] * bool(self.coexpression), dense])
        self.first_dense = self.columns.shape[1] - dense.shape[1]
        self.loadings = self.columns[:, : len(self.prior)]  # axes x candidates
        self.usual = self.loadings[:, self.clear] @ (fit.large_sizes * self.slab[self.clear])
        self.slope = fit.slope @ self.to_theta + self.usual

    def _by_level(self, levels: Array) -> tuple[Array, Array, Array]:
        """What the dense part leaves of each axis; and each candidate's slope and curvature."""
        kept = (1 / (1 + levels[:, None] ** 2 * self.variances)).astype(np.float32)
        parts = chunks(*self.loadings.shape[::-1])
        curvature = np.hstack([kept @ self.loadings[:, part] ** 2 for part in parts])
        return kept, (kept * self.slope).astype(np.float32) @ self.loadings, curvature

    def _forward(self, kept: Array, slope: Array, curvature: Array) -> Iterator[tuple[int, float]]:
        """Forward selection: each next feature, and the log odds of one effect more."""
        precision, found = curvature + self.slab**-2, list[int]()
        shared = np.zeros((0, len(slope)))
        for odds in self.odds[: len(slope)]:
            log_odds = (
                np.log(self.prior / self.slab / np.sqrt(precision)) + slope**2 / precision / 2
            )
            log_odds[found] = -np.inf
            found.append(best := int(log_odds.argmax()))
            if (gain := logsumexp(log_odds) + np.log(odds * len(found) / CLEAR_ODDS)) < -1:
                return
            yield best, gain
            # One step of a Cholesky decomposition integrates its effect out.
            row = (kept * self.loadings[:, best]) @ self.loadings - shared[:, best] @ shared
            shared = np.vstack([shared, row / np.sqrt(precision[best])])
            slope = slope - row * slope[best] / precision[best]
            precision = np.maximum(precision - shared[-1] ** 2, self.slab**-2)

    def _clear_effects(self) -> list[int]:
        """The likeliest set that is found, at any of a few effect SDs."""
        levels, tried = self.level * SHRUNK_TO, list[tuple[float, list[int]]]()
        for level, kept, *of_candidates in zip(levels, *self._by_level(levels), strict=True):
            evidence = ((1 - kept) @ self.slope**2 + np.log(kept).sum()) / 2
            tried.append((evidence - level / self.fit.mean_effect_sd, []))
            for feature, gain in self._forward(kept, *of_candidates):
                tried.append((tried[-1][0] + gain, [*tried[-1][1], feature]))
        return max(tried)[1]

    def for_engine(self, directions: Array) -> tuple[StanData, tuple[Array, ...]]:
        """Its data, and the parts of its file. `directions` are those, over theta, along which the
        sampler's coordinates follow the large effects."""
        fit, columns = self.fit, self.columns
        width = 32 * math.ceil(columns.shape[1] / 32)
        units, words = (
            np.empty(width, np.float32),
            np.empty((len(columns), width // 32, 16), np.int32),
        )
        for runs in chunks(width // 32, 32 * len(columns)):
            own = slice(32 * runs.start, 32 * runs.stop)
            padding = len(units[own]) - columns[:, own].shape[1]
            units[own], words[:, runs] = rounded(np.pad(columns[:, own], [(0, 0), (0, padding)]))
        shifts = np.vstack([self.drift, -directions @ self.from_theta.T])
        data: StanData = {
            "large_candidates": len(self.prior),
            "large_first_dense": self.first_dense,
            "large_width": width,
            "large_odds": self.odds.tolist(),
            "large_prior": self.prior.tolist(),
            "large_slab": self.slab.tolist(),
            "large_levels": LEVELS.tolist(),
            "large_axis_variances": self.variances.tolist(),
            "large_usual_sds": [own.effect_sd / self.level for own in fit.blocks],
            "large_usual_shifts": (shifts @ self.usual).tolist(),
        }
        by_level = np.hstack(self._by_level(LEVELS)[1:])
        values = self.values.T.take(fit.design.risk_sets.order, axis=1)
        return data, (units, words, by_level, shifts.T.astype(np.float32, order="C"), values)
