"""What a model file gives away of its training patients."""

import json
import zipfile

import numpy as np
import pytest

import bencox
from bencox.cli import main
from bencox.model.file import save_model
from bencox.survival.risk_sets import RiskSets
from helpers import fit, simulated_table, table_cohort, with_posterior


def write_format_1(model, train, path):
    """The file as the first release wrote it, with every draw's exact increments."""
    save_model(model, path)
    with zipfile.ZipFile(path) as archive:
        document = json.loads(archive.read("model.json")) | {"format": 1, "seed": 1}
    document["components"][0]["scaling"] = document["components"][0]["blocks"]["expression"]
    part, risk_sets = model.components[0], RiskSets(train.outcome)
    eta = part.linear_predictors(part.predictors.matrix(train.patients))
    arrays = {
        "mean": part.mean,
        "draws": part.draws,
        "baseline_stratum": 0 * risk_sets.counts,
        "baseline_time": risk_sets.time[risk_sets.closing],
        "baseline_events": risk_sets.counts,
        "baseline_increments": np.exp(risk_sets.log_breslow(eta)).astype(np.float32),
    }
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("model.json", json.dumps(document))
        for name, array in arrays.items():
            with archive.open(f"0/{name}.npy", "w") as member:
                np.save(member, array)


def reconstruct(path, events):
    """Profiles from a file. Events over increment is a risk set's sum, and the difference of two
    is exp(x'beta) of whoever left. The attacker is told the events, and tries the sums alone too.
    """
    part = bencox.load_model(path).components[0]
    baseline = part.baselines[0]
    sums = events[:, None] / np.exp(
        baseline.log_hazard[:, None] + baseline.deviation[baseline.piece]
    )
    candidates = np.vstack([sums, np.abs(sums[:-1] - sums[1:])])
    return np.linalg.lstsq(
        part.draws - part.mean, np.log(candidates).T - np.log(candidates).mean(axis=1)
    )[0].T


def recovered(path, model, train):
    """How many patients some profile matches, to a tenth of that patient's own size."""
    x = model.components[0].predictors.matrix(train.patients)
    profiles = reconstruct(path, RiskSets(train.outcome).counts[::-1])
    errors = np.linalg.norm(x[:, None] - profiles, axis=2).min(axis=1)
    return int((errors < 0.1 * np.linalg.norm(x, axis=1)).sum())


@pytest.fixture(params=[(300, 30), (40, 5)], ids=str)
def fitted(request, tmp_path):
    simulated_table(*request.param).to_csv(tmp_path / "patients.csv", index=False)
    point, train = fit(table_cohort(tmp_path / "patients.csv"), {"method": "cox"})
    return with_posterior(point, train), train


def test_format_1_gives_patients_away_and_format_2_does_not(fitted, tmp_path):
    old, new, rewritten = (tmp_path / f"{name}.bencox" for name in ("old", "new", "rewritten"))
    write_format_1(*fitted, old)
    save_model(fitted[0], new)
    assert main(["export", str(old), "--to", "bencox", "--output", str(rewritten)]) == 0
    assert recovered(old, *fitted) > len(fitted[1]) / 10
    assert recovered(new, *fitted) == recovered(rewritten, *fitted) == 0
    for path in (new, rewritten):
        with zipfile.ZipFile(path) as archive:
            assert "seed" not in json.loads(archive.read("model.json"))


def test_a_patient_who_dominates_the_risk_sets_is_not_given_away(tmp_path):
    table = simulated_table(200, 30)
    table.loc[table["months"].idxmax(), "<script>":] = 8 + 6 * (np.arange(30) % 3 - 1.0)
    table.to_csv(tmp_path / "patients.csv", index=False)
    point, train = fit(table_cohort(tmp_path / "patients.csv"), {"method": "cox"})
    model = with_posterior(point, train, spread=3)
    save_model(model, tmp_path / "m.bencox")
    assert recovered(tmp_path / "m.bencox", model, train) == 0


def test_predict_tells_users_to_rewrite_a_format_1_file(fitted, tmp_path, capsys):
    write_format_1(*fitted, old := tmp_path / "old.bencox")
    assert main(["predict", str(old), str(tmp_path / "patients.csv")]) == 0
    assert f"bencox export {old} --to bencox" in capsys.readouterr().err
    assert main(["export", str(old), "--to", "bencox"]) == 0
    assert (
        main(["predict", str(tmp_path / "old.format2.bencox"), str(tmp_path / "patients.csv")]) == 0
    )
    assert "bencox export" not in capsys.readouterr().err
    assert main(["export", str(old), "--to", "bencox", "--output", str(old)]) == 1


def test_format_2_keeps_the_risks_and_intervals_of_the_exact_estimate(table_file, tmp_path):
    simulated_table(600).to_csv(table_file, index=False)
    point, train = fit(table_cohort(table_file), {"method": "cox"})
    model = with_posterior(point, train, draws=4000)
    write_format_1(model, train, tmp_path / "old.bencox")
    exact, pooled = (
        bencox.predict(own, table_file, [1, 5, 15]) for own in (tmp_path / "old.bencox", model)
    )
    np.testing.assert_allclose(pooled["risk"], exact["risk"], atol=0.005)
    # A 2.5% quantile of 4,000 draws has a standard error of 1.1% of the interval's width.
    width = exact["risk_upper"] - exact["risk_lower"]
    for end in ("risk_lower", "risk_upper"):
        assert np.sqrt((((pooled[end] - exact[end]) / width) ** 2).mean()) < 2 * np.sqrt(2) * 0.011
