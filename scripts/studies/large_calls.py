"""Whether a probability of a large effect means what it says, in simulated cohorts."""

import numpy as np

from bencox.arrays import stream, stream_seed
from bencox.settings.analyses import PosteriorSettings
from bencox.settings.models import Ben
from studies.short_fits import Rows, fit_simulated
from studies.simulate import as_cohort, simulate_genes, simulate_outcome, standardised

PATIENTS, GENES = 300, 500
CHAINS = PosteriorSettings(chains=2, draws=500, continuations=0)
# Each truth's number of large effects, the SD of its small effects' part of the log hazard, and
# the correlation within blocks of ten genes.
TRUTHS = {
    "noise": (0, 0, 0.5),
    "small effects": (0, 0.8, 0.5),
    "large effects": (4, 0, 0.5),
    "both": (4, 0.5, 0.5),
    "near copies": (4, 0, 0.9),
}


def large_calls(seed: int, number: int) -> Rows:
    """A row for each group of features in tables/large_effects.tsv, and one that has none."""
    for truth, (count, dense_sd, within) in TRUTHS.items():
        random = stream(seed, "large calls", truth, number)
        x = standardised(simulate_genes(random, PATIENTS, GENES, within=within), PATIENTS)
        beta = dense_sd * random.standard_normal(GENES) / np.sqrt(GENES)
        planted = random.choice(GENES, count, replace=False)
        beta[planted] += random.choice([-1, 1], count) * random.uniform(0.25, 0.6, count)
        cohort = as_cohort(x, *simulate_outcome(random, x @ beta))
        method = Ben(hyperprior="scaled", scaling="robust")
        fitted = fit_simulated(cohort, method, stream_seed(seed, truth, number), CHAINS)
        groups = fitted.model.components[0].details["large_effects"]
        for features, probability in [
            ([], 0),
            *((own["features"], own["probability"]) for own in groups),
        ]:
            yield {
                "truth": truth,
                "planted": count,
                "features": len(features),
                "probability": probability,
                "real": bool(np.isin(features, planted).any()),
            }
