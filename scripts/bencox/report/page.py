"""Render the report, and record how the analysis was made."""

import base64
import platform
import re
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path

import jinja2
import yaml

import bencox
from bencox.evaluation.proportional_hazards import OVERALL_TESTS
from bencox.evaluation.treatment import CAUTION
from bencox.files import read_tsv, unescape_formula
from bencox.model.fitted import Model
from bencox.project import WORKFLOW
from bencox.report import display
from bencox.report.blocks import only_genes, used_blocks
from bencox.report.cautions import cautions
from bencox.report.evidence import best_evidence, cause_of
from bencox.report.findings import findings
from bencox.report.methods import methods
from bencox.sampling.gate import GATE_IN_WORDS, JudgedFit
from bencox.settings.resolved import Resolved

PACKAGES = (
    "cmdstanpy",
    "arviz",
    "numpy",
    "scipy",
    "pandas",
    "pyarrow",
    "scikit-survival",
    "matplotlib",
)
TEXT_COLUMNS = ("fold", "gene", "feature", "block", "subgroup", "treatment", "level")


class Provenance(Resolved):
    checksums: dict[str, str]
    versions: dict[str, str]


def versions(verdicts: Sequence[JudgedFit], workflow_engine: Mapping[str, str]) -> dict[str, str]:
    stan = {"stan": verdicts[0].stan_version} if verdicts else {}
    own = {"bencox": bencox.__version__, "python": platform.python_version()}
    return {**own, **workflow_engine, **stan} | {name: version(name) for name in PACKAGES}


class Report:
    def __init__(
        self,
        provenance: Provenance,
        table_files: Sequence[str],
        verdicts: Sequence[JudgedFit],
        warnings: Sequence[str],
    ) -> None:
        """`warnings` are those of earlier steps. The verdicts and the tables add theirs."""
        self.provenance, self.verdicts = provenance, verdicts
        self.tables = {
            Path(path).stem: read_tsv(path, text=TEXT_COLUMNS)
            for path in table_files
            if Path(path).stem != "out_of_fold"  # it is long, and names patients
        }
        # Any of its cells may be text that starts with a minus sign.
        self.tables["characteristics"] = self.tables["characteristics"].map(
            lambda cell: unescape_formula(cell) if isinstance(cell, str) else cell
        )
        self.answer, self.findings = findings(provenance, self.tables)
        sampling = [f"Model {fit.model}: {note}." for fit in verdicts for note in fit.warnings]
        self.warnings = list(
            dict.fromkeys([*warnings, *sampling, *cautions(provenance, self.tables)])
        )

    def render(self, models: Sequence[Model], figure_folder: Path, events: str) -> str:
        def image(name: str) -> str:
            content = (figure_folder / f"{name}.png").read_bytes()
            return "data:image/png;base64," + base64.b64encode(content).decode()

        def caption(name: str) -> str:
            return (WORKFLOW / "report" / f"{name}.rst").read_text(encoding="utf-8")

        loader = jinja2.FileSystemLoader(WORKFLOW / "report")
        environment = jinja2.Environment(
            loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
        )
        environment.globals.update(
            display=display,
            image=image,
            caption=caption,
            gate=GATE_IN_WORDS,
            overall_tests=OVERALL_TESTS,
            treatment_caution=CAUTION,
        )
        counts, record = (
            dict(self.tables["cohort"].itertuples(index=False)),
            self.provenance.plain(),
        )
        if counts.get("patients_incomplete"):  # `events` counts them too
            events = re.sub(r"^[\d,]+", f"{counts['events']:,.0f}", events)
        return environment.get_template("report.html").render(
            **dict(self.provenance),
            tables=self.tables,
            counts=counts,
            counted=events,
            leading_cause=cause_of(self.provenance),
            noun="gene" if only_genes(self.provenance) else "feature",
            used_blocks=used_blocks(self.provenance),
            answer=self.answer,
            findings=self.findings,
            failed=[fit for fit in self.verdicts if not fit.converged],
            warnings=self.warnings,
            methods=methods(
                self.provenance,
                counts,
                events,
                models,
                self.tables["sampling"],
                self.tables["features"],
                list(best_evidence(self.provenance, self.tables).means["model"].unique()),
            ),
            record=yaml.safe_dump(
                {key: record[key] for key in ("settings", "seeds", "cohorts", "checksums")},
                sort_keys=False,
                default_flow_style=None,
                allow_unicode=True,
            ),
        )
