"""What holds for any patients, and what scikit-learn asks of any estimator."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import configuration, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.utils.estimator_checks import parametrize_with_checks
from sksurv.util import Surv

import bencox
from bencox import BenCox
from bencox.cohort.frames import cohort_of_frame
from bencox.settings.resolved import ComponentSettings
from helpers import OUTCOME, read, simulated_table

# Tiny chains do not converge, and drawn values are often unusual.
pytestmark = pytest.mark.filterwarnings("ignore::bencox.BencoxWarning")
# Its caches would otherwise be left in the working directory.
configuration.set_hypothesis_home_dir(Path(tempfile.gettempdir(), "bencox-hypothesis"))
SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=8)
TINY = {"chains": 1, "warmup": 20, "draws": 10, "continuations": 0, "verbose": False}
TABLE = simulated_table(60, genes=5).set_index("patient_id")
X = TABLE.drop(columns=["months", "status", "cause"])
GENES = list(X.loc[:, "<script>":])
Y = Surv.from_arrays(TABLE["status"] == "dead", TABLE["months"])
DESIGNS = st.fixed_dictionaries(
    {
        "scaling": st.sampled_from(["standard", "robust"]),
        "ties": st.sampled_from(["efron", "breslow"]),
        "strata": st.sampled_from([[], ["site"]]),
        "periods": st.sampled_from([[], [48]]),
        "interactions": st.sampled_from([[], [["age", "er"]]]),
        "random_state": st.integers(0, 1000),
    }
)


def fitted(design):
    covariates = {"age": {"transform": "spline"}, "size": {}, "er": {}, "site": {}}
    return BenCox(covariates=covariates, time_unit="months", **TINY, **design).fit(X, Y)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("properties")


@pytest.fixture(scope="module")
def model():
    return BenCox(time_unit="months", random_state=1, **TINY).fit(X[GENES], Y).model_


def written(genes, folder):
    """A file with a row for each patient, and one with a row for each gene."""
    genes.to_csv(folder / "wide.csv")
    genes.T.rename_axis("gene").to_csv(folder / "transposed.tsv", sep="\t")
    return folder / "wide.csv", folder / "transposed.tsv"


@SEEDED
@given(
    arrays(
        np.float32,
        st.tuples(st.integers(12, 20), st.integers(1, 5)),
        elements=st.floats(-(2.0**60), 2.0**60, width=32),
        unique=True,
    )
)
def test_a_file_its_transpose_and_a_frame_give_one_cohort(folder, values):
    ids = pd.Index([f"P{row}" for row in range(len(values))], name="patient_id")
    genes = pd.DataFrame(values, ids, GENES[: values.shape[1]])
    TABLE[: len(ids)].set_axis(ids)[["months", "status"]].to_csv(folder / "clinical.csv")
    expected = cohort_of_frame(genes, Y[: len(ids)], ComponentSettings(), 30.4375)
    for file in written(genes, folder):
        found = read(
            {"table": str(folder / "clinical.csv"), "expression": str(file), "outcome": OUTCOME}
        )
        ours, theirs = found.patients.expression, expected.patients.expression
        assert (ours.ids, ours.genes) == (theirs.ids, theirs.genes)
        np.testing.assert_array_equal(ours.values, theirs.values)
        np.testing.assert_array_equal(found.outcome.time, expected.outcome.time)


@SEEDED
@given(
    arrays(float, st.tuples(st.integers(1, 6), st.just(len(GENES))), elements=st.floats(0, 16)),
    st.permutations(GENES),
)
def test_a_file_its_transpose_and_a_frame_give_the_same_risks(model, folder, values, order):
    ids = pd.Index([f"P{row}" for row in range(len(values))], name="patient_id")
    genes = pd.DataFrame(values, ids, GENES)
    expected, shuffled = bencox.predict(model, genes, 5, standardise="model"), genes[order]
    for source in (*written(shuffled, folder), pl.from_pandas(shuffled.reset_index())):
        found = bencox.predict(model, source, 5, standardise="model")
        pd.testing.assert_frame_equal(found, expected, check_exact=True)


@settings(SEEDED, max_examples=5)
@given(DESIGNS)
def test_a_saved_model_predicts_what_it_did_before(folder, design):
    estimator = fitted(design)
    estimator.save(folder / "m.bencox")
    loaded = bencox.load_model(folder / "m.bencox")
    assert loaded.settings == estimator.model_.settings
    pd.testing.assert_frame_equal(
        bencox.predict(loaded, X[:8], [1, 6]),
        bencox.predict(estimator.model_, X[:8], [1, 6]),
        check_exact=True,
    )


@settings(SEEDED, max_examples=5)
@given(DESIGNS, st.lists(st.floats(0, 120), max_size=6))
def test_risks_rise_with_time_from_zero(design, months):
    times = sorted([0, 47.9, 48, 48.1, 120, *months])
    table = fitted(design).predict_risk(X[:8], times)
    for column in ("risk", "risk_lower", "risk_upper"):
        risks = table[column].to_numpy().reshape(8, len(times))
        if column != "risk":  # a patient with a missing value gets no interval
            lacking = X["size"][:8].isna().to_numpy()
            assert np.isnan(risks[lacking]).all()
            risks = risks[~lacking]
        assert (risks[:, 0] == 0).all() and (np.diff(risks) >= 0).all() and (risks <= 1).all()


def as_outcome(y):
    """scikit-learn's checks give a class or a number, which becomes the time of an event."""
    if y is None or not len(time := np.asarray(y).real.astype(float)):
        return y
    return Surv.from_arrays(np.ones(len(time), bool), 1 + time - time.min())


class OnPlainTargets(BenCox):
    def fit(self, X, y, entry=None):
        return super().fit(X, as_outcome(y), entry)

    def score(self, X, y, entry=None):
        return super().score(X, as_outcome(y), entry)


EXPECTED_FAILURES = {
    "check_dtype_object": "a dict in X is refused by a ValueError, and it wants a TypeError",
    "check_fit2d_1sample": "the refusal says '1 patient', and it wants '1 sample'",
    "check_requires_y_none": "the refusal is in scikit-survival's words, and it wants its own",
}


@parametrize_with_checks(
    # Some checks leave a gap in every column, and by default such columns are dropped.
    [OnPlainTargets(missing="impute", random_state=1, **TINY)],
    expected_failed_checks=lambda _: EXPECTED_FAILURES,
    xfail_strict=True,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)
