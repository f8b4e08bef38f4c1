"""Effects that differ between periods, shrunk toward a common one, on simulated patients."""

import numpy as np
import pandas as pd
import pytest

from bencox.errors import CannotFit
from bencox.model.risk import predict_risks
from helpers import fit

YEARS = np.array([1, 2, 5.0])


def cohort(folder, late_effect):
    """G0 has the coefficient 0.8 and er -1 for two years, and then `late_effect` times those."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.standard_normal((900, 6)), columns=[f"G{j}" for j in range(6)])
    table["er"] = random.integers(2, size=900)
    eta = (0.8 * table["G0"] - table["er"]).to_numpy()
    early, late = (0.25 * np.exp(own * eta) for own in (1, late_effect))
    first = random.exponential(1 / early)
    death = np.where(first < 2, first, 2 + random.exponential(1 / late))
    table["years"], table["dead"] = np.minimum(death, 8), (death < 8).astype(int)
    table.to_csv(folder / "p.csv", index_label="patient_id")
    settings = {
        "table": str(folder / "p.csv"),
        "genes": {"first": "G0", "last": "G5"},
        "covariates": {"er": {"type": "categorical", "reference": "0"}},
        "outcome": {
            "time": "years",
            "unit": "years",
            "status": "dead",
            "event": [1],
            "censored": [0],
        },
    }
    hazard = np.outer(early, YEARS.clip(0, 2)) + np.outer(late, (YEARS - 2).clip(0))
    return settings, -np.expm1(-hazard)


def effects(model):
    return pd.DataFrame(model.components[0].summary).set_index("term")["mean"]


@pytest.mark.parametrize("method", [{"method": "ben"}, {"method": "ridge", "tune": "deviance"}])
def test_periods_recover_effects_that_fade_and_the_risks(tmp_path, method):
    settings, truth = cohort(tmp_path, late_effect=0)
    errors = []
    for periods in ([], [2]):
        model, train = fit(settings, {**method, "covariates": True, "periods": periods})
        days = YEARS * 365.25
        risks = predict_risks(model, train.patients, days, days[:0])["all"].mean
        errors.append(np.abs(risks - truth).mean())
    assert errors[1] < 0.6 * errors[0]
    found = effects(model)
    terms = [f"{t}, {p}" for t in ("G0", "er: 1 vs 0") for p in ("years 0 to 2", "after year 2")]
    np.testing.assert_allclose(found[terms], [0.8, 0, -1, 0], atol=0.35)
    assert found["G0"] == pytest.approx(found[terms[:2]].mean(), abs=1e-5)
    assert not model.proportional


def test_under_proportional_hazards_the_periods_shrink_together(tmp_path):
    settings, _ = cohort(tmp_path, late_effect=1)
    spread = {}
    for method in ("cox", "ben"):
        found = effects(fit(settings, {"method": method, "covariates": True, "periods": [2]})[0])
        early, late = (found.filter(like=name).to_numpy() for name in ("years 0", "after year"))
        spread[method] = np.abs(early - late)[:6].mean()
    assert spread["ben"] < 0.6 * spread["cox"]


def test_a_period_without_events_is_refused(tmp_path):
    with pytest.raises(CannotFit, match=r"'after year 60'\. Change the model's `periods`"):
        fit(cohort(tmp_path, 1)[0], {"method": "cox", "periods": [60]})
