"""How well the models predict in cross-validation, and in groups that are left out in turn."""

from collections.abc import Iterator

from bencox.evaluation.prediction_table import prediction_rows
from bencox.evaluation.views import scheme_tables
from bencox.figures.style import Drawings
from bencox.figures.validation import fold_plot
from bencox.report.context import Context
from bencox.report.display import METRICS, for_cause, with_causes
from bencox.report.document import Paragraph, Part, Section, Table
from bencox.report.evidence import SCHEMES
from bencox.report.metric_tables import leading_in, metric_tables
from bencox.report.sources import Sources, Tables
from bencox.report.topics.predictions import shown
from bencox.settings.resolved import OUT_OF_FOLD

SCHEME_TITLES = {"cross_validation": "Cross-validation", "leave_group_out": "Leaving one group out"}


def tables(sources: Sources) -> Tables:
    table, plans = sources.predictions, sources.resolved.models.values()
    parts = sorted(
        table.in_folds(),
        key=lambda own: next(iter(table.folds.values())).index(own.about["folds"][0]),
    )
    blocks = list(dict.fromkeys(name for plan in plans for name in plan.used_blocks))
    found = {"out_of_fold": prediction_rows(parts, blocks).drop(columns="dataset")}
    for scheme in () if sources.resolved.studies else table.folds:
        found |= scheme_tables(sources.results, table, scheme)
    return found


def figures(context: Context) -> Drawings:
    for scheme in context.predictions.folds.keys() & context.tables.keys():
        means, folds = context.tables[scheme], context.tables[f"{scheme}_folds"]
        yield scheme, fold_plot(means, folds, context.labels, context.leading_cause)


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
    note = "From every patient's out-of-fold prediction, with 95% intervals."
    yield from metric_tables(context, means, comparisons, SCHEMES[scheme], note)
    if scheme == "leave_group_out":
        yield _each_group(context)
    which = for_cause(leading_in(means, context), context.labels) if len(means) else ""
    title = f"C and prediction error {SCHEMES[scheme]}{which}."
    yield from context.figure(scheme, title)
    if leads and (not context.has_test or f"{OUT_OF_FOLD}/calibration" in context.figures):
        repeated = settings.cross_validation.folds and settings.cross_validation.repeats > 1
        yield Section("out_of_fold", "Risk groups, calibration and net benefit")
        yield Paragraph(
            "These pool the out-of-fold predictions"
            f"{' of the first repeat' if repeated else ''}: each patient's comes from a model that"
            " was fitted without them."
        )
        yield from shown(context, OUT_OF_FOLD, "out of fold")


def section(context: Context) -> Iterator[Part]:
    """It comes before the test patients, since a single split is much noisier."""
    schemes = [scheme for scheme in SCHEMES if scheme in context.tables]
    for scheme in schemes:
        yield from _resampling(context, scheme, leads=scheme == schemes[0])
