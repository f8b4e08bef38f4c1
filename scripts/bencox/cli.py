"""The `bencox` command."""

import argparse
import shutil
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path

from bencox import __version__
from bencox.errors import BencoxError, BencoxWarning
from bencox.launch import STARTER, run_workflow
from bencox.project import CONFIG

PLOT_POINTS = 101


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="bencox", description="Bayesian elastic-net Cox models for omics survival data."
    )
    parser.add_argument("--version", action="version", version=f"bencox {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser(
        "run", help="run the workflow here; takes Snakemake's arguments, as in: bencox run demo"
    )
    init = commands.add_parser("init", help="write a commented starter config")
    init.add_argument("file", nargs="?", default=STARTER, help=f"default: {STARTER}")
    predict = commands.add_parser("predict", help="score new patients with a model file")
    add = predict.add_argument
    add("model", help="a .bencox file")
    add("file", help="a table of patients, or an expression matrix (CSV, TSV, xlsx or Parquet)")
    add(
        "--years",
        type=float,
        nargs="+",
        default=[5, 10],
        help="the times of the risks (default: 5 10)",
    )
    add("--output", help="the TSV file to write (default: standard output)")
    add("--plot", help="also draw survival curves, into a .png, .pdf or .svg file")
    add("--clinical", help="a table of covariates, if FILE has none")
    add("--id", help="the column of patient ids")
    add(
        "--allow-missing-genes",
        action="store_true",
        help="hold missing genes at their training means",
    )
    add(
        "--standardise",
        "--standardize",
        choices=["cohort", "model"],
        help="z-score within these patients, or as in training",
    )
    add("--transform", choices=["none", "log2"], help="default: as in training")
    add("--orientation", choices=["genes_in_rows", "patients_in_rows"])
    add(
        "--decimal",
        choices=[".", ","],
        metavar="MARK",
        help="the decimal mark, where the file leaves it open",
    )
    return parser


def _init(file: str) -> None:
    if Path(file).exists():
        raise BencoxError(f"{file} exists already. Name another file, or remove it.")
    shutil.copyfile(CONFIG / "starter.yaml", file)
    print(
        f"Wrote {file}. Edit it, then: bencox"
        f" run{'' if file == STARTER else f' --configfile {file}'}"
    )


def _check_outputs(options: argparse.Namespace) -> None:
    taken = [
        Path(path).resolve() for path in (options.model, options.file, options.clinical) if path
    ]
    for output in filter(None, (options.output, options.plot)):
        if Path(output).resolve() in taken:
            raise BencoxError(
                f"{output} is one of this command's other files. Choose another name, so that it is"
                " not lost."
            )
        taken.append(Path(output).resolve())
    if options.plot and Path(options.plot).suffix.lower() not in (".png", ".pdf", ".svg"):
        raise BencoxError(f"{options.plot} must end in .png, .pdf or .svg.")


def _predict(options: argparse.Namespace) -> None:
    import numpy as np

    from bencox.files import tsv_text, whole, write_tsv
    from bencox.model.scoring import load_patients, risk_table

    _check_outputs(options)
    reading = (
        "clinical",
        "id",
        "standardise",
        "allow_missing_genes",
        "transform",
        "orientation",
        "decimal",
    )
    with warnings.catch_warnings():
        warnings.simplefilter("always", BencoxWarning)
        warnings.showwarning = lambda message, *_, **__: print(
            f"Warning: {message}", file=sys.stderr
        )
        model, aligned = load_patients(
            options.model, options.file, **{key: getattr(options, key) for key in reading}
        )
        table = risk_table(model, aligned, options.years)
    if options.output:
        write_tsv(table, options.output)
        print(
            f"Wrote {len(aligned.patients.ids):,} patients' risks to {options.output}",
            file=sys.stderr,
        )
    else:
        sys.stdout.write(tsv_text(table))
    if options.plot:
        from bencox.figures.patients import survival_curves

        with whole(options.plot) as partial:
            survival_curves(
                model, aligned.patients, np.linspace(0, max(options.years), PLOT_POINTS)
            ).savefig(partial, dpi=300)


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else list(arguments)
    if arguments[:1] == ["run"]:
        return run_workflow(arguments[1:])
    options = _parser().parse_args(arguments)
    try:
        if options.command == "init":
            _init(options.file)
        else:
            _predict(options)
    except (BencoxError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1
    return 0
