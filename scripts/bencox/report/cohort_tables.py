"""Who was analysed: the flow of patients and genes, and the patients' characteristics."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from bencox.arrays import DAYS_PER_YEAR, Array
from bencox.cohort.cohort import Cohort
from bencox.cohort.eligibility import INELIGIBLE, UNKNOWN
from bencox.cohort.outcome import event_in_words, events_by_cause
from bencox.errors import CannotFit
from bencox.inputs.patients import natural_order
from bencox.labels import label_key
from bencox.prepare.covariates import covariate_cells, covariate_numbers, learn_covariate
from bencox.prepare.gene_filter import Filtered
from bencox.prepare.scaling import Scaling
from bencox.prepare.split import INCOMPLETE, UNLISTED, analysed
from bencox.prepare.unusual_values import UnusualValue, unusual_values
from bencox.settings.cohorts import EXPRESSION, Causes, CovariateSettings
from bencox.settings.labels import Labels
from bencox.survival.followup import median_follow_up
from bencox.survival.outcome import Outcome

Declared = Mapping[str, CovariateSettings]
MISSING_ROW = ", missing and imputed"  # after a covariate's name


def median_follow_up_years(outcome: Outcome) -> float:
    return median_follow_up(outcome.time, outcome.event, outcome.entry) / DAYS_PER_YEAR


def _patient_counts(cohort: Cohort, labels: Array) -> dict[str, float]:
    """The cohort's own flow, and then the step to those whom the split takes, if there is one."""
    counts, kept = cohort.record["counts"], analysed(labels)
    items: dict[str, float] = {key: n for key, n in counts.items() if not key.startswith("genes")}
    if kept.all():
        return items
    del items["events"]
    items = {"patients_in_cohort" if key == "patients" else key: n for key, n in items.items()}
    for name, block in cohort.patients.blocks.items():
        if name != EXPRESSION:
            items[f"{name}:patients_lacking"] = int(block.lacking[kept].sum())
    for item, label in (("patients_incomplete", INCOMPLETE), ("patients_not_in_split", UNLISTED)):
        if count := int((labels == label).sum()):
            items[item] = count
    return items | {"patients": int(kept.sum()), "events": int(cohort.outcome.event[kept].sum())}


def cohort_table(
    cohort: Cohort, labels: Array, gene_counts: Mapping[str, int], causes: Causes | None
) -> pd.DataFrame:
    kept = analysed(labels)
    items, outcome = _patient_counts(cohort, labels), cohort.outcome.take(kept)
    if causes:
        clinical = cohort.patients.clinical.take(np.flatnonzero(kept))
        known = events_by_cause(clinical, outcome.event, causes.only(Causes, unknown="censor"))
        items |= {f"events_of_{cause}": int(mask.sum()) for cause, mask in known.items()}
        items["events_unknown_cause"] = int(
            outcome.events - sum(mask.sum() for mask in known.values())
        )
    if cohort.patients.study is None:  # each study's is among its characteristics
        items["median_follow_up_years"] = round(median_follow_up_years(outcome), 3)
    items.setdefault("patients_not_in_split", 0)
    for part in ("train", "test"):
        if (members := labels == part).any():
            items[part] = int(members.sum())
            items[f"{part}_events"] = int(cohort.outcome.event[members].sum())
    items |= {key: n for key, n in cohort.record["counts"].items() if key.startswith("genes")}
    items |= dict(gene_counts)

    def block_of(item: str) -> str:
        return "" if item.startswith((INELIGIBLE, UNKNOWN)) else item.rpartition(":")[0]

    names = sorted(items, key=block_of)  # each block's last, together
    return pd.DataFrame(
        {"item": names, "value": pd.Series([items[name] for name in names], dtype=object)}
    )


def feature_counts(filtered: Filtered) -> dict[str, int]:
    """The filter's counts of genes, and of what it left out and kept of each other block."""
    counts = dict(filtered.counts)
    for name in (name for name in filtered.blocks if name != EXPRESSION):
        for reason, features in filtered.left_out[name].items():
            counts[f"{name}:features_{reason}"] = len(features)
        counts[f"{name}:features_kept"] = len(filtered.blocks[name].genes)
    return counts


def feature_table(cohort: Cohort, filtered: Filtered) -> pd.DataFrame:
    """Every feature that was asked for, and why it is left out if it is."""
    rows = []
    for name, block in cohort.patients.blocks.items():
        altered = filtered.patients_altered.get(name, {})
        kept = [gene.name for gene in filtered.blocks[name].genes]
        rows += [(name, feature, True, "", altered.get(feature)) for feature in kept]
        for reasons, counts in ((filtered.left_out[name], altered), (block.left_out, {})):
            rows += [
                (name, feature, False, reason.replace("_", " "), counts.get(feature))
                for reason, features in reasons.items()
                for feature in features
            ]
    table = pd.DataFrame(rows, columns=["block", "feature", "kept", "reason", "patients_altered"])
    return table.astype({"patients_altered": "Int64"})


def _quartiles(values: Array, digits: int) -> str:
    median, lower, upper = np.quantile(values, [0.5, 0.25, 0.75])
    return f"{median:.{digits}g} ({lower:.{digits}g} to {upper:.{digits}g})"


class _Row(NamedTuple):
    key: str  # with the config's names and the file's levels
    label: str


def _plain(text: str) -> _Row:
    return _Row(text, text)


def _in_order(levels: Iterable[str], declared: CovariateSettings) -> list[str]:
    """The reference level first, as in the hazard ratios."""
    reference = None if declared.reference is None else label_key(declared.reference)
    return sorted(levels, key=lambda key: (key != reference, natural_order(key)))


def _characteristics(
    cohort: Cohort,
    rows: Array,
    covariates: Declared,
    spellings: dict[tuple[str, str], str],
    labels: Labels,
) -> Iterator[tuple[_Row, str]]:
    """`spellings` gathers the levels' names, so that one level is one row in every cohort."""

    def share(mask: Array) -> str:
        return f"{mask[rows].sum():,} ({mask[rows].mean():.1%})"

    clinical, outcome = cohort.patients.clinical, cohort.outcome.take(rows)
    follow_up = median_follow_up_years(outcome)
    yield _plain("Patients"), f"{rows.sum():,}"
    yield _plain("Event"), event_in_words(cohort.record)
    yield _plain("Events"), share(cohort.outcome.event)
    yield (
        _plain(f"Median follow-up{'' if cohort.outcome.entry is None else ' from entry'}, years"),
        "not reached" if np.isnan(follow_up) else f"{follow_up:.1f}",
    )
    if outcome.entry is not None:
        entry = _quartiles(outcome.entry / DAYS_PER_YEAR, 3)
        yield _plain("Entry, years, median (quartiles)"), entry
    for name, block in cohort.patients.blocks.items():
        if name != EXPRESSION and block.lacking.any():
            lacking = block.lacking[rows].sum()
            row = _Row(f"Lacking the block {name}", f"No data on {labels.block(name, False)}")
            yield row, f"{lacking:,} ({lacking / rows.sum():.1%})"
    for name, declared in covariates.items():
        label, cells = labels.covariate(name), covariate_cells(clinical, declared)
        gaps, keys = np.array([not cell for cell in cells]), np.array(list(map(label_key, cells)))
        if declared.type == "categorical":
            spelling = {label_key(cell): cell for cell in sorted(cells, reverse=True) if cell}
            for key in _in_order(spelling, declared):
                level = spellings.setdefault((name, key), spelling[key])
                row = _Row(f"{name}: {level}", f"{label}: {labels.level(name, level, False)}")
                yield row, share(keys == key)
        elif len(known := covariate_numbers(clinical, declared)[rows & ~gaps]):
            row = _Row(f"{name}, median (quartiles)", f"{label}, median (quartiles)")
            yield row, _quartiles(known, 4)
        if gaps.any():
            yield _Row(name + MISSING_ROW, label + MISSING_ROW), share(gaps)


def characteristics_table(
    cohort: Cohort,
    sets: Array,
    covariates: Declared,
    external: Mapping[str, tuple[Cohort, Declared]],
    labels: Labels,
) -> pd.DataFrame:
    """`external` has each external cohort by its name, with the covariates as it declares them."""
    spellings: dict[tuple[str, str], str] = {}
    if len(kept := np.flatnonzero(analysed(sets))) < len(sets):
        cohort, sets = cohort.take(kept), sets[kept]
    groups = {} if cohort.patients.study is not None else {"all": np.ones(len(sets), bool)}
    if (sets == "test").any() and (sets == "train").any():
        groups |= {"train": sets == "train", "test": sets == "test"}
    columns = {
        name: dict(_characteristics(cohort, rows, covariates, spellings, labels))
        for name, rows in groups.items()
    }
    for name, study in cohort.studies():
        own = _characteristics(study, np.ones(len(study), bool), covariates, spellings, labels)
        columns[f"study: {name}"] = dict(own)
    for name, (other, declared) in external.items():
        everyone = np.ones(len(other), bool)
        own = _characteristics(other, everyone, declared, spellings, labels)
        columns[f"external: {name}"] = dict(own)
    order = list(dict.fromkeys(row for column in columns.values() for row in column))
    cells = {name: [column.get(row) for row in order] for name, column in columns.items()}
    keys, printed = zip(*order, strict=True)
    return pd.DataFrame({"characteristic": keys, **cells, "label": printed})


def missing_counts(characteristics: pd.DataFrame) -> dict[str, int]:
    """By covariate, from that table: how many of the cohort's own patients lack it."""
    own = characteristics.set_index("characteristic").filter(regex="^all$|^study: ")
    return {
        name.removesuffix(MISSING_ROW): sum(
            int(cell.split()[0].replace(",", "")) for cell in own.loc[name].dropna()
        )
        for name in own.index
        if name.endswith(MISSING_ROW)
    }


def unusual_value_table(
    cohort: Cohort, blocks: Mapping[str, Scaling], covariates: Declared
) -> pd.DataFrame:
    numeric = []
    for name, declared in covariates.items():
        if declared.type == "numeric":
            with contextlib.suppress(CannotFit):  # a saved model can do with a constant one
                numeric.append(learn_covariate(name, declared, cohort.patients.clinical))
    return pd.DataFrame(
        unusual_values(cohort.patients, blocks, numeric), columns=UnusualValue._fields
    )
