"""The report's sentences say what happened, and no more."""

import pandas as pd
import pytest

from bencox.errors import p_value
from bencox.fitting import fit as library
from bencox.report.findings import findings
from bencox.report.methods import describe_model
from bencox.settings.labels import Labels
from bencox.settings.models import Signature
from bencox.settings.plan import Plan
from bencox.settings.resolved import FitSettings
from evaluation_helpers import held_out_tables
from helpers import fit, simulated_predictions, table_cohort


def answer(events, years=10.0):
    pair = [
        simulated_predictions(model=name, slope=slope, years=years)
        for name, slope in (("null", 0), ("genes", 1))
    ]
    for part in pair:
        part["status"][part["status"].cumsum() > events] = 0
    config = {
        "models": {"null": {"method": "cox", "genes": False}, "genes": {"method": "ridge"}},
        "analyses": {"demo": {"models": ["null", "genes"], "evaluation": {"ibs_years": years}}},
    }
    resolved = Plan(config)["demo"].resolved()
    named = held_out_tables(pair, 100)
    no_terms = {"coefficients": pd.DataFrame(columns=["model", "kind"])}
    return str(findings(resolved, named | no_terms)[0][0])


@pytest.mark.parametrize("events", [1, 9])
def test_a_handful_of_events_gives_no_verdict(events):
    assert "too few events" in answer(events) and "better" not in answer(events)


def test_an_undefined_metric_is_called_undefined():
    assert "better than chance" in (text := answer(200, years=40))
    assert "Brier score, where lower is better, is undefined" in text


def test_the_methods_give_the_share_that_a_signature_reached(table_file):
    full, train = fit(table_cohort(table_file), {"method": "ridge", "penalty": 100})
    settings = full.fit_settings.only(FitSettings, method=Signature(of="ridge", max_genes=1))
    short = library.fit("short", train, settings, full=full).model
    part, text = short.components[0], describe_model(short, Labels())
    assert part.details["fidelity"] < 0.9
    assert f"1 gene, reproducing {int(100 * part.details['fidelity'])}% of the variance" in text


def test_no_p_value_prints_as_zero():
    assert [p_value(p) for p in (0, 0.0004, 0.001, 0.25)] == [
        "< 0.001",
        "< 0.001",
        "0.001",
        "0.250",
    ]
