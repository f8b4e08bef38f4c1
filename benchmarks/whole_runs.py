"""From file to report, beside the last release: the tutorial, and a simulated transcriptome."""

import contextlib
import os
import re
import resource
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import yaml

import contenders
from bencox.files import read_tsv, stored
from bencox.prepare.gene_filter import filter_genes
from bencox.prepare.predictors import prepare
from bencox.prepare.split import fold_numbers
from bencox.project import ROOT
from bencox.settings.analyses import FilterSettings
from bencox.settings.resolved import ComponentSettings
from cohorts import write_simulated_table
from measure import CORES, ONE_THREAD, Row

RELEASE = "3aac7ee"
TUTORIAL, WIDE = "tutorial", "transcriptome_cv"
ANALYSES = (TUTORIAL, WIDE)


def _tutorial(archive: str | None) -> dict[str, Any]:
    block = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL)[0]
    config = yaml.safe_load(block)
    cohort = config["cohorts"]["breast"]
    cohort["cbioportal"]["archive"] = archive
    # The release knows none of these, and no number depends on them.
    del cohort["population"], cohort["outcome"]["origin"]
    for key in ("unit", "range"):
        for covariate in cohort["covariates"].values():
            covariate.pop(key, None)
    return config


def _wide(folder: Path) -> dict[str, Any]:
    cohort = write_simulated_table(file := folder / "simulated.csv", 500, 20_000, with_age=True)
    analysis = {
        "cohort": "simulated",
        "models": ["clinical", "ben_auto_clinical"],
        "split": {"test_fraction": 0},
        "note": f"The cohort in {file.name} is simulated.",
    }
    return {"run": ["study"], "cohorts": {"simulated": cohort}, "analyses": {"study": analysis}}


def _resident_mb(process: psutil.Process) -> float:
    """Of it and all its jobs together."""
    total = 0
    with contextlib.suppress(psutil.NoSuchProcess):
        for own in (process, *process.children(recursive=True)):
            total += own.memory_info().rss
    return total / 1e6


def _run(source: Path, folder: Path, config: dict[str, Any]) -> Row:
    """The CPU time is that of Snakemake and all its jobs. Compiling Stan is left out."""
    folder.mkdir(parents=True)
    (folder / "bencox.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    subprocess.run([sys.executable, "-m", "compileall", "-q", source / "scripts"], check=True)

    memory: list[float] = []

    def run(*targets: str) -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        with (folder / "run.log").open("a") as log:
            command = [sys.executable, "-m", "bencox", "run", *targets, "--cores", str(CORES)]
            environment = os.environ | ONE_THREAD | {"PYTHONPATH": str(source / "scripts")}
            with psutil.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log) as own:
                while own.poll() is None:
                    memory.append(_resident_mb(own))
                    time.sleep(0.25)
        if own.returncode:
            raise SystemExit(f"The run failed. See {log.name}.")
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    run("resources/stan/native.txt")
    memory.clear()
    started, seconds = time.perf_counter(), run()
    logs = list((folder / "logs").rglob("*.log"))
    files = (file for file in (folder / "results").rglob("*") if file.is_file())
    means = read_tsv(folder / "results/study/tables/cross_validation.tsv")
    return {
        "seconds": seconds,
        "workflow_seconds": time.perf_counter() - started,
        "jobs": len(logs),
        "peak_mb": max(memory),
        "disk_mb": sum(file.stat().st_size for file in files) / 1e6,
        "c_index": means.query("model == 'ben_auto_clinical' and metric == 'c_index'")[
            "estimate"
        ].item(),
    }


def _nested_glmnet(folder: Path) -> Row:
    """One `cv.glmnet` for each of bencox's five folds, and one on everyone. Its reading of the
    file is not counted."""
    cohort, seconds = stored(folder / "resources/cohorts/simulated.pickle"), []
    folds = fold_numbers(cohort.outcome.event, 5, seed=1)
    for fold in range(6):
        train = cohort.take(np.flatnonzero(folds != fold))
        blocks = filter_genes(train.patients, np.ones(len(train), bool), FilterSettings()).blocks
        (scratch := folder / f"glmnet{fold}").mkdir()
        design = prepare(train, blocks, ComponentSettings())[1]
        seconds.append(contenders.run_glmnet(design, scratch, 0, np.inf)[1])
    return {"seconds": sum(seconds)}


def measurements(work: Path, analyses: list[str], archive: str | None) -> Iterator[Row]:
    (release := work / "release").mkdir()
    files = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True, check=True)
    subprocess.run(["tar", "-x", "-C", release], input=files.stdout, check=True)
    for analysis in analyses:
        config = _tutorial(archive) if analysis == TUTORIAL else _wide(work)
        for tool, source in (("bencox", ROOT), ("release", release)):
            yield {
                "analysis": analysis,
                "tool": tool,
                **_run(source, work / analysis / tool, config),
            }
        if analysis == WIDE:
            row = _nested_glmnet(work / analysis / "bencox")
            yield {"analysis": analysis, "tool": "nested_cv_glmnet", **row}
