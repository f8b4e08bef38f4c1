"""How far an exported equation's risks lie from the model's own, on real patients.

python benchmarks/equation_gap.py FOLDER: every model of the analyses that were run there.
python benchmarks/equation_gap.py --tcga FOLDER: `ben_auto` and a signature of 12 genes.
"""

import argparse
import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import real_data
from bencox import load_model
from bencox.cohort.cohort import Cohort
from bencox.export.invented import distances, mean_risks
from bencox.export.risk_equation import risk_equation
from bencox.files import stored
from bencox.fitting.fit import fit
from bencox.model.fitted import Model
from bencox.settings.analyses import FilterSettings, PosteriorSettings
from bencox.settings.cohorts import EXPRESSION
from bencox.settings.models import Ben, Signature
from bencox.settings.resolved import FitSettings

Case = tuple[str, Model, Cohort]


def of_a_run(folder: Path) -> Iterator[Case]:
    for provenance in sorted(folder.glob("results/*/provenance.json")):
        name = json.loads(provenance.read_text())["settings"]["cohort"]
        cohort = stored(folder / f"resources/cohorts/{name}.pickle")
        for file in sorted(provenance.parent.glob("models/*.bencox")):
            if (model := load_model(file)).has_posterior and not model.needs_a_scale:
                yield provenance.parent.name, model, cohort


def of_tcga(folder: Path) -> Iterator[Case]:
    settings = FitSettings(
        method=Ben(hyperprior="scaled", scaling="robust"),
        filter=FilterSettings(patients="train"),
        sampler=PosteriorSettings(seed=1),
    )
    short = settings.only(FitSettings, method=Signature(of="ben_auto", max_genes=12))
    for name in real_data.TCGA:
        cohort = real_data.load(name, folder, Path()).cohort
        genes = replace(cohort.patients, blocks={EXPRESSION: cohort.patients.expression})
        full = fit("ben_auto", cohort := replace(cohort, patients=genes), settings).model
        yield name, full, cohort
        yield name, fit("signature", cohort, short, full=full).model, cohort


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tcga", action="store_true")
    options = parser.parse_args()
    print("cohort", "model", "spread", "mean", "largest", sep="\t")
    for name, model, cohort in (of_tcga if options.tcga else of_a_run)(options.folder):
        equation, given = risk_equation(model), (cohort.patients, model.usual_years)
        gaps = distances(mean_risks(model, *given), equation.risks(*given), model.usual_years)
        spread = "own" if equation.weights else "by score" if equation.by_score else "none"
        mean, largest = max(own.mean for own in gaps), max(own.largest for own in gaps)
        print(name, model.name, spread, f"{mean:.3f}", f"{largest:.3f}", sep="\t", flush=True)


if __name__ == "__main__":
    main()
