"""The report's warnings that follow from its tables."""

from collections.abc import Iterator, Mapping

import pandas as pd

from bencox.errors import counted, joined, listing, p_in_words
from bencox.evaluation.proportional_hazards import GLOBAL, OVERALL_TESTS
from bencox.evaluation.undefined import FEWEST_FOR_AN_INTERVAL, SAME_RISK
from bencox.evaluation.views import SKIPPED
from bencox.report.blocks import block_pairs, only_genes
from bencox.report.display import metric_notes, shows_paper_statistic, with_causes
from bencox.report.evidence import ON_TEST, SCHEMES, Tables, best_evidence
from bencox.settings.cohorts import ALL
from bencox.settings.labels import Labels
from bencox.settings.resolved import TEST, Resolved

FEW_EVENTS = 100


def _few_events(counts: Mapping[str, float]) -> Iterator[str]:
    """Among those that performance is measured on: the test patients, or else everyone."""
    part, who = ("test", "test patients") if counts.get("test") else ("train", "patients")
    if (events := counts[f"{part}_events"]) < FEW_EVENTS:
        consequence = "the figures on them are imprecise: read the intervals"
        if events < FEWEST_FOR_AN_INTERVAL:
            consequence = "the figures on them may be pure chance, and get no intervals"
        yield (
            f"The {counts[part]:,.0f} {who} have only {counted(events, 'event')}, so {consequence}."
        )


def _undefined(
    rows: pd.DataFrame, judged: pd.DataFrame, place: str, labels: Labels
) -> Iterator[str]:
    """`rows` are the undefined ones among all that were `judged` in that place."""
    for cause, own in rows.groupby("cause", sort=False):
        of_cause = "" if cause == ALL else f" ({labels.cause(str(cause), False)})"
        models = list(judged.loc[judged["cause"] == cause, "model"].unique())
        yield from metric_notes(own, f"Undefined {place}{of_cause}", models, labels)


def _undefined_metrics(resolved: Resolved, tables: Tables) -> Iterator[str]:
    """But for those of a model without predictors, which never has a slope."""
    with_terms, labels = tables["coefficients"]["model"], resolved.labels
    if (performance := tables.get("performance")) is not None:
        expected = ~performance["model"].isin(with_terms) & (performance["note"] == SAME_RISK)
        if not shows_paper_statistic(resolved):
            expected |= performance["metric"] == "gnd_paper"
        undefined = performance[performance["estimate"].isna() & ~expected]
        for dataset, rows in undefined.groupby("dataset", sort=False):
            place = ON_TEST if dataset == TEST else f"in {labels.cohort(str(dataset), False)}"
            yield from _undefined(
                rows, performance[performance["dataset"] == dataset], place, labels
            )
    for scheme, place in SCHEMES.items():
        if scheme not in tables:
            continue
        means = with_causes(tables[scheme], resolved.horizons())
        rows = means[means["estimate"].isna() & means["model"].isin(with_terms)]
        if not shows_paper_statistic(resolved):
            rows = rows[rows["metric"] != "gnd_paper"]
        yield from _undefined(rows, means, place, labels)


def _failed_folds(folds: pd.DataFrame, labels: Labels) -> Iterator[str]:
    skipped = folds[folds["note"].fillna("").astype(str).str.startswith(SKIPPED)]
    for model, fold, note in skipped[["model", "fold", "note"]].drop_duplicates().to_numpy():
        yield (
            f"{labels.the_model(model, True)} could not be fitted in the fold {fold}, which its"
            f" figures leave out: {labels.in_message(note.removeprefix(SKIPPED))}"
        )
    for model, failed in folds[folds["converged"].eq(False)].groupby("model", sort=False)["fold"]:
        yield (
            f"{labels.the_model(str(model), True)} did not converge in the folds"
            f" {', '.join(failed.unique())}. They are part of its figures."
        )


def _changing_hazards(checks: pd.DataFrame, labels: Labels) -> Iterator[str]:
    """Each score that fails, and of covariates that fail together, those most to blame."""
    found = []
    for (model, cause), rows in checks.groupby(["model", "cause"], sort=False):
        of_cause = "" if cause == ALL else f" on {labels.cause(str(cause), False)}"
        overall, each = (rows[rows["term"].isin(OVERALL_TESTS) == own] for own in (True, False))
        for term, p in overall.loc[overall["p_value"] < 0.01, ["term", "p_value"]].to_numpy():
            named = {f"the {term} of {labels.the_model(str(model))}": p}
            if term == GLOBAL:
                blamed = each[each["p_value"] <= max(0.01, each["p_value"].min())]
                names = (labels.term(own, start=False) for own in blamed["term"])
                named = dict(zip(names, blamed["p_value"], strict=True))
            found += [f"{name}{of_cause} ({p_in_words(own)})" for name, own in named.items()]
    if found:
        yield (
            "Hazards may not be proportional: by Schoenfeld's test, time changes the effect of"
            f" {joined(list(dict.fromkeys(found)))}. Read such a hazard ratio as an average over"
            " follow-up. To let effects change at five years, set `periods: [5]` on a ben, ridge or"
            " cox model."
        )


def cautions(resolved: Resolved, tables: Tables) -> Iterator[str]:
    counts = dict(tables["cohort"].itertuples(index=False))
    yield from _few_events(counts)
    unchanged = not any(own.recalibrated for own in resolved.saved.values())
    if (
        resolved.all_saved
        and unchanged
        and counts.get("train")
        and not resolved.settings.split.file
    ):
        yield (
            "The training patients go unused, since no model here needs any. Set"
            " split.test_fraction to 1, to validate on everyone at once."
        )
    pairs = block_pairs(resolved.models)
    if pairs and not only_genes(resolved) and best_evidence(resolved, tables).where == ON_TEST:
        yield (
            "What a block adds rests on one split of the patients, without cross-validation. Set"
            " cross_validation.folds for a firmer answer."
        )
    yield from _undefined_metrics(resolved, tables)
    if len(unusual := tables["unusual_values"]):
        terms = map(resolved.labels.term, unusual["term"].unique())
        yield (
            f"Values far from all the other patients' can distort a model. There are"
            f" {len(unusual):,}, of {listing(terms, 5)};"
            " tables/unusual_values.tsv names them."
        )
    if unused := counts["patients_not_in_split"]:
        yield f"Patients left out, as the split file does not list them: {unused:,.0f}."
    if unknown := counts.get("events_unknown_cause"):
        yield f"Events of unknown cause: {unknown:,.0f}. The methods say how they count."
    for scheme in SCHEMES:
        if scheme in tables:
            yield from _failed_folds(tables[f"{scheme}_folds"], resolved.labels)
    if resolved.studies:
        each = tables["studies"].query("validation != 'external'")
        yield from _failed_folds(each.rename(columns={"study": "fold"}), resolved.labels)
    yield from _changing_hazards(tables["proportional_hazards"], resolved.labels)
