"""The report's opening: what was found, in plain words."""

import math
from collections.abc import Iterator, Mapping

import pandas as pd

from bencox.errors import counted, joined, p_value
from bencox.evaluation.metrics import FEWEST_FOR_AN_INTERVAL
from bencox.report.blocks import block_pairs, blocks_in_words, feature_noun, only_genes
from bencox.report.evidence import (
    ON_TEST,
    SCHEMES,
    Difference,
    Evidence,
    Tables,
    best_evidence,
    cause_of,
    change_in_words,
    estimate_in_words,
    on_dataset,
    row_of,
)
from bencox.settings.cohorts import ALL
from bencox.settings.models import Ben, Ridge, Score, Signature
from bencox.settings.resolved import TEST, ModelPlan, Resolved

WORTHWHILE_GAIN = 0.01  # in C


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


def _gains(resolved: Resolved, evidence: Evidence, model: str, reference: str) -> str:
    """From the reference to the model, in ranking and in the error of the risks."""
    gain = change_in_words("C", evidence.difference(model, reference, "c_index"))
    ours, theirs = (evidence.estimate(name, "c_index")["estimate"] for name in (model, reference))
    years = resolved.settings.evaluation.ibs_years
    error = change_in_words(
        f"the {years:g}-year integrated Brier score, where lower is better,",
        evidence.difference(model, reference, "ibs"),
        digits=4,
    )
    return (
        f"{gain} {evidence.where}, from {theirs:.3f} ({reference}) to {ours:.3f} ({model}), and"
        f" {error}"
    )


def _why_no_verdict(gain: Difference, where: str) -> str | None:
    if math.isnan(gain[0]):
        return f"C is undefined {where}"
    if math.isnan(gain[1]):
        return (
            f"there are too few events {where} for a verdict, which needs {FEWEST_FOR_AN_INTERVAL}"
        )
    return None


def _added_value(resolved: Resolved, best: Evidence) -> Iterator[str]:
    genes = only_genes(resolved)
    if not (pairs := block_pairs(resolved.models)):
        differ, add = ("the genes", "the genes add") if genes else ("one block", "a block adds")
        yield (
            f"No two models here differ in {differ} alone, so this analysis does not say what"
            f" {add}."
        )
    resampled = set(best.means["model"])
    pairs.sort(key=lambda pair: not {pair.model, pair.reference} <= resampled)
    for model, reference, added in pairs:
        evidence = best.about(cause_of(resolved), model, reference)
        base, blocks = _base(resolved.models[reference]), blocks_in_words(added)
        what, verb = ("the genes", "add") if genes else (blocks, "add" if added[1:] else "adds")
        gain, error = (evidence.difference(model, reference, name) for name in ("c_index", "ibs"))
        if reason := _why_no_verdict(gain, evidence.where):
            known = base or "knowing nothing of the patient"
            yield evidence.sentence(f"What {what} {verb} to {known} is not known: {reason}")
            continue
        verdict = (
            _verdict_on_genes(base, gain)
            if genes
            else _verdict_on_blocks(blocks, base, gain, error)
        )
        gains = _gains(resolved, evidence, model, reference)
        yield evidence.sentence(f"{verdict}. With {what}, {gains}")
    if pairs and not genes and best.where == ON_TEST:
        yield (
            "This rests on one split of the patients, without cross-validation. Set"
            " cross_validation.folds for a firmer answer."
        )


def _against_scores(resolved: Resolved, best: Evidence) -> Iterator[str]:
    featured = resolved.featured
    for name, plan in resolved.models.items():
        if not isinstance(plan.method, Score) or name == featured:
            continue
        evidence = best.about(plan.method.cause or ALL, featured, name)
        gain = evidence.difference(featured, name, "c_index")
        score = f"the existing score {plan.method.column}"
        if reason := _why_no_verdict(gain, evidence.where):
            yield evidence.sentence(f"How {featured} compares with {score} is not known: {reason}")
            continue
        verdict = "does not clearly rank patients better"
        if gain[1] > 0 or gain[2] < 0:
            verdict = f"ranks patients {'better' if gain[1] > 0 else 'worse'}"
        gains = _gains(resolved, evidence, featured, name)
        yield evidence.sentence(f"Model {featured} {verdict} than {score}: {gains}")


def _at_the_horizon(resolved: Resolved, evidence: Evidence) -> str:
    auc, brier, ratio, slope = (
        estimate_in_words(evidence.estimate(resolved.featured, metric))
        for metric in ("auc", "brier", "observed_expected", "calibration_slope")
    )
    return evidence.sentence(
        f"The {resolved.settings.evaluation.horizon_years:g}-year risks of {resolved.featured} have"
        f" an AUC of {auc} {evidence.where}, a Brier score of {brier}, an observed over expected"
        f" risk of {ratio} and a calibration slope of {slope}"
    )


def _answer(resolved: Resolved, best: Evidence) -> Iterator[str]:
    if (of_cause := best.about(cause_of(resolved), resolved.featured)).cause != ALL:
        yield _at_the_horizon(resolved, of_cause)
    yield from _added_value(resolved, best)
    yield from _against_scores(resolved, best)


def _ridges_like(model: ModelPlan, models: Mapping[str, ModelPlan]) -> list[str]:
    """Those with the same predictors. One tuned on C is left out if there is a fairer one."""
    ridges = {
        name: other.method
        for name, other in models.items()
        if isinstance(other.method, Ridge) and other.components == model.components
    }
    return [name for name, ridge in ridges.items() if ridge.tune == "deviance"] or list(ridges)


def _effect_sds(blocks: pd.DataFrame, model: ModelPlan, genes: bool) -> Iterator[str]:
    for row in blocks.to_dict("records"):
        cause = "" if row["cause"] == ALL else f" ({row['cause']})"
        effect = f"the effect of the block {row['block']}"
        if row["block"] not in model.used_blocks:  # the periods' deviations from a common effect
            effect = f"the departure from the common effect ({row['block']})"
        elif genes:
            effect = "the genes' joint effect"
        yield (
            f"In {row['model']}{cause}, {effect} on the log hazard has an SD of"
            f" {row['effect_sd']:.2f} (95% interval {row['lower']:.2f} to {row['upper']:.2f})."
        )


def _all_evidence(resolved: Resolved, tables: Tables) -> Iterator[Evidence]:
    """Resampling first, and then the test patients and each external cohort."""
    if SCHEMES.keys() & tables.keys():
        yield best_evidence(resolved, tables)
    for dataset in tables["performance"]["dataset"].unique() if "performance" in tables else ():
        where = ON_TEST
        if dataset != TEST:
            own = row_of(tables["external"], dataset=dataset)
            where = (
                f"in the external cohort {dataset}, where the event is that {own['event']} (in"
                f" training, that {own['training_event']})"
            )
        yield on_dataset(tables, dataset, where)


def _performance(resolved: Resolved, tables: Tables) -> Iterator[str]:
    """Of the featured model or, in a cohort that cannot support it, of the last that it can."""
    for found in _all_evidence(resolved, tables):
        scored = found.means["model"].tolist()
        name = resolved.featured if resolved.featured in scored else scored[-1]
        evidence = found.about(cause_of(resolved), name)
        c_index, ratio = (evidence.estimate(name, own) for own in ("c_index", "observed_expected"))
        years = resolved.settings.evaluation.horizon_years if ratio is None else ratio["years"]
        yield evidence.sentence(
            f"{evidence.where}, the C of {name} is {estimate_in_words(c_index)}, and its observed"
            f" over expected {years:g}-year risk is {estimate_in_words(ratio)}"
        )


def _treatment(resolved: Resolved, tables: Tables) -> Iterator[str]:
    """Of the featured model and the leading cause, where they have a score."""
    if (rows := tables.get("treatment")) is None or rows.empty:
        return
    for column, wanted in (("model", resolved.featured), ("cause", cause_of(resolved))):
        rows = rows[
            rows[column] == (wanted if wanted in rows[column].values else rows[column].iloc[0])
        ]
    first = rows.iloc[0]
    cause = "" if first["cause"] == ALL else f" for the cause {first['cause']}"
    noun = feature_noun(resolved.models[first["model"]].used_blocks)
    effect = f"the effect of the {noun} score of {first['model']}{cause}"
    if (tested := rows["p_value"].dropna()).empty:
        yield f"Whether {effect} differs by {first['treatment']} could not be tested."
        return
    ratios = [
        f"{row['hazard_ratio']:.2f} ({row['lower']:.2f} to {row['upper']:.2f}) for {row['level']}"
        for row in rows.dropna(subset="hazard_ratio").to_dict("records")
    ]
    p = tested.iloc[0]
    yield (
        f"There is {'some' if p < 0.05 else 'no clear'} evidence that {effect} differs by"
        f" {first['treatment']} (p: {p_value(p)}). Out of fold, its hazard ratio per SD is"
        f" {joined(ratios)}. Unless the treatment was randomised, this does not show who benefits."
    )


def _about_models(resolved: Resolved, tables: Tables, best: Evidence) -> Iterator[str]:
    def change_in_c(name: str, reference: str) -> str:
        evidence = best.about(cause_of(resolved), name, reference)
        what = "C" if evidence.cause == ALL else f"C for the cause {evidence.cause}"
        change = change_in_words(what, evidence.difference(name, reference, "c_index"))
        return f"{change} {evidence.where}"

    for name, model in resolved.models.items():
        genes = tables["coefficients"].query("model == @name and kind == 'gene'")
        noun = feature_noun(model.used_blocks)
        if isinstance(model.method, Signature):
            yield (
                f"Model {name} keeps {counted(genes['term'].nunique(), noun)}. From"
                f" {model.method.of} to it, {change_in_c(name, model.method.of)}."
            )
        if not isinstance(model.method, Ben) or genes.empty:
            continue
        for other in _ridges_like(model, resolved.models):
            yield f"From {other} to {name}, {change_in_c(name, other)}."
        count = genes[genes["selected"].astype(bool)]["term"].nunique()
        normal = ""
        if not count and name == resolved.featured:
            normal = f" That is usual when many {noun}s each carry a little of the signal."
        yield (
            f"In {name}, the 95% interval excludes zero for {count or 'none'} of"
            f" {genes['term'].nunique():,} {noun}s.{normal}"
        )
        yield from _effect_sds(
            tables["blocks"].query("model == @name"), model, only_genes(resolved)
        )


def findings(resolved: Resolved, tables: Tables) -> tuple[list[str], list[str]]:
    """The answer on what the genes or blocks add, and the other findings."""
    best = best_evidence(resolved, tables)
    others = [
        *_performance(resolved, tables),
        *_treatment(resolved, tables),
        *_about_models(resolved, tables, best),
    ]
    return list(_answer(resolved, best)), others
