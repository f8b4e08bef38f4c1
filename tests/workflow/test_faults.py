"""Crashes, fits that fail the gate, and bad input, as the user sees them."""

import os
import shutil
import signal
import subprocess
import time

import psutil
import pytest

from bencox.config.load import merged
from helpers import command, jobs, run, tables_in

pytestmark = pytest.mark.xdist_group("small")


def kill_when(folder, config, ready):
    """Run on one core, and kill Snakemake and all its jobs without warning once `ready`."""
    arguments = command(folder, config, "--cores", "1")
    with subprocess.Popen(
        arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True
    ) as process:
        deadline = time.monotonic() + 300
        while not ready() and process.poll() is None and time.monotonic() < deadline:
            time.sleep(0.005)
        assert process.poll() is None, "the run ended before the moment to kill it"
        os.killpg(process.pid, signal.SIGSTOP)
        for member in psutil.Process(process.pid).children(recursive=True):
            member.kill()
        process.kill()
    run(folder, config, "--unlock")


def test_killed_runs_resume_and_give_the_same_tables_on_other_cores_and_shards(small, tmp_path):
    finished, config = small
    config = merged(config, {"defaults": {"bootstrap": {"shards": 1}, "sampler": {"threads": 2}}})
    shutil.copy(finished / "patients.csv", tmp_path)
    chains, logs = tmp_path / "results/mine/work/holdout/ben/all", tmp_path / "logs/mine"

    def second_chain_is_running():
        if len(list(logs.glob("holdout/ben/all/chain?.log"))) < 2:
            return False
        return any(
            child.info["name"] == "ben_cox" and child.info["cwd"] == str(tmp_path)
            for child in psutil.process_iter(["name", "cwd"])
        )

    kill_when(tmp_path, config, second_chain_is_running)
    (first,) = chains.glob("chain?.npz")
    written = first.stat().st_mtime_ns

    kill_when(tmp_path, config, (logs / "bootstrap/shard1.log").exists)
    assert not (tmp_path / "results/mine/work/bootstrap/shard1.parquet").exists()

    assert not {job for job in jobs(run(tmp_path, config)) if job.startswith(("chain", "fit"))}
    assert first.stat().st_mtime_ns == written
    assert tables_in(tmp_path, "mine") == tables_in(finished, "mine")


def test_a_fit_that_fails_the_gate_keeps_its_results_and_fails_the_run(small, tmp_path):
    finished, config = small
    shutil.copytree(finished, tmp_path, dirs_exist_ok=True)
    output = run(
        tmp_path,
        merged(config, {"defaults": {"sampler": {"require_convergence": True}}}),
        succeeds=False,
    )
    assert "a fit did not converge" in output and "raise sampler.draws" in output
    results = tmp_path / "results/mine"
    assert "Not converged" in (results / "report.html").read_text()
    assert "\tfalse\t" in (results / "tables/performance.tsv").read_text()
    assert (results / "work/holdout/ben/all/draws.nc").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"defaults": {"sead": 1}}, "unknown key 'sead'"),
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
    output = run(tmp_path, merged(config, change), "data", succeeds=False)
    assert message in output and "Traceback" not in output
