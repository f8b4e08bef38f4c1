"""Only models that differ in a block alone can say what it adds."""

import pandas as pd
import pytest

from bencox.report.blocks import block_pairs
from bencox.report.findings import findings
from bencox.settings.plan import Plan
from helpers import COVARIATES, table_cohort

BOTH = {"blocks": ["expression", "mutations"]}
RIDGE, BEN = {"method": "ridge"}, {"method": "ben", "hyperprior": "scaled"}
CLINICAL = {"method": "cox", "genes": False, "covariates": True}


def resolved(reference, model):
    blocks = {
        "mutations": {"kind": "mutation", "columns": "*_mut"},
        "cna": {"kind": "copy_number", "columns": "*_cnv"},
    }
    config = {
        "cohorts": {"mine": table_cohort("unread.csv", covariates=COVARIATES, blocks=blocks)},
        "models": {"a": reference, "b": model},
        "analyses": {"mine": {"cohort": "mine", "models": ["a", "b"]}},
    }
    return Plan(config)["mine"].resolved()


@pytest.mark.parametrize(
    ("reference", "model", "added"),
    [
        (RIDGE, RIDGE | BOTH, ["mutations"]),
        (BEN | {"blocks": ["mutations"]}, BEN | BOTH, ["expression"]),
        (BEN, BEN | BOTH | {"prior": {"mutations": "horseshoe"}}, ["mutations"]),
        (CLINICAL, BEN | {"blocks": ["cna"], "covariates": True}, ["cna"]),
        (CLINICAL, BEN | BOTH | {"covariates": True}, ["expression", "mutations"]),
        (RIDGE, BEN | BOTH, []),
        (BEN, BEN | BOTH | {"prior": "horseshoe"}, []),
        (BEN, BEN | BOTH | {"scaling": "robust"}, []),
        (BEN, BEN | BOTH | {"covariates": True}, []),
        (BEN, BEN | BOTH | {"strata": ["er"]}, []),
        (BEN, BEN | {"blocks": True}, []),
        (BEN, BEN | {"blocks": ["cna"]}, []),
    ],
)
def test_a_pair_differs_in_nothing_else(reference, model, added):
    expected = [("b", "a", tuple(added))] if added else []
    assert block_pairs(resolved(reference, model).models) == expected


@pytest.mark.parametrize(
    ("gain", "error", "words"),
    [
        (0.002, 0, "There is no evidence that adding mutations to gene expression"),
        (0.009, 0, "but a gain in C of up to 0.019 is not ruled out."),
        (0.02, 0, "ranks patients better."),
        (0.02, 0.02, "ranks patients better, but makes their predicted risks less accurate"),
        (-0.02, 0, "ranks patients worse"),
        (0, -0.02, "makes predicted risks more accurate, but does not clearly rank"),
    ],
)
def test_the_verdict_follows_the_cross_validated_intervals(gain, error, words):
    changes = pd.DataFrame(
        {"model": "b", "reference": "a", "metric": ["c_index", "ibs"], "difference": [gain, error]}
    ).eval("lower = difference - 0.01\nupper = difference + 0.01")
    tables = {
        "cross_validation": pd.DataFrame(
            {"model": ["a", "b"], "metric": "c_index", "estimate": [0.6, 0.6 + gain]}
        ).eval("lower = estimate - 0.05\nupper = estimate + 0.05"),
        "cross_validation_comparisons": changes.assign(note=None),
        "performance": pd.DataFrame(columns=["dataset"]),
        "coefficients": pd.DataFrame(columns=["model", "kind"]),
    }
    answer = findings(resolved(RIDGE, RIDGE | BOTH), tables)[0][0]
    assert words in answer.verdict and "in cross-validation" in answer.figures
