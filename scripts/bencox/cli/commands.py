"""The `bencox` command."""

import argparse
import os
import shlex
import shutil
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path

from bencox import __version__
from bencox.cli.launch import STARTER, run_workflow
from bencox.errors import BencoxError, BencoxWarning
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
    check = commands.add_parser("check", help="print what bencox reads from a config; fit nothing")
    check.add_argument("analyses", nargs="*", help="default: those under `run` in the config")
    check.add_argument("--configfile", nargs="+", metavar="FILE", help=f"default: {STARTER}")
    check.add_argument("--directory", "-d", default=".", help="where the config's paths start")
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
    add("--output", help="a .tsv, .xlsx or .parquet file (default: TSV on standard output)")
    add("--plot", help="also draw survival curves, into a .png, .pdf or .svg file")
    add("--clinical", help="a table of covariates, if FILE has none")
    add(
        "--block",
        action="append",
        default=[],
        metavar="NAME=FILE",
        help="a block, such as mutations, that is in a file of its own; repeat it for each",
    )
    add("--id", help="the column of patient ids")
    add(
        "--allow-missing-genes",
        action="store_true",
        help="hold missing genes, features or blocks at their training means",
    )
    add(
        "--standardise",
        "--standardize",
        choices=["cohort", "model"],
        help="z-score within these patients, or as in training",
    )
    add("--transform", choices=["none", "log2", "log_cpm"], help="default: as in training")
    add("--orientation", choices=["genes_in_rows", "patients_in_rows"])
    add(
        "--decimal",
        choices=[".", ","],
        metavar="MARK",
        help="the decimal mark, where the file leaves it open",
    )
    add("--sheet", help="of a workbook (default: as in training, or the first visible one)")
    export = commands.add_parser("export", help="write a model in another form")
    export.add_argument("model", help="a .bencox file")
    export.add_argument(
        "--to", required=True, choices=["bencox"], help="bencox: the current, shareable format"
    )
    export.add_argument("--output", help="the file to write (default: MODEL.format2.bencox)")
    return parser


def _init(file: str) -> None:
    if Path(file).exists():
        raise BencoxError(f"{file} exists already. Name another file, or remove it.")
    shutil.copyfile(CONFIG / "starter.yaml", file)
    option = "" if file == STARTER else f" --configfile {file}"
    print(f"Wrote {file}. Edit it, then: bencox check{option}, and bencox run{option}")


def _check(options: argparse.Namespace) -> None:
    from bencox.cli.check import check

    starter = Path(options.directory, STARTER)
    files = options.configfile or ([str(starter)] if starter.is_file() else [])
    check(options.analyses, files, options.directory)


def _warn(message: object) -> None:
    print(f"Warning: {message}", file=sys.stderr)


def _check_outputs(inputs: Sequence[str | None], outputs: Sequence[str | None]) -> None:
    taken = [Path(path).resolve() for path in inputs if path]
    for output in filter(None, outputs):
        if Path(output).is_dir():
            raise BencoxError(f"{output} is a folder. Give the name of a file to write.")
        if Path(output).resolve() in taken:
            raise BencoxError(
                f"{output} is one of this command's other files. Choose another name, so that it is"
                " not lost."
            )
        taken.append(Path(output).resolve())


def _export(options: argparse.Namespace) -> None:
    from bencox.model.file import FORMAT, load_model, save_model

    output = options.output or str(Path(options.model).with_suffix(f".format{FORMAT}.bencox"))
    _check_outputs([options.model], [output])
    save_model(load_model(options.model), output)
    print(f"Wrote {output}, in format {FORMAT}", file=sys.stderr)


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


def _predict(options: argparse.Namespace) -> None:
    import numpy as np

    from bencox.files import atomic_write, tsv_text, write_parquet, write_tsv, write_workbook
    from bencox.model.format_1 import SHARING_WARNING
    from bencox.model.scoring import load_patients, risk_table

    options.blocks = _block_files(options.block)
    inputs = [options.model, options.file, options.clinical, *options.blocks.values()]
    _check_outputs(inputs, [options.output, options.plot])
    if options.plot and Path(options.plot).suffix.lower() not in (".png", ".pdf", ".svg"):
        raise BencoxError(f"{options.plot} must end in .png, .pdf or .svg.")
    reading = (
        "clinical",
        "blocks",
        "id",
        "standardise",
        "allow_missing_genes",
        "transform",
        "orientation",
        "decimal",
        "sheet",
    )
    with warnings.catch_warnings():
        warnings.simplefilter("always", BencoxWarning)
        warnings.showwarning = lambda message, *_, **__: _warn(message)
        model, aligned = load_patients(
            options.model, options.file, **{key: getattr(options, key) for key in reading}
        )
        table = risk_table(model, aligned, options.years)
    if model.format == 1 and model.has_posterior:
        _warn(SHARING_WARNING.format(path=shlex.quote(options.model)))
    if options.output:
        ending = Path(options.output).suffix.lower()
        {".xlsx": write_workbook, ".parquet": write_parquet}.get(ending, write_tsv)(
            table, options.output
        )
        if ending in (".csv", ".xls", ".ods", ".gz", ".json"):
            _warn(f"{options.output} is tab-separated text. For a spreadsheet, name it .xlsx.")
        print(
            f"Wrote {len(aligned.patients.ids):,} patients' risks to {options.output}",
            file=sys.stderr,
        )
    else:
        sys.stdout.write(tsv_text(table))
    if options.plot:
        from bencox.figures.patients import survival_curves

        with atomic_write(options.plot) as partial:
            survival_curves(
                model, aligned.patients, np.linspace(0, max(options.years), PLOT_POINTS)
            ).savefig(partial, dpi=300)


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else list(arguments)
    try:
        if arguments[:1] == ["run"]:
            return run_workflow(arguments[1:])
        options = _parser().parse_args(arguments)
        if options.command == "init":
            _init(options.file)
        elif options.command == "check":
            _check(options)
        elif options.command == "export":
            _export(options)
        else:
            _predict(options)
    except (BencoxError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1
    return 0
