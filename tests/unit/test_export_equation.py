"""The CSV and the printed formula, worked out as a reader would, with no code of bencox's."""

import csv
import html
import io
import math
import re
from dataclasses import replace
from functools import cache
from itertools import groupby, product
from unittest import mock

import numpy as np
import pandas as pd
import pytest

import bencox
from bencox.cli import main
from bencox.cli.export import ENDINGS
from bencox.export.equation import equation
from bencox.export.formula import formula
from bencox.export.invented import invented_patients
from bencox.export.opening import opening
from bencox.export.plug_in import plug_in
from bencox.export.risk_equation import risk_equation
from bencox.files import checksum, write_tsv
from bencox.model.file import save_model
from bencox.model.old_formats import migrated
from bencox.settings.labels import Labels
from export_models import GENES, NAMES, new_patients, path_of, stored, training_table
from figure_helpers import assert_legible

pytestmark = pytest.mark.filterwarnings("ignore::bencox.BencoxWarning")
YEARS = [0.5, 5, 10]


def cells_of(text):
    return list(csv.reader(io.StringIO(text.removeprefix("\ufeff"), newline="")))


def tables_of(text):
    tables = {}
    for filled, lines in groupby(cells_of(text), any):
        if filled:
            (title, *_), header, *rows = lines
            tables[title] = [
                {key: cell.removeprefix("'") for key, cell in zip(header, row, strict=True) if cell}
                for row in rows
            ]
    return tables


@cache
def exported(name):
    return equation(stored(name)).text


def numbered(row, stem):
    return [cell for key, cell in row.items() if re.fullmatch(rf"{stem}_\d+", key)]


class Reader:
    """Follows the file's Steps. A patient is a dict by input, without their missing values."""

    def __init__(self, text):
        self.tables, self.found = tables_of(text), {}
        self.variables = {row["variable"]: row for row in self.tables.get("Variables", [])}
        self.causes = list(dict.fromkeys(row["cause"] for row in self.tables["Baseline"]))

    def rows(self, title, **wanted):
        if (key := (title, *wanted.items())) not in self.found:
            rows = self.tables.get(title, [])
            self.found[key] = [row for row in rows if wanted.items() <= row.items()]
        return self.found[key]

    def basis(self, patient, name, basis, which):
        v = patient[name]
        if basis == "level":
            return float(v == which)
        if basis == "rank":
            knots = (
                np.array(numbered(own, "knot"), float) for own in self.rows("Ranks", input=name)
            )
            return np.interp(v, *knots)
        if basis == "spline":
            knots = list(map(float, numbered(self.variables[name], "knot")))
            k, f, p, q = knots[int(which) - 1], knots[0], knots[-2], knots[-1]
            b = max(v - k, 0) ** 3 - max(v - p, 0) ** 3 * (q - k) / (q - p)
            return (b + max(v - q, 0) ** 3 * (p - k) / (q - p)) / (q - f) ** 2
        return {"value": float, "log": math.log, "log1p": math.log1p}[basis](v)

    def factor(self, patient, cause, name, basis, which):
        if basis == "level":
            return self.basis(patient, name, basis, which)
        rows = self.rows("Terms", cause=cause, kind="covariate", input=name, basis=basis)
        return self.x(patient, next(row for row in rows if row.get("which") == which))

    def x(self, patient, row):
        if row["input"] not in patient:
            return 0.0
        first = row["input"], row["basis"], row.get("which")
        if row["kind"] == "interaction":
            second = row["second_input"], row["second_basis"], row.get("second_which")
            b = math.prod(self.factor(patient, row["cause"], *own) for own in (first, second))
        else:
            b = self.basis(patient, *first)
        return (b - float(row["centre"])) / float(row["scale"])

    def fill(self, patient, cause, name):
        sums, variable = {}, self.variables[name]
        for row in self.rows("Imputation", cause=cause, variable=name):
            if "input" not in row:
                times = 1
            elif "input_level" in row:
                times = patient.get(row["input"]) == row["input_level"]
            else:
                times = self.x(patient, self.rows("Terms", cause=cause, input=row["input"])[0])
            key = row.get("candidate")
            sums[key] = sums.get(key, 0) + times * float(row["weight"])
        if variable["type"] == "categorical":
            return max(sums, key=sums.get) if sums else variable["fill"]
        if not sums:
            return float(variable["fill"])
        first = self.rows("Terms", cause=cause, input=name)[0]
        b = np.clip(sums[None], -5, 5) * float(first["scale"]) + float(first["centre"])
        return {"value": float, "log": math.exp, "log1p": math.expm1}[first["basis"]](b)

    def hazards(self, patient, cause, years):
        """At each time up to `years`, with its spread; None if the table does not reach it."""
        gaps = self.variables.keys() - patient.keys()
        patient = patient | {name: self.fill(patient, cause, name) for name in gaps}
        terms = [(row, self.x(patient, row)) for row in self.rows("Terms", cause=cause)]
        own = {f"{name} = {patient[name]}" for name in self.variables}

        @cache
        def relative(period):
            heading = f"coefficient_in_period_{period}" if period else "coefficient"
            return math.exp(sum(float(row[heading]) * x for row, x in terms))

        @cache
        def spread(period):
            rows = [row for row in self.rows("Spread", cause=cause) if row.get("period") == period]
            if rows and "least" in rows[0]:
                least, slope, centre = (float(rows[0][key]) for key in ("least", "slope", "centre"))
                return math.hypot(least, slope * (math.log(relative(period)) - centre))
            x = {"(constant)": 1} | {row["term"]: x for row, x in terms}
            weighted = (x[row["term"]] * np.array(numbered(row, "weight"), float) for row in rows)
            return np.linalg.norm(sum(weighted))

        rows = [
            row
            for row in self.rows("Baseline", cause=cause)
            if ("stratum" not in row or set(row["stratum"].split(", ")) <= own)
            and float(row["years"]) <= years
        ]
        if not rows or float(rows[-1]["years"]) < years:
            return None
        found = [float(row["hazard"]) * relative(row.get("period")) for row in rows]
        if "period" not in rows[-1]:
            survival = float(rows[-1]["survival"]) ** relative(None)
            assert survival == pytest.approx(math.exp(-sum(found)), abs=1e-6)
        spreads = np.array([spread(row.get("period")) for row in rows])
        how = "".join(row["how"] for row in self.rows("Steps", step="final risk"))
        if "period" in rows[0] and (own := re.search(r"k \* ([\d.]+) \* spread \+ ([\d.]+)", how)):
            return np.array([found * np.exp(float(own[2]) * spreads**2), float(own[1]) * spreads])
        return np.array([found, spreads])

    def risks(self, patient, years):
        hazards = [self.hazards(patient, cause, years) for cause in self.causes]
        if any(own is None for own in hazards):
            return dict.fromkeys(["all", *self.causes], math.nan)
        steps = range(-2, 3) if "Spread" in self.tables else [0]
        risks = np.zeros(len(hazards))
        for each in product(steps, repeat=len(hazards)):
            survival = math.prod(math.comb(4, k + 2) / 16 for k in each) if len(steps) > 1 else 1
            moved = [h * np.exp(k * spread) for (h, spread), k in zip(hazards, each, strict=True)]
            for h in np.array(moved).T:
                if h.sum() > 0:
                    risks += survival * (1 - math.exp(-h.sum())) * h / h.sum()
                    survival *= math.exp(-h.sum())
        return dict(zip(self.causes, risks, strict=True)) | {"all": risks.sum()}

    def patient(self, row):
        """From a row of a user's table."""
        names = {own["column"]: name for name, own in self.variables.items()}
        for tag, block in (("mut", "mutations"), ("cna", "cna"), ("rppa", "protein")):
            names |= {key: f"{block}:{key.split('_')[0]}" for key in row if key.endswith(tag)}
        logged = any("log2(x + 1)" in own["how"] for own in self.tables["Steps"])
        return {
            names.get(key, key): math.log2(value + 1) if logged and key in GENES else value
            for key, value in row.items()
            if not pd.isna(value)
        }


@pytest.mark.parametrize("name", NAMES)
def test_the_file_alone_gives_the_risks(name):
    """A point estimate is its own equation."""
    model, reader, table = stored(name), Reader(exported(name)), new_patients(name, 12)
    exact = not model.has_posterior and len(model.components) == 1
    expected = bencox.predict(migrated(model), table, YEARS)["risk"]
    found = []
    for row in table.to_dict("records"):
        risks = [reader.risks(reader.patient(row), years) for years in YEARS]
        found += [own[cause] for cause in model.causes for own in risks]
    np.testing.assert_allclose(found, expected, atol=2e-6 if exact else 0.05)
    assert (found - expected).abs().mean() < 0.01
    assert (table.isna().any(axis=None) or name == "format_1") and expected.notna().any()


@pytest.mark.parametrize("name", NAMES)
def test_without_its_spread_the_file_is_exactly_the_plug_in_model(name):
    model, reader, table = stored(name), Reader(exported(name)), new_patients(name, 12)
    reader.tables.pop("Spread", None)
    found = []
    for row in table.to_dict("records"):
        risks = [reader.risks(reader.patient(row), years) for years in YEARS]
        found += [own[cause] for cause in model.causes for own in risks]
    expected = bencox.predict(risk_equation(model).point, table, YEARS)["risk"]
    np.testing.assert_allclose(found, expected, atol=2e-6)


def test_the_plug_in_model_has_the_posteriors_means():
    (part,), (point,) = stored("splines").components, plug_in(stored("splines")).components
    own = part.baselines[0]
    day, expected = own.time[2], np.log(np.exp(own.log_hazard[:3], dtype=float).sum(axis=0)).mean()
    assert point.baselines[0].log_cumulative(np.array([day])).item() == pytest.approx(
        expected, 1e-5
    )
    np.testing.assert_allclose(point.draws[0], part.draws.mean(axis=0), atol=1e-6)


def example_of(reader):
    patient = {row["input"]: row["example_value"] for row in reader.tables["Terms"]}
    patient |= {name: row["example_value"] for name, row in reader.variables.items()}
    levels = [name for name, row in reader.variables.items() if row["type"] == "categorical"]
    return {key: value if key in levels else float(value) for key, value in patient.items()}


@pytest.mark.parametrize("name", NAMES)
def test_the_worked_example_is_right(name):
    reader = Reader(exported(name))
    patient = example_of(reader)
    for row in reader.tables["Terms"]:
        assert reader.x(patient, row) == pytest.approx(float(row["example_x"]), abs=1e-5)
    for row in reader.tables["Worked example"]:
        risk = reader.risks(patient, float(row["years"]))[row["cause"]]
        assert risk == pytest.approx(float(row["risk"]), abs=1e-5)


def test_the_example_is_no_training_patient():
    patient, table = example_of(Reader(exported("splines"))), training_table("splines")
    assert (table[GENES] - [patient[gene] for gene in GENES]).abs().max(axis=1).min() > 0.5
    assert not any(own in exported("splines") for own in table["patient_id"])


def test_format_1_has_the_equation_of_its_rewritten_file(tmp_path):
    save_model(stored("format_1"), tmp_path / "new.bencox")
    old = tables_of(exported("format_1"))
    new = tables_of(equation(bencox.load_model(tmp_path / "new.bencox")).text)
    assert (old["Terms"], old["Baseline"]) == (new["Terms"], new["Baseline"])


def test_the_stated_accuracy_is_what_a_reader_finds():
    model, reader = stored("splines"), Reader(exported("splines"))
    invented = invented_patients(model)
    table = pd.DataFrame(invented.clinical.rows, columns=invented.clinical.header)
    table = table.astype({key: float for key in table if key != "grade"})
    table[GENES] = invented.expression.values.astype(float)
    means = bencox.predict(model, table.assign(patient_id=invented.ids), 5)["risk"]
    found = [reader.risks(reader.patient(row), 5)["all"] for row in table.to_dict("records")]
    (stated,), gaps = reader.rows("Accuracy", years="5"), (means - found).abs()
    assert [float(stated[key]) for key in ("patients", "mean", "largest")] == pytest.approx(
        [500, gaps.mean(), gaps.max()], abs=1e-5
    )


def test_risk_groups_are_the_models():
    rows = Reader(exported("causes")).rows("Risk groups", cause="other", of="risk", years="5")
    cuts = stored("causes").risk_groups["other"].cuts
    assert [float(row["up_to"]) for row in rows[:-1]] == cuts
    assert [float(row["above"]) for row in rows[1:]] == cuts
    assert "ORIGINAL model" in exported("regrouped") and "no cut-points" in exported("format_1")


@pytest.mark.parametrize("name", ["blocks", "strata", "periods"])
def test_no_cell_is_a_formula(name):
    lines = cells_of(equation(replace(stored(name), name="@SUM(1)")).text)
    assert len(set(map(len, lines))) == 1
    for cell in (cell for line in lines for cell in line):
        assert not cell.startswith(tuple("=+-@\t\r")) or re.fullmatch(r"-[\d.e+-]+", cell)
    assert {"'=1+1", "'@SUM(1)", GENES[1], GENES[5]} <= {cell for line in lines for cell in line}


@pytest.mark.parametrize(("form", "ending"), [("csv", ".csv"), ("r", ".R"), ("html", ".html")])
def test_every_form_says_that_a_model_did_not_converge(form, ending, tmp_path, capsys):
    save_model(replace(stored("logged"), converged=False), path := tmp_path / "m.bencox")
    assert main(["export", str(path), "--to", form]) == 0
    assert "did not converge" in path.with_suffix(ending).read_text(encoding="utf-8")
    assert "Warning: Model logged did not converge" in capsys.readouterr().err
    assert "did not converge" not in exported("logged")


@pytest.mark.parametrize("form", ["csv", "r", "html", "nomogram", "bencox"])
def test_every_form_opens_with_what_was_studied(form, tmp_path):
    about = {"population": "women <b>", "eligibility": "ER was positive", "origin": "surgery"}
    labels = Labels(about=about, causes={"all": "relapse"})
    save_model(replace(stored("logged"), labels=labels), path := tmp_path / "m.bencox")
    rows = {"sha256": ["another file's", checksum(path)], "validation": ["C is 0.9.", "C is 0.6."]}
    write_tsv(pd.DataFrame(rows), tmp_path / "validation.tsv")
    output = tmp_path / f"out{ENDINGS[form]}"
    with mock.patch("bencox.figures.style.save") as save:
        assert main(["export", str(path), "--to", form, "--output", str(output)]) == 0
    if form == "nomogram":
        text = assert_legible(save.call_args.args[0])
    elif form == "bencox":
        text = " ".join(opening(bencox.load_model(output)).values())
    else:
        text = html.unescape(output.read_text(encoding="utf-8").rpartition("</style>")[2][:3000])
    for words in ("Women <b>", "ER was positive", "Relapse", "Surgery", "C is 0.6."):
        assert words in text


def test_a_model_file_is_not_overwritten_by_text(tmp_path, capsys):
    output = tmp_path / "other.bencox"
    assert main(["export", str(path_of("score")), "--to", "csv", "--output", str(output)]) == 1
    assert "End it in .csv" in capsys.readouterr().err and not output.exists()


def worked_out(score, reader, patient):
    """The value of one printed score."""
    labels = Labels().with_variables([], ["mutations"])
    for name, value in sorted(patient.items(), key=lambda own: -len(own[0])):
        shown = labels.covariate(name, False) if name in reader.variables else labels.feature(name)
        if isinstance(value, str):
            score = score.replace(f"[{shown} = {value}]", "1")
            score = re.sub(rf"\[{re.escape(shown)} = .*?\]", "0", score)
            continue
        for k in (2, 3) if name == "age" else ():
            score = score.replace(f"s{k}(age)", f"{reader.basis(patient, name, 'spline', k - 1):f}")
        score = score.replace(f"({shown} ", f"({value:f} ").replace(f"({shown})", f"({value:f})")
    arithmetic = score.translate(str.maketrans("−×\n", "-* "))
    return eval(arithmetic, {"__builtins__": {}, "ln": math.log})


@pytest.mark.parametrize("name", ["splines", "periods"])
def test_the_printed_formula_gives_the_scores(name):
    reader, (text, note) = Reader(exported(name)), formula(stored(name), [5, 10, 40], Labels())
    patient = example_of(reader)
    *scores, survival = text.split("\n\n")
    terms = reader.tables["Terms"]
    assert len(scores) == (3 if name == "periods" else 1)
    for period, score in enumerate(scores, 1):
        heading = f"coefficient_in_period_{period}" if name == "periods" else "coefficient"
        expected = sum(float(row[heading]) * reader.x(patient, row) for row in terms)
        found = worked_out(score.split("=\n")[1], reader, patient)
        assert found == pytest.approx(expected, abs=0.003)
    (at_five,) = reader.rows("Baseline", years="5")
    assert survival.startswith(f"S0(5) = {float(at_five['survival']):.4f}, S0(10) = ")
    assert survival.endswith("S0(40) is beyond follow-up") and "knots at 42.46, " in note
