"""How well the models predict for the test patients, and in other cohorts."""

from collections.abc import Iterator

import pandas as pd

from bencox.errors import BencoxError, counted
from bencox.evaluation.curves import decision_curves, time_curves
from bencox.evaluation.prediction_table import prediction_rows
from bencox.evaluation.views import performance_tables
from bencox.report.context import Context
from bencox.report.display import labelled
from bencox.report.document import Part, Section, Table
from bencox.report.evidence import ON_TEST
from bencox.report.metric_tables import metric_tables
from bencox.report.sources import Sources, Tables
from bencox.report.summary import event_in_report
from bencox.report.topics.predictions import shown
from bencox.settings.resolved import OUT_OF_FOLD, TEST

BOOTSTRAP = "With 95% bootstrap intervals."
EXTERNAL = ["model", "dataset", "standardise", "genes", "genes_missing", "weight_missing"]


def tables(sources: Sources) -> Tables:
    records = [record for own in sources.applied.values() for record in own.records.values()]
    if not (parts := sources.predictions.held_out()):  # there are no test patients either
        reasons = " ".join(note for record in records for note in record["warnings"])
        raise BencoxError(f"{reasons} Add what the cohorts lack, or remove them from `external`.")
    rows = prediction_rows(parts).drop(columns=["repeat", "fold", "clinical_score"])
    last = [name for name in ("entry_days", "risk_group") if name in rows]
    external = [record["external"] for record in records if "external" in record]
    judged = sources.predictions.validation()
    return performance_tables(sources.results) | {
        "predictions": rows[[*rows.columns.drop(last), *last]],
        "time_curves": time_curves(judged),
        "decision_curves": decision_curves(judged),
        "external": pd.DataFrame(external, columns=None if external else EXTERNAL),
    }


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
            "Scaled": scored["standardise"].map(scaling),
        }
    )
    there, here = (
        event_in_report(context.resolved, own)
        for own in (dataset, context.resolved.settings.cohort)
    )
    of_genes = table.columns[1:]
    table[of_genes] = table[of_genes].astype(object).where(scored["genes"] > 0, axis=0)
    return Table(
        "external_cohort",
        f"What {labels.cohort(dataset, start=False)} holds and lacks.",
        labelled(table.dropna(axis=1, how="all"), labels),
        f"Of its {first['patients_raw']:,.0f} patients, {first['patients']:,.0f} were analysed,"
        f" with {counted(first['events'], 'event')}. The event there is {there}; in training, it"
        f" is {here}. Weight is the share of the sum of absolute {noun} coefficients.",
        [
            f"{labels.the_model(row['model'], start=True)} was not scored: {row['not_scored']}."
            for row in rows.dropna(subset="not_scored").to_dict("records")
        ],
    )


def section(context: Context) -> Iterator[Part]:
    if context.has_test:
        yield Section("test", "The test patients")
        yield from _on_dataset(context, TEST, ON_TEST)
        led = f"{OUT_OF_FOLD}/calibration" in context.figures
        yield from shown(context, TEST, ON_TEST, brief=led)
    for entry in context.resolved.settings.external:
        name = context.labels.cohort(entry.cohort, start=False)
        yield Section("external", f"External validation: {name}")
        yield _what_the_cohort_holds(context, entry.cohort)
        yield from _on_dataset(context, entry.cohort, f"in {name}")
        yield from shown(context, entry.cohort, f"in {name}")
