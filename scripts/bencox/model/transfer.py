"""Make a saved model read another cohort's data, without changing what it predicts.

The result scores the cohort's values as they are, and gives what `align` and the original give. So
it needs no option afterwards, and can score one new patient of that cohort alone.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from bencox.arrays import Array
from bencox.inputs.expression import Block
from bencox.inputs.patients import Patients
from bencox.model.fitted import Component, Model, Summary
from bencox.model.new_blocks import usual_profiles
from bencox.prepare.covariates import Covariate
from bencox.prepare.predictors import Predictors
from bencox.prepare.ranks import RankMap, learn_ranks
from bencox.prepare.scaling import Scaling, moments
from bencox.settings.cohorts import EXPRESSION, CovariateSettings


def _within_scores_of(trained: RankMap, own: RankMap) -> RankMap:
    """A larger cohort has more extreme ranks than the model has met. They get its outer scores."""
    scores = own.scores.clip(trained.scores[:, :1], trained.scores[:, -1:])
    return RankMap(np.where(scores == own.scores, own.values, own.invert(scores.T).T), scores)


def _rescaled(scaling: Scaling, block: Block) -> Scaling:
    """By these patients' means and SDs, or ranks. Mutations and copy number keep their units."""
    if scaling.kind != "continuous":
        return scaling
    values = scaling.columns_of(block)
    values = values[~np.isnan(values).all(axis=1)]
    mean, sd, _ = moments(values)
    ranks = scaling.ranks and _within_scores_of(scaling.ranks, learn_ranks(values))
    return replace(scaling, mean=mean, sd=sd, ranks=ranks)


def _summary_without(summary: Summary, absent: Collection[str]) -> Summary:
    def is_kept(term: str, kind: str) -> bool:
        name = term.rpartition(", ")[0] if kind == "period" else term
        return kind not in ("gene", "period") or name not in absent

    if "block" not in summary:  # format 1 has only genes
        genes = [kind == "gene" for kind in summary["kind"]]
        summary = summary | {
            "block": [EXPRESSION if gene else "" for gene in genes],
            "unit": ["per SD" if gene else "" for gene in genes],
        }
    rows = np.flatnonzero(list(map(is_kept, summary["term"], summary["kind"])))
    return {key: [cells[row] for row in rows] for key, cells in summary.items()}


def without_features(part: Component, absent: Collection[str]) -> Component:
    """A feature at its training mean adds nothing to a score, so it can be left out."""
    present = np.array([term not in absent for term in part.predictors.feature_terms], bool)
    predictors = part.predictors.with_features(np.flatnonzero(present).tolist())
    kept: Array = np.r_[present, np.ones(len(predictors.covariate_terms), bool)]
    by_period = part.draws_by_period[..., kept] if predictors.period_layout else None
    return replace(
        part,
        predictors=predictors,
        mean=part.mean[kept],
        draws=part.draws[:, kept],
        period_draws=by_period,
        summary=_summary_without(part.summary, absent),
        # The rest, such as a tuned penalty, is about a fit that was made elsewhere.
        details={"warnings": part.details.get("warnings", [])},
    )


def _reading_columns(own: Predictors, declared: Mapping[str, CovariateSettings]) -> Predictors:
    def moved(item: Covariate) -> Covariate:
        return replace(item, declared=declared[item.name])

    return replace(
        own,
        covariates=list(map(moved, own.covariates)),
        strata=list(map(moved, own.strata)),
        interactions=[
            replace(pair, first=moved(pair.first), second=moved(pair.second))
            for pair in own.interactions
        ],
    )


def transferred(
    model: Model,
    declared: Mapping[str, CovariateSettings],
    absent: Collection[str],
    scale_of: Patients | None,
) -> Model:
    """The model with its covariates read as `declared`, without the `absent` terms and, if there
    are patients to take the scale of, standardising as they would be within their cohort."""
    parts = []
    for original in model.components:
        part = without_features(original, absent)
        predictors = _reading_columns(part.predictors, declared)
        if scale_of:
            blocks = {
                name: _rescaled(own, scale_of.blocks[name])
                for name, own in predictors.blocks.items()
            }
            predictors = replace(predictors, blocks=blocks)
        parts.append(replace(part, predictors=predictors))
    grouped_by = model.grouped_by and transferred(model.grouped_by, declared, absent, scale_of)
    model = replace(model, components=parts, grouped_by=grouped_by)
    return replace(model, usual=usual_profiles(model, scale_of)) if scale_of else model
