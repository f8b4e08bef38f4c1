"""Measure bencox and its peers side by side: ./run benchmark. See docs/evidence.md."""

import argparse
import shutil
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import pandas as pd
import yaml

import contenders
import large_effects
import product
import risk_sets
import sample_files
import summary
import whole_runs
from bencox.figures.style import save
from bencox.files import write_tsv
from cohorts import write_cohorts
from environments import survset_python
from measure import Row, floor_microseconds
from prediction import prediction_seconds

SLOW_PEERS = [contenders.plain_stan, contenders.numpyro, contenders.brms]
PEERS = {
    "metabric": [contenders.cv_glmnet, *SLOW_PEERS],
    "dbcd": [contenders.cv_glmnet],
    "tall": [contenders.cv_glmnet],
    "genes_x10": [],
    summary.WIDE: [contenders.cv_glmnet],
    "metabric_auto": [contenders.cv_glmnet],
    summary.WIDE_AUTO: [],
    "rna_seq": [],
}
RISK_SETS = "risk_sets"


def measurements(work: Path, analyses: list[str], archive: str | None) -> Iterator[Row]:
    config = write_cohorts(work, archive, survset_python())
    (work / "bencox.yaml").write_text(yaml.safe_dump(config))
    if "metabric" in analyses and not archive:
        product.build(work, "--until", "download")
    product.build(
        work,
        "resources/stan/native.txt",
        "resources/cohorts/panel_of_simulated_study.pickle",
    )
    peak = product.costs([work / "logs/cohorts/panel_of_simulated_study.log"])[1]
    yield {
        "analysis": "panel_of_simulated_study",
        "tool": "bencox",
        "peak_mb": peak,
        "note": "reading the archive",
    }
    for patients in (500, 5000):
        yield {
            "analysis": f"causes_{patients}",
            "tool": "bencox",
            "seconds": prediction_seconds(patients),
        }
    for analysis in analyses:
        row, design = (
            product.measure_workflow(work, analysis),
            product.training_design(work, analysis),
        )
        where = {
            "analysis": analysis,
            "patients": len(design.outcome.time),
            "genes": design.feature_count,
        }
        yield {**where, "tool": "bencox", **row}
        yield {**where, "tool": "floor", "us_per_gradient": floor_microseconds(design.features)}
        for peer in PEERS[analysis]:
            (folder := work / "peers" / analysis / peer.__name__).mkdir(parents=True)
            yield {**where, "tool": peer.__name__, **peer(design, folder)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--archive", help="a local METABRIC archive, in place of the download")
    parts = [*PEERS, RISK_SETS, large_effects.NAME, sample_files.NAME, *whole_runs.ANALYSES]
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--output", type=Path, default=Path("results/benchmark"))
    options = parser.parse_args()
    work = options.output.resolve() / "benchmark_work"
    shutil.rmtree(work, ignore_errors=True)
    work.mkdir(parents=True)

    rows = []
    analyses = [name for name in options.only if name in PEERS]
    whole = [name for name in options.only if name in whole_runs.ANALYSES]
    archive = options.archive and str(Path(options.archive).resolve())
    for row in chain(
        risk_sets.gradient_rows() if RISK_SETS in options.only else (),
        large_effects.measurements() if large_effects.NAME in options.only else (),
        sample_files.measurements(work) if sample_files.NAME in options.only else (),
        measurements(work, analyses, archive) if analyses else (),
        whole_runs.measurements(work, whole, archive) if whole else (),
    ):
        print(row, flush=True)
        rows.append(row)
        write_tsv(table := pd.DataFrame(rows), options.output / "benchmark.tsv")
    write_tsv(ratios := summary.ratios(table), options.output / "ratios.tsv")
    print(ratios.to_string(index=False))
    if "metabric" in options.only:
        save(summary.plot(table), options.output / "benchmark.png")


if __name__ == "__main__":
    main()
