"""A cohort's settings: checked, and with its files located."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bencox.config.load import Settings
from bencox.errors import BencoxError, listing
from bencox.inputs.labels import label_key
from bencox.project import CONFIG

DATAHUB = "https://datahub.assets.cbioportal.org/{study}.tar.gz"
SOURCES = ("cbioportal", "table", "builtin")
RESERVED_CAUSES = {"all", "censor"}


def _overlap(groups: list[list[object]]) -> set[str]:
    keys = [key for labels in groups for key in set(map(label_key, labels))]
    return {key for key in keys if keys.count(key) > 1}


def _problem(cohort: Mapping[str, Any]) -> str | None:
    outcome, sources = cohort["outcome"], [key for key in SOURCES if key in cohort]
    if len(sources) != 1:
        return (
            f"a cohort needs exactly one source of {listing(SOURCES)}, and this has"
            f" {listing(sources)}. Give a new cohort a new name"
        )
    if "table" not in cohort and (extra := {"expression", "orientation", "decimal"} & set(cohort)):
        return f"{listing(sorted(extra))} only go with `table`"
    if "table" not in cohort and isinstance(cohort["genes"], dict):
        return "a range of columns under `genes` only goes with `table`; give a gene list, or all"
    if "table" in cohort and "expression" not in cohort and cohort["genes"] == "all":
        return (
            "say which columns are genes, with `genes: {first: ..., last: ...}` or a gene list, or"
            " add `expression`"
        )
    if "cbioportal" in cohort and not {"study", "archive"} & set(cohort["cbioportal"]):
        return "`cbioportal` needs a `study` or an `archive`"
    if both := _overlap([outcome["event"], outcome["censored"]]):
        return f"{listing(both)} is in both `event` and `censored`"
    if causes := outcome.get("causes"):
        if both := _overlap(list(causes["values"].values())):
            return f"{listing(both)} is listed under two causes"
        if taken := RESERVED_CAUSES & set(causes["values"]):
            return f"a cause cannot be named {listing(taken)}"
        if causes["unknown"] not in ("censor", *causes["values"]):
            return f"`unknown` must be censor or one of the causes, {listing(causes['values'])}"
    for name, covariate in cohort["covariates"].items():
        if covariate["type"] == "categorical" and covariate["transform"] != "none":
            return f"the categorical covariate '{name}' cannot have a `transform`"
        if covariate["type"] == "numeric" and "reference" in covariate:
            return f"the numeric covariate '{name}' cannot have a `reference`"
        if covariate.get("column", name).casefold() in (
            outcome["time"].casefold(),
            outcome["status"].casefold(),
        ):
            return f"the covariate '{name}' is the outcome itself"
    return None


def check_cohort(name: str, cohort: Mapping[str, Any]) -> None:
    if problem := _problem(cohort):
        raise BencoxError(f"config, cohorts.{name}: {problem}.")


def declared_covariates(cohort: Mapping[str, Any]) -> Settings:
    return {name: {"column": name, **declared} for name, declared in cohort["covariates"].items()}


def download_of(cohort: Mapping[str, Any]) -> tuple[str, Settings] | None:
    """The archive's name and what to fetch. Cohorts that fetch the same share one download."""
    portal = cohort.get("cbioportal")
    if not portal:
        return None
    url = portal.get("archive") or DATAHUB.format(study=portal["study"])
    if not url.lower().startswith(("http://", "https://", "ftp://", "file://")):
        return None
    request = {"url": url, "sha256": portal.get("sha256")}
    return (
        f"{portal.get('study', 'study')}-{hashlib.sha256(repr(request).encode()).hexdigest()[:8]}",
        request,
    )


def existing(path: str, place: str, may_be_folder: bool = False) -> str:
    found = Path(path).expanduser()
    if not found.exists():
        raise BencoxError(
            f"config, {place}: there is no {found}. Relative paths start at {Path.cwd()}."
        )
    if found.is_dir() and not may_be_folder:
        raise BencoxError(f"config, {place}: {found} is a folder. Name the file in it.")
    return str(found)


def source_of(
    name: str, cohort: Mapping[str, Any], downloaded: str | None
) -> tuple[Settings, list[str]]:
    """The settings that decide the cohort's content, and the files that they read."""
    settings = {key: value for key, value in cohort.items() if key != "covariates"}
    settings["outcome"] = {
        key: value for key, value in cohort["outcome"].items() if key != "causes"
    }
    files = []
    if "cbioportal" in cohort:
        archive = downloaded or existing(
            cohort["cbioportal"]["archive"],
            f"cohorts.{name}.cbioportal.archive",
            may_be_folder=True,
        )
        settings["cbioportal"] = {**cohort["cbioportal"], "archive": archive}
        # A folder's own date does not change when a file in it is edited.
        inside = [
            file for meta in Path(archive).rglob("meta*.txt") for file in meta.parent.iterdir()
        ]
        files += sorted({str(file) for file in inside if file.suffix in (".txt", ".tsv")})
        if not Path(archive).is_dir():
            files.append(archive)
    if (
        isinstance(cohort["genes"], str)
        and (shipped := CONFIG / "genes" / f"{cohort['genes']}.tsv").is_file()
    ):
        settings["genes"] = str(shipped)
    for key in ("table", "expression", "genes"):
        if isinstance(settings.get(key), str) and settings[key] != "all":
            settings[key] = existing(settings[key], f"cohorts.{name}.{key}")
            files.append(settings[key])
    return settings, files
