"""A small run of each study, so that the code behind the documented figures keeps working."""

import numpy as np
import pytest

from bencox.files import read_tsv
from workflow_helpers import run, small_analysis


@pytest.mark.xdist_group("simulation")
def test_the_simulation_study(tmp_path, binary):
    cohorts = {"calibration": 3, "coverage": 2, "contraction": 1, "comparison": 1, "grouping": 1}
    cohorts |= {"wide_calibration": 2, "block_calibration": 1, "horseshoe_calibration": 1}
    cohorts |= {"large_calibration": 1, "large_calls": 1}
    cohorts |= {"levels": 1, "study_calibration": 1, "study_levels": 1}
    run(tmp_path, {"simulation_study": {"shards": 1, "cohorts": cohorts}}, "simulation_study")
    tables = {name: read_tsv(tmp_path / f"results/simulation_study/{name}.tsv") for name in cohorts}
    assert (tables["calibration"]["cohorts"] == 3).all()
    assert len(tables["wide_calibration"]) == 15
    assert "mutations:effect_sd" in set(tables["block_calibration"]["quantity"])
    assert "large_effects" in set(tables["horseshoe_calibration"]["quantity"])
    assert "expression by study:effect_sd" in set(tables["study_calibration"]["quantity"])
    assert tables["study_levels"]["held"].mean() > 0.7
    assert "largest coefficient" in set(tables["large_calibration"]["quantity"])
    assert tables["large_calls"]["real"].sum() > 0
    assert tables["coverage"]["coverage"].mean() > 0.8
    assert (
        tables["contraction"]["distance"].iloc[-1] < tables["contraction"]["distance"].iloc[0] / 2
    )
    assert tables["comparison"].query("metric == 'c_index'")["mean"].between(0.55, 0.8).all()
    assert not tables["grouping"]["above_residual"].any()


@pytest.mark.xdist_group("audit")
def test_the_paper_audit_on_a_simulated_cohort(tmp_path, binary):
    config = small_analysis(tmp_path)
    config["cohorts"]["inverted"] = {
        "like": "mine",
        "outcome": {"event": ["alive"], "censored": ["dead"]},
    }
    config["defaults"]["sampler"]["chains"] = 1
    config["defaults"]["bootstrap"] = {"replicates": 10, "shards": 1}
    config["analyses"] |= {
        "audit_inverted_1": {"cohort": "inverted"},
        "audit_death_1": {"cohort": "mine"},
    }
    config["paper_audit"] = {
        "inverted": ["audit_inverted_1"],
        "death": ["audit_death_1"],
        "priors": "mine",
    }
    config["analyses"]["mine"]["models"] = ["ben", "ben_scale_25"]
    run(tmp_path, config, "paper_audit")
    audit = read_tsv(tmp_path / "results/paper_audit/audit.tsv").set_index("figure")
    assert audit.loc["events", ["inverted_fixed", "death"]].sum() == 150
    assert audit.loc["lambda1", "inverted_fixed"] == audit.loc["lambda1", "published"]
    assert np.isfinite(audit.loc["C, BEN-Cox", "death"])
    assert read_tsv(tmp_path / "results/paper_audit/priors.tsv")["correlation"].min() > 0.9
