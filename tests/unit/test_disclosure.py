"""What a model file gives away of its training patients."""

import csv
import io
import json
import re
import zipfile
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import bencox
from bencox.cli import main
from bencox.model.baseline import StepBaseline
from bencox.model.file import save_model
from bencox.model.fingerprint import agreement
from bencox.survival.outcome import Outcome
from bencox.survival.risk_sets import RiskSets
from helpers import OUTCOME, fit, simulated_table, table_cohort, with_posterior
from r_cases import read_back
from studies.simulate import simulate_outcome


def write_older(number, model, train, path):
    """The file as that format had it: every draw's exact increments, or a point estimate's."""
    save_model(model, path)
    with zipfile.ZipFile(path) as archive:
        document = json.loads(archive.read("model.json")) | {"format": number}
    del document["usual"], document["fingerprint"]
    document["training"]["follow_up_years"] = train.outcome.time.max() / 365.25
    (stored,), (part,), sets = document["components"], model.components, RiskSets(train.outcome)
    log_increments = sets.log_breslow(
        part.linear_predictors(part.predictors.matrix(train.patients))
    )
    arrays = {"mean": part.mean, "draws": part.draws}
    if number == 1:
        document["seed"], stored["scaling"] = 1, stored.pop("blocks")["expression"]
        del stored["baselines"]
        arrays |= {
            "baseline_stratum": 0 * sets.counts,
            "baseline_time": sets.time[sets.closing],
            "baseline_events": sets.counts,
            "baseline_increments": np.exp(log_increments).astype(np.float32),
        }
    else:
        stored["baselines"][0]["follow_up_days"] = train.outcome.time.max()
        arrays |= {
            "baseline0/time": sets.time[sets.closing][::-1],
            "baseline0/log_hazard": log_increments[::-1, 0],
            "baseline0/piece": 0 * sets.counts,
            "baseline0/deviation": np.zeros((1, 1), np.float32),
        }
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("model.json", json.dumps(document))
        for name, array in arrays.items():
            with archive.open(f"0/{name}.npy", "w") as member:
                np.save(member, array)
    return path


def exported(file, form):
    output = file.with_name(f"{file.stem}_exported.{form}")
    assert main(["export", str(file), "--to", form, "--output", str(output)]) == 0
    return output


# ---- A few covariates: two steps give a score, and a search over the covariates inverts it ----

COVARIATES = {"age": {"type": "numeric"}, "size": {"type": "numeric"}, "grade": {"type": "numeric"}}
CLINICAL = {"method": "cox", "genes": False, "covariates": True, "ties": "breslow"}
GRID = np.stack(np.meshgrid(range(30, 91), range(5, 61), range(1, 4)), -1).reshape(-1, 3)


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    random, folder = np.random.default_rng(0), tmp_path_factory.mktemp("clinic")
    x = GRID[random.choice(len(GRID), 400)]
    days, event = simulate_outcome(random, (x - x.mean(axis=0)) @ [0.03, 0.02, 0.4])
    table = simulated_table(400).assign(**dict(zip(COVARIATES, x.T, strict=True)))
    table = table.assign(
        days=days - random.integers(7, size=400), status=np.where(event, "dead", "alive")
    )
    table.to_csv(folder / "patients.csv", index=False)
    outcome = OUTCOME | {"time": "days", "unit": "days"}
    return (
        folder,
        table,
        table_cohort(folder / "patients.csv", covariates=COVARIATES, outcome=outcome),
    )


def baseline_in(path):
    """The days and the mean log hazards that a model file or an export holds."""
    if path.suffix == ".bencox":
        own = bencox.load_model(path).components[0].baselines[0]
        return own.time, own.log_hazard.reshape(len(own.time), -1).mean(axis=1, dtype=float)
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".csv":
        rows = list(csv.reader(io.StringIO(text[text.index("\nBaseline,") + 1 :])))
        table = pd.DataFrame(rows[2:], columns=rows[1])[["years", "hazard"]].astype(float)
        return table["years"].to_numpy() * 365.25, np.log(table["hazard"].to_numpy())
    if path.suffix == ".r":
        data, prefix = read_back(text), "bencox_model$causes[[1]]$baselines[[1]]$"
        own = {key: data[prefix + key] for key in ("time", "log_hazard")}
    else:
        data = json.loads(re.search(r'type="application/json">(.*?)</script>', text)[1])
        (own,) = data["model"]["causes"][0]["baselines"]
    return np.array(own["time"]), np.mean(own["log_hazard"], axis=1, dtype=float)


def reconstructed(days, log_hazard, model, table):
    """How many patients who died are found, with their age, size and grade, by a search that is
    even told how many events each stored number has, and need not get the day right."""
    (part,), dead = model.components, table[table["status"] == "dead"]
    grid = (GRID - [own.centre[0] for own in model.covariates]) / [
        own.scale[0] for own in model.covariates
    ]
    hazards = np.exp(grid @ part.draws.mean(axis=0, dtype=float))
    span, found = np.searchsorted(days, dead["days"]), 0
    sums = np.bincount(span, minlength=len(days)) / np.exp(log_hazard)
    for number, left in enumerate(-np.diff(sums)):
        best = np.abs(hazards - left).argmin()
        is_them = (dead[list(COVARIATES)][span == number] == GRID[best]).all(axis=1).any()
        found += bool(is_them and abs(hazards[best] - left) < 1e-5 * left)
    return found


def days_shown(days, table):
    return int((np.abs(days[:, None] - table["days"].to_numpy()) < 1e-4).sum())


def test_format_2_gives_patients_away_and_no_file_or_export_does_now(clinic):
    folder, table, cohort = clinic
    model, train = fit(cohort, CLINICAL)
    old = write_older(2, model, train, folder / "old.bencox")
    assert reconstructed(*baseline_in(old), model, table) > train.outcome.events / 3
    assert days_shown(baseline_in(old)[0], table) >= train.outcome.events
    save_model(model, new := folder / "new.bencox")
    posterior = with_posterior(model, train, draws=200)
    save_model(posterior, drawn := folder / "posterior.bencox")
    for file, own in ((old, model), (new, model), (drawn, posterior)):
        for form in ("bencox", "r", "html", "csv"):
            days, log_hazard = baseline_in(path := exported(file, form))
            assert reconstructed(days, log_hazard, own, table) == 0, path
            if form != "csv":  # whose table has every month
                events = np.bincount(
                    np.searchsorted(days, table["days"][table["status"] == "dead"])
                )
                assert events.min() >= 10 and not days_shown(days, table)
        longest = bencox.load_model(exported(file, "bencox")).follow_up_days
        assert table["days"].max() + 0.01 < longest < 1.05 * table["days"].max()


def test_several_files_of_the_same_patients_isolate_nobody(clinic):
    """Two models' cumulative hazards could be subtracted, if they were cut at different events."""
    _, table, cohort = clinic
    changes = [{}, {"ties": "efron"}, {"covariates": ["age"]}, {"periods": [2.3]}]
    changes.append({"method": "ridge", "genes": True, "penalty": 1e9})
    models = [fit(cohort, CLINICAL | change)[0] for change in changes]
    for first, second in combinations([own.components[0].baselines[0] for own in models], 2):
        assert np.array_equal(first.time, second.time)
    for own in (model.components[0].baselines[0] for model in models):
        assert reconstructed(own.time, own.log_hazard[:, 0].astype(float), models[0], table) == 0


def test_a_stratum_of_one_patient_hides_their_score_and_their_day(clinic, tmp_path):
    _, table, cohort = clinic
    stored = set()
    for age, days in ((60, 1000), (61, 1010)):
        own = table.assign(site="north")
        own.loc[0, ["site", "status", "age", "days"]] = "south", "dead", age, days
        own.to_csv(tmp_path / "patients.csv", index=False)
        covariates = COVARIATES | {"site": {"type": "categorical"}}
        changed = cohort | {"table": str(tmp_path / "patients.csv"), "covariates": covariates}
        alone = fit(changed, CLINICAL | {"strata": ["site"]})[0].components[0].baselines[1]
        stored.add((alone.follow_up, alone.tilt.item()))
        assert 10 * alone.log_hazard.item() == pytest.approx(round(10 * alone.log_hazard.item()))
    assert len(stored) == 1


def test_the_fingerprint_does_not_name_the_days_of_events(clinic):
    _, table, cohort = clinic
    fingerprint = {"events": fit(cohort, CLINICAL)[0].fingerprint["events"]}
    dead, days = set(table["days"][table["status"] == "dead"]), np.arange(table["days"].max())
    fits = [
        agreement(fingerprint, Outcome(days[[day]], np.ones(1, bool))) for day in range(len(days))
    ]
    guessed = days[np.argsort(fits)[-len(dead) :]]
    assert len(dead & set(guessed)) < len(dead) / 5  # so most guesses are wrong


# ---- Many genes: each draw's baseline is an equation in the profile of whoever left ----


def reconstruct(path, outcome):
    """Profiles from a file. Events over increment is a risk set's sum, and the difference of two
    is exp(x'beta) of whoever left. The attacker is told the events, and tries the sums alone too.
    """
    part = bencox.load_model(path).components[0]
    own = part.baselines[0]
    drawn = own.deviation if isinstance(own, StepBaseline) else own.log_hazard.astype(float)
    events = np.bincount(np.searchsorted(own.time, outcome.time[outcome.event]))
    sums = events[:, None] / np.exp(drawn)
    candidates = np.vstack([sums, np.abs(sums[:-1] - sums[1:])])
    return np.linalg.lstsq(
        part.draws - part.mean, np.log(candidates).T - np.log(candidates).mean(axis=1)
    )[0].T


def recovered(path, model, train):
    """How many patients some profile matches, to a tenth of that patient's own size."""
    x = model.components[0].predictors.matrix(train.patients)
    profiles = reconstruct(path, train.outcome)
    errors = np.linalg.norm(x[:, None] - profiles, axis=2).min(axis=1)
    return int((errors < 0.1 * np.linalg.norm(x, axis=1)).sum())


@pytest.fixture(params=[(300, 30), (40, 5)], ids=str)
def fitted(request, tmp_path):
    simulated_table(*request.param).to_csv(tmp_path / "patients.csv", index=False)
    point, train = fit(table_cohort(tmp_path / "patients.csv"), {"method": "cox"})
    return with_posterior(point, train), train


def test_format_1_gives_patients_away_and_format_3_does_not(fitted, tmp_path):
    old, new, rewritten = (tmp_path / f"{name}.bencox" for name in ("old", "new", "rewritten"))
    write_older(1, *fitted, old)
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


@pytest.mark.parametrize("number", [1, 2])
def test_predict_tells_users_to_rewrite_an_older_file(number, table_file, tmp_path, capsys):
    point, train = fit(table_cohort(table_file), {"method": "cox"})
    write_older(number, point, train, old := tmp_path / "old.bencox")
    assert main(["predict", str(old), str(tmp_path / "patients.csv")]) == 0
    assert f"bencox export {old} --to bencox" in capsys.readouterr().err
    assert main(["export", str(old), "--to", "bencox"]) == 0
    assert (
        main(["predict", str(tmp_path / "old.format3.bencox"), str(tmp_path / "patients.csv")]) == 0
    )
    assert "bencox export" not in capsys.readouterr().err
    assert main(["export", str(old), "--to", "bencox", "--output", str(old)]) == 1


def test_format_3_keeps_the_risks_and_intervals_of_the_exact_estimate(table_file, tmp_path):
    simulated_table(600).to_csv(table_file, index=False)
    point, train = fit(table_cohort(table_file), {"method": "cox", "ties": "breslow"})
    model = with_posterior(point, train, draws=4000)
    write_older(1, model, train, tmp_path / "old.bencox")
    exact, pooled = (
        bencox.predict(own, table_file, [1, 5, 15]) for own in (tmp_path / "old.bencox", model)
    )
    np.testing.assert_allclose(pooled["risk"], exact["risk"], atol=0.005)
    # A 2.5% quantile of 4,000 draws has a standard error of 1.1% of the interval's width.
    width = exact["risk_upper"] - exact["risk_lower"]
    for end in ("risk_lower", "risk_upper"):
        assert np.sqrt((((pooled[end] - exact[end]) / width) ** 2).mean()) < 2 * np.sqrt(2) * 0.011
