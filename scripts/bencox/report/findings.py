"""The report's opening: what was found, in plain words."""

import math
from collections.abc import Iterator, Mapping

import pandas as pd

from bencox.errors import counted, joined, p_in_words
from bencox.evaluation.undefined import FEWEST_FOR_AN_INTERVAL
from bencox.export.opening import sentences
from bencox.report.assessment import Finding, assessment, better_models
from bencox.report.blocks import block_pairs, blocks_in_words, feature_noun, only_genes
from bencox.report.evidence import (
    ON_TEST,
    Difference,
    Evidence,
    Tables,
    best_evidence,
    change_in_words,
    external_evidence,
    on_dataset,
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


def _verdict_on_genes(base: str, gain: Difference, error: Difference) -> str:
    verdict = "do not clearly rank patients better than"
    if gain[1] > 0:
        verdict = "rank patients better than"
    elif gain[2] < 0:
        verdict = "rank patients worse than"
    worse = f", {'but' if gain[1] > 0 else 'and'} give less accurate risks" if error[1] > 0 else ""
    if not base:
        return f"Genes alone {verdict} chance{worse}"
    alone = base.replace("variables", "variables alone")
    return f"Genes and clinical variables together {verdict} {alone}{worse}"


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


def _direction(gain: Difference) -> int:
    return int(gain[1] > 0) - int(gain[2] < 0)


def _with_external_gains(
    resolved: Resolved, tables: Tables, best: Evidence, pair: tuple[str, str], verdict: str
) -> Finding:
    """The verdict on a pair of models, and whether each external cohort bears it out."""
    verdicts, headline = (
        [best.sentence(verdict, resolved.labels)],
        best.difference(*pair, "c_index"),
    )
    figures = [] if math.isnan(headline[1]) else [_gains(resolved, best, *pair)]
    for found in external_evidence(resolved, tables):
        evidence = found.about(best.cause, *pair)
        if math.isnan((gain := evidence.difference(*pair, "c_index"))[0]):
            continue
        if not math.isnan(gain[1]):
            here, there = _direction(gain), _direction(headline)
            reading = {1: "a gain", 0: "no clear gain", -1: "a loss"}[here]
            link = "there is also" if here == there else "however, there is"
            verdicts.append(f"{capitalised(evidence.where)}, {link} {reading} in ranking.")
        any_event = ", for any event" if evidence.cause != best.cause else ""
        figures.append(f"{capitalised(evidence.where)}{any_event}, {change_in_words('C', gain)}")
    return Finding(" ".join(verdicts), sentences(*figures))


def _added_value(resolved: Resolved, tables: Tables, best: Evidence) -> Iterator[Finding]:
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
            verdict = f"The gain from adding {what} to {known} is not known: {reason}"
        elif genes:
            verdict = _verdict_on_genes(base, gain, error)
        else:
            verdict = _verdict_on_blocks(blocks, base, gain, error)
        yield _with_external_gains(resolved, tables, evidence, (model, reference), verdict)


def _against_scores(resolved: Resolved, tables: Tables, best: Evidence) -> Iterator[Finding]:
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
        ranks = {1: "ranks patients better", 0: "does not clearly rank patients better"}
        verdict = f"{model} {ranks.get(_direction(gain), 'ranks patients worse')} than {score}"
        if reason := _why_no_verdict(gain, evidence.where):
            verdict = f"How {model} compares with {score} is not known: {reason}"
        yield _with_external_gains(resolved, tables, evidence, (featured, name), verdict)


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


def _assessed(resolved: Resolved, evidence: Evidence) -> Finding:
    """The featured model or, in a cohort that cannot support it, the last that it can."""
    scored = [
        *evidence.means["model"],
        *(evidence.fallback.means["model"] if evidence.fallback else ()),
    ]
    name = resolved.featured if resolved.featured in scored else scored[-1]
    return assessment(resolved, evidence, name, resolved.labels.the_model(name))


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


def findings(resolved: Resolved, tables: Tables) -> tuple[list[Finding], list[str]]:
    """The answer, and the other findings. The answer opens with what to expect in a new study, if
    there are several; then come what the genes or blocks add, and how well the featured model
    predicts."""
    best = best_evidence(resolved, tables)
    answer, others = study_findings(resolved, tables)
    answer += [*_added_value(resolved, tables, best), *_against_scores(resolved, tables, best)]
    if not resolved.studies and resolved.featured not in resolved.saved:
        answer.append(_assessed(resolved, best))
        if best.where != ON_TEST and TEST in set(tables.get("performance", {}).get("dataset", ())):
            others.append(str(_assessed(resolved, on_dataset(tables, TEST, ON_TEST))))
    answer += saved_answer(resolved, tables, best)
    external = [_assessed(resolved, own) for own in external_evidence(resolved, tables)]
    if len(external) > 1:  # then their summary is in the answer
        others += map(str, external)
    else:
        answer += external
    answer += better_models(resolved, best)
    others += [*risk_group_findings(resolved, tables), *_treatment(resolved, tables)]
    others += _about_models(resolved, tables, best)
    if not block_pairs(resolved.models) and not resolved.all_saved:
        others.append(_no_pair(resolved))
    return answer, [*others, *saved_findings(resolved, tables, best)]
