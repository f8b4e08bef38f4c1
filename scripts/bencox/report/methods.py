"""A methods paragraph, written from an analysis's settings and from what its fits did."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from bencox.errors import counted
from bencox.evaluation.metrics import FEWEST_FOR_AN_INTERVAL
from bencox.model.fitted import Component, Model
from bencox.sampling.diagnostics import ESS_ABOVE, MOST_DIVERGENT, RHAT_BELOW
from bencox.sampling.stan_data import COVARIATE_PRIOR_SD


def _joined(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def _predictors(part: Component) -> str:
    """Those that the fit has. A factor with one level in the training patients has no term."""
    forms = {
        "none": "{}",
        "log": "log {}",
        "log1p": "log(1 + {})",
        "spline": "{} (restricted cubic spline, {} knots)",
    }
    terms = ["the genes"] if part.predictors.scaling.genes else []
    terms += [
        forms[item.declared["transform"]].format(item.name, len(item.knots))
        for item in part.predictors.covariates
        if item.terms
    ]
    strata = [item.name for item in part.predictors.strata if len(item.levels) > 1]
    return _joined(terms or ["no predictors"]) + (
        f", stratified by {_joined(strata)}" if strata else ""
    )


def _signature(fitted: Model) -> str:
    settings, reached = fitted.settings, []
    for part in fitted.components:
        if "fidelity" in part.details:
            genes = len(part.predictors.scaling.genes)
            cause = "" if len(fitted.components) == 1 else f" for {part.cause}"
            # Rounded down, so that a share just short of the aim never reads as the aim.
            share = math.floor(100 * part.details["fidelity"] + 1e-6)
            reached.append(f"{counted(genes, 'gene')}{cause}, reproducing {share}%")
    return (
        f"Model {fitted.name} projects the linear predictor of {settings['of']} onto"
        f" {_joined(reached)} of the variance of its gene score in the training patients; genes"
        f" were added until they reached {settings['fidelity']:.0%} or numbered"
        f" {settings['max_genes']}."
    )


def describe_model(fitted: Model) -> str:
    name, model, parts = fitted.name, fitted.settings, fitted.components
    method = model["method"]
    if method == "signature":
        return _signature(fitted)
    if not fitted.genes:  # then nothing is penalised
        method = "bayesian" if method == "ben" else "cox"
    tuned = "its penalty chosen by 5-fold cross-validation of C within the training patients"
    if method == "ben":
        penalties = [
            (
                f"{symbol} fixed at {model[key]:g}"
                if key in model
                else f"{symbol} ~ half-Cauchy(0, {model['hyperprior_scale']:g})"
            )
            for key, symbol in (("lambda1", "λ₁"), ("lambda2", "λ₂"))
        ]
        kind = f"a Bayesian elastic-net Cox model ({model['prior']} prior; {', '.join(penalties)})"
    elif method == "ridge":
        kind = (
            "a ridge Cox model"
            f" ({tuned if 'penalty' not in model else 'penalty ' + format(model['penalty'], 'g')})"
        )
    else:
        kind = {
            "cox": "a Cox model",
            "bayesian": "a Bayesian Cox model",
            "lasso": f"a lasso Cox model ({tuned})",
        }.get(method) or f"an elastic-net Cox model (l1 ratio {model['l1_ratio']:g}; {tuned})"
    if len(parts) == 1:
        return f"Model {name} is {kind} of {_predictors(parts[0])}."
    return (
        f"Model {name} has {kind} for each cause: "
        + "; ".join(f"for {part.cause}, of {_predictors(part)}" for part in parts)
        + "."
    )


def _data(resolved: Mapping[str, Any], counts: Mapping[str, float], events: str) -> Iterator[str]:
    settings = resolved["settings"]
    cohort, genes = resolved["cohorts"][settings["cohort"]], settings["filter"]
    yield (
        f"We analysed {counts['patients']:,.0f} patients of the cohort {settings['cohort']}"
        f" ({events})."
    )
    how = "as listed in a file" if "file" in settings["split"] else "at random, stratified by event"
    yield (
        f"They were split into {counts['train']:,.0f} training and {counts['test']:,.0f} test"
        f" patients, {how}."
    )
    if not any(
        part["genes"] for model in resolved["models"].values() for part in model["components"]
    ):
        return
    steps = ["transformed as log2(x + 1)"] * (cohort["transform"] == "log2")
    steps += [
        "dropped if constant"
        + (
            " or incomplete"
            if genes["missing"] == "drop"
            else ", imputed by their training mean where missing"
        )
    ]
    among = "all" if genes["patients"] == "all" else "the training"
    steps += [
        f"dropped if below the {genes['variance_quantile']:g} quantile of variance in {among}"
        " patients"
    ] * (genes["variance_quantile"] > 0)
    steps += [f"limited to the {genes.get('top')} most variable"] * ("top" in genes)
    yield (
        f"Genes were {_joined([*steps, 'standardised by their training means and SDs'])};"
        f" {counts['genes_kept']:,.0f} of {counts['genes_raw']:,.0f} remained."
    )


def _sampling(sampler: Mapping[str, Any], chains: pd.DataFrame) -> Iterator[str]:
    kept = " or ".join(map(str, sorted(set(chains["thin"]))))
    thinned = "" if kept == "1" else f", keeping one iteration in {kept}"
    iterations = (chains["draws"] * chains["thin"]).sum()
    yield (
        f"Posteriors were sampled with Stan's No-U-Turn sampler: {sampler['chains']} chains of"
        f" {sampler['draws']:,} draws after {sampler['warmup']:,} of warm-up{thinned}."
    )
    yield (
        "It moved on a 16-bit copy of the predictors, and a Metropolis step on the unrounded ones"
        f" kept the posterior exact, refusing {chains['refusals'].sum():,} of {iterations:,} moves."
    )
    jumps = counted(chains["jumps"].sum(), "jump")
    yield (
        "A second Metropolis step, which moves between the lasso-like and the ridge-like regime"
        f" where the prior is tight, made {jumps}."
    )
    yield (
        f"Convergence required R-hat < {RHAT_BELOW} and bulk and tail effective sample sizes >"
        f" {ESS_ABOVE} for every parameter, and at most {MOST_DIVERGENT:.1%} divergent iterations."
        " Predicted risks are means over"
        f" {min(sampler['keep'], sampler['chains'] * sampler['draws']):,} draws, and their"
        " intervals include the baseline hazard's uncertainty."
    )


def _fitting(
    resolved: Mapping[str, Any], fitted: Sequence[Model], chains: pd.DataFrame
) -> Iterator[str]:
    parts = [part for model in resolved["models"].values() for part in model["components"]]
    yield from map(describe_model, fitted)
    if any(item.terms for model in fitted for item in model.covariates):
        bayesian = any(model.posterior and model.covariates for model in fitted)
        prior = (
            f" (in Bayesian models, with Normal(0, {COVARIATE_PRIOR_SD}²) priors per SD or level)"
        )
        yield (
            f"Covariates were not penalised{prior if bayesian else ''}; any missing ones were set"
            " to the training median or commonest level."
        )
    if causes := next((part["causes"] for part in parts if "causes" in part), None):
        rule = (
            "were censored in every cause's model, and counted as events overall"
            if causes["unknown"] == "censor"
            else f"were counted as {causes['unknown']}"
        )
        yield (
            "Cause-specific hazards were combined, draw by draw, into cumulative incidences."
            f" Events of unknown cause {rule}."
        )
    yield "Ties and baseline hazards follow Breslow."
    if len(chains):
        yield from _sampling(resolved["settings"]["sampler"], chains)


def _evaluation(resolved: Mapping[str, Any]) -> Iterator[str]:
    settings = resolved["settings"]
    years, validation = settings["evaluation"], settings["cross_validation"]
    yield (
        f"We report Harrell's C; Uno's C and the integrated Brier score to {years['ibs_years']:g}"
        f" years; and the AUC, Brier score and calibration at {years['horizon_years']:g} years,"
        " weighted for censoring. C ranks by risk score or, for a model with strata or causes, by"
        f" predicted {years['ibs_years']:g}-year risk (earlier, if a stratum's follow-up ends"
        " before). Intervals on the test patients come from"
        f" {settings['bootstrap']['replicates']:,} paired bootstrap replicates, and are given from"
        f" {FEWEST_FOR_AN_INTERVAL} events."
    )
    schemes = [
        f"{validation['repeats']} × {validation['folds']}-fold cross-validation, stratified by"
        " event"
    ] * bool(validation["folds"])
    schemes += [f"leaving out each {validation.get('group')} in turn"] * ("group" in validation)
    if schemes:
        yield (
            "The whole pipeline, from gene filter to tuning, was repeated within"
            f" {_joined(schemes)}, with Nadeau and Bengio's corrected t intervals."
        )
    for entry in settings["external"]:
        entry = {"cohort": entry} if isinstance(entry, str) else entry
        scale = (
            "within that cohort"
            if entry.get("standardise") == "cohort"
            else "by the training means and SDs"
        )
        own = years | entry
        yield (
            f"The models were applied unchanged to {entry['cohort']} (horizons of"
            f" {own['horizon_years']:g} and {own['ibs_years']:g} years), with genes standardised"
            f" {scale} and absent genes held at their means."
        )


def methods(
    resolved: Mapping[str, Any],
    counts: Mapping[str, float],
    events: str,
    fitted: Sequence[Model],
    chains: pd.DataFrame,
) -> list[str]:
    """Three paragraphs: data, models and evaluation."""
    return [
        " ".join(sentences)
        for sentences in (
            _data(resolved, counts, events),
            _fitting(resolved, fitted, chains),
            _evaluation(resolved),
        )
    ]
