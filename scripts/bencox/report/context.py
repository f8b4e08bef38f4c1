"""What every topic makes its figures and its section from."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import pandas as pd

from bencox.cohort.cohort import CohortRecord
from bencox.evaluation.prediction_table import PredictionTable
from bencox.model.file import load_model
from bencox.model.fitted import Model
from bencox.report.blocks import only_genes
from bencox.report.document import Figure
from bencox.report.manifest import caption_of
from bencox.sampling.gate import JudgedFit
from bencox.settings.labels import Labels
from bencox.settings.resolved import Resolved


@dataclass(frozen=True)
class Context:
    resolved: Resolved
    tables: Mapping[str, pd.DataFrame]  # by their files' stems
    figures: Mapping[str, Path]  # the PNGs, by names such as `forest` and `gse3143/calibration`
    models: Sequence[Model]
    verdicts: Sequence[JudgedFit]
    predictions: PredictionTable = PredictionTable([])
    external: Mapping[str, CohortRecord] = field(default_factory=dict)
    draws: Mapping[str, str] = field(default_factory=dict)  # the featured model's files, by cause
    model_files: Sequence[str] = ()

    @cached_property
    def counts(self) -> dict[str, float]:
        return dict(self.tables["cohort"].itertuples(index=False))

    @property
    def has_test(self) -> bool:
        return bool(self.counts.get("test"))

    @property
    def develops(self) -> bool:
        """Whether a model is built here, and not only taken from a file or a column."""
        plans = self.resolved.models.values()
        return any(plan.method.develops for plan in plans)

    @property
    def leading_cause(self) -> str:
        return self.resolved.leading_cause

    @property
    def labels(self) -> Labels:
        return self.resolved.labels

    def printed(self, message: str) -> str:
        """Another step's message, with labels. A bare name stays: it may be a word, or a key."""
        terms = [
            term
            for model in self.models
            for part in model.components
            for term in part.predictors.covariate_terms
            if " " in term or "(" in term
        ]
        return self.labels.in_message(message, terms)

    @property
    def noun(self) -> str:
        return "gene" if only_genes(self.resolved) else "feature"

    def table(self, name: str) -> pd.DataFrame:
        """Empty if the analysis has no such table."""
        return self.tables.get(name, pd.DataFrame())

    def of_featured(self, name: str) -> pd.DataFrame:
        return self.tables[name][self.tables[name]["model"] == self.resolved.featured]

    @property
    def featured_model(self) -> Model:
        return next(own for own in self.models if own.name == self.resolved.featured)

    @property
    def years(self) -> list[float]:
        horizons = self.resolved.horizons()
        return sorted({horizons.horizon_years, horizons.ibs_years})

    def published(self, model: str) -> Model:
        """From its file, and so with its draws."""
        return load_model(next(own for own in self.model_files if Path(own).stem == model))

    def figure(self, name: str, title: str, *notes: str) -> Iterator[Figure]:
        """The figure, if the analysis has it. `notes` add to its caption what holds only here."""
        if name not in self.figures:
            return
        key = name.rpartition("/")[2]
        always = file.read_text(encoding="utf-8") if (file := caption_of(key)) else ""
        note = " ".join(" ".join([always, *notes]).split())
        yield Figure(key, title, self.figures[name], note, f"figures/{name}.pdf")
