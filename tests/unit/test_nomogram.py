"""A nomogram, read with a ruler off the figure as it is drawn."""

from dataclasses import replace
from itertools import groupby

import numpy as np
import pytest

from bencox.cli import main
from bencox.export.invented import invented_patients
from bencox.export.nomogram import NoNomogram, nomogram
from bencox.export.risk_equation import risk_equation
from bencox.figures.nomogram import nomogram_figure
from bencox.inputs.expression import term_name
from export_models import path_of, stored
from figure_helpers import assert_legible

YEARS = [2, 5]


def rulers_of(figure):
    """By label, each ruler's marks: their places by their texts."""
    marks = [own for own in figure.axes[0].texts if own.get_gid() and own.get_text()]
    rulers = {}
    for (label, _), own in groupby(marks, lambda own: (own.get_gid(), own.get_position()[1])):
        places = {mark.get_text().strip().replace("−", "-"): mark.get_position()[0] for mark in own}
        rulers.setdefault(label, []).append(places)
    return rulers


def between_marks(ruler):
    return np.array(sorted((float(text), place) for text, place in ruler.items())).T


def place_of(value, rulers):
    """None where no marks lie on both sides of it."""
    for ruler in rulers:
        if value in ruler:
            return ruler[value]
        if (
            not isinstance(value, str)
            and (marks := between_marks(ruler))[0, 0] <= value <= marks[0, -1]
        ):
            return np.interp(value, *marks)
    return None


def as_printed(model, patients, row):
    """The patient's values by the labels of their scales, and the line that names their stratum."""
    labels, values, (part,) = model.labels, {}, model.components
    for item in (item for item in part.predictors.covariates if item.terms):
        cell = patients.clinical.rows[row][patients.clinical.header.index(item.declared.column)]
        label = labels.covariate(item.name) + (f" ({unit})" if (unit := item.declared.unit) else "")
        values[label] = labels.level(item.name, cell) if item.levels else float(cell)
        if item.two_valued and not item.levels:
            values[label] = cell
    for name, block in patients.blocks.items():
        for gene, value in zip(block.genes, block.values[row].tolist(), strict=True):
            called = {
                "mutation": ["Wild type", "Mutant"][value > 0],
                "copy_number": f"{value + 0:g}",
            }
            values[labels.feature(term_name(name, gene.name))] = called.get(block.kind, value)
    return values


@pytest.mark.parametrize("name", ["splines", "blocks", "logged", "clinical", "score"])
def test_risks_read_off_the_figure_are_the_equations(name):
    model = stored(name)
    figure = nomogram_figure(nomogram(model, YEARS, model.labels))
    assert_legible(figure)
    rulers, patients = rulers_of(figure), invented_patients(model)
    points, totals = (between_marks(rulers[own][0]) for own in ("Points", "Total points"))
    expected, gaps = risk_equation(model, YEARS).risks(patients, YEARS)["all"], []
    for row in range(len(expected)):
        places = [place_of(own, rulers[k]) for k, own in as_printed(model, patients, row).items()]
        if None in places:
            continue
        total = np.interp(np.interp(places, *points[::-1]).sum(), *totals)
        for years, risk in zip(YEARS, expected[row], strict=True):
            per_cents, at = between_marks(rulers[f"{years}-year risk, %"][0])
            if at[0] <= total <= at[-1]:
                gaps.append(abs(np.interp(total, at, per_cents) / 100 - risk))
    assert len(gaps) > 100 and np.mean(gaps) < 0.005 and max(gaps) < 0.025


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("causes", "competing causes"),
        ("periods", "periods"),
        ("strata", "over 4 strata"),
        ("format_1", "inputs"),
    ],
)
def test_a_model_that_no_one_total_describes_is_refused(name, reason, tmp_path, capsys):
    output = tmp_path / "out.pdf"
    assert main(["export", str(path_of(name)), "--to", "nomogram", "--output", str(output)]) == 1
    assert reason in capsys.readouterr().err and not output.exists()


def test_so_is_one_whose_patients_of_one_total_differ_in_risk():
    (part,) = (model := stored("splines")).components
    wide = replace(part, draws=(part.mean + 12 * (part.draws - part.mean)).astype(np.float32))
    with pytest.raises(NoNomogram, match="so uncertain"):
        nomogram(replace(model, components=[wide]), YEARS, model.labels)


@pytest.mark.parametrize(("ending", "start"), [("pdf", b"%PDF"), ("png", b"\x89PNG")])
def test_export_writes_the_one_file_that_was_asked_for(ending, start, tmp_path):
    output = tmp_path / f"out.{ending}"
    assert (
        main(["export", str(path_of("imputation")), "--to", "nomogram", "--output", str(output)])
        == 0
    )
    assert output.read_bytes().startswith(start) and list(tmp_path.iterdir()) == [output]
