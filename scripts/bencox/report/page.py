"""Render the report, and record how the analysis was made."""

import base64
import platform
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import yaml

import bencox
from bencox.files import read_tsv
from bencox.model.fitted import Model
from bencox.project import WORKFLOW
from bencox.report import display
from bencox.report.findings import cautions, findings
from bencox.report.methods import methods

PACKAGES = (
    "numpy",
    "scipy",
    "pandas",
    "pyarrow",
    "scikit-survival",
    "matplotlib",
)


def versions(
    verdicts: Sequence[Mapping[str, Any]], workflow_engine: Mapping[str, str]
) -> dict[str, str]:
    stan = {"stan": verdicts[0]["stan_version"]} if verdicts else {}
    return {
        "bencox": bencox.__version__,
        "python": platform.python_version(),
        **workflow_engine,
        **stan,
    } | {name: version(name) for name in PACKAGES}


def render(
    provenance: Mapping[str, Any],
    table_files: Sequence[str],
    figure_folder: Path,
    counted: str,
    verdicts: Sequence[Mapping[str, Any]],
    warnings: Sequence[str],
    fitted: Sequence[Model],
) -> str:
    tables = {Path(path).stem: read_tsv(path, text=("fold", "gene")) for path in table_files}
    counts = dict(tables["cohort"].itertuples(index=False))
    answer, other_findings = findings(provenance, tables)

    def image(name: str) -> str:
        return (
            "data:image/png;base64,"
            + base64.b64encode((figure_folder / f"{name}.png").read_bytes()).decode()
        )

    def caption(name: str) -> str:
        return (WORKFLOW / "report" / f"{name}.rst").read_text(encoding="utf-8")

    loader = jinja2.FileSystemLoader(WORKFLOW / "report")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    environment.globals.update(display=display, image=image, caption=caption)
    return environment.get_template("report.html").render(
        **provenance,
        tables=tables,
        counts=counts,
        counted=counted,
        answer=answer,
        findings=other_findings,
        failed=[found for found in verdicts if not found["converged"]],
        warnings=list(dict.fromkeys([*warnings, *cautions(tables)])),
        methods=methods(provenance, counts, counted, fitted, tables["sampling"]),
        record=yaml.safe_dump(
            {key: provenance[key] for key in ("settings", "seeds", "cohorts", "checksums")},
            sort_keys=False,
            default_flow_style=None,
            allow_unicode=True,
        ),
    )
