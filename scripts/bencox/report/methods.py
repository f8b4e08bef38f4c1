"""A methods paragraph, written from an analysis's settings."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any


def _joined(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def _predictors(part: Mapping[str, Any]) -> str:
    forms = {
        "none": "{}",
        "log": "log {}",
        "log1p": "log(1 + {})",
        "spline": "{} (restricted cubic spline, {} knots)",
    }
    terms = ["the genes"] * part["genes"] + [
        forms[item["transform"]].format(name, item["knots"])
        for name, item in part["covariates"].items()
    ]
    return _joined(terms or ["no predictors"]) + (
        f", stratified by {_joined(list(part['strata']))}" if part["strata"] else ""
    )


def _model(name: str, model: Mapping[str, Any]) -> str:
    method, parts = model["method"], model["components"]
    if method == "signature":
        return (
            f"Model {name} projects the linear predictor of {model['of']} onto the fewest genes, at"
            f" most {model['max_genes']}, that reproduce {model['fidelity']:.0%} of the variance of"
            " its gene score in the training patients."
        )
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
        kind = {"cox": "a Cox model", "lasso": f"a lasso Cox model ({tuned})"}.get(
            method
        ) or f"an elastic-net Cox model (l1 ratio {model['l1_ratio']:g}; {tuned})"
    if len(parts) == 1:
        return f"Model {name} is {kind} of {_predictors(parts[0])}."
    return (
        f"Model {name} has {kind} for each cause: "
        + "; ".join(f"for {part['cause']}, of {_predictors(part)}" for part in parts)
        + "."
    )


def _data(resolved: Mapping[str, Any], counts: Mapping[str, float], counted: str) -> Iterator[str]:
    settings = resolved["settings"]
    cohort, genes = resolved["cohorts"][settings["cohort"]], settings["filter"]
    yield (
        f"We analysed {counts['patients']:,.0f} patients of the cohort {settings['cohort']}"
        f" ({counted})."
    )
    how = "as listed in a file" if "file" in settings["split"] else "at random, stratified by event"
    yield (
        f"They were split into {counts['train']:,.0f} training and {counts['test']:,.0f} test"
        f" patients, {how}."
    )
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


def _fitting(resolved: Mapping[str, Any], thins: Iterable[int]) -> Iterator[str]:
    models, sampler = resolved["models"], resolved["settings"]["sampler"]
    parts = [part for model in models.values() for part in model["components"]]
    yield from (_model(name, model) for name, model in models.items())
    if any(part["covariates"] or part["strata"] for part in parts):
        yield (
            "Covariates were outside the penalty (in Bayesian models, with Normal(0, 2.5²) priors"
            " per SD or level); missing ones were set to the training median or commonest level."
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
    if any(model["method"] == "ben" for model in models.values()):
        kept = " or ".join(map(str, sorted(set(thins))))
        thinned = f", keeping one iteration in {kept}" * (kept != "1")
        yield (
            f"Posteriors were sampled with Stan's No-U-Turn sampler: {sampler['chains']} chains of"
            f" {sampler['draws']:,} draws after {sampler['warmup']:,} of warm-up{thinned}."
            " Convergence required R-hat < 1.01 and bulk and tail effective sample sizes > 400 for"
            " every parameter, and at most 0.1% divergent draws. Predicted risks are means over"
            f" {min(sampler['keep'], sampler['chains'] * sampler['draws']):,} draws, and their"
            " intervals include the baseline hazard's uncertainty."
        )


def _evaluation(resolved: Mapping[str, Any]) -> Iterator[str]:
    settings = resolved["settings"]
    years, validation = settings["evaluation"], settings["cross_validation"]
    yield (
        f"We report Harrell's C; Uno's C and the integrated Brier score to {years['ibs_years']:g}"
        f" years; and the AUC, Brier score and calibration at {years['horizon_years']:g} years,"
        " weighted for censoring. C ranks by risk score or, for a model with strata or causes, by"
        f" predicted {years['ibs_years']:g}-year risk. Intervals on the test patients are"
        f" percentiles of {settings['bootstrap']['replicates']:,} paired bootstrap replicates."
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
    resolved: Mapping[str, Any], counts: Mapping[str, float], counted: str, thins: Iterable[int]
) -> list[str]:
    """Three paragraphs: data, models and evaluation."""
    return [
        " ".join(sentences)
        for sentences in (
            _data(resolved, counts, counted),
            _fitting(resolved, thins),
            _evaluation(resolved),
        )
    ]
