"""The report's opening: what was found, in plain words."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from bencox.errors import counted, joined, listing
from bencox.evaluation.metrics import FEWEST_FOR_AN_INTERVAL, SAME_RISK
from bencox.evaluation.proportional_hazards import OVERALL_TESTS
from bencox.evaluation.resampling import skipped_folds
from bencox.report.blocks import block_pairs, blocks_in_words, feature_noun, only_genes
from bencox.report.display import METRICS, metric_notes
from bencox.settings.models import Ben, Ridge, Signature
from bencox.settings.resolved import ModelPlan, Resolved

Tables = Mapping[str, pd.DataFrame]
Difference = tuple[float, float, float]  # with its interval
FEW_EVENTS = 100
WORTHWHILE_GAIN = 0.01  # in C
SCHEMES = {
    "cross_validation": "in cross-validation",
    "leave_group_out": "on groups left out in turn",
}
NO_INTERVAL = "too few events for an interval"


def _overall(table: pd.DataFrame, dataset: str = "test") -> pd.DataFrame:
    return (
        table[(table["dataset"] == dataset) & (table["cause"] == "all")]
        if "dataset" in table
        else table
    )


def _row(table: pd.DataFrame, **key: str) -> Any:
    found = table[(table[list(key)] == pd.Series(key)).all(axis=1)]
    return None if found.empty else found.iloc[0]


def _difference(comparisons: pd.DataFrame, model: str, reference: str, metric: str) -> Difference:
    if (row := _row(comparisons, model=model, reference=reference, metric=metric)) is not None:
        return row["difference"], row["lower"], row["upper"]
    row = _row(comparisons, model=reference, reference=model, metric=metric)
    return -row["difference"], -row["upper"], -row["lower"]


def _change(what: str, values: Difference, digits: int = 3) -> str:
    """As in "the change in C is +0.010 (95% interval ...)"."""
    change, lower, upper = (f"{value:+.{digits}f}".replace("-", "−") for value in values)
    if math.isnan(values[0]):
        return f"the change in {what} is undefined"
    interval = NO_INTERVAL if math.isnan(values[1]) else f"95% interval {lower} to {upper}"
    return f"the change in {what} is {change} ({interval})"


def _estimate(row: Any) -> str:
    if math.isnan(row["estimate"]):
        return "undefined"
    interval = (
        NO_INTERVAL if math.isnan(row["lower"]) else f"{row['lower']:.3f} to {row['upper']:.3f}"
    )
    return f"{row['estimate']:.3f} ({interval})"


def _evidence(tables: Tables) -> tuple[pd.DataFrame, pd.DataFrame, str]:
    """Cross-validation if there is one, since a single split is much noisier."""
    for scheme, words in SCHEMES.items():
        if scheme in tables:
            return tables[scheme], tables[f"{scheme}_comparisons"], words
    return _overall(tables["performance"]), _overall(tables["comparisons"]), "on the test patients"


def _base(reference: ModelPlan) -> str:
    """What a model knows of a patient; empty if nothing."""
    known = [blocks_in_words(reference.used_blocks)] if reference.used_blocks else []
    if any(part.covariates or part.strata for part in reference.components):
        known.append("the clinical variables")
    ending = " in the models by cause" if len(reference.components) > 1 else ""
    return joined(known) + ending if known else ""


def _verdict_on_genes(base: str, gain: Difference) -> str:
    verdict = "do not clearly rank patients better than"
    if gain[1] > 0:
        verdict = "rank patients better than"
    elif gain[2] < 0:
        verdict = "rank patients worse than"
    if not base:
        return f"Genes alone {verdict} chance"
    alone = base.replace("variables", "variables alone")
    return f"Genes and clinical variables together {verdict} {alone}"


def _verdict_on_blocks(blocks: str, base: str, gain: Difference, error: Difference) -> str:
    """`gain` is the change in C, and `error` that in the Brier score."""
    action = f"adding {blocks} to {base}" if base else f"using {blocks} alone"
    rival = "" if base else " than chance"
    if gain[1] > 0:
        found = f"ranks patients better{rival}"
        if error[1] > 0:
            found += ", but makes their predicted risks less accurate"
    elif gain[2] < 0:
        found = f"ranks patients worse{rival}"
    elif error[2] < 0:
        found = (
            f"makes predicted risks more accurate, but does not clearly rank patients better{rival}"
        )
    else:
        doubt = ""
        if gain[2] >= WORTHWHILE_GAIN:
            doubt = f", but a gain in C of up to {gain[2]:.3f} is not ruled out"
        return f"There is no evidence that {action} improves predictions{doubt}"
    return f"{action[0].upper()}{action[1:]} {found}"


def _added_value(resolved: Resolved, tables: Tables) -> Iterator[str]:
    means, comparisons, where = _evidence(tables)
    years, genes = resolved.settings.evaluation.ibs_years, only_genes(resolved)
    if not (pairs := block_pairs(resolved.models)):
        differ, add = ("the genes", "the genes add") if genes else ("one block", "a block adds")
        yield (
            f"No two models here differ in {differ} alone, so this analysis does not say what"
            f" {add}."
        )
    for model, reference, added in pairs:
        base, blocks = _base(resolved.models[reference]), blocks_in_words(added)
        what, verb = ("the genes", "add") if genes else (blocks, "add" if added[1:] else "adds")
        unknown = f"What {what} {verb} to {base or 'knowing nothing of the patient'} is not known"
        gain = _difference(comparisons, model, reference, "c_index")
        if math.isnan(gain[0]):
            yield f"{unknown}: C is undefined {where}."
            continue
        if math.isnan(gain[1]):
            yield (
                f"{unknown}: there are too few events {where} for a verdict, which needs"
                f" {FEWEST_FOR_AN_INTERVAL}."
            )
            continue
        error = _difference(comparisons, model, reference, "ibs")
        verdict = (
            _verdict_on_genes(base, gain)
            if genes
            else _verdict_on_blocks(blocks, base, gain, error)
        )
        ours, theirs = (
            _row(means, model=name, metric="c_index")["estimate"] for name in (model, reference)
        )
        brier = _change(
            f"the {years:g}-year integrated Brier score, where lower is better,", error, digits=4
        )
        yield (
            f"{verdict}. With {what}, {_change('C', gain)} {where}, from {theirs:.3f}"
            f" ({reference}) to {ours:.3f} ({model}), and {brier}."
        )
    if pairs and not genes and not SCHEMES.keys() & tables.keys():
        yield (
            "This rests on one split of the patients, without cross-validation. Set"
            " cross_validation.folds for a firmer answer."
        )


def _ridges_like(model: ModelPlan, models: Mapping[str, ModelPlan]) -> list[str]:
    """Those with the same predictors. One tuned on C is left out if there is a fairer one."""
    ridges = {
        name: other.method
        for name, other in models.items()
        if isinstance(other.method, Ridge) and other.components == model.components
    }
    return [name for name, ridge in ridges.items() if ridge.tune == "deviance"] or list(ridges)


def _effect_sds(blocks: pd.DataFrame, genes: bool) -> Iterator[str]:
    for row in blocks.to_dict("records"):
        cause = "" if row["cause"] == "all" else f" ({row['cause']})"
        effect = "the genes' joint effect" if genes else f"the effect of the block {row['block']}"
        yield (
            f"In {row['model']}{cause}, {effect} on the log hazard has an SD of"
            f" {row['effect_sd']:.2f} (95% interval {row['lower']:.2f} to {row['upper']:.2f})."
        )


def _other_findings(resolved: Resolved, tables: Tables) -> Iterator[str]:
    models, featured = resolved.models, resolved.featured
    _, comparisons, where = _evidence(tables)
    for dataset in tables["performance"]["dataset"].unique():
        c_index, ratio = (
            _row(_overall(tables["performance"], dataset), model=featured, metric=m)
            for m in ("c_index", "observed_expected")
        )
        place = "On the test patients"
        if dataset != "test":
            own = _row(tables["external"], model=featured, dataset=dataset)
            place = (
                f"In the external cohort {dataset}, where the event is that {own['event']} (in"
                f" training, that {own['training_event']})"
            )
        yield (
            f"{place}, the C of {featured} is {_estimate(c_index)}, and its observed over expected"
            f" {ratio['years']:g}-year risk is {_estimate(ratio)}."
        )
    for name, model in models.items():
        genes = tables["coefficients"].query("model == @name and kind == 'gene'")
        noun = feature_noun(model.used_blocks)
        if isinstance(model.method, Signature):
            loss = _change("C", _difference(comparisons, name, model.method.of, "c_index"))
            yield (
                f"Model {name} keeps {counted(genes['term'].nunique(), noun)}. From"
                f" {model.method.of} to it, {loss} {where}."
            )
        if not isinstance(model.method, Ben) or genes.empty:
            continue
        for other in _ridges_like(model, models):
            yield (
                f"From {other} to {name},"
                f" {_change('C', _difference(comparisons, name, other, 'c_index'))} {where}."
            )
        count = genes[genes["selected"].astype(bool)]["term"].nunique()
        normal = ""
        if not count and name == featured:
            normal = f" That is usual when many {noun}s each carry a little of the signal."
        yield (
            f"In {name}, the 95% interval excludes zero for {count or 'none'} of"
            f" {genes['term'].nunique():,} {noun}s.{normal}"
        )
        yield from _effect_sds(tables["blocks"].query("model == @name"), only_genes(resolved))


def findings(resolved: Resolved, tables: Tables) -> tuple[list[str], list[str]]:
    """The answer on what the genes or blocks add, and the other findings."""
    return list(_added_value(resolved, tables)), list(_other_findings(resolved, tables))


def _undefined_metrics(tables: Tables) -> Iterator[str]:
    """But for those of a model without predictors, which never has a slope."""
    performance = tables["performance"]
    has_terms = performance["model"].isin(tables["coefficients"]["model"])
    undefined = performance[
        performance["estimate"].isna() & (has_terms | (performance["note"] != SAME_RISK))
    ]
    for (dataset, cause), rows in undefined.groupby(["dataset", "cause"], sort=False):
        place = "on the test patients" if dataset == "test" else f"in {dataset}"
        yield from metric_notes(
            rows, f"Undefined {place}" + ("" if cause == "all" else f" ({cause})")
        )
    for scheme, place in SCHEMES.items():
        if (means := tables.get(scheme)) is None:
            continue
        rows = means[means["estimate"].isna() & means["metric"].isin(METRICS)]
        rows = rows[rows["model"].isin(tables["coefficients"]["model"])]
        reason = f"fewer than two folds have a value (tables/{scheme}_folds.tsv says why)"
        yield from metric_notes(rows.assign(note=reason), f"Undefined {place}")


def cautions(tables: Tables) -> Iterator[str]:
    """Warnings that follow from the tables."""
    counts = dict(tables["cohort"].itertuples(index=False))
    if counts["test_events"] < FEW_EVENTS:
        consequence = "the figures on them are imprecise: read the intervals"
        if counts["test_events"] < FEWEST_FOR_AN_INTERVAL:
            consequence = "the figures on them may be pure chance, and get no intervals"
        yield (
            f"The {counts['test']:,.0f} test patients have only"
            f" {counted(counts['test_events'], 'event')}, so {consequence}."
        )
    yield from _undefined_metrics(tables)
    if len(unusual := tables["unusual_values"]):
        yield (
            f"Values far from all the other patients' can distort a model. There are"
            f" {len(unusual):,}, of {listing(unusual['term'].unique(), 5)};"
            " tables/unusual_values.tsv names them."
        )
    if unused := counts["patients_not_in_split"]:
        yield f"Patients left out, as the split file does not list them: {unused:,.0f}."
    if unknown := counts.get("events_unknown_cause"):
        yield f"Events of unknown cause: {unknown:,.0f}. The methods say how they count."
    for scheme in SCHEMES:
        if (folds := tables.get(f"{scheme}_folds")) is not None:
            yield from skipped_folds(folds)
            for model, failed in folds[folds["converged"].eq(False)].groupby("model", sort=False)[
                "fold"
            ]:
                yield (
                    f"Model {model} did not converge in the folds {', '.join(failed.unique())}."
                    " They are part of its means."
                )
    checks = tables["proportional_hazards"]
    overall = checks["term"].isin(OVERALL_TESTS)
    if len(failed_checks := checks[overall & (checks["p_value"] < 0.01)]):
        yield (
            "Hazards may not be proportional (Schoenfeld's p < 0.01) in"
            f" {', '.join(failed_checks['model'].unique())}. Read their hazard ratios as averages"
            " over time."
        )
