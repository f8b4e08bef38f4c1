"""The record of how an analysis was made."""

import hashlib
import platform
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import bencox
from bencox.sampling.gate import JudgedFit
from bencox.settings.resolved import Resolved

PACKAGES = (
    "cmdstanpy",
    "arviz",
    "numpy",
    "scipy",
    "pandas",
    "pyarrow",
    "scikit-survival",
    "matplotlib",
)


class Provenance(Resolved):
    checksums: dict[str, str]
    versions: dict[str, str]


def _files_named(resolved: Resolved) -> Iterator[str | None]:
    yield from (resolved.settings.split.file, resolved.settings.gene_sets)
    yield from (own.file for own in resolved.saved.values())
    yield from (own.weights for own in resolved.published.values())
    for cohort in resolved.cohorts.values():
        yield from (cohort.table, cohort.expression, cohort.gene_list)
        yield from (cohort.sample_sheet, cohort.probes)
        yield cohort.cbioportal.archive if cohort.cbioportal else None
        for block in cohort.blocks.values():
            yield from (block.file, block.sequenced_file)


def one_for_each_folder(resolved: Resolved, checksums: Mapping[str, str]) -> dict[str, str]:
    """The samples' own files are named after patients, so their folder has one checksum."""
    found = dict(checksums)
    for given in filter(None, (cohort.expression for cohort in resolved.cohorts.values())):
        folder = Path(given).expanduser()
        if inside := sorted(file for file in found if folder in Path(file).parents):
            each = "".join(found.pop(file) for file in inside)
            found[str(folder)] = hashlib.sha256(each.encode()).hexdigest()
    return found


def file_names(resolved: Resolved, read: Iterable[str]) -> dict[str, str]:
    """Every spelling of the analysis's paths, each with the name that a shared file has for it.
    A folder tells who ran the analysis and where, and a URL may hold a password."""
    names, owners = dict[str, str](), dict[str, list[Path]]()
    for given in filter(None, [*_files_named(resolved), *read]):
        path = Path(urlsplit(given).path if "://" in given else given).expanduser()
        alike = owners.setdefault(path.name, [])
        alike += [] if path.resolve() in alike else [path.resolve()]
        number = alike.index(path.resolve()) + 1
        name = path.name if number == 1 else f"{path.name} ({number})"
        names |= {own: name for own in (given, str(path), str(path.resolve())) if own != path.name}
    return names


def without_folders(value: Any, names: Mapping[str, str]) -> Any:
    """Text, or JSON's lists and dicts of it, with `file_names` in place of paths."""
    if isinstance(value, dict):
        return {without_folders(k, names): without_folders(own, names) for k, own in value.items()}
    if isinstance(value, list):
        return [without_folders(own, names) for own in value]
    if not (names and isinstance(value, str) and ("/" in value or "\\" in value)):
        return value
    paths = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return re.sub(paths, lambda found: names[found[0]], value)


def versions(verdicts: Sequence[JudgedFit], workflow_engine: Mapping[str, str]) -> dict[str, str]:
    stan = {"stan": verdicts[0].stan_version} if verdicts else {}
    own = {"bencox": bencox.__version__, "python": platform.python_version()}
    return {**own, **workflow_engine, **stan} | {name: version(name) for name in PACKAGES}
