import subprocess
import sys

import pytest

from bencox.files import read_tsv

pytestmark = pytest.mark.xdist_group("metabric")


def test_the_demo_converges_in_an_empty_folder_and_says_where_its_report_is(tmp_path, binary):
    done = subprocess.run(
        [sys.executable, "-m", "bencox", "run", "demo"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    results = tmp_path / "results/demo"
    assert done.returncode == 0, done.stderr[-4000:]
    assert done.stdout.splitlines()[-1] == f"Report: {results / 'report.html'}"
    assert (
        done.stdout.startswith("Finding: demo: Genes and clinical")
        and "in cross-validation" in done.stdout.splitlines()[0]
        and "Sampling: done" in done.stderr
    )
    assert (
        len((done.stdout + done.stderr).splitlines()) < 60
        and "Warning: [demo] The 40 test" in done.stderr
    )
    assert (read_tsv(results / "tables/split.tsv")["set"] == "test").sum() == 40
    assert read_tsv(results / "tables/performance.tsv").query("model == 'ben'")["converged"].all()
    assert set(read_tsv(results / "tables/blocks.tsv")["model"]) == {
        "ben_auto",
        "ben_auto_clinical",
    }
    for name in ("model", "traces", "risk_groups", "calibration", "forest"):
        assert (results / f"figures/{name}.pdf").read_bytes().startswith(b"%PDF")
