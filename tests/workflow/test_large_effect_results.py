"""Large effects in the tables, the report and a signature, by cause."""

import numpy as np
import pandas as pd
import pytest

from bencox.files import read_tsv
from helpers import CAUSES, OUTCOME
from studies.simulate import simulate_genes, simulate_outcome
from workflow_helpers import run, small_analysis

pytestmark = pytest.mark.xdist_group("large_effects")


@pytest.fixture(scope="module")
def results(tmp_path_factory, binary):
    """Simulated. Cancer deaths follow G20 and the near copies G0 and G1; others, nothing."""
    folder, random = tmp_path_factory.mktemp("large"), np.random.default_rng(4)
    config, x = small_analysis(folder), simulate_genes(random, 400, 100)
    x[:, 1] = x[:, 0] + 0.05 * random.standard_normal(400)
    cancer, died = simulate_outcome(random, 0.8 * x[:, 0] - 0.5 * x[:, 20])
    other = random.exponential(7000, 400)
    table = pd.DataFrame(x).add_prefix("G").rename_axis("patient_id")
    table["months"] = np.minimum(cancer, other) / 30
    table["cause"] = np.select([other < cancer, died], ["other", "cancer"], "")
    table["status"] = np.where(table["cause"] == "", "alive", "dead")
    table.to_csv(folder / "patients.csv")
    outcome = OUTCOME | {"causes": CAUSES}
    cohort = {"table": "patients.csv", "id": "patient_id", "genes": {"first": "G0", "last": "G99"}}
    config["cohorts"]["mine"] = cohort | {"outcome": outcome}
    config["models"] = {
        "full": {"like": "ben_auto", "causes": {"cancer": {}, "other": {}}},
        "short": {"method": "signature", "of": "full", "fidelity": 0.1},
    }
    config["analyses"]["mine"] |= {"models": ["full", "short"], "figures": {"model": "full"}}
    run(folder, config)
    return folder / "results/mine"


def test_the_near_copies_share_one_group(results):
    table = read_tsv(results / "tables/large_effects.tsv")
    clear = table[table["group_probability"] > 0.9]
    assert set(clear["cause"]) == {"cancer"} and set(table["model"]) == {"full"}
    assert sorted(map(sorted, clear.groupby("group")["feature"].agg(list))) == [
        ["G0", "G1"],
        ["G20"],
    ]
    assert clear.query("feature != 'G20'")["probability"].between(0.1, 0.9).all()
    coefficients = read_tsv(results / "tables/coefficients.tsv").query("model == 'full'")
    both = table.merge(coefficients, left_on=["cause", "feature"], right_on=["cause", "term"])
    assert both["probability"].tolist() == both["probability_large"].tolist() != []


def test_the_report_names_them_and_says_where_nothing_stands_out(results):
    page = (results / "report.html").read_text()
    assert "a large effect stands out for" in page and "one of the correlated genes G" in page
    assert "no gene stands out" in page and "up to 8 large effects" in page


def test_a_signature_keeps_one_gene_of_each_group_however_little_it_needs(results):
    table = read_tsv(results / "tables/coefficients.tsv").query("model == 'short'")
    cancer = table[table["cause"] == "cancer"]
    assert set(cancer["term"]) in ({"G0", "G20"}, {"G1", "G20"})
    assert cancer.set_index("term")["probability_large"]["G20"] > 0.9
