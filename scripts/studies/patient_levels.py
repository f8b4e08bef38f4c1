"""Whether a new patient's 95% interval holds their true risk, if the model sees only some of it."""

import numpy as np

from bencox.arrays import DAYS_PER_YEAR, Array, stream, stream_seed
from bencox.cohort.cohort import Cohort, cohort_in_memory
from bencox.fitting.fit import fit
from bencox.inputs.columns import Columns
from bencox.inputs.patients import Patients
from bencox.model.risk import predict_risks
from bencox.settings.analyses import FilterSettings, PosteriorSettings
from bencox.settings.cohorts import ALL, EXPRESSION, CovariateSettings
from bencox.settings.models import Ben, Signature
from bencox.settings.resolved import ComponentSettings, FitSettings
from studies.short_fits import SHORT_CHAINS, Rows
from studies.simulate import (
    as_cohort,
    simulate_genes,
    simulate_outcome,
    simulate_truth,
    true_risk,
)

TRAINING, NEW, GENES, PROTEINS = 300, 200, 100, 10
COMPONENT = ComponentSettings(
    blocks=["protein"], covariates={"age": CovariateSettings(column="age", type="numeric")}
)


def _cohort(x: Array, time: Array, event: Array) -> Cohort:
    """The columns of `x` are the genes, the proteins and age."""
    genes, proteins = (as_cohort(own, time, event) for own in (x[:, :GENES], x[:, GENES:-1]))
    ages = [["" if np.isnan(age) else str(age)] for age in x[:, -1]]
    blocks = {EXPRESSION: genes.patients.expression, "protein": proteins.patients.expression}
    patients = Patients(blocks, Columns("simulated", ["age"], ages, genes.patients.ids))
    return cohort_in_memory(patients, genes.outcome, "simulated event")


def patient_risk_levels(seed: int, number: int) -> Rows:
    """The share of new patients whose interval holds their 5-year risk; NaN if they get none."""
    days = np.array([5 * DAYS_PER_YEAR])
    for truth, strength in (("no signal", 0), ("signal", 1)):
        random = stream(seed, "patient levels", truth, number)
        x = simulate_genes(random, TRAINING + NEW, GENES + PROTEINS + 1)
        genes = simulate_truth(random, x[:, :GENES], "dense", 0, strength=0.7)
        proteins = simulate_truth(random, x[:, GENES:-1], "dense", 0, strength=0.5)
        eta = strength * x @ np.r_[genes, proteins, 0.5]
        outcome, true = simulate_outcome(random, eta), true_risk(eta[TRAINING:], 5)
        train = _cohort(x, *outcome).take(range(TRAINING))
        own_seed = stream_seed(seed, truth, number)
        settings = FitSettings(
            method=Ben(hyperprior="scaled", scaling="robust"),
            components=[COMPONENT],
            seed=own_seed,
            filter=FilterSettings(variance_quantile=0),
            sampler=SHORT_CHAINS.only(PosteriorSettings, seed=own_seed),
        )
        full = fit("full", train, settings).model
        projected = settings.model_copy(update={"method": Signature(of="full")})
        signature = fit("signature", train, projected, full=full).model
        for quantity, model, gaps in (
            ("risk of a complete patient", full, slice(0)),
            ("risk by a signature", signature, slice(0)),
            ("risk with a missing covariate", full, slice(-1, None)),
            ("risk with a missing block", full, slice(GENES, -1)),
        ):
            seen = x.copy()
            seen[:, gaps] = np.nan
            new = _cohort(seen, *outcome).patients.take(range(TRAINING, len(x)))
            risks = predict_risks(model, new, days, days)[ALL]
            lower, upper = risks.lower[:, 0], risks.upper[:, 0]
            held = ((lower <= true) & (true <= upper))[~np.isnan(lower)]
            share = held.mean() if len(held) else np.nan
            yield {"truth": truth, "quantity": quantity, "kind": "interval", "held": share}
