"""Where a cohort's files are, or where they are downloaded from."""

import hashlib
from pathlib import Path
from typing import NamedTuple

from bencox.files import files_in
from bencox.labels import name_key
from bencox.project import CONFIG
from bencox.settings.cohorts import CohortSettings, CovariateSettings
from bencox.settings.files import existing

DATAHUB = "https://datahub.assets.cbioportal.org/{study}.tar.gz"


class Download(NamedTuple):
    name: str  # cohorts that fetch the same share one download
    url: str
    sha256: str | None


def download_of(cohort: CohortSettings) -> Download | None:
    if not (portal := cohort.cbioportal):
        return None
    url = portal.archive or DATAHUB.format(study=portal.study)
    if not url.lower().startswith(("http://", "https://", "ftp://", "file://")):
        return None
    request = repr({"url": url, "sha256": portal.sha256})
    digest = hashlib.sha256(request.encode()).hexdigest()[:8]
    return Download(f"{portal.study or 'study'}-{digest}", url, portal.sha256)


def _files_of_study(archive: str, with_case_lists: bool) -> list[str]:
    if not Path(archive).is_dir():
        return [archive]
    marks = [*Path(archive).rglob("meta*.txt"), *Path(archive).rglob("data_*")]
    marks += Path(archive).rglob("case_lists/*") if with_case_lists else []
    inside = [file for folder in {mark.parent for mark in marks} for file in folder.iterdir()]
    return sorted(str(file) for file in inside if file.suffix in (".txt", ".tsv"))


def _missing_codes_of_criteria(cohort: CohortSettings) -> dict[str, CovariateSettings]:
    """All that the covariates have to say about who is in the cohort."""
    return {
        name: CovariateSettings(column=item.column, type="categorical", missing=item.missing)
        for name, item in cohort.declared_covariates.items()
        if item.missing and name_key(item.column) in map(name_key, cohort.include)
    }


def source_of(
    name: str, cohort: CohortSettings, downloaded: str | None = None
) -> tuple[CohortSettings, list[str]]:
    """The settings that decide the cohort's content, with its files located, and those files."""
    paths = {key: getattr(cohort, key) for key in ("table", "expression", "sample_sheet", "probes")}
    paths["genes"] = cohort.gene_list
    if (shipped := CONFIG / "genes" / f"{cohort.gene_list}.tsv").is_file():
        paths["genes"] = str(shipped)
    located = {
        key: existing(path, f"cohorts.{name}.{key}", may_be_folder=key == "expression")
        for key, path in paths.items()
        if path
    }
    each = (files_in(path) if Path(path).is_dir() else [path] for path in located.values())
    files, portal = [str(file) for own in each for file in own], cohort.cbioportal
    blocks = {}
    for block, declared in cohort.blocks.items():
        own = {"file": declared.file, "sequenced": declared.sequenced_file}
        place = f"cohorts.{name}.blocks.{block}"
        found = {key: existing(path, f"{place}.{key}") for key, path in own.items() if path}
        blocks[block] = declared.model_copy(update=found)
        files += [file for file in found.values() if file not in files]
    if portal:
        place = f"cohorts.{name}.cbioportal.archive"
        archive = downloaded or existing(str(portal.archive), place, may_be_folder=True)
        files, portal = (
            _files_of_study(archive, bool(cohort.blocks)) + files,
            portal.model_copy(update={"archive": archive}),
        )
    causes = cohort.outcome.causes if cohort.repeated_rows == "longest" else None  # of that row
    outcome = cohort.outcome.model_copy(update={"causes": causes})
    return cohort.only(
        CohortSettings,
        **located,
        cbioportal=portal,
        outcome=outcome,
        covariates=_missing_codes_of_criteria(cohort),
        blocks=blocks,
    ), files
