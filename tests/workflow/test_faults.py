"""Crashes, fits that fail the gate, and bad input, as the user sees them."""

import os
import shutil
import signal
import subprocess
import time

import pytest

from bencox.settings.config import merged
from workflow_helpers import ENVIRONMENT, bencox_run, command, jobs, run, tables_in

pytestmark = pytest.mark.xdist_group("small")


def kill_while_writing(folder, config, output, log):
    """Kill Snakemake and all its jobs without warning, in the job that writes `output`.

    The job's partial file is a pipe that nobody reads, so it waits there however long it takes.
    """
    partial = output.with_name(f".partial.{output.name}")
    partial.parent.mkdir(parents=True, exist_ok=True)
    os.mkfifo(partial)
    with subprocess.Popen(
        command(folder, config),
        env=ENVIRONMENT,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as process:
        while not log.exists():
            assert process.poll() is None, "the run failed before it reached the job"
            time.sleep(0.05)
        os.killpg(process.pid, signal.SIGKILL)
    assert not output.exists()
    partial.unlink()
    partial.write_text("half a file")
    assert "bencox run --unlock" in bencox_run(folder, config, succeeds=False).splitlines()[-1]
    bencox_run(folder, config, "--unlock")


def test_killed_runs_resume_and_give_the_same_tables_on_other_cores_and_shards(small, tmp_path):
    finished, config = small
    config = merged(config, {"defaults": {"bootstrap": {"shards": 2}, "sampler": {"threads": 2}}})
    shutil.copy(finished / "patients.csv", tmp_path)
    work, logs = tmp_path / "results/mine/work", tmp_path / "logs/mine"
    run(tmp_path, config, first := "results/mine/work/holdout/ben/all/chain1.pickle")
    written = (tmp_path / first).stat().st_mtime_ns

    kill_while_writing(
        tmp_path,
        config,
        work / "holdout/ben/all/chain2.pickle",
        logs / "holdout/ben/all/chain2.log",
    )
    kill_while_writing(
        tmp_path, config, work / "bootstrap/shard1.pickle", logs / "bootstrap/shard1.log"
    )

    assert not {job for job in jobs(run(tmp_path, config)) if job.startswith(("chain", "fit"))}
    assert (tmp_path / first).stat().st_mtime_ns == written
    assert tables_in(tmp_path, "mine") == tables_in(finished, "mine")


def test_a_fit_that_fails_the_gate_keeps_its_results_and_fails_the_run(copy, tmp_path):
    _, config = copy
    output = bencox_run(
        tmp_path,
        merged(config, {"defaults": {"sampler": {"require_convergence": True}}}),
        succeeds=False,
    )
    assert "a fit did not converge" in output and "raise sampler.draws" in output
    assert output.endswith("set sampler.require_convergence to false.\n")
    results = tmp_path / "results/mine"
    assert "Not converged" in (results / "report.html").read_text()
    assert "\tfalse\t" in (results / "tables/performance.tsv").read_text()
    assert (results / "work/holdout/ben/all/draws.nc").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"defaults": {"sead": 1}}, "defaults: unknown key 'sead'. Did you mean 'seed'?"),
        ({"cohorts": {"mine": {"table": "absent.csv"}}}, "there is no absent.csv"),
        (
            {"cohorts": {"mine": {"outcome": {"event": ["died"]}}}},
            "column 'status': 'dead' is in neither",
        ),
    ],
)
def test_bad_input_is_explained_on_the_terminal(small, tmp_path, change, message):
    finished, config = small
    shutil.copy(finished / "patients.csv", tmp_path)
    output = bencox_run(tmp_path, merged(config, change), "data", succeeds=False).splitlines()
    assert output[-1].startswith("Error: ") and message in output[-1] and len(output) < 10


def test_a_failure_that_is_not_ours_ends_with_our_message_too(tmp_path):
    output = bencox_run(tmp_path, {}, "no_such_target", succeeds=False)
    assert "no_such_target" in output and output.splitlines()[-1].startswith(
        "Error: the run stopped"
    )


def test_dry_runs_and_verbose_runs_show_snakemakes_output(small):
    assert "Job stats" in bencox_run(small[0], {}, "demo", "--dry-run")
    assert "Building DAG" in bencox_run(*small, "--verbose")
    assert bencox_run(small[0], {}, "--help").startswith("usage: bencox run")
