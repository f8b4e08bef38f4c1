"""What every section of the report is given."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from bencox.model.fitted import Model
from bencox.project import WORKFLOW
from bencox.report.blocks import only_genes
from bencox.report.document import Figure
from bencox.report.evidence import cause_of
from bencox.sampling.gate import JudgedFit
from bencox.settings.resolved import Resolved


@dataclass(frozen=True)
class Context:
    resolved: Resolved
    tables: Mapping[str, pd.DataFrame]  # by their files' stems
    figures: Mapping[str, Path]  # the PNGs, by names such as `forest` and `gse3143/calibration`
    models: Sequence[Model]
    verdicts: Sequence[JudgedFit]
    events: str  # as in "1,103 deaths"

    @cached_property
    def counts(self) -> dict[str, float]:
        return dict(self.tables["cohort"].itertuples(index=False))

    @property
    def has_test(self) -> bool:
        return bool(self.counts.get("test"))

    @property
    def leading_cause(self) -> str:
        return cause_of(self.resolved)

    @property
    def noun(self) -> str:
        return "gene" if only_genes(self.resolved) else "feature"

    def table(self, name: str) -> pd.DataFrame:
        """Empty if the analysis has no such table."""
        return self.tables.get(name, pd.DataFrame())

    def figure(self, name: str, title: str, width: int = 72, note: str = "") -> Iterator[Figure]:
        """The figure, if the analysis has it. Its caption is `note`, and then the text that
        `snakemake --report` also shows, from workflow/report/."""
        if name not in self.figures:
            return
        key = name.rpartition("/")[2]
        text = WORKFLOW / "report" / f"{key}.rst"
        standard = text.read_text(encoding="utf-8") if text.exists() else ""
        yield Figure(key, title, self.figures[name], " ".join(f"{note} {standard}".split()), width)
