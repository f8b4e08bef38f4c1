"""`bencox run`: Snakemake on the bundled workflow, in any folder."""

import argparse
import signal
import subprocess
import sys
from pathlib import Path

from bencox.project import WORKFLOW

STARTER = "bencox.yaml"


def _known_options(arguments: list[str]) -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--directory", "-d", default=".")
    parser.add_argument("--configfile", "--configfiles", nargs="+")
    parser.add_argument("--profile")
    parser.add_argument("--executor", "-e")
    parser.add_argument("--jobs", "-j")
    parser.add_argument(
        "--dry-run",
        "--dryrun",
        "-n",
        "--help",
        "-h",
        "--dag",
        "--rulegraph",
        "--lint",
        "--unlock",
        "--report",
        "--summary",
        dest="builds_nothing",
        nargs="?",
        const=True,
    )
    return parser.parse_known_args(arguments)


def run_workflow(arguments: list[str]) -> int:
    options, rest = _known_options(arguments)
    folder = Path(options.directory)
    command = [sys.executable, "-m", "snakemake", "--snakefile", str(WORKFLOW / "Snakefile")]
    if not (options.profile or options.executor or options.jobs):
        command += ["--cores", "all"]  # the user's own --cores comes later, and wins
    if options.profile == "slurm" and not Path("slurm").exists():
        arguments = [
            str(WORKFLOW / "profiles" / "slurm") if word == "slurm" else word for word in arguments
        ]
    command += arguments
    if not options.configfile and (folder / STARTER).is_file():
        print(f"Using {folder / STARTER}", file=sys.stderr)
        command += ["--configfile", str(folder / STARTER)]

    with subprocess.Popen(command) as process:
        signal.signal(signal.SIGINT, lambda *_: None)  # the terminal sends it to Snakemake too
        signal.signal(signal.SIGTERM, lambda *_: process.terminate())
    if process.returncode == 0 and not options.builds_nothing:
        reports = sorted(
            folder.resolve().glob("results/*/report.html"), key=lambda path: path.stat().st_mtime
        )
        for report in [path for path in reports if path.parent.name in rest] or reports:
            print(f"Report: {report}")
    return process.returncode
