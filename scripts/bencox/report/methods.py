"""A methods paragraph, written from an analysis's settings and from what its fits did."""

import math
from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from bencox.errors import counted, joined
from bencox.evaluation.metrics import FEWEST_FOR_AN_INTERVAL
from bencox.fitting.tuning import FOLDS
from bencox.model.fitted import Component, Model
from bencox.sampling.gate import GATE_IN_WORDS
from bencox.sampling.prior_parts import COVARIATE_PRIOR_SD
from bencox.sampling.priors import prior_of
from bencox.settings.analyses import SamplerSettings
from bencox.settings.cohorts import ALL
from bencox.settings.models import Ben, ElasticNet, Lasso, Method, Ridge, Signature, Tuned
from bencox.settings.resolved import Resolved

TERM_FORMS = {
    "none": "{}",
    "log": "log {}",
    "log1p": "log(1 + {})",
    "spline": "{} (restricted cubic spline, {} knots)",
}


def _predictors(part: Component) -> str:
    """Those that the fit has. A factor with one level in the training patients has no term."""
    terms = []
    if part.predictors.features:
        ranked = any(scaling.ranks for scaling in part.predictors.blocks.values())
        terms.append(
            "the genes' rank-normal scores (learned from the training patients)"
            if ranked
            else "the genes"
        )
    terms += [
        TERM_FORMS[item.declared.transform].format(item.name, len(item.knots))
        for item in part.predictors.covariates
        if item.terms
    ]
    text = joined(terms or ["no predictors"])
    if strata := [item.name for item in part.predictors.strata if len(item.levels) > 1]:
        text += f", stratified by {joined(strata)}"
    return text


def _signature(model: Model, method: Signature) -> str:
    reached = []
    for part in model.components:
        if "fidelity" in part.details:
            genes = counted(len(part.predictors.features), "gene")
            cause = "" if len(model.components) == 1 else f" for {part.cause}"
            # Rounded down, so that a share just short of the aim never reads as the aim.
            share = math.floor(100 * part.details["fidelity"] + 1e-6)
            reached.append(f"{genes}{cause}, reproducing {share}%")
    return (
        f"Model {model.name} projects the linear predictor of {method.of} onto {joined(reached)} of"
        " the variance of its gene score in the training patients; genes were added until they"
        f" reached {method.fidelity:.0%} or numbered {method.max_genes}."
    )


def _kind(method: Method, genes: int) -> str:
    if not genes:  # then nothing is penalised
        return "a Bayesian Cox model" if isinstance(method, Ben) else "a Cox model"
    if isinstance(method, Ben):
        return f"a Bayesian elastic-net Cox model ({prior_of(method, genes).describe()})"
    criterion = "the deviance" if isinstance(method, Tuned) and method.tune == "deviance" else "C"
    tuned = (
        f"its penalty chosen by {FOLDS}-fold cross-validation of {criterion} within the training"
        " patients"
    )
    if isinstance(method, Ridge):
        return f"a ridge Cox model ({f'penalty {method.penalty:g}' if method.penalty else tuned})"
    if isinstance(method, ElasticNet):
        return f"an elastic-net Cox model (l1 ratio {method.l1_ratio:g}; {tuned})"
    return f"a lasso Cox model ({tuned})" if isinstance(method, Lasso) else "a Cox model"


def describe_model(model: Model) -> str:
    if isinstance(method := model.fit_settings.method, Signature):
        return _signature(model, method)
    kind, parts = _kind(method, len(model.genes)), model.components
    if len(parts) == 1:
        return f"Model {model.name} is {kind} of {_predictors(parts[0])}."
    causes = "; ".join(f"for {part.cause}, of {_predictors(part)}" for part in parts)
    return f"Model {model.name} has {kind} for each cause: {causes}."


def _data(resolved: Resolved, counts: Mapping[str, float], events: str) -> Iterator[str]:
    settings, genes = resolved.settings, resolved.settings.filter
    yield (
        f"We analysed {counts['patients']:,.0f} patients of the cohort {settings.cohort}"
        f" ({events})."
    )
    if counts["samples_extra_per_patient"] or counts["samples_normal"]:
        yield "Each had one sample: a primary tumour where there was one, and never normal tissue."
    how = "as listed in a file" if settings.split.file else "at random, stratified by event"
    yield (
        f"They were split into {counts['train']:,.0f} training and {counts['test']:,.0f} test"
        f" patients, {how}."
    )
    if not any(model.uses_genes for model in resolved.models.values()):
        return
    steps = []
    if (transform := resolved.cohorts[settings.cohort].transform) != "none":
        steps.append(
            f"transformed as log2({'x' if transform == 'log2' else 'counts per million'} + 1)"
        )
    if genes.expressed_above is not None and genes.expressed_in:
        steps.append(
            f"dropped unless at least {genes.expressed_above:g} in {genes.expressed_in:.0%} of"
            " the patients"
        )
    if genes.missing == "drop":
        steps.append("dropped if constant or incomplete")
    else:
        steps.append("dropped if constant, imputed by their training mean where missing")
    if genes.variance_quantile:
        among = "all" if genes.patients == "all" else "the training"
        steps.append(
            f"dropped if below the {genes.variance_quantile:g} quantile of variance in {among}"
            " patients"
        )
    if genes.top:
        steps.append(f"limited to the {genes.top} most variable")
    steps.append("standardised by their training means and SDs")
    yield (
        f"Genes were {joined(steps)}; {counts['genes_kept']:,.0f} of {counts['genes_raw']:,.0f}"
        " remained."
    )


def _chain_lengths(chains: pd.DataFrame) -> str:
    first, count = chains.iloc[0], chains["chain"].nunique()
    text = (
        f"{counted(count, 'chain')} of {first['draws']:,} draws after {first['warmup']:,} of"
        " warm-up"
    )
    if first["thin"] > 1:
        text += f", keeping one iteration in {first['thin']}"
    if first["continuations"]:
        text += f", continued {counted(first['continuations'], 'time')} for missing the gate"
    return text


def _sampler(engine: str, scaled: bool, chains: pd.DataFrame) -> str:
    preconditioned = ", preconditioned by the data's leading directions" if scaled else ""
    if engine == "cmdstan":
        return f"CmdStan's No-U-Turn sampler{preconditioned}"
    refused = f"{chains['refusals'].sum():,} of {(chains['draws'] * chains['thin']).sum():,} moves"
    if scaled:
        return (
            f"split Hamiltonian Monte Carlo{preconditioned}, whose Metropolis step refused"
            f" {refused}"
        )
    return (
        "Stan's No-U-Turn sampler on a 16-bit copy of the predictors. A Metropolis step on the"
        f" unrounded ones kept the posterior exact, refusing {refused}, and a second Metropolis"
        " step, which moves between the lasso-like and the ridge-like regime where the prior is"
        f" tight, made {counted(chains['jumps'].sum(), 'jump')}"
    )


def _sampling(
    sampler: SamplerSettings, models: Sequence[Model], chains: pd.DataFrame
) -> Iterator[str]:
    scaled = {
        (m.name, part.cause) for m in models for part in m.components if "effect_sd" in part.details
    }
    fits = chains.assign(
        scaled=[key in scaled for key in zip(chains["model"], chains["cause"], strict=True)],
        fit=chains["model"]
        + chains["cause"].map(lambda cause: "" if cause == ALL else f" ({cause})"),
    )
    for is_scaled, own in fits.groupby("scaled", sort=False):
        by_length: dict[str, list[str]] = {}
        for name, rows in own.groupby("fit", sort=False):
            by_length.setdefault(_chain_lengths(rows), []).append(str(name))
        runs = "; ".join(f"{joined(names)} ran {length}" for length, names in by_length.items())
        yield f"We sampled with {_sampler(sampler.engine, bool(is_scaled), own)}: {runs}."
    yield (
        f"Convergence required {GATE_IN_WORDS}. Predicted risks are means over at most"
        f" {sampler.keep:,} draws, and their intervals include the baseline hazard's uncertainty."
    )


def _fitting(resolved: Resolved, models: Sequence[Model], chains: pd.DataFrame) -> Iterator[str]:
    yield from map(describe_model, models)
    if any(item.terms for model in models for item in model.covariates):
        prior = ""
        if any(model.has_posterior and model.covariates for model in models):
            prior = (
                f" (in Bayesian models, with Normal(0, {COVARIATE_PRIOR_SD}²) priors per SD or"
                " level)"
            )
        yield (
            f"Covariates were not penalised{prior}; any missing ones were set to the training"
            " median or commonest level."
        )
    parts = [part for model in resolved.models.values() for part in model.components]
    if causes := next((part.causes for part in parts if part.causes), None):
        rule = f"were counted as {causes.unknown}"
        if causes.unknown == "censor":
            rule = "were censored in every cause's model, and counted as events overall"
        yield (
            "Cause-specific hazards were combined, draw by draw, into cumulative incidences."
            f" Events of unknown cause {rule}."
        )
    yield "Ties and baseline hazards follow Breslow."
    if len(chains):
        yield from _sampling(resolved.settings.sampler, models, chains)


def _evaluation(resolved: Resolved) -> Iterator[str]:
    settings = resolved.settings
    years, validation = settings.evaluation, settings.cross_validation
    yield (
        f"We report Harrell's C; Uno's C and the integrated Brier score to {years.ibs_years:g}"
        f" years; and the AUC, Brier score and calibration at {years.horizon_years:g} years,"
        " weighted for censoring. C ranks by risk score or, for a model with strata or causes, by"
        f" predicted {years.ibs_years:g}-year risk (earlier, if a stratum's follow-up ends before)."
        f" Intervals on the test patients come from {settings.bootstrap.replicates:,} paired"
        f" bootstrap replicates, and are given from {FEWEST_FOR_AN_INTERVAL} events."
    )
    schemes = []
    if validation.folds:
        schemes.append(
            f"{validation.repeats} × {validation.folds}-fold cross-validation, stratified by event"
        )
    if validation.group:
        schemes.append(f"leaving out each {validation.group} in turn")
    if schemes:
        yield (
            "The whole pipeline, from gene filter to tuning, was repeated within"
            f" {joined(schemes)}, with Nadeau and Bengio's corrected t intervals."
        )
    for entry in settings.external:
        scale = (
            "within that cohort"
            if entry.standardise == "cohort"
            else "by the training means and SDs"
        )
        yield (
            f"The models were applied unchanged to {entry.cohort} (horizons of"
            f" {entry.horizon_years or years.horizon_years:g} and"
            f" {entry.ibs_years or years.ibs_years:g} years), with genes standardised {scale} and"
            " absent genes held at their means."
        )


def methods(
    resolved: Resolved,
    counts: Mapping[str, float],
    events: str,
    models: Sequence[Model],
    chains: pd.DataFrame,
) -> list[str]:
    """Three paragraphs: data, models and evaluation."""
    paragraphs = (
        _data(resolved, counts, events),
        _fitting(resolved, models, chains),
        _evaluation(resolved),
    )
    return [" ".join(sentences) for sentences in paragraphs]
