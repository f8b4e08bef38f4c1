"""Who was analysed, and who and what was left out."""

import math
from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from bencox.cohort.eligibility import INELIGIBLE
from bencox.figures.flow import Resampling, flow_diagram
from bencox.figures.style import Drawings
from bencox.report.context import Context
from bencox.report.count_names import count_name
from bencox.report.document import Part, Table
from bencox.settings.cohorts import ALL
from bencox.settings.criteria_wording import ineligible_in_words
from bencox.settings.labels import Labels

SETS = {"label": "Characteristic", "all": "All", "train": "Training", "test": "Test"}
MOST_COLUMNS = 6


def _says_something(item: str, counts: Mapping[str, float]) -> bool:
    """A zero does only for a step that the config asks for, and "everyone" never does."""
    if item in ("train", "train_events") and counts["train"] == counts["patients"]:
        return False
    if item in ("test", "test_events") and counts["test"] == counts["patients"]:
        return False
    if item == "patients_by_primary" and counts[item] >= counts["patients"]:
        return any(counts.get(f"patients_by_{kind}") for kind in ("metastasis", "relapse"))
    asked = (":features_kept", "patients_censored_administratively")
    return bool(counts[item]) or item.endswith(asked) or item.startswith(INELIGIBLE)


def count_table(counts: Mapping[str, float], labels: Labels) -> pd.DataFrame:
    names = {item: count_name(item, labels) for item in counts if _says_something(item, counts)}
    values: dict[str, object] = {item: counts[item] for item in names}
    if (follow_up := "median_follow_up_years") in names:
        if "patients_entered_late" in counts:
            names[follow_up] = names[follow_up].replace(",", " from entry,", 1)
        years = counts[follow_up]
        values[follow_up] = "not reached" if pd.isna(years) else f"{years:.1f}"
    return pd.DataFrame({"Item": names.values(), "Value": values.values()})


def characteristics(table: pd.DataFrame, labels: Labels) -> pd.DataFrame:
    sets = [name for name in table if name not in ("characteristic", "label")]
    nobody = table[sets].fillna("").isin(["", "0 (0.0%)"]).all(axis=1)
    table = table.copy()
    for name in sets:  # one without a label keeps its own statuses
        other = name.removeprefix("external: ")
        if event := labels.causes.get(ALL) if other == name else labels.events.get(other):
            table.loc[table["characteristic"] == "Event", name] = event
    shown = table.loc[~nobody | table["characteristic"].eq("Events"), ["label", *sets]]
    shown = shown.replace(r"^(\S+) \((\S+ to \S+)\)$", r"\1\n\2", regex=True)  # the quartiles
    headings = {name: labels.cohort(name.removeprefix("external: ")) for name in sets}
    headings |= {
        own: labels.study(own.removeprefix("study: ")) for own in sets if own.startswith("study: ")
    }
    return shown.rename(columns=headings | SETS)


def section(context: Context) -> Iterator[Part]:
    counts = context.counts
    order = "A patient who met several reasons for exclusion is counted under the first."
    yield from context.figure(
        "flow", "Flow of patients.", order if counts["patients"] < counts["patients_raw"] else ""
    )
    table = characteristics(context.tables["characteristics"], context.labels)
    beside_development = context.develops and table.shape[1] > 2
    key = "compared_characteristics" if beside_development else "characteristics"
    parts = np.array_split(
        np.arange(1, table.shape[1]), math.ceil((table.shape[1] - 1) / MOST_COLUMNS)
    )
    for number, columns in enumerate(parts):
        title = "Characteristics of the patients" + (
            ", by study" if context.resolved.studies else ""
        )
        yield Table(key, f"{title}{', continued' if number else ''}.", table.iloc[:, [0, *columns]])
    yield Table(
        "counts",
        f"Patients and {context.noun}s analysed and left out.",
        count_table(context.counts, context.labels),
    )


def figures(context: Context) -> Drawings:
    resolved, labels = context.resolved, context.labels
    own = resolved.settings.cross_validation
    validation = Resampling(own.folds, own.repeats, own.group, resolved.recalibration_folds)
    external = {name: record["counts"] for name, record in context.external.items()}
    criteria, cohort = ineligible_in_words(resolved.cohort, labels), resolved.settings.cohort
    for study in resolved.studies:  # each has its own criteria
        criteria |= {
            own: f"Ineligible by {labels.column(own, False)}"
            for own in resolved.cohorts[study].include
        }
    yield "flow", flow_diagram(cohort, context.counts, criteria, validation, external, labels)
