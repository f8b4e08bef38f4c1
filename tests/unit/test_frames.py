"""A data frame meets the checks that a file meets, whichever library made it."""

import datetime
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.model_selection import KFold, cross_val_predict, cross_val_score
from sksurv.util import Surv

import bencox
from bencox import BenCox, BencoxError, BencoxWarning
from bencox.cohort.frames import cohort_of_frame, declare_covariates
from bencox.errors import InputError
from bencox.settings.cohorts import BlockSettings
from bencox.settings.resolved import ComponentSettings
from helpers import OUTCOME, read, simulated_table, table_cohort

# The chains are tiny, and about one ordinary patient in a hundred is flagged.
pytestmark = pytest.mark.filterwarnings(
    "ignore:.*(did not converge|1 of 150 patients have values unlike):bencox.BencoxWarning"
)
TABLE = simulated_table().assign(menopause=lambda table: table["age"] > 58)
GENES = list(TABLE.loc[:, "<script>":"LAST"])
X = TABLE[["age", "er", *GENES]]
DEAD, DAYS = TABLE["status"] == "dead", np.ceil(TABLE["months"] * 30.4375)
Y = Surv.from_arrays(DEAD, TABLE["months"])
TINY = {"chains": 1, "warmup": 20, "draws": 40, "continuations": 0, "verbose": False}
LIBRARIES = [pl.from_pandas, pa.Table.from_pandas, pa.RecordBatch.from_pandas]


def estimator(**arguments):
    usual = {"covariates": ["age", "er"], "time_unit": "months", "random_state": 1}
    return BenCox(**TINY | usual | arguments)


@pytest.fixture(scope="module")
def model():
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "BenCox did not converge")
        return estimator().fit(X, Y)


@pytest.fixture(params=["file", "frame"])
def cohort_of(request, tmp_path):
    """A table's cohort, with its columns that end in _p as a block."""

    def read_table(table, covariates=(), entry=None):
        proteins = list(table.filter(regex="_p$"))
        blocks = {"protein": {"kind": "continuous", "columns": "*_p"}} if proteins else {}
        declared = declare_covariates(table, covariates, None)[0]
        if request.param == "file":
            table.to_csv(path := tmp_path / "patients.csv", index=False)
            covariates = {name: item.plain() for name, item in declared.items()}
            outcome = OUTCOME | {"entry": entry}
            return read(table_cohort(path, covariates=covariates, blocks=blocks, outcome=outcome))
        return cohort_of_frame(
            table.set_index("patient_id")[[*covariates, *GENES, *proteins]],
            Surv.from_arrays(table["status"] == "dead", table["months"]),
            ComponentSettings(covariates=declared),
            30.4375,
            {name: BlockSettings(**own) for name, own in blocks.items()},
            entry and table[entry],
        )

    return read_table


def test_an_ordinary_cohort_draws_no_warning(cohort_of):
    assert not cohort_of(TABLE, ["age", "er", "size", "menopause"]).record["warnings"]


@pytest.mark.parametrize("copy", [TABLE["months"] / 12, 1 - DEAD.astype(int)])
def test_a_copy_of_the_outcome_is_left_out_of_every_block(cohort_of, copy):
    cohort = cohort_of(TABLE.assign(G7=copy, leak_p=copy, AKT_p=TABLE["G3"] ** 0.5))
    names = [gene.name for gene in cohort.patients.features(cohort.patients.blocks)]
    assert names == [*(name for name in GENES if name != "G7"), "AKT"]
    said = " ".join(cohort.record["warnings"])
    assert "copy of the outcome (1): 'G7'" in said and "copy of the outcome (1): 'leak'" in said


@pytest.mark.parametrize("copy", [DAYS, DEAD, np.where(DEAD, "deceased", "living")])
def test_a_covariate_that_copies_the_outcome_is_refused(cohort_of, copy):
    with pytest.raises(BencoxError, match="column 'leak' is the outcome itself"):
        cohort_of(TABLE.assign(leak=copy), ["age", "leak"])


def test_the_entry_may_be_a_covariate(cohort_of):
    table = TABLE.assign(delay=TABLE["months"] * np.linspace(0, 0.5, len(TABLE)))
    assert not cohort_of(table, ["delay"], "delay").record["warnings"]


@pytest.mark.parametrize(
    ("changes", "warning"),
    [
        ({"months": DAYS}, "unusual for a study. Check that the outcome's `"),
        ({gene: 2 ** TABLE[gene] for gene in GENES}, "and look unlogged"),
        ({"AKT_p": 2 ** TABLE["G3"]}, "Block protein: Values reach"),
        ({gene: TABLE[gene].shift().bfill() for gene in GENES}, "2 patients share their whole"),
    ],
)
def test_what_looks_wrong_is_said_on_both_routes(cohort_of, changes, warning):
    assert warning in " ".join(cohort_of(TABLE.assign(**changes)).record["warnings"])


def test_patients_never_at_risk_are_left_out_on_both_routes(cohort_of):
    table = TABLE.assign(delay=TABLE["months"] / 2)
    table.loc[0, ["months", "status"]] = 0, "alive"
    table.loc[1, "delay"] = table.loc[1, "months"]
    assert set(cohort_of(table, entry="delay").patients.ids) == set(TABLE["patient_id"][2:])


def test_the_time_left_in_x_gets_no_coefficient(model):
    with pytest.warns(BencoxWarning, match="copy of the outcome .*'months'"):
        leaky = estimator().fit(X.assign(months=TABLE["months"]), Y)
    assert leaky.coef_["months"] == 0
    pd.testing.assert_series_equal(leaky.coef_.drop("months"), model.coef_)


@pytest.mark.parametrize("convert", LIBRARIES)
def test_any_librarys_frame_is_read_by_name(model, convert):
    shuffled = TABLE.iloc[:, ::-1].astype({"er": "category"})
    np.testing.assert_array_equal(model.predict(convert(shuffled)), model.predict(X))
    fitted = estimator().fit(convert(X), Y)
    pd.testing.assert_series_equal(fitted.coef_, model.coef_)
    assert fitted.feature_names_in_.tolist() == list(X)
    for call in (bencox.predict, bencox.explain):
        pd.testing.assert_frame_equal(
            call(model.model_, convert(shuffled[:5])), call(model.model_, TABLE[:5])
        )


def test_columns_that_are_named_by_numbers_go_by_name_too():
    frame = X[GENES].set_axis(range(7157, 7157 + len(GENES)), axis=1)
    model = estimator(covariates=None).fit(frame, Y)
    np.testing.assert_array_equal(model.predict(frame.iloc[:, ::-1]), model.predict(frame))


def test_columns_that_go_by_position_draw_a_warning(model):
    with pytest.warns(UserWarning, match="X does not have valid feature names"):
        np.testing.assert_array_equal(model.predict(X.to_numpy()), model.predict(X))
    on_array = estimator(covariates=[0, 1]).fit(X.to_numpy(), Y)
    with pytest.warns(UserWarning, match="fitted without feature names"):
        on_array.predict(X)


@pytest.mark.parametrize("given", [X["age"], pl.from_pandas(X).lazy()])
def test_what_is_no_table_is_refused(model, given):
    with pytest.raises(InputError, match="data frame"):
        model.predict(given)


def test_true_and_false_are_numbers_for_the_saved_model_too():
    frame = TABLE.set_index("patient_id")[[*GENES, "menopause"]]
    model = estimator(covariates=None).fit(frame, Y)
    stored = bencox.predict(model.model_, frame, 5)["risk_score"]
    np.testing.assert_array_equal(stored, model.predict(frame))


def with_durations(days):
    return np.rec.fromarrays([DEAD, pd.to_timedelta(days, "D")], names="event,time")


def test_durations_are_converted_into_the_unit():
    entry, year = DAYS // 3 * (DAYS.index % 2), datetime.timedelta(365.25)
    plain = estimator(time_unit="days", periods=[1461]).fit(X, Surv.from_arrays(DEAD, DAYS), entry)
    y, delays = with_durations(DAYS), pd.to_timedelta(entry, "D")
    model = estimator(time_unit="years", periods=[4 * year]).fit(X, y, delays)
    np.testing.assert_allclose(model.unique_times_, plain.unique_times_ / 365.25)
    assert model.score(X, y, delays) == plain.score(X, Surv.from_arrays(DEAD, DAYS), entry)
    expected = plain.predict_risk(X[:3], 1461)["risk"]
    for times in (4, [4 * year], np.timedelta64(1461, "D"), pl.Series([4 * year])):
        np.testing.assert_allclose(model.predict_risk(X[:3], times)["risk"], expected, 1e-4)


@pytest.mark.parametrize("resolution", ["s", "us", "ns"])
@pytest.mark.parametrize("unit", ["days", None])
def test_a_duration_that_has_lost_its_unit_is_refused(resolution, unit):
    y = Surv.from_arrays(DEAD, pd.to_timedelta(DAYS, "D").dt.as_unit(resolution))
    with pytest.raises(InputError, match="y: the typical time .* duration in seconds"):
        estimator(time_unit=unit).fit(X, y)


def test_predict_takes_durations_for_years(model):
    found = bencox.predict(model.model_, TABLE[:2], np.timedelta64(1461, "D"))
    pd.testing.assert_frame_equal(found, bencox.predict(model.model_, TABLE[:2], 4))


def test_durations_that_cannot_be_converted_are_refused():
    unitless = estimator(time_unit=None).fit(X, Y)
    with pytest.raises(InputError, match="times holds durations, so set `time_unit`"):
        unitless.predict_risk(X, pd.Timedelta(days=365))
    with pytest.raises(InputError, match="entry holds durations"):
        unitless.fit(X, Y, pd.to_timedelta(DAYS // 2, "D"))
    with pytest.raises(InputError, match="y has no time at position 3"):
        estimator().fit(X, with_durations(DAYS.mask(DAYS.index == 3)))
    with pytest.raises(InputError, match="'age': '. days 00:00:00' is not a finite number"):
        estimator().fit(X.assign(age=pd.to_timedelta(X.index % 3, "D")), Y)


@pytest.mark.parametrize("write", ["parquet", "csv"])
def test_a_column_of_durations_brings_its_own_unit(tmp_path, write):
    def outcome_of(time, entry, unit):
        path, table = tmp_path / f"patients.{write}", TABLE.assign(months=time, delay=entry)
        getattr(table, f"to_{write}")(path, index=False)
        return read(table_cohort(path, outcome=OUTCOME | {"unit": unit, "entry": "delay"})).outcome

    days = (DAYS + 0.5).mask(DAYS.index == 3)
    plain = outcome_of(days, DAYS // 2, "days")
    found = outcome_of(pd.to_timedelta(days, "D"), pd.to_timedelta(DAYS // 2, "D"), "months")
    np.testing.assert_array_equal([found.time, found.entry], [plain.time, plain.entry])
    with pytest.raises(BencoxError, match="'months': the typical time .* duration in seconds"):
        outcome_of(DAYS * 86400, 0, "days")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({gene: TABLE[gene] - 8 for gene in GENES}, "on another scale"),
        ({"age": TABLE["age"] * 12}, "Check its unit"),
        ({"G5": 0.0}, "as if the measurement had failed"),
        ({"er": TABLE["er"].str.upper().str[0]}, "knows no level"),
    ],
)
def test_the_estimator_refuses_the_batches_that_predict_refuses(model, changes, message):
    batch = X.assign(**changes)
    with pytest.raises(BencoxError, match=message):
        bencox.predict(model.model_, batch.assign(id=TABLE["patient_id"]))
    batch.loc[0, "G3"] = np.nan  # which the estimator allows, and which excuses nothing else
    calls = [model.predict, model.predict_risk_group, model.predict_survival_function]
    for call in [*calls, lambda x: model.predict_risk(x, 60), lambda x: model.score(x, Y)]:
        with pytest.raises(InputError, match=message):
            call(batch)


def test_standardise_does_what_it_does_for_predict():
    model, batch = estimator().fit(X, Y), TABLE.assign(**{g: TABLE[g] - 8 for g in GENES})
    expected = bencox.predict(model.model_, batch, 5, standardise="cohort")["risk_score"]
    np.testing.assert_array_equal(model.set_params(standardise="cohort").predict(batch), expected)
    with pytest.warns(BencoxWarning, match="another scale"):
        model.set_params(standardise="model").predict(batch)
    with pytest.raises(InputError, match="standardise: 'yes' should be 'cohort' or 'model'"):
        model.set_params(standardise="yes").predict(batch)


def test_missing_values_get_their_training_mean(model):
    with pytest.warns(BencoxWarning, match="1 missing values.*training means"):
        assert np.isfinite(model.predict(X.assign(G5=X["G5"].mask(X.index == 0)))).all()


@pytest.mark.filterwarnings("ignore::bencox.BencoxWarning")
def test_a_rare_value_does_not_stop_cross_validation(model):
    rare = X.assign(er=X["er"].mask(X.index == 0, "borderline"), nodes=np.r_[2, X.index[1:] % 2])
    with_nodes = estimator(covariates=["age", "er", "nodes"])
    assert cross_val_score(with_nodes, rare, Y, cv=KFold(3), error_score="raise").min() > 0.6
    declared = rare.drop(columns="nodes").astype({"er": "category"})
    assert np.isfinite(cross_val_predict(estimator(), declared, Y, cv=KFold(3))).all()
    with pytest.raises(InputError, match="knows no level 'borderline'"):
        model.predict(declared)
