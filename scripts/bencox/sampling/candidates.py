"""What may have a large effect, and how likely that is before the outcomes are seen."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

from bencox.arrays import Array
from bencox.prepare.design import Design
from bencox.prepare.modules import find_modules
from bencox.prepare.periods import BY_PERIOD
from bencox.sampling.laplace import block_units

# A large effect's prior SD, per SD of its block's features. A patient with a rare mutation or an
# outlying value is many SDs out, so there is a limit too for the patient whom it moves most.
SLAB_PER_SD, MOST_IN_A_PATIENT = 0.35, 1.0
FIRST, FURTHER = 0.1, 0.6  # prior odds of one large effect against none, and of each further one
MODULES_SHARE = 0.05  # of the prior, in a block that has modules


def describe_prior(slots: int) -> str:
    """For the methods."""
    return (
        f"beside these, up to {slots} large effects, each of one feature or of a module of"
        f" correlated ones, ~ Normal(0, {SLAB_PER_SD}²) per SD (narrower where that would move a"
        f" patient's log hazard with an SD above {MOST_IN_A_PATIENT:g}), with prior odds of"
        f" {FIRST} for the first and {FURTHER} for each further one"
    )


@dataclass(frozen=True)
class Candidates:
    """The modules, and then the features."""

    modules: Array  # modules x features
    block: Array  # the number of each one's block
    variance: Array  # between the patients
    chance: Array  # that a given large effect is this one's
    slab: Array  # the prior SD of that effect
    odds: Array  # of one large effect more than 0, 1, and so on

    @staticmethod
    def of(design: Design, slots: int) -> "Candidates":
        """A large effect is common to all periods, and to all studies."""
        blocks = [
            own for name, own in design.blocks.items() if not name.endswith(BY_PERIOD.format(""))
        ]
        modules = [find_modules(design.features[:, own]) for own in blocks]
        counts = np.array([own.shape for own in modules]).T
        of_modules, ones = MODULES_SHARE * (counts[0] > 0), np.ones(len(blocks))
        per_unit = SLAB_PER_SD * np.sqrt(counts[1]) * block_units(design)[: len(blocks)]

        def each(of_modules: Array, of_features: Array) -> Array:
            return np.repeat(np.r_[of_modules, of_features], counts.ravel())

        features = [design.features[:, own] for own in blocks]
        activities = [x @ own.T.astype(x.dtype) for x, own in zip(features, modules, strict=True)]
        furthest = [np.maximum(x.max(axis=0), -x.min(axis=0)) for x in (*activities, *features)]
        most = MOST_IN_A_PATIENT / np.concatenate(furthest).clip(1e-9)
        return Candidates(
            block_diag(*modules),
            each(*[np.arange(len(blocks))] * 2),
            np.concatenate([np.ones(counts[0].sum()), *(x.var(axis=0) for x in features)]),
            # Each block is as likely, or a transcriptome would drown a few mutations.
            each(of_modules / counts[0].clip(1), (1 - of_modules) / counts[1]) / len(blocks),
            np.minimum(each(SLAB_PER_SD * ones, per_unit), most),
            np.r_[FIRST, np.full(slots - 1, FURTHER)],
        )

    def add_to(self, beta: Array, slots: Array) -> tuple[Array, Array]:
        """Add an engine's `slots` to its draws of the dense coefficients, in place. Returns draws x
        slots, with the term that has a large effect of its own, or -1; and draws x blocks, with
        the variance that all large effects add to the log hazard, each taken alone."""
        held, sizes = slots[:, ::2].astype(np.int32), slots[:, 1::2]
        for number, weights in enumerate(self.modules):
            rows, places = np.nonzero(held == number)
            members = np.flatnonzero(weights)
            beta[np.ix_(rows, members)] += np.outer(sizes[rows, places], weights[members])
        terms = np.maximum(held - len(self.modules), -1)
        rows, places = np.nonzero(terms >= 0)
        beta[rows, terms[rows, places]] += sizes[rows, places]
        within = self.block[held][..., None] == np.arange(self.block.max() + 1)
        return terms, np.einsum("ds,dsb->db", sizes**2 * self.variance[held], within)
