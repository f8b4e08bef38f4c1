"""Studies joined into one cohort, and what keeps them apart."""

import numpy as np
import pytest

from bencox.errors import BencoxError, ConfigError
from bencox.inputs.expression import Block
from bencox.inputs.genes import Gene
from bencox.prepare.gene_filter import filter_genes
from bencox.prepare.pooling import all_features
from bencox.prepare.study_checks import group_scale_warnings, study_covariate_warnings
from bencox.settings.analyses import FilterSettings
from bencox.settings.plan import Plan
from helpers import CAUSES, COVARIATES, SHARED, needs_shared, read, table_cohort
from study_helpers import GENES, SIZES, pooled, stacked, study_table, study_tables, write_studies


def test_studies_keep_their_own_units_and_are_scaled_within_themselves(tmp_path):
    tables = study_tables()
    cohort = pooled(write_studies(tmp_path, covariates=COVARIATES, outcome={"causes": CAUSES}))
    expected = stacked(tables).set_index("patient_id").loc[cohort.patients.ids]
    assert cohort.outcome.time == pytest.approx(expected["months"] * 30.4375)
    assert cohort.patients.clinical.numbers("age") == pytest.approx(expected["age"])
    assert cohort.patients.clinical.text("cause of the event") == expected["cause"].tolist()

    everyone = np.ones(len(cohort), bool)
    filtered = filter_genes(cohort.patients, everyone, FilterSettings(missing="impute"))
    scaling, by_study = filtered.blocks["expression"], expected.groupby("study")[GENES]
    z = ((expected[GENES] - by_study.transform("mean")) / by_study.transform("std")).fillna(0)
    assert scaling.standardise(cohort.patients.expression) == pytest.approx(z.to_numpy(), abs=1e-4)
    assert filtered.counts["values_imputed"] == 4


def test_genes_are_matched_by_identity_also_through_a_third_study():
    named = {
        "symbols": [Gene("tp53"), Gene("MYC")],
        "ids": [Gene("7157", "7157"), Gene("1956", "1956")],
        "both": [Gene("EGFR", "1956"), Gene("TP53", "7157")],
    }
    genes, places = all_features(
        {k: Block(k, [], own, np.empty((0, 2))) for k, own in named.items()}
    )
    assert [gene.name for gene in genes] == ["EGFR", "TP53", "MYC"]
    assert (places["symbols"], places["ids"]) == ([1, 2], [1, 0])


def test_a_gene_without_a_row_in_one_studys_mutations_is_wild_type_there(tmp_path):
    cohorts = write_studies(tmp_path)
    for name, gene in (("north", "KRAS"), ("west", "TP53")):
        (tmp_path / f"{name}.maf").write_text(
            "Hugo_Symbol\tTumor_Sample_Barcode\tVariant_Classification\n"
            f"{gene}\t{name}001\tMissense_Mutation\n"
        )
        file = str(tmp_path / f"{name}.maf")
        cohorts[name]["blocks"] = {"m": {"kind": "mutation", "file": file, "sequenced": "all"}}
    block = pooled(cohorts).patients.blocks["m"]
    totals = {name: block.values[rows].sum(axis=0).tolist() for name, rows in block.studies.items()}
    assert (totals["north"], totals["west"]) == ([1, 0], [0, 1])
    assert block.lacking.sum() == SIZES["south"]


@pytest.mark.parametrize("by", ["id", "outcome"])
def test_patients_in_two_studies_stop_the_run_until_they_are_left_out(tmp_path, by):
    tables, copied = study_tables(), 2 if by == "id" else 25
    columns = ["months", "status", "patient_id"][: 3 if by == "id" else 2]
    tables["west"].loc[: copied - 1, columns] = tables["north"].loc[: copied - 1, columns]
    tables["west"]["new"] = np.arange(SIZES["west"]) >= copied
    cohorts = write_studies(tmp_path, tables)
    with pytest.raises(BencoxError, match=f"north and west share patients: {copied} of the 60"):
        pooled(cohorts)
    cohorts["west"]["include"] = {"new": [True]}
    assert len(pooled(cohorts)) == sum(SIZES.values()) - copied


def test_studies_that_number_their_patients_alike_are_told_apart(tmp_path):
    tables = {k: own.assign(patient_id=own.index + 1) for k, own in study_tables().items()}
    cohort = pooled(write_studies(tmp_path, tables))
    assert {"north:1", "south:1"} <= set(cohort.patients.ids)
    assert "count as different people" in cohort.record["warnings"][0]


@needs_shared
def test_the_two_icgc_studies_are_found_to_overlap():
    outcome = {"time": "time", "unit": "days", "status": "event", "event": [1], "censored": [0]}
    shared = {"id": "id", "genes": {"first": "ARHGEF18", "last": "ZDHHC20"}, "outcome": outcome}
    names, folder = ["ICGCSEQ", "TCGA", "ICGCMICRO"], SHARED / "data/studies/pancreas"
    cohorts = {name: {"table": str(folder / f"{name}.csv.gz"), **shared} for name in names}
    with pytest.raises(BencoxError, match=r"ICGCMICRO and ICGCSEQ share .* Take ICGCSEQ off"):
        pooled(cohorts | {"mine": {"studies": names}})


def test_covariates_must_mean_the_same_in_every_study(tmp_path):
    tables = study_tables()
    tables["south"] = tables["south"].drop(columns="size").assign(age=lambda own: own["age"] * 12)
    tables["west"]["er"] = tables["west"]["er"].map({"pos": "positive", "neg": "negative"})
    cohorts = write_studies(tmp_path, tables)
    cohorts["mine"]["covariates"] = COVARIATES
    cohort, declared = pooled(cohorts), Plan({"cohorts": cohorts}).pooled_columns("mine")
    age, size = study_covariate_warnings(cohort, {k: declared[k] for k in ("age", "size")})
    assert "If their units differ" in age
    assert "size is missing throughout the studies 'south'" in size
    with pytest.raises(BencoxError, match="'negative', 'positive' in the study west alone"):
        list(study_covariate_warnings(cohort, declared))


@pytest.mark.parametrize(("scale", "shift", "warned"), [(1, 0.5, 0), (1, 6, 1), (4, -24, 1)])
def test_groups_on_different_scales_are_sent_to_studies(tmp_path, scale, shift, warned):
    tables = {"a": study_table("a", 40, 1), "b": study_table("b", 40, 2, scale, shift)}
    stacked(tables).to_csv(tmp_path / "all.csv", index=False)
    notes = list(group_scale_warnings(read(table_cohort(tmp_path / "all.csv")), "study"))
    assert ["`studies`" in note for note in notes] == [True] * warned


@pytest.mark.parametrize(
    ("cohort", "analysis", "message"),
    [
        ({"studies": ["north", "nroth"]}, {}, "no single study 'nroth'. Did you mean"),
        ({"studies": ["north"]}, {}, "cohorts.mine.studies"),
        ({"transform": "log2"}, {}, "set this on them"),
        ({"covariates": {"age": {"type": "numeric", "unit": "days"}}}, {}, "days in this cohort"),
        ({}, {"split": {"test_fraction": 0.2}}, "has no test patients"),
        ({}, {"cross_validation": {"group": "site"}}, "the studies are the groups"),
        ({}, {"external": ["west"]}, "one of its studies"),
    ],
)
def test_a_config_that_cannot_be_meant_says_so(tmp_path, cohort, analysis, message):
    cohorts = write_studies(tmp_path, covariates={"age": {"type": "numeric", "unit": "years"}})
    cohorts["mine"] |= cohort
    with pytest.raises(ConfigError, match=message):
        Plan({"cohorts": cohorts, "analyses": {"mine": {"cohort": "mine", **analysis}}})
