"""Ways to run the workflow, and to see what it would run."""

import io
import os
import re
import subprocess
import sys
import warnings
from contextlib import redirect_stderr, redirect_stdout

import yaml
from snakemake.cli import args_to_api, parse_args

from bencox.pipeline.cohort_version import file_checksum
from bencox.settings.config import merged
from helpers import COVARIATES, OFFLINE, ROOT, simulated_table, table_cohort

# Snakemake gives a job's process as many threads as its rule has.
ENVIRONMENT = os.environ | {
    "PYTHONPATH": str(ROOT / "scripts"),
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}


def _options(folder, config):
    (folder / "test.yaml").write_text(yaml.safe_dump(merged(OFFLINE, config), sort_keys=False))
    location = ["--snakefile", ROOT / "Snakefile", "--directory", folder]
    return list(map(str, [*location, "--configfile", folder / "test.yaml", "--cores", 1]))


def command(folder, config, *arguments):
    """Its jobs share one process. Under `bencox_run`, each has its own, as it has for users."""
    return [sys.executable, ROOT / "tests/one_process.py", *_options(folder, config), *arguments]


def bencox_run(folder, config, *arguments, succeeds=True):
    """What `bencox run` printed, in its order."""
    (folder / "bencox.yaml").write_text(yaml.safe_dump(merged(OFFLINE, config), sort_keys=False))
    done = subprocess.run(
        [sys.executable, "-m", "bencox", "run", *arguments, "--directory", folder],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert (done.returncode == 0) == succeeds, done.stdout[-4000:]
    return done.stdout


def run(folder, config, *arguments, succeeds=True):
    """What Snakemake printed."""
    done = subprocess.run(
        command(folder, config, *arguments),
        env=ENVIRONMENT,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert (done.returncode == 0) == succeeds, done.stdout[-4000:]
    return done.stdout


def dry_run(folder, config, *arguments):
    """What Snakemake prints of its plan. It runs in this process, which saves its start."""
    words = [*_options(folder, config), *arguments, "--dry-run", "--nocolor"]
    file_checksum.cache_clear()  # it is meant to last for one run
    with (
        redirect_stdout(io.StringIO()) as output,
        redirect_stderr(output),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore")  # Snakemake's own
        parser, options = parse_args(words)
        succeeded = args_to_api(options, parser)
    assert succeeded, output.getvalue()[-4000:]
    return output.getvalue()


def planned(folder, config, *arguments):
    return jobs(dry_run(folder, config, *arguments))


def jobs(output):
    """The jobs that Snakemake listed, as `rule`, `rule:model` or `rule:model:chain`."""
    found = set()
    for _, rule, body in re.findall(
        r"^( *)(?:local)?(?:rule|checkpoint) (\w+):\n((?:\1 +\S.*\n)+)", output, re.MULTILINE
    ):
        wildcards = dict(re.findall(r"(\w+)=([\w-]+)", "".join(re.findall(r"wildcards: .*", body))))
        parts = [
            wildcards[key]
            for key in ("split", "scheme", "model", "chain", "shard")
            if key in wildcards
        ]
        found.add(":".join([rule, *(part for part in parts if part != "holdout")]))
    return found - {"default"}


def tables_in(folder, analysis):
    """Every table's bytes, but for the timings."""
    paths = (folder / "results" / analysis / "tables").glob("*.tsv")
    return {path.name: path.read_bytes() for path in paths if path.name != "sampling.tsv"}


def small_analysis(folder):
    """The config of an analysis that runs in seconds, on a simulated table in `folder`."""
    simulated_table().to_csv(folder / "patients.csv", index=False)
    return {
        "run": ["mine"],
        "cohorts": {"mine": table_cohort("patients.csv", covariates=COVARIATES)},
        "defaults": {
            "sampler": {
                "chains": 2,
                "draws": 200,
                "continuations": 0,
                "require_convergence": False,
            },
            "bootstrap": {"replicates": 250},
            "figures": {"dpi": 60},
        },
        "analyses": {"mine": {"cohort": "mine", "models": ["clinical", "ben"]}},
    }
