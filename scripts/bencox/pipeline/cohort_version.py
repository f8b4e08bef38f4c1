"""Whether a user's files still hold the cohort that was read from them.

A file's date says too little: an older file may be moved into place, and a new column that
nothing uses is no reason to sample again. So the rule that reads a cohort depends on a version,
which is the files' checksum when they last changed in a way that matters.
"""

import contextlib
import hashlib
import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from bencox.errors import BencoxError
from bencox.files import checksum, read_json, stored, write_json
from bencox.labels import name_key
from bencox.settings.cohorts import CohortSettings

# Snakemake asks for a rule's parameters many times in one run.
file_checksum = cache(checksum)


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def _same_cohort(settings: CohortSettings, stored_file: Path, columns: Sequence[str]) -> bool:
    # Imported here, since Snakemake may be installed alone.
    import numpy as np

    from bencox.cohort.cohort import Cohort
    from bencox.cohort.read import read_cohort

    def content(cohort: Cohort) -> list[object]:
        clinical = cohort.patients.clinical
        return [
            cohort.patients.ids,
            [(name, own.genes, own.absent_is_zero) for name, own in cohort.patients.blocks.items()],
            cohort.outcome.time.tolist(),
            cohort.outcome.event.tolist(),
            None if cohort.outcome.entry is None else cohort.outcome.entry.tolist(),
            [clinical.text(name) if clinical.has(name) else None for name in columns],
            clinical.decimal,
            cohort.record["counts"],
            cohort.record["warnings"],
        ]

    old, fresh = stored(stored_file), read_cohort(settings, used=columns)
    return content(old) == content(fresh) and all(
        np.array_equal(own.values, fresh.patients.blocks[name].values, equal_nan=True)
        for name, own in old.patients.blocks.items()
    )


def cohort_version(
    settings: CohortSettings, files: Sequence[str], stored_file: Path, columns: Sequence[str]
) -> str:
    """`columns` are the clinical ones that some analysis uses. `stored_file` may not exist yet."""
    content = _digest([file_checksum(file) for file in files])
    current = _digest([content, sorted(columns)])
    record_file, memo_file = stored_file.with_suffix(".json"), stored_file.with_suffix(".same.json")
    if not (stored_file.exists() and record_file.exists()):
        return current
    record = read_json(record_file)
    version = record.get("version", current)
    kept = record.get("columns_kept") or columns
    if not set(map(name_key, columns)) <= set(map(name_key, kept)):
        return current
    if not set(map(name_key, record.get("columns_among_genes", []))) <= set(map(name_key, columns)):
        return current
    was_read = _digest([record["checksums"].get(file) for file in files])
    if was_read == content:
        return version
    question = _digest([was_read, content, settings.plain(), sorted(columns)])
    if not (memo_file.exists() and question in (memo := read_json(memo_file))):
        memo = {question: False}
        # The job will explain a fault. Without the packages, or after an upgrade, it reads again.
        with contextlib.suppress(BencoxError, ImportError, AttributeError):
            memo[question] = _same_cohort(settings, stored_file, columns)
        write_json(memo, memo_file)
    return version if memo[question] else current
