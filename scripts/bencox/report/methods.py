"""The methods, written from an analysis's settings and from what its fits did."""

import math
from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from bencox.errors import counted, joined
from bencox.evaluation.bootstrap import replicates_out_of_fold
from bencox.evaluation.undefined import FEWEST_FOR_AN_INTERVAL
from bencox.model.fitted import Component, Model
from bencox.prepare.periods import period_names
from bencox.report.block_methods import measuring_steps
from bencox.report.blocks import feature_noun, only_genes
from bencox.report.design_methods import (
    describe_further_analyses,
    describe_score,
    describe_ties,
)
from bencox.report.display import models_in_words
from bencox.report.saved_text import describe_judging, describe_saved
from bencox.report.study_text import (
    describe_leaving_out,
    describe_meta_analysis,
    describe_pooling,
    describe_published,
)
from bencox.sampling.gate import GATE_IN_WORDS
from bencox.sampling.prior_parts import COVARIATE_PRIOR_SD
from bencox.sampling.priors import prior_of
from bencox.settings.analyses import SamplerSettings
from bencox.settings.cohorts import ALL, EXPRESSION
from bencox.settings.labels import Labels
from bencox.settings.models import (
    Ben,
    Cox,
    Method,
    Published,
    Score,
    Signature,
)
from bencox.settings.resolved import Resolved


def _predictors(part: Component, labels: Labels) -> str:
    """Those that the fit has. A factor with one level in the training patients has no term."""
    terms = []
    for name, scaling in part.predictors.blocks.items():
        if name != EXPRESSION:
            ranks = " as rank-normal scores" if scaling.ranks else ""
            terms.append(labels.block(name, False) + ranks)
        elif scaling.ranks:
            where = (
                "within each study" if scaling.by_study else "learned from the training patients"
            )
            terms.append(f"the genes' rank-normal scores ({where})")
        else:
            terms.append("the genes")
    terms += [
        item.transform.in_words.format(labels.covariate(item.name, False), len(item.knots))
        for item in part.predictors.covariates
        if item.terms
    ]
    terms += [
        f"the interaction {labels.covariate(item.name, False)}"
        for item in part.predictors.interactions
        if item.terms
    ]
    text = joined(terms or ["no predictors"])
    if strata := [item.name for item in part.predictors.strata if len(item.levels) > 1]:
        text += f", stratified by {joined([labels.covariate(name, False) for name in strata])}"
    if part.predictors.period_layout:
        text += (
            f", with effects that differ between {joined(period_names(part.predictors.periods))}"
        )
    return text


def _signature(model: Model, method: Signature, labels: Labels) -> str:
    reached, noun = [], feature_noun(model.fit_settings.used_blocks)
    for part in model.components:
        if "fidelity" in part.details:
            genes = counted(len(part.predictors.features), noun)
            cause = "" if len(model.components) == 1 else f" for {labels.cause(part.cause, False)}"
            # Rounded down, so that a share just short of the aim never reads as the aim.
            share = math.floor(100 * part.details["fidelity"] + 1e-6)
            reached.append(f"{genes}{cause}, reproducing {share}%")
    return (
        f"{labels.the_model(model.name, True)} projects the linear predictor of"
        f" {labels.the_model(method.of)} onto {joined(reached)} of"
        f" the variance of its {noun} score in the training patients; {noun}s were added until"
        f" they reached {method.fidelity:.0%} or numbered {method.max_genes}."
    )


def _bayesian_kind(method: Ben, blocks: Mapping[str, int]) -> str:
    # The paper's prior is of one block at a time, though each cause may have another.
    prior = prior_of(method, blocks if method.hyperprior == "scaled" else max(blocks.values()))
    sparse = any(method.prior_of(name) == "horseshoe" for name in blocks)
    return f"a Bayesian {'' if sparse else 'elastic-net '}Cox model ({prior.describe()})"


def _kind(method: Method, blocks: Mapping[str, int]) -> str:
    """`blocks` has each one's number of features."""
    if not blocks:  # then nothing is penalised
        return "a Bayesian Cox model" if method.sampled else "a Cox model"
    return _bayesian_kind(method, blocks) if isinstance(method, Ben) else method.in_words()


def describe_model(model: Model, labels: Labels) -> str:
    if isinstance(method := model.fit_settings.method, Signature):
        return _signature(model, method, labels)
    if isinstance(method, Score):
        return describe_score(model.name, method, labels)
    if isinstance(method, Published):
        return describe_published(model, method, labels)
    parts = model.components
    kind = _kind(
        method,
        {name: size for part in parts for name, size in part.predictors.fitted_blocks.items()},
    )
    name = labels.the_model(model.name, True)
    if len(parts) == 1:
        return f"{name} is {kind} of {_predictors(parts[0], labels)}."
    causes = "; ".join(
        f"for {labels.cause(part.cause, False)}, of {_predictors(part, labels)}" for part in parts
    )
    return f"{name} has {kind} for each cause: {causes}."


def _chain_lengths(chains: pd.DataFrame) -> str:
    first, count = chains.iloc[0], chains["chain"].nunique()
    text = (
        f"{counted(count, 'chain')} of {first['draws']:,} draws after {first['warmup']:,} of"
        " warm-up"
    )
    if first["thin"] > 1:
        text += f", keeping one iteration in {first['thin']}"
    if imputations := chains["imputation"].nunique():
        text += f", in each of {imputations} imputations"
    if most := chains["continuations"].max():
        times = ("up to " if imputations else "") + counted(most, "time")
        text += f", extended {times} for not having converged"
    return text


def _sampler(engine: str, scaled: bool, chains: pd.DataFrame) -> str:
    preconditioned = ", preconditioned by the data's leading directions" if scaled else ""
    if engine == "cmdstan":
        return f"CmdStan's No-U-Turn sampler{preconditioned}"
    refused = f"{chains['refusals'].sum():,} of {(chains['draws'] * chains['thin']).sum():,} moves"
    if scaled:
        jumps = counted(count := chains["jumps"].sum(), "Metropolis jump")
        return (
            f"split Hamiltonian Monte Carlo{preconditioned}, whose Metropolis step refused"
            f" {refused}" + (f", and moved the effect SD by {jumps}" if count else "")
        )
    return (
        "Stan's No-U-Turn sampler on a 16-bit copy of the predictors. A Metropolis step on the"
        f" unrounded ones kept the posterior exact, refusing {refused}, and a second Metropolis"
        " step, which moves between the lasso-like and the ridge-like regime where the prior is"
        f" tight, made {counted(chains['jumps'].sum(), 'jump')}"
    )


def _sampling(
    sampler: SamplerSettings, models: Sequence[Model], chains: pd.DataFrame, labels: Labels
) -> Iterator[str]:
    scaled = {
        (m.name, part.cause) for m in models for part in m.components if "effect_sd" in part.details
    }
    fits = chains.assign(
        scaled=[key in scaled for key in zip(chains["model"], chains["cause"], strict=True)],
        fit=chains["model"].map(labels.the_model)
        + chains["cause"].map(lambda own: "" if own == ALL else f" ({labels.cause(own, False)})"),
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


def _fitting(resolved: Resolved, models: Sequence[Model]) -> Iterator[str]:
    labels = resolved.labels
    ours = [model for model in models if not model.origin]
    fitted = [model for model in ours if model.fit_settings.method.develops]
    if any(
        part.predictors.period_layout and not isinstance(model.fit_settings.method, Cox)
        for model in fitted
        for part in model.components
    ):
        yield (
            "In all but unpenalised Cox models, each period's effects were shrunk toward a common"
            " one."
        )
    if any(item.terms for model in fitted for item in model.covariates):
        prior = ""
        if any(model.has_posterior and model.covariates for model in ours):
            prior = (
                f" (in Bayesian models, with Normal(0, {COVARIATE_PRIOR_SD}²) priors per SD or"
                " level)"
            )
        yield f"Covariates were not penalised{prior}."
    yield from describe_saved(models, labels)
    parts = [part for model in resolved.models.values() for part in model.components]
    if causes := next((part.causes for part in parts if part.causes), None):
        rule = f"were counted as {labels.cause(causes.unknown, False)}"
        if causes.unknown == "censor":
            rule = "were censored in every cause's model, and counted as events overall"
        yield (
            "Cause-specific hazards were combined into cumulative incidences. Any events of unknown"
            f" cause {rule}."
        )
    yield from describe_pooling(models, labels)
    yield describe_ties(models, labels)
    if ours:
        yield (
            "The baseline hazards that we fitted are piecewise Gompertz curves through Breslow's"
            " estimate, with at least ten events (or all of a stratum's) to a piece."
        )


def _judging_one_cohort(
    resolved: Resolved, resampled: Sequence[str], has_test: bool
) -> Iterator[str]:
    settings, labels = resolved.settings, resolved.labels
    years, validation = resolved.horizons(), settings.cross_validation
    noun = "gene" if only_genes(resolved) else "feature"
    uno = "Uno's C and " if resolved.leading_cause == ALL else ""  # a cause has none
    yield (
        f"We report Harrell's C; {uno}the integrated Brier score to {years.ibs_years:g}"
        f" years; and the AUC, Brier score and calibration at {years.horizon_years:g} years,"
        " weighted for censoring."
    )
    places = ["on the test patients"] if has_test else []
    if places := places + [
        f"in {labels.cohort(entry.cohort, False)}" for entry in settings.external
    ]:
        yield (
            f"Intervals {joined(places)} come from {settings.bootstrap.replicates:,} paired"
            f" bootstrap replicates, and are given from {FEWEST_FOR_AN_INTERVAL} events."
        )
    schemes = []
    if validation.folds:
        schemes.append(f"{validation.in_words}, stratified by event")
    if validation.group:
        schemes.append(
            f"leaving out each level of {labels.column(validation.group, False)} in turn"
        )
    within = f"{joined(schemes)}." if schemes else ""
    if schemes and (refitted := [name for name in resampled if name not in resolved.saved]):
        which = ""
        if len(refitted) < len(resolved.models):
            which = f" of {joined(list(map(labels.the_model, refitted)))}"
        yield (
            f"The whole pipeline{which}, from {noun} filter to tuning, was repeated within {within}"
        )
    if schemes and resolved.saved.keys() & set(resampled):
        yield (
            "Saved models were not refitted. Only their standardising and any recalibration were"
            f" repeated within {within}"
        )
    if schemes:
        repeats = " and averaged over the repeats" if validation.repeats > 1 else ""
        yield (
            "Metrics were computed on the pooled out-of-fold predictions (C and the AUC from pairs"
            f" of patients in the same fold){repeats}. Their standard errors"
            f" come from {replicates_out_of_fold(settings.bootstrap.replicates):,} paired bootstrap"
            " replicates of the patients. Since the folds share their training patients, all"
            " out-of-fold variances were doubled; those of C and the AUC by less, 1 + 1/(1 + z²/9),"
            " where they lay z standard errors from chance."
        )


def describe_evaluation(
    resolved: Resolved, resampled: Sequence[str], has_test: bool
) -> Iterator[str]:
    """`resampled` names the models in the folds."""
    settings, labels = resolved.settings, resolved.labels
    noun = "gene" if only_genes(resolved) else "feature"
    if resolved.studies:
        yield from describe_leaving_out(resolved)
    else:
        yield from _judging_one_cohort(resolved, resampled, has_test)
    if by_risk := [name for name, own in resolved.models.items() if own.groups_cut_risks]:
        yield (
            f"No one score ranks patients in {models_in_words(by_risk, resolved.models, labels)},"
            f" so C there is of the predicted {resolved.horizons().ibs_years:g}-year risk, or of"
            " the latest that every patient has."
        )
    yield from describe_meta_analysis(resolved)
    yield from describe_judging(resolved)
    yield from describe_further_analyses(resolved)
    scaled = "genes" if only_genes(resolved) else "any continuous features"
    for entry in settings.external:
        scale = (
            "within that cohort"
            if (entry.standardise or (resolved.studies and "cohort")) == "cohort"
            else "as in training"
        )
        own = resolved.horizons(entry.cohort)
        if steps := measuring_steps(resolved.cohorts[entry.cohort]):
            yield f"In {labels.cohort(entry.cohort, False)}, genes were {joined(steps)}."
        yield (
            f"The models that {labels.cohort(entry.cohort, False)} could support were applied to"
            f" it unchanged (horizons of {own.horizon_years:g} and {own.ibs_years:g}"
            f" years), with {scaled} scaled {scale}"
            f" and any absent {noun}s counted as average."
        )


def describe_models(resolved: Resolved, models: Sequence[Model], chains: pd.DataFrame) -> list[str]:
    """A paragraph for each, and then those on fitting them."""
    labels = resolved.labels
    paragraphs = (
        *([describe_model(model, labels)] for model in models if not model.origin),
        _fitting(resolved, models),
        _sampling(resolved.settings.sampler, models, chains, labels) if len(chains) else [],
    )
    return [" ".join(sentences) for sentences in paragraphs]
