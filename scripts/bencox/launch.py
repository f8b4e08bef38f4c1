"""`bencox run`: Snakemake on the bundled workflow, in any folder."""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from bencox.config.files import check_config_file
from bencox.files import read_json
from bencox.project import WORKFLOW

STARTER = "bencox.yaml"


def _known_options(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--directory", "-d", default=".")
    parser.add_argument("--configfile", "--configfiles", nargs="+")
    parser.add_argument("--profile")
    parser.add_argument("--executor", "-e")
    parser.add_argument("--jobs", "-j")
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


def run_workflow(arguments: list[str]) -> int:
    options = _known_options(arguments)
    starter = Path(options.directory, STARTER)
    command = [sys.executable, "-m", "snakemake", "--snakefile", str(WORKFLOW / "Snakefile")]
    if not (options.profile or options.executor or options.jobs):
        command += ["--cores", "all"]  # the user's own --cores comes later, and wins
    command += with_bundled_profile(arguments)
    if not options.configfile and starter.is_file():
        print(f"Using {starter}", file=sys.stderr)
        options.configfile = [str(starter)]
        command += ["--configfile", str(starter)]
    for file in options.configfile or []:  # Snakemake would fail on it first, without a line
        check_config_file(file)

    with tempfile.TemporaryDirectory() as scratch:
        listing = Path(scratch, "reports.json")
        with subprocess.Popen(
            command, env=os.environ | {"BENCOX_REPORT_LIST": str(listing)}
        ) as process:
            signal.signal(signal.SIGINT, lambda *_: None)  # the terminal sends it to Snakemake too
            signal.signal(signal.SIGTERM, lambda *_: process.terminate())
        if process.returncode == 0 and listing.exists():
            for report in read_json(listing):
                print(f"Report: {report}")
    return process.returncode
