"""How well the models predict: in resampling, on the test patients and in other cohorts."""

from collections.abc import Iterator

import pandas as pd

from bencox.errors import counted
from bencox.report.context import Context
from bencox.report.display import METRICS, for_cause, labelled, with_causes
from bencox.report.document import Paragraph, Part, Section, Table
from bencox.report.evidence import ON_TEST, SCHEMES
from bencox.report.metric_tables import leading_in, metric_tables
from bencox.report.sections.risk_groups import risk_groups
from bencox.settings.resolved import OUT_OF_FOLD, TEST

SCHEME_TITLES = {"cross_validation": "Cross-validation", "leave_group_out": "Leaving one group out"}
BOOTSTRAP = "With 95% bootstrap intervals."


def _predictions(context: Context, dataset: str, where: str, brief: bool = False) -> Iterator[Part]:
    """Risk groups and the other figures of one set of predictions."""
    at_the_top = dataset == (TEST if context.has_test else OUT_OF_FOLD)
    folder = "" if at_the_top else f"{dataset}/"
    yield from risk_groups(context, dataset, where, folder)
    yield from context.figure(f"{folder}calibration", f"Calibration {where}.", 54)
    if not brief:
        yield from context.figure(f"{folder}decision", f"Decision curves {where}.", 68)
        yield from context.figure(f"{folder}accuracy", f"Accuracy over time {where}.", 95)


def _each_group(context: Context) -> Table:
    folds = with_causes(context.tables["leave_group_out_folds"], context.resolved.horizons())
    cause = leading_in(folds, context)
    rows = folds[(folds["metric"] == "c_index") & (folds["cause"] == cause)]
    # `patients` and `events` are of the group, whichever the model.
    table = rows.groupby("fold", sort=False)[["patients", "events"]].max().reset_index()
    table.columns = [
        "Group",
        "Patients",
        "Events" if folds["cause"].nunique() == 1 else "All events",
    ]
    for model, own in rows.groupby("model", sort=False):
        estimates = own["estimate"].map("{:.3f}".format).replace("nan", "undefined")
        estimates += own["converged"].eq(False).map({True: "\nnot converged", False: ""})
        by_group = dict(zip(own["fold"], estimates, strict=True))
        table[context.labels.model(str(model))] = table["Group"].map(by_group)
    title = f"{METRICS['c_index']} in each group{for_cause(cause, context.labels)}."
    return Table("each_group", title, table)


def _resampling(context: Context, scheme: str, leads: bool) -> Iterator[Part]:
    settings = context.resolved.settings
    means, comparisons = (
        with_causes(context.tables[name], context.resolved.horizons())
        for name in (scheme, f"{scheme}_comparisons")
    )
    yield Section(scheme, SCHEME_TITLES[scheme])
    note = "Means over the folds, with corrected 95% t intervals."
    yield from metric_tables(context, means, comparisons, SCHEMES[scheme], note)
    if scheme == "leave_group_out":
        yield _each_group(context)
    title = f"C and prediction error {SCHEMES[scheme]}."
    yield from context.figure(scheme, title, 95, caption="scheme")
    if leads and (not context.has_test or f"{OUT_OF_FOLD}/calibration" in context.figures):
        repeated = settings.cross_validation.folds and settings.cross_validation.repeats > 1
        yield Section("out_of_fold", "Risk groups, calibration and net benefit")
        yield Paragraph(
            "These pool the out-of-fold predictions"
            f"{' of the first repeat' if repeated else ''}: each patient's comes from a model that"
            " was fitted without them."
        )
        yield from _predictions(context, OUT_OF_FOLD, "out of fold")


def _on_dataset(context: Context, dataset: str, where: str) -> Iterator[Part]:
    means, comparisons = (
        context.tables[name][context.tables[name]["dataset"] == dataset]
        for name in ("performance", "comparisons")
    )
    yield from metric_tables(context, means, comparisons, where, BOOTSTRAP)


def _what_the_cohort_holds(context: Context, dataset: str) -> Table:
    labels, noun = context.labels, context.noun
    rows = context.tables["external"].query("dataset == @dataset")
    scored, first = rows[rows["not_scored"].isna()], rows.iloc[0]
    scaling = {"cohort": "within the cohort", "model": "as in training"}
    table = pd.DataFrame(
        {
            "model": scored["model"],
            f"{noun.capitalize()}s in the model": scored["genes"],
            "Absent here": scored["genes_missing"],
            "Their weight": scored["weight_missing"].map("{:.0%}".format),
            "Standardised": scored["standardise"].map(scaling),
            "Event in training": scored["training_event"],
        }
    )
    of_genes = table.columns[1:-1]
    table[of_genes] = table[of_genes].astype(object).where(scored["genes"] > 0, axis=0)
    return Table(
        "external_cohort",
        f"What {labels.cohort(dataset, start=False)} holds and lacks.",
        labelled(table.dropna(axis=1, how="all"), labels),
        f"Of its {first['patients_raw']:,.0f} patients, {first['patients']:,.0f} were analysed,"
        f" with {counted(first['events'], 'event')}. The event is that {first['event']}. Weight is"
        f" the share of the sum of absolute {noun} coefficients.",
        [
            f"{labels.the_model(row['model'], start=True)} was not scored: {row['not_scored']}."
            for row in rows.dropna(subset="not_scored").to_dict("records")
        ],
    )


def performance(context: Context) -> Iterator[Part]:
    """Resampling leads, since a single split is much noisier."""
    schemes = [scheme for scheme in SCHEMES if scheme in context.tables]
    for scheme in schemes:
        yield from _resampling(context, scheme, leads=scheme == schemes[0])
    if context.has_test:
        yield Section("test", "The test patients")
        yield from _on_dataset(context, TEST, ON_TEST)
        led = f"{OUT_OF_FOLD}/calibration" in context.figures
        yield from _predictions(context, TEST, ON_TEST, brief=led)


def external_validation(context: Context) -> Iterator[Part]:
    for entry in context.resolved.settings.external:
        name = context.labels.cohort(entry.cohort, start=False)
        yield Section("external", f"External validation: {name}")
        yield _what_the_cohort_holds(context, entry.cohort)
        yield from _on_dataset(context, entry.cohort, f"in {name}")
        yield from _predictions(context, entry.cohort, f"in {name}")
