"""Which of a patient's samples is the tumour, and which ids are one person."""

import numpy as np
import pandas as pd
import pytest

from bencox.cohort.replicates import replicates
from bencox.inputs.expression import Block
from bencox.inputs.genes import Gene
from bencox.inputs.tissue import Tissue, tissue_of_id, tissue_of_words
from bencox.survival.outcome import Outcome
from helpers import SHARED, needs_shared, read
from portal_files import (
    CLINICAL,
    IDS,
    OUTCOME,
    VALUES,
    advice_in,
    assert_is_the_cohort,
    cohort_of,
    refusal,
    series_matrix,
    tabs,
)
from studies.simulate import simulate_genes

PEOPLE = [f"P{k}" for k in range(60)]
SAMPLES = [f"GSM{k:03}" for k in range(120)]
PAIRED = pd.concat([VALUES - 20, VALUES], axis=1).set_axis(SAMPLES, axis=1)  # the normals first


def paired(folder, ids=SAMPLES, **columns):
    table = pd.concat([CLINICAL] * 2).assign(patient_id=ids, who=PEOPLE * 2, **columns)
    return cohort_of(folder, tabs(PAIRED.set_axis(ids, axis=1)), table, patient="who")


@pytest.mark.parametrize(
    ("name", "tissue"),
    [
        ("TARGET-15-SJMPAL003414-04A", Tissue.RELAPSE),
        ("TARGET-20-KasumiAZA5-50A", Tissue.CULTURE),
        ("TARGET.10.PAAAAA.60", Tissue.CULTURE),
        ("TARGET-00-BM3897-14A-01R", Tissue.NORMAL),
        *(("C3L-00001.N", Tissue.NORMAL), ("C3N.00001.T", Tissue.TUMOUR)),
        *(("C3L-00001-11", Tissue.UNKNOWN), ("01BR001-A", Tissue.NORMAL)),
        *(("p7_Normal", Tissue.NORMAL), ("TCGA-ZZ-A84N", Tissue.UNKNOWN)),
    ],
)
def test_ids(name, tissue):
    assert tissue_of_id(name) == tissue


@pytest.mark.parametrize(
    ("tissue", "spellings"),
    [
        (Tissue.NORMAL, "Solid Tissue Normal|tumor-adjacent tissue|Non-cancerous|paratumor|NAT|N"),
        (Tissue.CULTURE, "Cell Lines|Primary Xenograft Tissue|CellLine|tumor organoid"),
        (Tissue.RELAPSE, "Progression|Recurrent Tumor"),
        (Tissue.TUMOUR, "T|non-metastatic tumor|normal-like tumor|leukemia, normal karyotype"),
        (Tissue.UNKNOWN, "cytogenetically normal AML|abnormal|stroma|"),
    ],
)
def test_words(tissue, spellings):
    assert {tissue_of_words(words) for words in spellings.split("|")} == {tissue}


@pytest.mark.parametrize(
    ("other", "count"), [("adjacent liver", "samples_normal"), ("xenograft", "samples_cultured")]
)
def test_geos_source_name(tmp_path, other, count):
    text = series_matrix(
        PAIRED,
        ("source_name_ch1", [other] * 60 + ["liver, patient with relapse"] * 60),
        ("characteristics_ch1", [f"who: {name}; tissue: liver" for name in PEOPLE * 2]),
    )
    (file := tmp_path / "series.txt").write_text(text)
    outcome = OUTCOME | {"time": "os days", "status": "os event"}
    settings = {"table": str(file), "expression": str(file), "id": "geo_accession"}
    cohort = assert_is_the_cohort(settings | {"outcome": outcome, "patient": "who"})
    assert cohort.record["counts"][count] == 60 and not cohort.record["warnings"]


@pytest.mark.parametrize("forms", [("C3L-{:05}.N", "C3L-{:05}"), ("S{}_N", "S{}_T")])
def test_ids_in_pairs_need_no_column(tmp_path, forms):
    settings = paired(tmp_path, [form.format(k) for form in forms for k in range(60)])
    assert (
        assert_is_the_cohort(settings | {"patient": None}).record["counts"]["samples_normal"] == 60
    )


def test_where_nothing_says_which_is_the_tumour_we_ask(tmp_path):
    settings = paired(tmp_path, group=["a"] * 60 + ["b"] * 60)
    message = refusal(settings, r"60 patients have several samples.*'group' \('a', 'b'\)")
    assert_is_the_cohort(settings | {"include": {"group": ["b"]}})
    assert_is_the_cohort(settings | advice_in(message, "all_tumours"), VALUES - 20)
    assert_is_the_cohort(paired(tmp_path, sample_type=["normal"] * 60 + ["tumour"] * 60))


def test_a_block_does_not_fall_back_on_a_sample_that_may_be_normal(tmp_path):
    (tmp_path / "protein.tsv").write_text(tabs(PAIRED.iloc[:, :100]))
    blocks = {"protein": {"kind": "continuous", "file": str(tmp_path / "protein.tsv")}}
    settings = paired(tmp_path, group=["a"] * 60 + ["b"] * 60) | {"include": {"group": ["b"]}}
    block = read(settings | {"blocks": blocks}).patients.blocks["protein"]
    assert block.lacking.tolist() == [False] * 40 + [True] * 20


def test_a_cell_line_never_stands_in_for_a_tumour(tmp_path):
    codes = ["-50A"] * 5 + ["-60A"] * 5 + ["-01A"] * 50
    cohort = read(cohort_of(tmp_path, tabs(VALUES.set_axis(np.char.add(IDS, codes), axis=1))))
    assert cohort.patients.ids == IDS[10:] and cohort.record["counts"]["samples_cultured"] == 10


def test_replicates_are_named_on_the_terminal_alone(tmp_path):
    random = np.random.default_rng(0)
    values = pd.DataFrame(random.normal(8, 1, (100, 60)), [f"G{j}" for j in range(100)], PEOPLE)
    copies = (values.iloc[:, :3] + random.normal(0, 0.4, (100, 3))).add_suffix("repl")
    table = pd.concat([CLINICAL, CLINICAL[:3]]).assign(patient_id=[*PEOPLE, *copies])
    record = read(cohort_of(tmp_path, tabs(values.join(copies)), table)).record
    assert record["warnings"][0].startswith("6 patients look like replicates")
    assert "P1repl" not in record["warnings"][0] and "'P1', 'P1repl'" in record["named_patients"][0]


@pytest.mark.parametrize("genes", [10, 30, 300])
@pytest.mark.parametrize("times", [5, 100, 2000])
def test_strangers_who_share_an_outcome_are_no_replicates(genes, times):
    for seed in range(5):
        random = np.random.default_rng(seed)
        values = simulate_genes(random, 600, genes, block=5)
        block = Block("x", list(map(str, range(600))), [Gene("g")] * genes, values)
        outcome = Outcome(random.integers(1, times + 1, 600) * 1.0, random.random(600) < 0.3)
        assert not replicates(block, outcome)


@needs_shared
def test_scan_bs_replicates_in_its_real_table_with_simulated_genes(tmp_path):
    table = pd.read_csv(file := SHARED / "data/portals/scanb_sampDesc.csv.gz")
    random, person = np.random.default_rng(0), table.title.str.removesuffix("repl").factorize()[0]
    values = random.normal(8, 1, (len(table), 50))[person] + random.normal(0, 0.3, (len(table), 50))
    matrix = tabs(pd.DataFrame(values, table.title).add_prefix("G").T)
    outcome = {"time": "ovrallSurvDays", "status": "ovrallSurvEvent"}
    settings = cohort_of(tmp_path, matrix, outcome=outcome, table=str(file), id="title")
    assert read(settings).record["warnings"][0].startswith("272 patients look like replicates")
    cohort = read(settings | {"include": {"isRepl": [False]}})
    assert (len(cohort), cohort.outcome.events, cohort.record["warnings"]) == (3273, 336, [])
