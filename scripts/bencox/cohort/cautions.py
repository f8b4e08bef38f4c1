"""What looks wrong with a cohort that can be read."""

from collections.abc import Iterator, Mapping

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from bencox.arrays import DAYS_PER_YEAR, Array, chunks, evenly_spaced
from bencox.cohort.cohort import FEWEST_PATIENTS
from bencox.cohort.eligibility import INELIGIBLE, UNKNOWN
from bencox.errors import BencoxError, counted, joined, listing
from bencox.inputs.expression import Block, term_name
from bencox.inputs.genes import looks_like_date
from bencox.inputs.transforms import LARGEST_LOG
from bencox.labels import name_key
from bencox.settings.cohorts import OutcomeSettings
from bencox.survival.outcome import Outcome

HEAVY_LOSS = 0.1
# No gene's ranks come near this correlation with the times. So many patients are enough to see it.
NEAR_COPY, PATIENTS_TO_RANK = 0.8, 400
# Mistaking the unit of time multiplies or divides every time by 4 or more.
SHORTEST_STUDY_YEARS, LONGEST_STUDY_YEARS, LONGEST_MEDIAN_YEARS = 1, 50, 25
LOSSES = {
    "patients_only_normal": "with only normal tissue or cultures",
    "patients_without_expression": "without expression",
    "patients_missing_outcome": "without a time or status",
    "patients_nonpositive_time": "with no follow-up",
    "patients_missing_entry": "without a time of entry",
    "patients_entry_not_before_exit": "who entered at or after their last time",
    "patients_entry_after_censoring": "who entered after `censor_years`",
}


def losses(counts: Mapping[str, int], by_design: bool = False) -> dict[str, int]:
    """How many patients are left out, by the reason in words; the ineligible only `by_design`."""
    found = {}
    for key, count in counts.items():
        if key in LOSSES:
            found[LOSSES[key]] = count
        elif key.startswith(UNKNOWN):
            found[f"without a value of {key.removeprefix(UNKNOWN)}"] = count
        elif key.startswith(INELIGIBLE) and by_design:
            found[f"ineligible by {key.removeprefix(INELIGIBLE)}"] = count
    return {words: count for words, count in found.items() if count}


def require_enough(patients: int, counts: Mapping[str, int], origin: str) -> None:
    if patients < FEWEST_PATIENTS:
        left_out = [f"{n:,} {why}" for why, n in losses(counts, by_design=True).items()]
        raise BencoxError(
            f"{origin}: {counted(patients, 'patient')} can be analysed, and bencox needs"
            f" {FEWEST_PATIENTS}. Left out: {', '.join(left_out) or 'none'}."
        )


def about_times(days: Array, settings: OutcomeSettings, key: str) -> Iterator[str]:
    """`key` is where the user declared their unit. Without one, no time is unusual."""
    if not (settings.unit or settings.dates):
        return
    longest, median = days.max() / DAYS_PER_YEAR, np.median(days) / DAYS_PER_YEAR
    if not SHORTEST_STUDY_YEARS <= longest <= LONGEST_STUDY_YEARS or median > LONGEST_MEDIAN_YEARS:
        doubt = "dates are right" if settings.dates else f"`{key}` is really {settings.unit}"
        yield (
            f"The times have a median of {median:,.3g} years and reach {longest:,.3g}, which is"
            f" unusual for a study. Check that the outcome's {doubt}."
        )


def about_patients(counts: Mapping[str, int]) -> Iterator[str]:
    lost = sum(losses(counts).values())
    ineligible = sum(losses(counts, by_design=True).values()) - lost
    if lost > HEAVY_LOSS * (everyone := counts["patients_raw"] - ineligible):
        reasons = joined([f"{count:,} {words}" for words, count in losses(counts).items()])
        who = "patients who may be eligible" if ineligible else "patients"
        yield (
            f"{lost:,} of {everyone:,} {who} ({lost / everyone:.0%}) are left out: {reasons}."
            " Those who remain may differ from them."
        )
    elif without_tumour := counts["patients_only_normal"]:
        yield f"{counted(without_tumour, 'patient')} had only normal tissue or cultures."
    if (strangers := counts["samples_without_clinical_data"]) > HEAVY_LOSS * counts["patients"]:
        yield (
            f"{counted(strangers, 'sample')} match no id of the clinical table, and are left out."
            " If they belong to the study, spell their ids alike in both files."
        )
    primary = "an eligible primary" if any(INELIGIBLE in key for key in counts) else "a primary"
    for tissue in ("metastasis", "relapse"):
        if count := counts[f"patients_by_{tissue}"]:
            yield (
                f"For {counted(count, 'patient')} without {primary} sample, a {tissue} stands in."
                " It was taken later, and from those whose cancer came back or spread, so it may"
                " give the outcome away."
            )


def about_genes(block: Block) -> Iterator[str]:
    if dates := [gene.name for gene in block.genes if looks_like_date(gene.name)]:
        yield (
            f"Gene names look like spreadsheet dates: {listing(dates)}. Restore the symbols (such"
            " as SEPT2 or MARCH1)."
        )
    for reason, words in (
        ("absent", "Listed genes that are not in the data"),
        ("duplicate", "Repeats of a gene, left out for its first"),
        ("annotation", "Left out of the features, as annotation or a copy of the outcome"),
    ):
        if names := block.left_out.get(reason):
            yield f"{words} ({len(names):,}): {listing(names)}."


def about_block(block: Block) -> Iterator[str]:
    if lacking := int(block.lacking.sum()):
        who = f"{lacking:,} of {len(block.ids):,} patients"
        if block.bare_list:
            yield (
                f"{who} have no row in the list, and nothing says whether they were sequenced. They"
                " stay in the cohort with their mutations unknown. If everyone was sequenced, set"
                " the block's `sequenced: all`; or give it a file that lists those who were."
            )
        else:
            yield f"{who} have no values. They stay in the cohort, with the block unknown."
    if block.kind == "continuous" and np.nanmin(block.values) >= 0:
        known = block.values[~np.isnan(block.values)]
        if np.quantile(known, 0.99) > LARGEST_LOG and known.max() > 100:
            yield (
                f"Values reach {known.max():,.0f} and look unlogged. Take their logarithm, or use"
                " models with `scaling: robust`."
            )
    yield from about_genes(block)


def about_near_copies(blocks: Mapping[str, Block], outcome: Outcome) -> Iterator[str]:
    """Such as the time to relapse, or the log of the time, among the genes."""
    rows, names = evenly_spaced(len(outcome), PATIENTS_TO_RANK), []
    time = rankdata(outcome.time[rows])
    tests = max(sum(len(block.genes) for block in blocks.values()), 1)
    for name, block in blocks.items():
        for part in chunks(len(block.genes), len(rows)):
            values = block.values[rows, part]
            known = ~np.isnan(values)
            count = known.sum(axis=0)
            ranks = known * (rankdata(np.where(known, values, np.inf), axis=0) - (count + 1) / 2)
            times = known * (time[:, None] - time @ known / np.maximum(count, 1))
            most = np.linalg.norm(ranks, axis=0) * np.linalg.norm(times, axis=0)
            # Among few patients, one of many features may follow the times by chance.
            by_chance = np.tanh(-ndtri(1e-4 / tests) / np.sqrt(np.maximum(count - 3, 1e-9)))
            near = np.abs((ranks * times).sum(axis=0)) > np.maximum(NEAR_COPY, by_chance) * most
            near &= count > 3
            names += [term_name(name, block.genes[part][i].name) for i in np.flatnonzero(near)]
    if names:
        yield (
            f"The ranks of {listing(names)} nearly equal those of the follow-up time. A column that"
            " was not known at the start, such as another endpoint, gives the outcome away and"
            " makes every result too good. Remove it from the features."
        )


def equal_outcome(features: Array, outcome: Outcome) -> Array:
    """A mask of the columns that are the time, in any unit, or the status."""
    found = np.zeros(features.shape[1], bool)
    targets = np.column_stack([outcome.time, outcome.event]).astype(float)
    targets -= targets.mean(axis=0)
    # With few events, a nearly silent gene can follow them by chance.
    targets[:, 1] *= min(outcome.events, len(outcome) - outcome.events) >= 10
    for part in chunks(len(found), len(features)):
        values = np.nan_to_num(features[:, part]).astype(float)
        values -= values.mean(axis=0)
        most = np.outer(np.linalg.norm(values, axis=0), np.linalg.norm(targets, axis=0))
        found[part] = (np.abs(values.T @ targets) > 0.9999 * most).any(axis=1)
    return found


def copies_of_outcome(block: Block, outcome: Outcome, settings: OutcomeSettings) -> list[int]:
    """The features that are the time or the status, by their name or by their values."""
    names, found = set(map(name_key, settings.columns)), equal_outcome(block.values, outcome)
    return [i for i, gene in enumerate(block.genes) if found[i] or name_key(gene.name) in names]
