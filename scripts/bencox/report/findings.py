"""The report's opening: what was found, in plain words."""

import math
from collections.abc import Iterator, Mapping

import pandas as pd

from bencox.errors import counted, joined, p_in_words
from bencox.evaluation.undefined import FEWEST_FOR_AN_INTERVAL
from bencox.report.blocks import block_pairs, blocks_in_words, feature_noun, only_genes
from bencox.report.evidence import (
    ON_TEST,
    SCHEMES,
    Difference,
    Evidence,
    Tables,
    best_evidence,
    change_in_words,
    estimate_in_words,
    on_dataset,
    row_of,
)
from bencox.report.risk_group_text import risk_group_findings
from bencox.report.saved_text import saved_answer, saved_findings
from bencox.report.study_text import study_findings
from bencox.settings.cohorts import ALL
from bencox.settings.labels import Labels
from bencox.settings.models import BY_STUDY, Published, Ridge, Score, Signature
from bencox.settings.resolved import TEST, ModelPlan, Resolved
from bencox.settings.wording import capitalised

WORTHWHILE_GAIN = 0.01  # in C


def _base(reference: ModelPlan, cause: str, labels: Labels) -> str:
    """What a model knows of a patient; empty if nothing."""
    known = [blocks_in_words(reference.used_blocks, labels)] if reference.used_blocks else []
    if any(part.covariates or part.strata for part in reference.components):
        known.append("the clinical variables")
    ending = " in the models by cause" if len(reference.components) > 1 and cause == ALL else ""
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
    ours, theirs = (
        f"{evidence.estimate(name, 'c_index')['estimate']:.3f} for"
        f" {resolved.labels.the_model(name)}"
        for name in (model, reference)
    )
    years = resolved.horizons().ibs_years
    error = change_in_words(
        f"the {years:g}-year integrated Brier score, where lower is better,",
        evidence.difference(model, reference, "ibs"),
        digits=4,
    )
    text = f"Harrell's C {evidence.where} is {ours} and {theirs}. {capitalised(gain)}, and {error}"
    if left_out := evidence.left_out(model, reference):
        text += f". As a fair comparison, {resolved.labels.in_message(left_out)}"
    return text


def _why_no_verdict(gain: Difference, where: str) -> str | None:
    if math.isnan(gain[0]):
        return f"C is undefined {where}"
    if math.isnan(gain[1]):
        return (
            f"there are too few events {where} for a verdict, which needs {FEWEST_FOR_AN_INTERVAL}"
        )
    return None


def _added_value(resolved: Resolved, best: Evidence) -> Iterator[str]:
    genes, labels, pairs = only_genes(resolved), resolved.labels, block_pairs(resolved.models)
    resampled = set(best.means["model"])
    pairs.sort(key=lambda pair: not {pair.model, pair.reference} <= resampled)
    for model, reference, added in pairs:
        evidence = best.about(resolved.leading_cause, model, reference)
        base = _base(resolved.models[reference], evidence.cause, labels)
        blocks = blocks_in_words(added, labels)
        gain, error = (evidence.difference(model, reference, name) for name in ("c_index", "ibs"))
        if reason := _why_no_verdict(gain, evidence.where):
            known = base or "knowing nothing of the patient"
            what = "the genes" if genes else blocks
            text = f"The gain from adding {what} to {known} is not known: {reason}"
            yield evidence.sentence(text, labels)
            continue
        verdict = (
            _verdict_on_genes(base, gain)
            if genes
            else _verdict_on_blocks(blocks, base, gain, error)
        )
        gains = _gains(resolved, evidence, model, reference)
        yield evidence.sentence(f"{verdict}. {gains}", labels)
    if pairs and not genes and best.where == ON_TEST:
        yield (
            "This rests on one split of the patients, without cross-validation. Set"
            " cross_validation.folds for a firmer answer."
        )


def _against_scores(resolved: Resolved, best: Evidence) -> Iterator[str]:
    featured, labels = resolved.featured, resolved.labels
    for name, plan in resolved.models.items():
        if not isinstance(plan.method, Score | Published) or name == featured:
            continue
        evidence = best.about(plan.method.cause or ALL, featured, name)
        gain = evidence.difference(featured, name, "c_index")
        model = labels.the_model(featured)
        score = labels.the_model(name)
        if isinstance(plan.method, Score):
            score = f"the existing score {labels.column(plan.method.column, False)}"
        if reason := _why_no_verdict(gain, evidence.where):
            text = f"How {model} compares with {score} is not known: {reason}"
            yield evidence.sentence(text, labels)
            continue
        verdict = "does not clearly rank patients better"
        if gain[1] > 0 or gain[2] < 0:
            verdict = f"ranks patients {'better' if gain[1] > 0 else 'worse'}"
        gains = _gains(resolved, evidence, featured, name)
        yield evidence.sentence(f"{model} {verdict} than {score}. {gains}", labels)


def _at_the_horizon(resolved: Resolved, evidence: Evidence) -> str:
    auc, brier, ratio, slope = (
        estimate_in_words(evidence.estimate(resolved.featured, metric))
        for metric in ("auc", "brier", "observed_expected", "calibration_slope")
    )
    years, labels = resolved.horizons().horizon_years, resolved.labels
    return evidence.sentence(
        f"{labels.the_model(resolved.featured)} predicts {years:g}-year risk with an AUC of {auc}"
        f" and a Brier score of {brier} {evidence.where}. The ratio of observed to expected risk is"
        f" {ratio}, and the calibration slope {slope}",
        labels,
    )


def _no_pair(resolved: Resolved) -> str:
    differ, add = "one block", "a block adds"
    if only_genes(resolved):
        differ, add = "the genes", "the genes add"
    return f"No two models here differ in {differ} alone, so this analysis does not say what {add}."


def _ridges_like(model: ModelPlan, models: Mapping[str, ModelPlan]) -> list[str]:
    """Those with the same predictors. One tuned on C is left out if there is a fairer one."""
    ridges = {
        name: other.method
        for name, other in models.items()
        if isinstance(other.method, Ridge) and other.components == model.components
    }
    return [name for name, ridge in ridges.items() if ridge.tune == "deviance"] or list(ridges)


def _effect_sds(blocks: pd.DataFrame, model: ModelPlan, resolved: Resolved) -> Iterator[str]:
    labels = resolved.labels
    for row in blocks.to_dict("records"):
        cause = "" if row["cause"] == ALL else f" of {labels.cause(row['cause'], False)}"
        block = labels.block(row["block"], False)
        effect = f"the effect of {block}"
        if row["block"].endswith(BY_STUDY):
            whose = labels.block(row["block"].removesuffix(BY_STUDY), False)
            effect = f"the heterogeneity (a study's departure from the shared effect of {whose})"
        elif row["block"] not in model.used_blocks:  # the periods' deviations from a common effect
            effect = f"the departure from the common effect ({block})"
        elif only_genes(resolved):
            effect = "the genes' joint effect"
        yield (
            f"In {labels.the_model(row['model'])}, {effect} on the log hazard{cause} has an SD of"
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
                f"in the external cohort {resolved.labels.cohort(dataset, False)}, where the event"
                f" is that {own['event']} (in training, that {own['training_event']})"
            )
        yield on_dataset(tables, dataset, where)


def _performance(resolved: Resolved, tables: Tables) -> Iterator[str]:
    """Of the featured model or, in a cohort that cannot support it, of the last that it can."""
    for found in _all_evidence(resolved, tables):
        scored = found.means["model"].tolist()
        name = resolved.featured if resolved.featured in scored else scored[-1]
        if name in resolved.saved and found.where in (ON_TEST, *SCHEMES.values()):
            continue  # it has a sentence of its own
        evidence = found.about(resolved.leading_cause, name)
        c_index, ratio = (evidence.estimate(name, own) for own in ("c_index", "observed_expected"))
        years = resolved.horizons().horizon_years if ratio is None else ratio["years"]
        yield evidence.sentence(
            f"{resolved.labels.the_model(name)} has a C of {estimate_in_words(c_index)}"
            f" {evidence.where}. Its ratio of observed to expected {years:g}-year risk is"
            f" {estimate_in_words(ratio)}",
            resolved.labels,
        )


def _treatment(resolved: Resolved, tables: Tables) -> Iterator[str]:
    """Of the featured model and the leading cause, where they have a score."""
    if (rows := tables.get("treatment")) is None or rows.empty:
        return
    for column, wanted in (("model", resolved.featured), ("cause", resolved.leading_cause)):
        rows = rows[
            rows[column] == (wanted if wanted in rows[column].values else rows[column].iloc[0])
        ]
    first, labels = rows.iloc[0], resolved.labels
    cause = "" if first["cause"] == ALL else f" on {labels.cause(first['cause'], False)}"
    noun = feature_noun(resolved.models[first["model"]].used_blocks)
    effect = f"the {noun} score's effect{cause}, in {labels.the_model(first['model'])},"
    treatment = labels.covariate(first["treatment"], False)
    if (tested := rows["p_value"].dropna()).empty:
        yield f"Whether {effect} differs by {treatment} could not be tested."
        return
    ratios = [
        f"{row['hazard_ratio']:.2f} ({row['lower']:.2f} to {row['upper']:.2f}) for"
        f" “{labels.level(first['treatment'], row['level'])}”"
        for row in rows.dropna(subset="hazard_ratio").to_dict("records")
    ]
    p = tested.iloc[0]
    yield (
        f"There is {'some' if p < 0.05 else 'no clear'} evidence that {effect} differs by"
        f" {treatment} ({p_in_words(p)}). Out of fold, its hazard ratio per SD is"
        f" {joined(ratios)}. Unless the treatment was randomised, this does not show who benefits."
    )


def _about_models(resolved: Resolved, tables: Tables, best: Evidence) -> Iterator[str]:
    labels = resolved.labels

    def against(name: str, reference: str) -> str:
        evidence = best.about(resolved.leading_cause, name, reference)
        what = "C" if evidence.cause == ALL else f"C for {labels.cause(evidence.cause, False)}"
        change = change_in_words(what, evidence.difference(name, reference, "c_index"))
        return f"is compared with {labels.the_model(reference)}, {change} {evidence.where}"

    for name, model in resolved.models.items():
        genes = tables["coefficients"].query("model == @name and kind == 'gene'")
        noun = feature_noun(model.used_blocks)
        if isinstance(model.method, Signature):
            yield (
                f"{labels.the_model(name, True)} keeps {counted(genes['term'].nunique(), noun)}."
                f" When it {against(name, model.method.of)}."
            )
        if not model.method.sampled or genes.empty:
            continue
        for other in _ridges_like(model, resolved.models):
            yield f"When {labels.the_model(name)} {against(name, other)}."
        count = genes[genes["selected"].astype(bool)]["term"].nunique()
        normal = ""
        if not count and name == resolved.featured:
            normal = f" That is usual when many {noun}s each carry a little of the signal."
        yield (
            f"In {labels.the_model(name)}, the 95% interval excludes zero for {count or 'none'} of"
            f" {genes['term'].nunique():,} {noun}s.{normal}"
        )
        yield from _effect_sds(tables["blocks"].query("model == @name"), model, resolved)


def findings(resolved: Resolved, tables: Tables) -> tuple[list[str], list[str]]:
    """The answer, and the other findings. The answer opens with what to expect in a new study, if
    there are several; then with what the genes or blocks add or, if no two models can say that,
    with how well the featured model predicts."""
    best = best_evidence(resolved, tables)
    answer, of_studies = study_findings(resolved, tables)
    answer += [*_added_value(resolved, best), *_against_scores(resolved, best)]
    performance = [*of_studies, *_performance(resolved, tables)]
    others = [*_treatment(resolved, tables), *_about_models(resolved, tables, best)]
    if not block_pairs(resolved.models):
        answer += performance
        performance = []
        others += [] if resolved.all_saved else [_no_pair(resolved)]
    answer += saved_answer(resolved, tables, best)
    others += saved_findings(resolved, tables, best)
    of_cause = best.about(resolved.leading_cause, resolved.featured)
    if of_cause.cause != ALL and not resolved.studies:
        answer.append(_at_the_horizon(resolved, of_cause))
    return answer, [*performance, *risk_group_findings(resolved, tables), *others]
