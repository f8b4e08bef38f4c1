"""The `bencox` command."""

import argparse
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from bencox import __version__
from bencox.cli import export, predict
from bencox.cli.launch import STARTER, run_workflow
from bencox.errors import BencoxError
from bencox.project import CONFIG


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
    predict.add_arguments(
        commands.add_parser("predict", help="score new patients with a model file")
    )
    export.add_arguments(commands.add_parser("export", help="write a model in another form"))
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
            export.run(options)
        else:
            predict.run(options)
    except (BencoxError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1
    return 0
