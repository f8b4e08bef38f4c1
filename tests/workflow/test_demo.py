import html
import subprocess
import sys

import pytest

from bencox import load_model
from bencox.export.invented import mean_risks
from bencox.export.risk_equation import risk_equation
from bencox.files import read_tsv
from bencox.model.old_formats import migrated
from bencox.settings.plan import Plan
from export_models import FORMAT_1
from helpers import read
from report_helpers import check_report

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
    performance = read_tsv(results / "tables/performance.tsv")
    assert set(performance["model"]) == {"clinical", "ben_auto_clinical", "demo_signature"}
    assert performance.query("model == 'ben_auto_clinical'")["converged"].all()
    check_report(results)
    page = html.unescape((results / "report.html").read_text(encoding="utf-8"))
    opening = page.partition("<main>")[2].partition('class="answer"')[0]
    for words in ("breast cancer", "Distant metastasis: 51", "Diagnosis", "“Genes + clinical”"):
        assert words in opening
    assert (
        "Hazards may not be" in page
        and "periods: [5]" not in page
        and "`periods: [5]`" in done.stderr
    )

    # The equation, on the real patients.
    patients = read(Plan({})["demo"].resolved().cohort.model_dump(exclude_unset=True)).patients
    for file in [*results.glob("models/*.bencox"), FORMAT_1]:
        model = migrated(load_model(file))
        ours = risk_equation(model).risks(patients, model.usual_years)["all"]
        gaps = abs(ours - mean_risks(model, patients, model.usual_years)["all"])
        assert len(gaps) == 198 and gaps.mean(axis=0).max() < 0.02 and gaps.max() < 0.05
    for name in ("model", "traces", "risk_groups", "calibration", "forest"):
        assert (results / f"figures/{name}.pdf").read_bytes().startswith(b"%PDF")
