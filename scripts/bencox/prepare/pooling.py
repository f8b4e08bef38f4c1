"""Join studies into one cohort. Their values stay as they were read, beside each patient's study:
scaling is learned in training, like any other."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from statistics import median_low

import numpy as np

from bencox.cohort.cohort import Cohort, CohortRecord
from bencox.cohort.outcome import events_by_cause
from bencox.errors import BencoxError
from bencox.inputs.columns import Columns
from bencox.inputs.expression import Block, choose_genes
from bencox.inputs.genes import Gene, match_genes
from bencox.inputs.limits import check_limit
from bencox.inputs.patients import Patients
from bencox.labels import name_key
from bencox.prepare.alterations import CODING_IN_WORDS, coding_of
from bencox.prepare.covariates import covariate_cells, covariate_numbers
from bencox.prepare.study_checks import check_studies_apart
from bencox.settings.cohorts import EXPRESSION, Causes, CohortSettings, CovariateSettings
from bencox.settings.resolved import PoolSettings
from bencox.settings.studies import CAUSE, STUDY
from bencox.survival.outcome import Outcome

Studies = Mapping[str, Cohort]


def all_features(blocks: Mapping[str, Block]) -> tuple[list[Gene], dict[str, list[int]]]:
    """Every feature once, and where each study's are among them. A study that gives both a symbol
    and an id links those that give only one, so such studies come first."""

    def fewest_aliases_last(name: str) -> int:
        return -max((gene.aliases for gene in blocks[name].genes), default=0)

    genes, places = list[Gene](), {}
    for name in sorted(blocks, key=fewest_aliases_last):
        own, found = blocks[name].genes, list[int]()
        for gene, at in zip(own, match_genes(own, genes), strict=True):
            if at is None:
                at = len(genes)
                genes.append(gene)
            known = genes[at]
            genes[at] = Gene(known.name, known.entrez or gene.entrez, known.ensembl or gene.ensembl)
            found.append(at)
        places[name] = found
    return genes, places


def _check_codings(name: str, blocks: Mapping[str, Block]) -> None:
    codings = {own: study for study, block in blocks.items() if (own := coding_of(block.values))}
    if len(codings) > 1:
        ways = " and ".join(f"{CODING_IN_WORDS[own]} in {study}" for own, study in codings.items())
        raise BencoxError(
            f"the block {name} seems to hold {ways}. Copy number keeps its unit, so give it alike"
            " in every study; or declare it as `kind: continuous`, which is scaled within each."
        )


def _block(name: str, studies: Studies, ids: list[str], origin: str) -> Block:
    blocks = {
        k: own.patients.blocks[name] for k, own in studies.items() if name in own.patients.blocks
    }
    first = next(iter(blocks.values()))
    if first.kind == "copy_number":
        _check_codings(name, blocks)
    genes, places = all_features(blocks)
    check_limit(origin, "expression values", len(ids) * len(genes))
    values = np.full((len(ids), len(genes)), np.nan, np.float32)
    study = np.repeat(list(studies), list(map(len, studies.values())))
    for key, own in blocks.items():
        rows = np.flatnonzero(study == key)
        if own.absent_is_zero:
            values[rows[~own.lacking]] = 0
        values[np.ix_(rows, np.array(places[key], int))] = own.values
    fewest = max(own.min_patients for own in blocks.values())
    pooled = Block(origin, ids, genes, values, kind=first.kind, min_patients=fewest, study=study)
    return choose_genes(pooled, None)  # which tells apart the genes that share a symbol


def _cells(clinical: Columns, declared: CovariateSettings) -> list[str]:
    """Without the study's own codes for missing, and its decimal mark."""
    if declared.type == "categorical":
        return covariate_cells(clinical, declared)
    numbers = covariate_numbers(clinical, declared).tolist()
    return ["" if np.isnan(number) else repr(number) for number in numbers]


def _columns(
    name: str, study: Cohort, declared: CohortSettings, settings: PoolSettings
) -> Iterator[tuple[str, list[str]]]:
    """One that a study neither declares nor has is missing throughout."""
    clinical, own = study.patients.clinical, declared.declared_covariates
    yield STUDY, [name] * len(study)
    for key, item in settings.columns.items():
        source = own.get(key, item)
        found = key in own or clinical.has(source.column)
        yield item.column, _cells(clinical, source) if found else [""] * len(study)
    if settings.cohort.outcome.causes and (causes := declared.outcome.causes):
        known = events_by_cause(
            clinical, study.outcome.event, causes.only(Causes, unknown="censor")
        )
        yield CAUSE, np.select(list(known.values()), list(known), "").tolist()


def _clinical(studies: Studies, settings: PoolSettings, origin: str) -> Columns:
    header, rows, places = list[str](), list[list[str]](), list[str]()
    for name, study in studies.items():
        each = _columns(name, study, settings.studies[name], settings)
        columns = {name_key(heading): (heading, cells) for heading, cells in each}
        header = [heading for heading, _ in columns.values()]
        rows += map(list, zip(*(cells for _, cells in columns.values()), strict=True))
        places += [f"study {name}, {place}" for place in study.patients.clinical.places]
    return Columns(origin, header, rows, places)


def _outcome(each: Sequence[Outcome]) -> Outcome:
    entry = np.hstack([np.zeros(len(own)) if own.entry is None else own.entry for own in each])
    time, event = np.hstack([own.time for own in each]), np.hstack([own.event for own in each])
    return Outcome(time, event, entry if entry.any() else None)


def _counts(studies: Studies, patients: Patients) -> dict[str, int]:
    """The patients' add up, in the order of their flow. The features' are of the pool."""
    counts = Counter[str]()
    for study in studies.values():
        counts.update(
            {k: n for k, n in study.record["counts"].items() if not k.startswith("genes")}
        )
    order = list(next(iter(studies.values())).record["counts"])
    last = order[order.index("patients") :]
    found = {key: counts[key] for key in sorted(counts, key=last.__contains__)}
    found["genes_raw"] = len(patients.expression.genes)
    for name, block in patients.blocks.items():
        if name != EXPRESSION:
            found[f"{name}:features_raw"] = len(block.genes)
            found[f"{name}:patients_lacking"] = int(block.lacking.sum())
    return {"studies": len(studies)} | found


def pool_studies(name: str, studies: Studies, settings: PoolSettings) -> Cohort:
    origin, declared, notes = f"the cohort {name}", settings.cohort, check_studies_apart(studies)
    ids = [patient for study in studies.values() for patient in study.patients.ids]
    if len(set(ids)) < len(ids):  # as when two studies number their patients from 1
        ids = [f"{key}:{patient}" for key, own in studies.items() for patient in own.patients.ids]
    blocks = {key: _block(key, studies, ids, origin) for key in (EXPRESSION, *declared.blocks)}
    patients = Patients(blocks, _clinical(studies, settings, origin))
    outcome = _outcome([study.outcome for study in studies.values()])
    records = {key: study.record for key, study in studies.items()}
    # New patients are read as the studies were, as far as those agree.
    transforms = {own["transform"] for own in records.values()}
    readings = [own["reading"].get("blocks", {}) for own in reversed(records.values())]
    event = ", ".join(map(str, declared.outcome.event))
    record = CohortRecord(
        counts=_counts(studies, patients),
        counted=f"{outcome.events:,} events in {len(studies)} studies",
        event=event,
        status=declared.outcome.status,
        transform=transforms.pop() if len(transforms) == 1 else "none",
        id=next(iter(records.values()))["id"],
        reading={"blocks": {key: own for found in readings for key, own in found.items()}},
        warnings=notes,
        named_patients=[],
        columns_kept=None,
        checksums={
            file: found for own in records.values() for file, found in own["checksums"].items()
        },
        # Each study is judged alone, so the horizon must suit most of them.
        supported_years=median_low(own["supported_years"] for own in records.values()),
        studies=records,
    )
    return Cohort(patients, outcome, record)
