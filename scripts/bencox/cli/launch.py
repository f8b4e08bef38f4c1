"""`bencox run`: Snakemake on the bundled workflow, in any folder."""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from bencox.cli.terminal import StageProgress, marked_lines, show_failure, show_warnings
from bencox.files import read_json
from bencox.machine import refuse_windows
from bencox.pipeline.run_summary import SUMMARY_VARIABLE, RunSummary
from bencox.project import WORKFLOW
from bencox.settings.files import check_config_file

STARTER = "bencox.yaml"
HELP = f"""\
usage: bencox run [TARGET ...] [--configfile FILE] [--cores N] [--verbose] [...]

Runs the workflow in this folder, with {STARTER} if there is one.

targets:
  none                 everything, for the analyses under `run` in the config
  demo, metabric, ...  everything, for the analysis of that name
  data, models, tables, figures, reports
                       that part of the analyses under `run`
  index                one page that sets those analyses side by side
  a file               such as results/demo/tables/performance.tsv

options:
  --configfile FILE    settings that differ from the shipped ones; put targets before it
  --cores N            default: all
  --directory FOLDER   run there
  --profile slurm      run on a Slurm cluster
  --dry-run, -n        list what would run
  --unlock             free the folder after a run was killed
  --verbose            show Snakemake's own output

Every other option goes to Snakemake: see `snakemake --help`.
"""


def _known_options(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bencox run", add_help=False, allow_abbrev=False)
    parser.add_argument("--directory", "-d", default=".")
    parser.add_argument("--configfile", "--configfiles", nargs="+")
    parser.add_argument("--profile")
    parser.add_argument("--executor", "-e")
    parser.add_argument("--jobs", "-j")
    parser.add_argument("--help", "-h", action="store_true")
    parser.add_argument("--verbose", action="store_true")
    return parser.parse_known_args(arguments)[0]


def with_bundled_profile(arguments: list[str]) -> list[str]:
    """`--profile slurm` means the bundled one, unless the user has a folder of that name."""
    if Path("slurm").exists():
        return arguments
    bundled, words = str(WORKFLOW / "profiles" / "slurm"), []
    for word in arguments:
        if word == "--profile=slurm":
            words += ["--profile", bundled]
        else:
            words.append(bundled if word == "slurm" and words[-1:] == ["--profile"] else word)
    return words


def _run_snakemake(command: list[str], quietly: bool) -> tuple[int, list[str], RunSummary | None]:
    """Its status, the output that was held back, and a summary if it set out to run jobs."""
    output, progress = [], StageProgress()
    with tempfile.TemporaryDirectory() as scratch:
        summary = Path(scratch, "summary.json")
        with subprocess.Popen(
            command,
            env=os.environ | {SUMMARY_VARIABLE: str(summary)},
            stderr=subprocess.PIPE if quietly else None,
            text=True,
            errors="replace",
        ) as process:
            signal.signal(signal.SIGINT, lambda *_: None)  # the terminal sends it to Snakemake too
            signal.signal(signal.SIGTERM, lambda *_: process.terminate())
            for line in process.stderr or ():
                output.append(line)
                progress.read(line)
        progress.clear()
        return process.returncode, output, read_json(summary) if summary.exists() else None


def run_workflow(arguments: list[str]) -> int:
    options = _known_options(arguments)
    if options.help:
        print(HELP, end="")
        return 0
    refuse_windows()
    starter = Path(options.directory, STARTER)
    command = [sys.executable, "-m", "snakemake", "--snakefile", str(WORKFLOW / "Snakefile")]
    if not (options.profile or options.executor or options.jobs):
        command += ["--cores", "all"]  # the user's own --cores comes later, and wins
    command += [word for word in with_bundled_profile(arguments) if word != "--verbose"]
    if not options.configfile and starter.is_file():
        print(f"Using {starter}", file=sys.stderr)
        options.configfile = [str(starter)]
        command += ["--configfile", str(starter)]
    for file in options.configfile or []:  # Snakemake would fail on it first, without a line
        check_config_file(file)

    status, output, summary = _run_snakemake(command, quietly=not options.verbose)
    if summary is None and status == 0:  # a dry run or the like, whose output is its result
        sys.stderr.writelines(output)
        return 0
    summary = summary or RunSummary(reports=[], logs=[], failed_logs=[])
    if not options.verbose:
        if any(line.startswith("Nothing to be done") for line in output):
            print("Nothing to be done: everything is up to date.", file=sys.stderr)
        show_warnings(marked_lines("Warning: ", summary["logs"], output))
    if status == 0:
        for line in marked_lines("Finding: ", summary["logs"]):
            print(line)
        for report in summary["reports"]:
            print(f"{'Index' if report.endswith('index.html') else 'Report'}: {report}")
    elif not options.verbose:
        show_failure(summary["failed_logs"], output)
    return status
