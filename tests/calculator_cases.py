"""What the calculator must show, going by `bencox.predict` and `bencox.explain`.

tests/checks/calculator.py compares that with a browser's screen, and stores some screens for
tests/unit/test_calculator.py, which has no browser.
"""

import hashlib
import json
import warnings
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

import bencox
import export_models
from bencox.export.calculator.page import page_data, page_script
from bencox.model.old_formats import migrated
from helpers import ROOT

SCREENS = ROOT / "tests/oracle/calculator.json"
TOLERANCE = 0.001
# The start, before the first event, at a period's end, and past one stratum's and all follow-up.
YEARS = [0, 0.004, 2, 5, 8.5, 60]
NAMES = [*export_models.NAMES, "counts"]

# A model, changes to its first complete patient, the boxes to tick, and words of the message.
# Whether each is refused, scored with a warning or scored plainly is for `predict` to say.
ALL_GENES = export_models.GENES
ODD_INPUTS = {
    "nothing odd": ("splines", {}, [], ""),
    "a level respelt": ("splines", {"grade": "2,0"}, [], ""),
    "an unknown level": ("splines", {"grade": "IV"}, [], "knows no level “IV”"),
    "outside its range": ("splines", {"size": 0}, [], "is outside its range, 1 to 200 mm"),
    "centimetres": ("splines", {"size": 2.2}, [], "outside its usual range"),
    "a negative age": ("splines", {"Age at diagnosis": -5}, [], "outside its usual range"),
    "sex as 2": ("splines", {"male": 2}, [], "usual range, 0 or 1"),
    "sex as 2, allowed": ("splines", {"male": 2}, ["allow-scale"], "usual range, 0 or 1"),
    "a gene of zero": ("splines", {"A": 0}, [], "A: 0 is outside its usual range"),
    "all a little higher": ("splines", dict.fromkeys(ALL_GENES, 10.2), [], "another scale"),
    "log1p of -1": ("splines", {"nodes": -1}, [], "must be above −1"),
    "a code for missing": ("splines", {"size": -9}, [], "the training median"),
    "a word for missing": ("splines", {"grade": "[Not Available]"}, [], "commonest level"),
    "an imputed stratum": ("imputation", {"er": "NA"}, [], "what the model expects"),
    "age in days": ("splines", {"Age at diagnosis": 21900}, [], "check the unit"),
    "a far covariate": ("splines", {"marker": 11.5}, [], "outside its usual range"),
    "a unit in the cell": ("splines", {"size": "20 mm"}, [], "is not a number"),
    "thousands or decimals": ("splines", {"size": "1,234"}, [], "decimal or thousands"),
    "infinity": ("splines", {"A": "1e999"}, [], "is not a number"),
    "a far gene": ("splines", {"A": 30}, [], "outside its usual range"),
    "a far gene, ranked": ("blocks", {"A": 30}, [], "outside its usual range"),
    "a missing gene": ("splines", {"A": ""}, [], "no value for A"),
    "a missing gene, allowed": ("splines", {"A": ""}, ["allow-missing"], "no value for A"),
    "no genes": ("splines", dict.fromkeys(ALL_GENES, ""), [], "100% of the model’s weight"),
    "another scale": ("splines", dict.fromkeys(ALL_GENES, 0.5), [], "another scale"),
    "that, allowed": ("splines", dict.fromkeys(ALL_GENES, 0.5), ["allow-scale"], "another scale"),
    "a negative intensity": ("logged", {"A": -3}, [], "is negative"),
    "a slightly negative one": ("logged", {"A": -0.5}, [], "A: 0 is outside"),
    "logged already": ("logged", dict.fromkeys(ALL_GENES, 8), [], "another scale"),
    "mutations in words": ("blocks", {"TP53_mut": "Missense_Mutation", "KRAS_mut": "WT"}, [], ""),
    "protein changes": ("blocks", {"TP53_mut": "p.R175H", "KRAS_mut": "G12="}, [], ""),
    "a count of mutations": ("blocks", {"TP53_mut": 9}, [], "9 counts as mutant"),
    "a fraction of one": ("blocks", {"TP53_mut": 0.4}, [], "no mutation call"),
    "one not sequenced": ("blocks", {"TP53_mut": ""}, [], "training average"),
    "a missing block": (
        "blocks",
        {"AKT_rppa": "", "MTOR_rppa": ""},
        ["allow-missing"],
        "no value for AKT",
    ),
    "ratios for calls": ("blocks", {"MYC_cna": 0.3}, [], "seem to be log ratios"),
    "ratios, allowed": ("blocks", {"MYC_cna": 0.3}, ["allow-scale"], "seem to be log ratios"),
    "an impossible call": ("blocks", {"MYC_cna": -9}, [], "out of range"),
    "a missing score": ("score", {"marker": ""}, [], "every field is empty"),
    "a stratum without events": ("strata", {"er": "neg", "site": "Zürich"}, [], "No risk is"),
}
OPTIONS = {"allow-missing": {"allow_missing_genes": True}, "allow-scale": {"standardise": "model"}}


@cache
def model_of(name):
    if name != "counts":
        return export_models.stored(name)
    logged = model_of("logged")
    return replace(logged, training=logged.training | {"transform": "log_cpm"})


@cache
def patients_of(name):
    if name != "counts":
        return export_models.new_patients(name)
    genes = export_models.new_patients("logged").set_index("patient_id")[ALL_GENES]
    depth = np.linspace(2, 30, len(genes))  # in millions
    counts = genes.mul(depth, axis=0).round()
    counts["every other gene"] = (1e6 * depth).round() - counts.sum(axis=1)
    return counts.reset_index()


def as_entered(name, patients):
    """The calculator takes a sample's total, where `predict` adds up the whole matrix."""
    if name != "counts":
        return patients
    return patients.assign(total_counts=patients.sum(axis=1, numeric_only=True))


def odd_patient(case):
    name, changes, _, _ = ODD_INPUTS[case]
    return patients_of(name).dropna().query("site == 'north'").head(1).assign(**changes)


def _listed(rows, columns):
    return rows[columns].astype(float).to_numpy().tolist()


def expected_screens(name, patients, years=YEARS, **options):
    """Each patient's risks, groups and contributions, by cause."""
    model, screens = migrated(model_of(name)), []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", bencox.BencoxWarning)
        risks = bencox.predict(model, patients, years, **options)
        parts = bencox.explain(model, patients, top=100, **options)
    parts = parts[parts["kind"].isin(["feature", "covariate", "interaction", "risk_score"])]
    for patient, rows in risks.groupby("patient_id", sort=False):
        screen = {"risks": {}, "groups": {}, "contributions": {}}
        for cause, own in rows.groupby("cause"):
            screen["risks"][cause] = _listed(own, ["risk", "risk_lower", "risk_upper"])
            if pd.notna(group := own["risk_group"].iloc[0]):
                screen["groups"][cause] = int(group)
        for cause, own in parts[parts["patient_id"] == patient].groupby("cause"):
            own = own.sort_values("contribution", key=abs, ascending=False, kind="stable")
            labels = [_label(model, *part) for part in zip(own["kind"], own["name"], strict=True)]
            values = _listed(own, ["contribution", "lower", "upper"])
            screen["contributions"][cause] = dict(zip(labels, values, strict=True))
        screens.append(screen)
    return screens


def _label(model, kind, name):
    if kind == "risk_score":
        return "Risk score"
    return model.labels.feature(name) if kind == "feature" else model.labels.covariate(name)


def options_of(case):
    """Those of `predict` that stand for the case's ticked boxes."""
    return {key: value for box in ODD_INPUTS[case][2] for key, value in OPTIONS[box].items()}


def verdict_of_predict(case):
    model = model_of(ODD_INPUTS[case][0])
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            bencox.predict(model, odd_patient(case), [5], **options_of(case))
        except bencox.BencoxError:
            return "refused"
    return "warned" if caught else "plain"


def distance(shown, expected):
    """The largest difference. It is infinite if only one of them has some number."""
    if isinstance(expected, dict):
        if shown.keys() != expected.keys():
            return np.inf
        return max((distance(shown[key], expected[key]) for key in expected), default=0)
    shown, expected = np.array(shown, float), np.array(expected, float)
    if shown.shape != expected.shape or (np.isnan(shown) != np.isnan(expected)).any():
        return np.inf
    return float(np.nan_to_num(np.abs(shown - expected)).max())


def _checksum(text):
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def script_checksum():
    return _checksum(page_script())


def data_checksum(name):
    """Of all that the page computes with, to seven digits, and none of its prose."""
    data = page_data(model_of(name))
    for model in filter(None, [data["model"], data["model"]["grouped_by"]]):
        del model["version"], model["cautions"]
    for field in data["fields"]:
        del field["hint"], field["example"]
    rounded = json.loads(json.dumps(data), parse_float=lambda text: f"{float(text):.7g}")
    return _checksum(json.dumps(rounded, sort_keys=True))
