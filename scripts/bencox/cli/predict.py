"""`bencox predict`. The library is imported only when it runs, so that --help stays quick."""

import argparse
import os
import shlex
import sys
import warnings
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING

from bencox.cli.outputs import check_outputs, warn
from bencox.errors import BencoxError, BencoxWarning

if TYPE_CHECKING:
    import pandas as pd

PLOT_POINTS = 101
WORKBOOK_ROWS = 1_048_575  # below the header


def add_scale_arguments(parser: argparse.ArgumentParser) -> None:
    """Those that `bencox export` has too."""
    add = parser.add_argument
    add(
        "--reference",
        metavar="FILE",
        help="take the genes' scale from these patients of the same platform; no outcomes needed",
    )
    add("--study", metavar="NAME", help="use a training study's own scaling, effects and baseline")
    add("--transform", choices=["none", "log2", "log_cpm"], help="default: as in training")
    add("--probes", metavar="FILE", help="the platform's annotation (default: the training probes)")
    add(
        "--allow-missing-genes",
        action="store_true",
        help="hold missing genes, features or blocks at their training means",
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", help="a .bencox file")
    add("file", help="a table of patients, an expression matrix, or a folder of samples' files")
    add(
        "--years",
        type=float,
        nargs="+",
        help="the times of the risks (default: 5 10, or the longest round time that the model has)",
    )
    add("--output", help="a .tsv, .xlsx or .parquet file (default: TSV on standard output)")
    add("--plot", help="also draw survival curves, into a .png, .pdf or .svg file")
    add(
        "--explain",
        metavar="FILE",
        help="also write each patient's largest contributions, into a .tsv, .xlsx or .parquet file",
    )
    add("--top", type=int, metavar="N", help="how many features --explain lists (default: 10)")
    add("--clinical", help="a table of covariates, if FILE has none")
    add(
        "--block",
        action="append",
        default=[],
        metavar="NAME=FILE",
        help="a block, such as mutations, that is in a file of its own; repeat it for each",
    )
    add_scale_arguments(parser)
    add("--id", help="the column of patient ids")
    add(
        "--standardise",
        "--standardize",
        choices=["cohort", "model"],
        help="z-score within these patients, or as in training",
    )
    add("--orientation", choices=["genes_in_rows", "patients_in_rows"])
    add(
        "--decimal",
        choices=[".", ","],
        metavar="MARK",
        help="the decimal mark, where the file leaves it open",
    )
    add("--sheet", help="of a workbook (default: as in training, or the first visible one)")
    add("--encoding", help="of text files, such as cp1252 or gbk (default: detected)")
    add("--sample-sheet", metavar="FILE", help="says whose each file of a folder is, as GDC's does")
    add(
        "--expression-column",
        metavar="NAME",
        help="of each sample's file (default: as in training)",
    )
    add(
        "--expression-samples", metavar="PATTERN", help="the samples' columns or files; * is the id"
    )


def _block_files(arguments: Sequence[str]) -> dict[str, str]:
    files: dict[str, str] = {}
    for argument in arguments:
        name, _, file = argument.partition("=")
        if not (name and file):
            raise BencoxError(
                f"--block takes NAME=FILE, as in mutations=calls.maf, and not '{argument}'."
            )
        if name in files:
            raise BencoxError(f"--block gives {name} twice. Put all of it into one file.")
        files[name] = os.path.expanduser(file)  # a shell leaves ~ alone after the =
    return files


def _write(table: "pd.DataFrame", file: str, what: str) -> None:
    from bencox.files import write_parquet, write_tsv, write_workbook

    ending = Path(file).suffix.lower()
    if ending == ".xlsx" and len(table) > WORKBOOK_ROWS:
        raise BencoxError(
            f"{file} would have {len(table):,} rows, which is more than a workbook holds. Name it"
            " .tsv or .parquet."
        )
    {".xlsx": write_workbook, ".parquet": write_parquet}.get(ending, write_tsv)(table, file)
    if ending in (".csv", ".xls", ".ods", ".gz", ".json"):
        warn(f"{file} is tab-separated text. For a spreadsheet, name it .xlsx.")
    print(f"Wrote {what} to {file}", file=sys.stderr)


def run(options: argparse.Namespace) -> None:
    import numpy as np

    from bencox.files import atomic_write, tsv_text
    from bencox.model.explanation import TOP_FEATURES, explanation_table
    from bencox.model.expression_reading import ReadingOptions
    from bencox.model.fitted import FORMAT
    from bencox.model.old_formats import SHARING_WARNING
    from bencox.model.risk_groups import NOT_STORED
    from bencox.model.scoring import load_patients, risk_table

    options.blocks = _block_files(options.block)
    inputs = [
        options.model,
        options.file,
        options.clinical,
        options.reference,
        options.probes,
        options.sample_sheet,
        *options.blocks.values(),
    ]
    check_outputs(inputs, [options.output, options.plot, options.explain])
    if options.top is not None and not options.explain:
        raise BencoxError("--top says how many features --explain lists. Add --explain FILE.")
    if options.plot and Path(options.plot).suffix.lower() not in (".png", ".pdf", ".svg"):
        raise BencoxError(f"{options.plot} must end in .png, .pdf or .svg.")
    reading = [own.name for own in fields(ReadingOptions)]
    reading += ["study", "reference", "standardise", "allow_missing_genes"]
    with warnings.catch_warnings():
        warnings.simplefilter("always", BencoxWarning)
        warnings.showwarning = lambda message, *_, **__: warn(message)
        model, aligned = load_patients(
            options.model, options.file, **{key: getattr(options, key) for key in reading}
        )
        table = risk_table(model, aligned, options.years)
        if options.explain:
            top = TOP_FEATURES if options.top is None else options.top
            explanation = explanation_table(model, aligned, top)
    if not model.risk_groups:
        warn(f"Model {model.name} {NOT_STORED}.")
    if model.format < FORMAT:
        warn(SHARING_WARNING.format(path=shlex.quote(options.model), format=model.format))
    whose = f"{len(aligned.patients.ids):,} patients'"
    if options.explain:  # first, in case standard output is a pipe that closes early
        _write(explanation, options.explain, f"{whose} contributions")
    if options.output:
        _write(table, options.output, f"{whose} risks")
    else:
        # As bytes, so that it is what --output would hold, whatever the system's encoding.
        sys.stdout.buffer.write(tsv_text(table).encode())
    if options.plot:
        from bencox.figures.patients import survival_curves

        with atomic_write(options.plot) as partial:
            survival_curves(
                model, aligned.patients, np.linspace(0, table["years"].max(), PLOT_POINTS)
            ).savefig(partial, dpi=300)
