"""`bencox predict --explain` and `bencox.explain`."""

import tracemalloc
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

import bencox
from bencox import BencoxError, BencoxWarning
from bencox.cli import main
from bencox.files import read_tsv
from bencox.inputs.columns import Columns
from bencox.inputs.expression import Block
from bencox.inputs.genes import Gene
from bencox.inputs.patients import Patients
from bencox.model.explanation import explanation_table
from bencox.model.new_patients import Aligned
from bencox.prepare.predictors import Predictors
from bencox.prepare.scaling import Scaling
from export_models import GENES, NAMES, new_patients, path_of, stored

pytestmark = pytest.mark.filterwarnings("ignore::bencox.BencoxWarning")
KEY, NUMBERS = ["patient_id", "cause"], ["contribution", "lower", "upper"]


def named(table, name):
    return table[table["name"] == name].reset_index(drop=True)


@pytest.mark.parametrize("name", NAMES)
def test_the_parts_and_the_totals_each_add_up_to_the_risk_score(name):
    model, patients = stored(name), new_patients(name, 12)
    table = bencox.explain(model, patients, top=3)
    scores = bencox.predict(model, patients, 5).set_index(KEY)["risk_score"].dropna()
    for kinds in (["covariate", "interaction", "feature", "rest"], ["total"], ["risk_score"]):
        sums = table[table["kind"].isin(kinds)].groupby(KEY, sort=False)["contribution"].sum()
        pd.testing.assert_series_equal(sums, scores, check_names=False, atol=1e-8)
    partial = table["kind"].isin(["total", "risk_score"]) & (name == "signature")
    assert table["lower"].isna().equals(table["imputed"] | partial | (not model.has_posterior))


def test_genes_and_their_rest_equal_a_direct_sum_over_the_draws():
    model, patients = stored("splines"), new_patients("splines", 5)
    (part,), table = model.components, bencox.explain(model, patients, top=2)
    scaling = part.predictors.blocks["expression"]
    z = (patients[GENES].to_numpy() - scaling.mean) / scaling.sd
    for row, (_, own) in enumerate(table.groupby("patient_id")):
        means, draws = z[row] * part.mean[: len(GENES)], z[row] * part.draws[:, : len(GENES)]
        order = np.argsort(-np.abs(means))
        own = own[own["block"] == "expression"]
        assert list(own["name"]) == [*np.take(GENES, order[:2]), "9 other features", "expression"]
        assert list(own["value"][:2]) == list(patients[GENES].iloc[row, order[:2]])
        expected = [
            [means[genes].sum(), *np.quantile(draws[:, genes].sum(axis=1), [0.025, 0.975])]
            for genes in (order[:1], order[1:2], order[2:], order)
        ]
        np.testing.assert_allclose(own[NUMBERS], expected, atol=1e-5)


def test_a_covariate_is_one_contribution_whose_differences_are_its_hazard_ratios():
    model = stored("splines")
    (part,), patients = model.components, new_patients("splines", 3)
    age = next(item for item in model.covariates if item.name == "age")
    patients["grade"], patients["Age at diagnosis"] = ["1", "3", "2"], [*age.quartiles, 60]
    table, ratios = bencox.explain(model, patients), pd.DataFrame(part.summary)
    for name, term in (("grade", "grade: 3 vs 1"), ("age", r"age: \d")):
        (expected,) = ratios["mean"][ratios["term"].str.match(term)]
        assert np.diff(named(table, name)["contribution"])[0] == pytest.approx(expected)
    assert list(named(table, "grade")["level"]) == ["1", "3", "2"]


def test_an_imputed_value_is_marked_and_is_the_one_that_was_used():
    model, patients = stored("imputation"), new_patients("imputation", 4)
    patients["size"], patients.loc[0, "A"] = [np.nan, 20, 21, 22], np.nan
    table = bencox.explain(model, patients, top=20, allow_missing_genes=True)
    size, gene = named(table, "size"), named(table, "A")
    assert list(size["imputed"]) == list(gene["imputed"]) == [True, False, False, False]
    assert gene["contribution"][0] == 0 and np.isnan(gene["value"][0])
    assert "rest" not in set(table["kind"])
    patients["size"] = size["value"]
    typed = named(bencox.explain(model, patients, allow_missing_genes=True), "size")
    typed.loc[0, ["lower", "upper"]] = np.nan  # only the value that was known gets an interval
    np.testing.assert_allclose(typed[NUMBERS], size[NUMBERS], atol=1e-6)


def test_values_are_shown_as_given_when_they_are_standardised():
    patients = new_patients("strata", 30)
    patients[GENES] = (100 * patients[GENES]).round(1)
    table = bencox.explain(stored("strata"), patients, top=20, standardise="cohort")
    assert list(named(table, "A")["value"]) == list(patients["A"])


@pytest.mark.parametrize(
    ("name", "note"),
    [("periods", "mean over the periods"), ("strata", "stratified by er and site")],
)
def test_it_says_what_no_contribution_shows(name, note):
    with pytest.warns(BencoxWarning) as caught:
        bencox.explain(stored(name), new_patients(name, 6))
    assert any(note in str(warning.message) for warning in caught)


def test_the_command_writes_each_form_and_overwrites_none_of_its_files(tmp_path, capsys):
    new_patients("blocks", 3).to_csv(file := tmp_path / "new.csv", index=False)
    command = ["predict", str(path_of("blocks")), str(file)]
    expected = bencox.explain(path_of("blocks"), file, top=30)
    read_xlsx = partial(pd.read_excel, engine="openpyxl")
    for ending, read in (("tsv", read_tsv), ("xlsx", read_xlsx), ("parquet", pd.read_parquet)):
        output = tmp_path / f"why.{ending}"
        assert main([*command, "--explain", str(output), "--top", "30"]) == 0
        np.testing.assert_allclose(read(output)[NUMBERS], expected[NUMBERS], atol=1e-6)
        assert ("'=1+1" if ending == "tsv" else "=1+1") in set(read(output)["name"])
    same = str(tmp_path / "same.tsv")
    for options, message in (
        (["--explain", str(file)], "one of this command's other files"),
        (["--explain", same, "--output", same], "one of this command's other files"),
        (["--explain", str(tmp_path)], "is a folder"),
        (["--top", "3"], "Add --explain"),
    ):
        assert main([*command, *options]) != 0
        assert message in capsys.readouterr().err
    with pytest.raises(BencoxError, match="top must be a whole number"):
        bencox.explain(path_of("blocks"), file, top=-1)


def test_many_genes_are_explained_in_bounded_memory():
    count, genes, random = 600, [Gene(f"G{j}") for j in range(4000)], np.random.default_rng(0)
    scaling = Scaling(genes, np.zeros(len(genes)), np.ones(len(genes)))
    draws, model = random.standard_normal((100, len(genes)), np.float32), stored("logged")
    predictors = Predictors({"expression": scaling}, [], [])
    part = replace(model.components[0], predictors=predictors, mean=draws.mean(0), draws=draws)
    ids, values = list(map(str, range(count))), random.random((count, len(genes)), np.float32)
    clinical = Columns("new", [], [[] for _ in ids], ids)
    patients = Patients.of_expression(Block("new", ids, genes, values), clinical)
    aligned = Aligned(patients, *np.zeros((3, count)), [], 0, [], [])
    tracemalloc.start()
    table = explanation_table(replace(model, components=[part]), aligned)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 150e6  # patients x genes x draws would take 2 GB
    assert list(table["patient_id"]) == list(np.repeat(ids, 13))
