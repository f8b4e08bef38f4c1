"""What the results say of blocks, on a simulated cohort in which one mutation matters."""

import shutil

import numpy as np
import pandas as pd
import pytest
import yaml

from bencox.files import read_tsv
from bencox.settings.config import merged
from helpers import simulated_table
from studies.simulate import simulate_outcome
from workflow_helpers import planned, run, small_analysis

pytestmark = pytest.mark.xdist_group("block_results")
PATIENTS, UNSEQUENCED, PLANTED = 400, 12, 1.5
SCALED = {"method": "ben", "hyperprior": "scaled"}
BLOCKS = {
    "cohorts": {"mine": {"blocks": {"mutations": {"kind": "mutation", "columns": "*_mut"}}}},
    "models": {"without": SCALED, "both": SCALED | {"blocks": ["expression", "mutations"]}},
    "analyses": {
        "mine": {
            "models": ["without", "both"],
            "split": {"test_fraction": 0.4},
            "gene_sets": "sets.gmt",
        }
    },
}
GMT = "=<b>drivers\tna\tTP53\tKRAS\tPTEN\tRARE\n007\tna\tG3\tG4\tG5\tG6\tG7\tG8\n"


def table_with_mutations():
    random, table = np.random.default_rng(1), simulated_table(PATIENTS)
    shares = {"TP53_mut": 0.4, "KRAS_mut": 0.2, "PTEN_mut": 0.3, "RARE_mut": 0.01}
    mutant = pd.DataFrame({name: 1.0 * (random.random(PATIENTS) < p) for name, p in shares.items()})
    days, event = simulate_outcome(random, PLANTED * (mutant["TP53_mut"].to_numpy() - 0.4))
    mutant.iloc[-UNSEQUENCED:] = np.nan
    return table.assign(months=days / 30.4375, status=np.where(event, "dead", "alive"), **mutant)


@pytest.fixture(scope="module")
def results(tmp_path_factory, binary):
    folder = tmp_path_factory.mktemp("block_results")
    config = merged(small_analysis(folder), BLOCKS)
    table_with_mutations().to_csv(folder / "patients.csv", index=False)
    (folder / "sets.gmt").write_text(GMT)
    run(folder, config)
    return folder / "results/mine"


def test_the_features_table_counts_the_mutant_training_patients(results):
    features = read_tsv(results / "tables/features.tsv").set_index(["block", "feature"])
    train = read_tsv(results / "tables/split.tsv").query("set == 'train'")["patient_id"]
    mutant = table_with_mutations().set_index("patient_id").loc[train].filter(like="_mut").sum()
    own = features.loc["mutations"]
    assert own["patients_altered"].tolist() == mutant.tolist()
    assert own["reason"].fillna("").tolist() == ["", "", "", "rarely altered"]
    assert features.loc["expression"]["patients_altered"].isna().all()
    counts = dict(read_tsv(results / "tables/cohort.tsv").itertuples(index=False))
    flow = [counts[f"mutations:features_{item}"] for item in ("raw", "rarely_altered", "kept")]
    assert flow == [4, 1, 3]


def test_the_planted_effect_is_found_in_its_natural_unit(results):
    terms = read_tsv(results / "tables/coefficients.tsv").query("model == 'both'")
    planted = terms[terms["term"].str.startswith("mutations:TP53")].iloc[0]
    assert planted["unit"] == "mutant vs wild type"
    assert abs(planted["mean"] - PLANTED) < 3 * planted["sd"] < PLANTED / 2
    blocks = read_tsv(results / "tables/blocks.tsv").query("model == 'both'").set_index("block")
    assert blocks["features"]["mutations"] == 3
    assert blocks["lower"]["mutations"] > blocks["effect_sd"]["expression"]


def test_the_report_says_what_the_block_adds_and_who_lacks_it(results):
    page = (results / "report.html").read_text(encoding="utf-8")
    change = read_tsv(results / "tables/comparisons.tsv").query("metric == 'c_index'").iloc[0]
    assert "Adding mutations to gene expression ranks patients better" in page
    assert (
        f"{change['difference']:+.3f} (95% interval {change['lower']:+.3f} to"
        f" {change['upper']:+.3f})"
    ) in page
    assert "C on the test patients is" in page
    assert f"{UNSEQUENCED} without mutations" in page
    assert 'alt="Each block&#39;s effect SD."' in page and (results / "figures/blocks.pdf").exists()


def test_gene_sets_are_reported_by_block_and_their_names_stay_text(results):
    table = read_tsv(results / "tables/gene_sets.tsv", text=("gene_set",))
    assert table[["model", "block", "gene_set", "direction"]].to_numpy().tolist() == [
        ["without", "expression", "007", "unclear"],
        ["both", "expression", "007", "unclear"],
        ["both", "mutations", "=<b>drivers", "higher risk"],
    ]
    page = (results / "report.html").read_text(encoding="utf-8")
    size = table["effect"].iloc[-1]
    assert f"“=&lt;b&gt;drivers” (higher risk: log hazard ratio {size:.2f} per SD" in page
    assert "none stands out after allowing for the number of sets" in page
    assert table["patients"].iloc[-1] < table["patients"].iloc[0]
    assert "1 gene that the cohort has and the model does not" in page
    assert "<b>drivers" not in page and (results / "figures/gene_sets.pdf").exists()


def test_an_edited_gmt_file_refits_nothing(results, tmp_path):
    shutil.copytree(results.parent.parent, tmp_path, dirs_exist_ok=True)
    config = yaml.safe_load((tmp_path / "test.yaml").read_text())
    (tmp_path / "sets.gmt").write_text(GMT.replace("G8", "G9"))
    steps = {"describe", "tables_of_mine", "figures_of_mine", "report", "gate_run"}
    assert planned(tmp_path, config) == steps
