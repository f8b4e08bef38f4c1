"""Read a cohort from its source, and decide who is in it."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from bencox.arrays import DAYS_PER_YEAR, Array
from bencox.cohort import cautions
from bencox.cohort.blocks import block_reading, read_blocks, without_block_columns
from bencox.cohort.builtin import read_gse7390
from bencox.cohort.cbioportal import read_study
from bencox.cohort.cohort import Cohort, CohortRecord, Reading
from bencox.cohort.eligibility import about_criteria, judge
from bencox.cohort.observation import (
    about_entry,
    as_observed,
    ever_at_risk,
    read_entry,
    with_events_at_zero,
)
from bencox.cohort.outcome_names import about_outcome
from bencox.cohort.own_files import read_own_files
from bencox.cohort.people import People, Source, one_sample_each
from bencox.cohort.times import check_times_suit_statuses, read_outcome
from bencox.cohort.training import check_training
from bencox.errors import BencoxError, listing
from bencox.files import checksum
from bencox.inputs.expression import Block, choose_genes
from bencox.inputs.gene_labels import read_gene_list
from bencox.inputs.genes import Gene
from bencox.inputs.patients import Patients, natural_order
from bencox.inputs.probes import NO_GENE, SEVERAL_GENES
from bencox.inputs.tissue import Tissue
from bencox.labels import name_key
from bencox.settings.cohorts import CohortSettings, GeneRange
from bencox.survival.outcome import Outcome
from bencox.survival.round_times import supported_years


def _read_source(
    settings: CohortSettings, wanted: Sequence[Gene] | None, used: Collection[str]
) -> Source:
    if settings.transform == "log_cpm":  # a sample's total is over every gene
        wanted = None
    if portal := settings.cbioportal:
        archive = Path(str(portal.archive))
        return read_study(archive, portal.profile, wanted, settings)
    return read_own_files(settings, wanted, used) if settings.table else read_gse7390()


def _checksums(settings: CohortSettings, files: Sequence[str]) -> dict[str, str]:
    found, portal = {str(file): checksum(file) for file in files}, settings.cbioportal
    if (
        portal
        and portal.sha256
        and (actual := found.get(str(portal.archive))) != portal.sha256.lower()
    ):
        raise BencoxError(
            f"{portal.archive} has the checksum {actual or 'of a folder'}, not"
            f" {portal.sha256}. Get the archive that you meant, or change `sha256`."
        )
    return found


def _check_has_genes(expression: Block, wanted: Sequence[Gene] | None) -> None:
    if not choose_genes(expression.take([]), wanted).genes:
        asked = f" asked for ({listing((gene.name for gene in wanted), 3)})" if wanted else ""
        own = expression.first_labels or [gene.name for gene in expression.genes[:3]]
        raise BencoxError(
            f"{expression.origin} has none of the genes{asked}. Its own are named like"
            f" {listing(own)}. List the genes as it names them. If those are Entrez ids, head"
            " their column entrez_id; if they are probes, give the platform's annotation as"
            " `probes`."
        )


def _usable(people: People, settings: CohortSettings) -> tuple[Array, Outcome, dict[str, int]]:
    """The rows that can be analysed, their outcome as it is recorded, and the counts of the rest.
    A patient is counted under the first reason to leave them out."""
    patients, declared = people.patients, settings.outcome
    no_reads = settings.transform == "log_cpm" and ~(patients.expression.values > 0).any(axis=1)
    measured = np.flatnonzero(~(patients.expression.lacking | no_reads))
    eligibility = people.eligibility.take(measured)
    rows = measured[eligibility.eligible]
    clinical = patients.clinical.take(rows)
    days, status = read_outcome(clinical, declared)
    known = np.flatnonzero(status >= 0)
    check_times_suit_statuses(clinical.take(known), days[known], status[known], declared)
    complete = ~np.isnan(days) & (status >= 0)
    if declared.events_at_zero == "keep":
        days = with_events_at_zero(days, status == 1)
    entry = read_entry(clinical, declared) if declared.entry else None
    recorded = Outcome(days, status == 1, entry).take(np.flatnonzero(complete))
    place = f"{clinical.origin}, column '{declared.entry}'"
    at_risk, never = ever_at_risk(recorded, declared, place)
    with_tumour = people.counts["patients_raw"] - people.counts["patients_only_normal"]
    counts = {
        "patients_without_expression": with_tumour - len(measured),
        **eligibility.counts(),
        "patients_missing_outcome": int((~complete).sum()),
        **never,
    }
    return rows[complete][at_risk], recorded.take(np.flatnonzero(at_risk)), counts


def _with_outcome(
    people: People, settings: CohortSettings
) -> tuple[Patients, Outcome, dict[str, int]]:
    """The patients who can be analysed, sorted by id, their outcome as it is recorded, and the
    counts of the flow."""
    patients, declared = people.patients, settings.outcome
    rows, recorded, left_out = _usable(people, settings)
    tissues = [people.samples[row].tissue for row in rows]
    counts = people.counts | left_out
    counts |= {
        "patients": len(rows),
        "patients_by_primary": tissues.count(Tissue.PRIMARY),
        "patients_by_metastasis": tissues.count(Tissue.METASTASIS),
        "patients_by_relapse": tissues.count(Tissue.RELAPSE),
    }
    cautions.require_enough(len(rows), counts, patients.clinical.origin)
    if not recorded.events:
        raise BencoxError(
            f"{patients.clinical.origin}, column '{declared.status}': no events, since no usable "
            f"patient has the status {listing(declared.event)}. Check the outcome's `event`."
        )
    order = sorted(range(len(rows)), key=lambda i: natural_order(patients.ids[rows[i]]))
    return patients.take(rows[order].tolist()), recorded.take(order), counts


def _reading(settings: CohortSettings, patients: Patients, counted_genes: int) -> Reading:
    block = patients.expression
    reading = Reading(
        decimal=settings.decimal,
        sheet=settings.expression_sheet if settings.expression else settings.sheet,
        clinical_sheet=settings.sheet,
        # A sample whose values are all words is annotation too, and its id must not be kept.
        annotation=[
            name for name in block.not_samples.get("annotation", []) if not re.search(r"\d", name)
        ],
    )
    if settings.transform == "log_cpm":
        reading["counted_genes"] = counted_genes
        if isinstance(settings.genes, GeneRange):
            reading["counted_columns"] = settings.genes.plain()
    if settings.blocks:
        reading["blocks"] = {
            name: block_reading(own, patients.blocks[name].classes_left_out)
            for name, own in settings.blocks.items()
        }
    if settings.expression_column:
        reading["expression_column"] = settings.expression_column
    if settings.expression_samples:
        reading["expression_samples"] = settings.expression_samples
    if block.probes:
        genes = {probe: [gene.name, gene.entrez] for probe, gene in block.probes.items()}
        reading["probes"] = {"rule": "mean", "genes": genes}
    return reading


def read_cohort(
    settings: CohortSettings, files: Sequence[str] = (), used: Collection[str] = ()
) -> Cohort:
    """The cohort that `settings` declare. The checksums of `files` go into its record, and `used`
    are the clinical columns that some analysis needs."""
    checksums, declared = _checksums(settings, files), settings.outcome
    wanted = read_gene_list(settings.gene_list) if settings.gene_list else None
    source = _read_source(settings, wanted, used)
    if settings.has_expression:
        _check_has_genes(source.samples.expression, wanted)
    every_row, row_warnings = source.every_row or source.register.clinical, source.warnings
    eligibility = judge(source.samples.clinical, every_row, settings)
    people, columns_unread = one_sample_each(source, eligibility), source.columns_unread
    profiles, register = source.profiles, source.register
    del source  # a transcriptome is large
    patients, recorded, counts = _with_outcome(people, settings)
    outcome, window_counts = as_observed(recorded, declared.censor_years)
    counts |= window_counts | {"events": outcome.events}
    if not outcome.events:
        raise BencoxError(
            f"{patients.clinical.origin}: no event falls within `censor_years`; the first is at"
            f" {recorded.time[recorded.event].min() / DAYS_PER_YEAR:.3g} years. Raise it, or check"
            " the outcome's `unit`."
        )
    samples = dict(zip(people.patients.ids, people.samples, strict=True))
    del people
    blocks, block_counts, block_warnings = read_blocks(
        settings, profiles, register, samples, patients
    )
    clinical = without_block_columns(patients.clinical, settings, used)
    columns_unread |= len(clinical.header) < len(patients.clinical.header)
    # The config refuses the time and the status by name; the entry may be a covariate too.
    covariates = [name for name in used if name_key(name) not in map(name_key, declared.columns)]
    patients = Patients(patients.blocks | blocks, clinical)
    checked = check_training(patients, recorded, declared, covariates, settings.transform, wanted)
    expression = checked.patients.expression
    for reason in ("annotation", "absent", "duplicate", "unnamed"):
        counts[f"genes_{reason}"] = len(expression.left_out.get(reason, []))
    for reason in (NO_GENE, SEVERAL_GENES) if settings.probes else ():
        counts[f"genes_{reason}"] = len(expression.left_out[reason])
    counts["genes_raw"] = len(expression.genes)
    warnings = [
        *checked.warnings,
        *about_outcome(clinical, recorded.event, declared),
        *row_warnings,
        *about_criteria(register.clinical, settings),
        *about_entry(counts, declared),
        *cautions.about_patients(counts),
        *block_warnings,
    ]
    for name, own in block_counts.items():
        block = checked.patients.blocks[name]
        own = {"features_raw": len(block.genes), "patients_lacking": int(block.lacking.sum())} | own
        counts |= {f"{name}:{key}": count for key, count in own.items()}
    labels = ", ".join(map(str, declared.event))
    within = f", within {declared.censor_years:g} years" if declared.censor_years else ""
    set_aside = set(map(name_key, expression.left_out.get("annotation", [])))
    record = CohortRecord(
        counts=counts,
        counted=f"{outcome.events:,} events: {labels}{within}",
        event=labels,
        status=declared.status,
        transform=settings.transform,
        id=settings.id,
        reading=_reading(settings, checked.patients, checked.counted_genes),
        warnings=warnings,
        named_patients=checked.named_patients,
        columns_kept=clinical.header if columns_unread else None,
        columns_among_genes=[name for name in used if name_key(name) in set_aside],
        checksums=checksums,
        supported_years=supported_years(outcome.time),
    )
    return Cohort(checked.patients, outcome, record)
