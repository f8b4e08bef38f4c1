"""`bencox export`. The library is imported only when it runs, so that --help stays quick."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from bencox.cli.outputs import check_outputs, warn
from bencox.cli.predict import add_scale_arguments
from bencox.errors import BencoxError

if TYPE_CHECKING:
    from bencox.model.fitted import Model

ENDINGS = {"bencox": ".bencox", "csv": ".csv", "r": ".R", "html": ".html", "nomogram": ".pdf"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="a .bencox file")
    parser.add_argument(
        "--to",
        required=True,
        type=str.lower,
        choices=list(ENDINGS),
        help="bencox: the current, shareable format; csv: the equation, with a worked example;"
        " r: a script in base R; html: a calculator; nomogram: a PDF, or a PNG by --output",
    )
    parser.add_argument(
        "--output",
        help="the file to write (default: MODEL.format3.bencox, .csv, .R, .html or .pdf)",
    )
    add_scale_arguments(parser)


def _write_nomogram(model: "Model", output: str) -> None:
    from bencox.export.description import RESEARCH_ONLY, cautions
    from bencox.export.nomogram import nomogram
    from bencox.export.opening import opening
    from bencox.figures.nomogram import nomogram_figure
    from bencox.figures.style import save

    scales = nomogram(model, model.usual_years, model.labels)
    above = [f"{heading}: {text}" for heading, text in opening(model).items()]
    figure = nomogram_figure(scales, above + cautions(model), [scales.note, RESEARCH_ONLY])
    save(figure, output, with_pdf=False)


def run(options: argparse.Namespace) -> None:
    from bencox.export.calculator import calculator_page
    from bencox.export.description import cautions
    from bencox.export.equation import equation
    from bencox.export.opening import with_validation
    from bencox.export.r_script import r_script
    from bencox.files import write_text
    from bencox.model.expression_reading import ReadingOptions
    from bencox.model.file import load_model, save_model
    from bencox.model.fitted import FORMAT
    from bencox.model.scoring import GIVE_A_SCALE, chosen_model

    form = options.to
    ending = f".format{FORMAT}.bencox" if form == "bencox" else ENDINGS[form]
    if not options.reference and (
        options.transform or options.probes or options.allow_missing_genes
    ):
        raise BencoxError(
            "--transform, --probes and --allow-missing-genes are about --reference FILE. Add it."
        )
    reading = ReadingOptions(transform=options.transform, probes=options.probes)
    model = with_validation(load_model(options.model), options.model)
    model = chosen_model(
        model, options.study, options.reference, reading, options.allow_missing_genes
    )
    if form == "html" and model.needs_a_scale:
        raise BencoxError(
            f"model {model.name} is of several studies, and a calculator's one patient brings no"
            f" scale. {GIVE_A_SCALE}"
        )
    output = options.output or str(Path(options.model).with_suffix(ending))
    check_outputs([options.model, options.reference, options.probes], [output])
    suffix, pictures = Path(output).suffix.lower(), (".pdf", ".png")
    if form != "bencox" and (
        suffix in (".bencox", ".xlsx", ".tsv") or (suffix in pictures) != (form == "nomogram")
    ):
        raise BencoxError(f"{output} would not hold what its name says. End it in {ending}.")
    if form == "bencox":
        save_model(model, output)
        remark = f", in format {FORMAT}"
    elif form == "nomogram":
        _write_nomogram(model, output)
        remark = ""
    elif form == "csv":
        text, accuracy = equation(model)
        write_text(text, output)
        remark = f". {accuracy}"
    else:
        write_text(r_script(model) if form == "r" else calculator_page(model), output)
        remark = ""
        if model.format < FORMAT:
            remark = (
                f". Its risks are those of the model in format {FORMAT}, which gives no training"
                " patient away. It says how far they lie from the original's."
            )
    for note in cautions(model):
        warn(note)
    print(f"Wrote {output}{remark}", file=sys.stderr)
