"""What a saved model needs of a cohort, read from its file when the config is."""

import json
import zipfile
import zlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from bencox.errors import ConfigError, listing
from bencox.labels import name_key
from bencox.settings.cohorts import ALL, EXPRESSION, CohortSettings, CovariateSettings
from bencox.settings.labels import Labels
from bencox.settings.models import Saved
from bencox.settings.resolved import ComponentSettings

# What reading a damaged model file can raise. RuntimeError covers JSON that is nested too deeply.
MALFORMED = (
    *(zipfile.BadZipFile, zlib.error, EOFError, MemoryError, RuntimeError),
    *(ArithmeticError, AttributeError, LookupError, TypeError, ValueError),
)
# A model's numbers hardly compress, and its text about eightfold.
MOST_COMPRESSION, ALWAYS_UNPACKED_BYTES = 30, 20_000_000


def read_document(archive: zipfile.ZipFile) -> Any:
    """A model file's model.json. A file that would swell is refused before anything is unpacked."""
    unpacked = sum(member.file_size for member in archive.infolist())
    packed = Path(str(archive.filename)).stat().st_size
    if unpacked > max(MOST_COMPRESSION * packed, ALWAYS_UNPACKED_BYTES):
        raise ValueError(f"its {packed:,} bytes would unpack to {unpacked:,}")
    return json.loads(archive.read("model.json"))


class NoSavedFile(ConfigError):
    """Another analysis of the same config may be about to write it."""


@dataclass(frozen=True)
class Needs:
    """The outline of a model file. Its arrays are read only by the jobs that use them."""

    components: list[ComponentSettings]  # as in training, with the blocks that kept a feature
    kinds: dict[str, str]  # of those blocks
    is_score: bool
    labels: Labels


@cache
def _read_needs(path: Path, _modified: int) -> Needs:
    with zipfile.ZipFile(path) as archive:
        document = read_document(archive)
        has_labels = "labels.json" in archive.namelist()
        labels = Labels(**json.loads(archive.read("labels.json"))) if has_labels else Labels()
    # A recalibrated model, too, has the settings of the method that gave its coefficients.
    settings = document["settings"]
    components, kinds = [], dict[str, str]()
    for stored, planned in zip(document["components"], settings["components"], strict=True):
        blocks = {EXPRESSION: stored["scaling"]} if document["format"] == 1 else stored["blocks"]
        own = {name: own.get("kind", "continuous") for name, own in blocks.items() if own["genes"]}
        used = {"genes": EXPRESSION in own, "blocks": [name for name in own if name != EXPRESSION]}
        components.append(ComponentSettings(**planned | used))
        kinds |= own
    return Needs(components, kinds, settings["method"] == "score", labels)


def needs_of(name: str, saved: Saved) -> Needs:
    path, place = saved.path, f"models.{name}.file"
    if not path.exists():
        raise NoSavedFile(
            place,
            f"there is no {path}. Relative paths start at {Path.cwd()}. If another analysis writes"
            " that file, run it first.",
        )
    try:
        return _read_needs(path.resolve(), path.stat().st_mtime_ns)
    except OSError as error:
        raise ConfigError(place, f"cannot read {path}: {error.strerror}.") from None
    except MALFORMED:
        raise ConfigError(
            place,
            f"{path} is not a whole .bencox model file, or comes from a newer bencox. Copy it again"
            " from results/<analysis>/models/, or upgrade bencox.",
        ) from None


def _in_cohort(
    trained: dict[str, CovariateSettings], cohort: CohortSettings
) -> dict[str, CovariateSettings]:
    """Each from the covariate that has its name, or else reads its column. The cohort says where
    the values are, which are missing and which possible, and the model what becomes of them."""
    declared, found = cohort.declared_covariates, {}
    by_name = {name_key(name): item for name, item in declared.items()}
    by_column = {name_key(item.column): item for item in declared.values()}
    for name, item in trained.items():
        own = by_name.get(name_key(name)) or by_column.get(name_key(item.column)) or item
        numeric = {"unit": own.unit or item.unit, "range": own.range or item.range}
        found[name] = item.only(
            CovariateSettings,
            column=own.column,
            missing=own.missing,
            **(numeric if item.type == "numeric" else {}),
        )
    return found


def _problem(needs: Needs, saved: Saved, cohort: CohortSettings) -> str | None:
    for name, kind in needs.kinds.items():
        if name == EXPRESSION and not cohort.has_expression:
            return "it needs gene expression. Give the cohort `genes` or `expression`"
        if name != EXPRESSION and (name not in cohort.blocks or cohort.blocks[name].kind != kind):
            return (
                f"it needs the block {name}, of the kind {kind}. Declare that under the cohort's"
                " `blocks`, by that name"
            )
    ours, causes = [part.cause for part in needs.components], cohort.outcome.causes
    theirs = list(causes.values) if causes else []
    if saved.recalibrated and ours != [ALL] and set(ours) != set(theirs):
        return (
            f"it is recalibrated by cause, for {listing(ours)}, but the cohort's outcome declares"
            f" {listing(theirs)}. Declare those under `outcome.causes`, or set `recalibrate: none`"
        )
    outcome = set(map(name_key, cohort.outcome.time_and_status))
    for part in needs.components:
        for name, item in _in_cohort(part.covariates | part.strata, cohort).items():
            if name_key(item.column) in outcome:
                return (
                    f"its covariate '{name}' would be read from '{item.column}', which is this"
                    " cohort's outcome. Declare it under `covariates`, with its own `column`"
                )
    return None


def saved_components(
    name: str, saved: Saved, cohort: CohortSettings, place: str
) -> list[ComponentSettings]:
    """The model's own, as this cohort holds them. One whose cause the cohort does not tell apart
    has no `causes`."""
    needs, causes = needs_of(name, saved), cohort.outcome.causes
    if problem := _problem(needs, saved, cohort):
        raise ConfigError(place, f"model {name}: {problem}.")
    return [
        part.only(
            ComponentSettings,
            covariates=_in_cohort(part.covariates, cohort),
            strata=_in_cohort(part.strata, cohort),
            causes=causes if causes and part.cause in causes.values else None,
        )
        for part in needs.components
    ]
