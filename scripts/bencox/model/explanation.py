"""Why each patient has their risk score: `bencox predict --explain` and `bencox.explain`."""

import warnings
from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from bencox.arrays import Array, chunks
from bencox.errors import BencoxError, BencoxWarning, counted, joined
from bencox.files import PathLike
from bencox.inputs.columns import Columns
from bencox.inputs.patients import Patients
from bencox.model.contributions import contribution, contribution_draws, interval, parts_of
from bencox.model.expression_reading import Source
from bencox.model.fitted import Component, Model
from bencox.model.limits import why_no_intervals
from bencox.model.new_patients import Aligned
from bencox.model.scoring import load_patients, reading_notes
from bencox.prepare.covariates import Covariate, covariate_numbers
from bencox.prepare.imputation_rule import impute_by_rules
from bencox.prepare.interactions import Interaction

TOP_FEATURES = 10
COLUMNS = [
    *("patient_id", "cause", "kind", "name", "block", "value", "level", "imputed"),
    *("contribution", "lower", "upper"),
]
# A patient's rows come in this order. Those before the totals add up to the score.
ORDER = {"covariate": 0, "interaction": 0, "feature": 0, "rest": 1, "total": 2, "risk_score": 3}
CLINICAL_TOTAL = "covariates"


def _covariate_cells(item: Covariate | Interaction, clinical: Columns) -> dict[str, Any]:
    """The value that the model used, which is the imputed one where there was a gap."""
    if isinstance(item, Interaction):
        return {"imputed": item.first.gaps(clinical) | item.second.gaps(clinical)}
    gaps = item.gaps(clinical)
    if item.levels:
        return {
            "level": np.array(item.levels, object)[item.filled_codes(clinical)],
            "imputed": gaps,
        }
    filled = clinical.imputed.get(item.name, item.fill)
    given = covariate_numbers(clinical, item.declared)
    return {"value": np.where(gaps, filled, given), "imputed": gaps}


class _Batch:
    """One cause's explanations of a few patients. Each row that it yields is a set of columns,
    with one entry for each patient or one for all."""

    def __init__(self, component: Component, patients: Patients, values: Array) -> None:
        """`values` are the features as they were read, as patients x features."""
        self.component, self.clinical, self.values = component, patients.clinical, values
        self.x = component.predictors.matrix(patients)
        self.imputed = np.zeros(self.x.shape, bool)  # `_covariates` fills in the clinical terms'
        for name, terms in component.predictors.block_terms.items():
            scaling = component.predictors.blocks[name]
            self.imputed[:, terms] = np.isnan(scaling.columns_of(patients.blocks[name]))

    def _numbers(self, mean: Array, draws: Array) -> dict[str, Array]:
        limits = interval(draws) if draws.shape[1] > 1 else np.full((2, len(mean)), np.nan)
        # Adding 0 turns -0 into 0.
        return {"contribution": mean + 0, "lower": limits[0] + 0, "upper": limits[1] + 0}

    def _sum(self, terms: slice) -> tuple[Array, Array]:
        return contribution(self.component, self.x, terms), contribution_draws(
            self.component, self.x, terms
        )

    def _covariates(self) -> Iterator[dict[str, Any]]:
        predictors = self.component.predictors
        clinical = impute_by_rules(predictors.variables, predictors.imputation, self.clinical)
        items = [item for item in predictors.clinical if item.terms]
        for item, part in zip(items, parts_of(predictors)[self.values.shape[1] :], strict=True):
            cells = _covariate_cells(item, clinical)
            self.imputed[:, part.terms] = cells["imputed"][:, None]
            numbers = self._numbers(*self._sum(part.terms))
            yield {"kind": part.kind, "name": part.name, **cells, **numbers}

    def rows(self, top: int) -> Iterator[dict[str, Any]]:
        component, predictors = self.component, self.component.predictors
        yield from self._covariates()

        names = np.array(predictors.feature_terms, object)
        blocks = np.repeat(list(predictors.blocks), list(predictors.block_sizes.values()))
        means = self.x[:, : len(names)] * component.mean[: len(names)]
        totals = {name: self._sum(terms) for name, terms in predictors.block_terms.items()}
        rest_draws = {name: draws.copy() for name, (_, draws) in totals.items()}
        patient, unlisted = np.arange(len(means)), np.ones(means.shape, bool)
        for feature in np.argsort(-np.abs(means), kind="stable")[:, :top].T:
            draws = self.x[patient, feature, None] * component.draws[:, feature].T
            unlisted[patient, feature] = False
            for name, rest in rest_draws.items():
                rest -= draws * (blocks[feature] == name)[:, None]
            yield {
                "kind": "feature",
                "name": names[feature],
                "block": blocks[feature],
                # Through text, so that what was read as 8.1 is not shown as 8.1000004.
                "value": self.values[patient, feature].astype(str).astype(float),
                "imputed": self.imputed[patient, feature],
                **self._numbers(means[patient, feature], draws),
            }
        for name, terms in predictors.block_terms.items():
            own = unlisted[:, terms]
            yield {
                "kind": "rest",
                "name": [counted(n, "other feature") if n else None for n in own.sum(axis=1)],
                "block": name,
                "imputed": (self.imputed[:, terms] & own).any(axis=1),
                **self._numbers((means[:, terms] * own).sum(axis=1), rest_draws[name]),
            }
        for name, terms in predictors.block_terms.items():
            imputed = self.imputed[:, terms].any(axis=1)
            numbers = self._numbers(*totals[name])
            yield {"kind": "total", "name": name, "block": name, "imputed": imputed, **numbers}

        clinical = self._sum(terms := slice(len(names), None))
        if predictors.covariate_terms:
            imputed = self.imputed[:, terms].any(axis=1)
            numbers = self._numbers(*clinical)
            yield {"kind": "total", "name": CLINICAL_TOTAL, "imputed": imputed, **numbers}
        of_each_group = zip(clinical, *totals.values(), strict=True)  # the means, then the draws
        score = self._numbers(*(np.sum(own, axis=0) for own in of_each_group))
        imputed = self.imputed.any(axis=1)
        yield {"kind": "risk_score", "name": "risk_score", "imputed": imputed, **score}


def _values_as_read(component: Component, aligned: Aligned, rows: range) -> Array:
    blocks = aligned.patients.blocks | aligned.before_standardising
    parts = [
        scaling.columns_of(blocks[name].take(rows))
        for name, scaling in component.predictors.blocks.items()
    ]
    return np.hstack([np.zeros((len(rows), 0), np.float32), *parts])


def _limits_of(model: Model) -> Iterator[str]:
    """Where the contributions are not the whole reason for a patient's risk."""
    parts = [part.predictors for part in model.components]
    if any(own.periods for own in parts):
        yield (
            f"The effects of model {model.name} change over time. Like risk_score, the"
            " contributions use each effect's mean over the periods."
        )
    if strata := list(dict.fromkeys(item.name for own in parts for item in own.strata)):
        yield (
            f"Model {model.name} is stratified by {joined(strata)}. A stratum changes the baseline"
            " risk, which is in no contribution."
        )


def explanation_table(model: Model, aligned: Aligned, top: int = TOP_FEATURES) -> pd.DataFrame:
    if not isinstance(top, Integral) or top < 0:
        raise BencoxError(f"top must be a whole number, zero or more, not '{top}'.")
    for note in _limits_of(model):
        warnings.warn(note, BencoxWarning, stacklevel=3)
    ids, tables = np.array(aligned.patients.ids, object), []
    for number, component in enumerate(model.components):
        for batch in chunks(len(ids), max(component.draws.shape)):
            rows = range(len(ids))[batch]
            values = _values_as_read(component, aligned, rows)
            shared = {"row": rows, "number": number, "block": "", "level": "", "value": np.nan}
            for columns in _Batch(component, aligned.patients.take(rows), values).rows(top):
                tables.append(pd.DataFrame(shared | columns).dropna(subset="name"))
    table = pd.concat(tables, ignore_index=True)
    order = table["kind"].map(ORDER)
    # These would leave out a missing value's uncertainty, or the genes that the model omits.
    partial = (order >= ORDER["total"]) & bool(why_no_intervals(model))
    table.loc[table["imputed"] | partial, ["lower", "upper"]] = np.nan
    size = table["contribution"].abs().where(order < ORDER["total"], 0)
    table = table.iloc[np.lexsort((-size, order, table["number"], table["row"]))]
    causes = np.array([component.cause for component in model.components], object)
    named = table.assign(patient_id=ids[table["row"]], cause=causes[table["number"]])
    return named[COLUMNS].reset_index(drop=True)


def explain(
    model: Model | PathLike, data: Source, top: int = TOP_FEATURES, **options: Any
) -> pd.DataFrame:
    """What makes up the risk score of each patient in `data`, a file or data frame.

    For each patient and cause, the rows are every covariate and interaction, the `top` features
    that contribute most, and the rest of each block, which add up to `risk_score`; and then the
    totals. `contribution` is a log hazard ratio against the average training patient, and `lower`
    and `upper` are its 95% credible interval, which a row with an imputed value lacks.

    The options, errors and warnings are those of `predict`. See docs/predict.md.
    """
    model, aligned = load_patients(model, data, **options)
    for note in reading_notes(model, aligned):
        warnings.warn(note, BencoxWarning, stacklevel=2)
    return explanation_table(model, aligned, top)
