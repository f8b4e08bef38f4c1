"""An analysis, cut into the settings that each of its jobs depends on, and no others."""

import re
from collections.abc import Mapping
from typing import Any

from bencox.config.cohorts import check_cohort, declared_covariates, existing
from bencox.config.load import Settings, load_config, lookup, merged
from bencox.config.models import check_model, components, method_settings
from bencox.errors import BencoxError, listing

HOLDOUT, EVERYONE, TEST = "holdout", "all", "test"
STUDY_FOLDERS = ("paper_audit", "simulation_study")


class Analysis:
    def __init__(self, name: str, config: Settings) -> None:
        self.name, self.place, self.config = name, f"analyses.{name}", config
        self.settings = settings = merged(config["defaults"], config["analyses"][name])
        self.cohort = lookup(
            config["cohorts"], settings["cohort"], "cohort", f"{self.place}.cohort"
        )
        self.models: list[str] = settings["models"]
        for model in self.models:
            lookup(config["models"], model, "model", f"{self.place}.models")
        self.signatures = [
            model for model in self.models if self.method(model)["method"] == "signature"
        ]
        entries = [
            {"cohort": entry} if isinstance(entry, str) else entry for entry in settings["external"]
        ]
        self.external = {entry["cohort"]: entry for entry in entries}
        self.components = {
            model: components(model, config["models"], self.cohort, self.place)
            for model in self.models
        }
        if problem := self._problem(len(entries)):
            raise BencoxError(f"config, {self.place}: {problem}.")

    def _problem(self, external_entries: int) -> str | None:
        validation = self.settings["cross_validation"]
        if self.name in STUDY_FOLDERS:
            return "that name belongs to a study's folder; choose another"
        if validation["folds"] == 1:
            return "cross_validation.folds must be 0 (none), or 2 or more"
        if absent := [
            full
            for model in self.signatures
            if (full := self.method(model)["of"]) not in self.models
        ]:
            return (
                f"add {listing(absent)} to `models`, since a signature is compared with its full"
                " model"
            )
        if self.featured not in self.models:
            return f"figures.model must be one of {listing(self.models)}"
        strata = [
            item["column"].casefold()
            for part in self.all_components
            for item in part["strata"].values()
        ]
        if validation.get("group", "").casefold() in strata:
            return (
                "a model cannot be stratified by the group that is left out, which would have no"
                " baseline hazard"
            )
        if len(self.external) < external_entries or {TEST, self.settings["cohort"]} & set(
            self.external
        ):
            return "`external` must list other cohorts than its own, each once, and none named test"
        for name in self.external:
            cohort = lookup(self.config["cohorts"], name, "cohort", f"{self.place}.external")
            if lacking := [key for key in self.covariates if key not in cohort["covariates"]]:
                return (
                    f"its models need the covariates {listing(lacking)}; declare them on the"
                    f" external cohort {name} too"
                )
        return None

    @property
    def all_components(self) -> list[Settings]:
        return [part for parts in self.components.values() for part in parts.values()]

    @property
    def covariates(self) -> Settings:
        """Those that some model uses."""
        used = {
            key for part in self.all_components for key in (*part["covariates"], *part["strata"])
        }
        return {key: item for key, item in declared_covariates(self.cohort).items() if key in used}

    @property
    def external_covariates(self) -> dict[str, Settings]:
        """The same, as each external cohort declares them."""
        declared = {
            name: declared_covariates(self.config["cohorts"][name]) for name in self.external
        }
        return {name: {key: own[key] for key in self.covariates} for name, own in declared.items()}

    @property
    def causes(self) -> Settings | None:
        """The outcome's causes, if some model tells them apart."""
        return next((part["causes"] for part in self.all_components if "causes" in part), None)

    @property
    def sampled(self) -> list[tuple[str, str]]:
        """Each model and cause that runs chains."""
        return [(model, cause) for model in self.models for cause in self.sampled_causes(model)]

    def sampled_causes(self, model: str) -> list[str]:
        return list(self.components[model]) if self.method(model)["method"] == "ben" else []

    @property
    def featured(self) -> str:
        """The model that the single-model figures show."""
        return self.settings["figures"].get("model") or (
            self.sampled[-1][0] if self.sampled else self.models[-1]
        )

    @property
    def datasets(self) -> list[str]:
        return [TEST, *self.external]

    @property
    def schemes(self) -> list[str]:
        """The kinds of resampling that are switched on."""
        validation = self.settings["cross_validation"]
        return ["cross_validation"] * bool(validation["folds"]) + ["leave_group_out"] * (
            "group" in validation
        )

    @property
    def folds(self) -> list[str]:
        validation = self.settings["cross_validation"]
        return [
            f"repeat{r + 1}_fold{f + 1}"
            for r in range(validation["repeats"])
            for f in range(validation["folds"])
        ]

    def seed(self, section: str) -> int:
        return self.settings[section].get("seed", self.settings["seed"])

    def method(self, model: str) -> Settings:
        return method_settings(self.config["models"][model])

    def uses_genes(self, model: str) -> bool:
        return any(part["genes"] for part in self.components[model].values())

    def split_plan(self, split: str) -> Settings:
        chosen, validation, seed = (
            self.settings["split"],
            self.settings["cross_validation"],
            self.seed("split"),
        )
        if split == HOLDOUT and "file" in chosen:
            return {"file": existing(chosen["file"], f"{self.place}.split.file")}
        if split == HOLDOUT:
            return {"test_fraction": chosen["test_fraction"], "seed": seed}
        numbers = list(map(int, re.findall(r"\d+", split)))
        if split.startswith("repeat"):
            return {
                "folds": validation["folds"],
                "repeat": numbers[0],
                "fold": numbers[1],
                "seed": seed,
            }
        return {} if split == EVERYONE else {"column": validation["group"], "group": numbers[0]}

    def filter_settings(self, split: str) -> Settings:
        return self.settings["filter"] | ({} if split == HOLDOUT else {"patients": "train"})

    def chain_settings(self) -> Settings:
        keys = ("warmup", "draws", "thin", "adapt_delta", "max_treedepth")
        given = self.settings["sampler"]
        return {key: given[key] for key in keys if key in given} | {"seed": self.seed("sampler")}

    def fit_settings(self, model: str, split: str) -> Settings:
        """What decides a fitted model, which its file records."""
        settings = self.method(model)
        if settings["method"] == "ben":
            rest = {key: self.settings["sampler"][key] for key in ("chains", "keep")}
            settings |= {"sampler": self.chain_settings() | rest, "seed": self.seed("sampler")}
        elif settings["method"] != "cox":
            settings["seed"] = self.settings["seed"]
        if self.uses_genes(model):
            settings["filter"] = self.filter_settings(split)
        return settings | {"components": list(self.components[model].values())}

    def prediction_settings(self, model: str, dataset: str) -> Settings:
        cohort = self.cohort if dataset == TEST else self.config["cohorts"][dataset]
        settings = self.settings["evaluation"] | {"dataset": dataset, "external": dataset != TEST}
        if len(self.components[model]) > 1:
            settings["causes"] = cohort["outcome"].get("causes")
        if dataset != TEST:
            settings |= self.external[dataset] | {"covariates": declared_covariates(cohort)}
        return settings

    def resolved(self) -> Settings:
        """Everything that concerns this analysis, for its record."""
        cohorts = [self.settings["cohort"], *self.external]
        return {
            "analysis": self.name,
            "settings": self.settings,
            "seeds": {
                "tuning": self.settings["seed"],
                **{key: self.seed(key) for key in ("split", "sampler", "bootstrap")},
            },
            "cohorts": {name: self.config["cohorts"][name] for name in cohorts},
            "models": {
                model: self.method(model) | {"components": list(self.components[model].values())}
                for model in self.models
            },
            "featured": self.featured,
        }


class Plan:
    """The whole configuration. Shipped analyses are checked against it only when asked for."""

    def __init__(self, changes: Mapping[str, Any]) -> None:
        self.config = config = load_config(changes)
        self._analyses: dict[str, Analysis] = {}
        for name, cohort in config["cohorts"].items():
            check_cohort(name, cohort)
        for name in config["models"]:
            check_model(name, config["models"])
        for name in (*config["run"], *(changes.get("analyses") or {})):
            self[str(name)]

    def columns_used(self, cohort: str) -> list[str]:
        """The clinical columns that any analysis takes from this cohort, beside its outcome."""
        settings, columns = self.config["cohorts"][cohort], set()
        for name in self.config["analyses"]:
            try:
                analysis = self[name]
            except BencoxError:  # a shipped analysis that this config has made impossible
                continue
            if cohort in (analysis.settings["cohort"], *analysis.external):
                declared = declared_covariates(settings)
                columns |= {declared[key]["column"] for key in analysis.covariates}
                if analysis.causes and "causes" in settings["outcome"]:
                    columns.add(settings["outcome"]["causes"]["column"])
                if group := analysis.settings["cross_validation"].get("group"):
                    columns.add(group)
        return sorted(columns)

    def __getitem__(self, name: str) -> Analysis:
        if name not in self._analyses:
            lookup(self.config["analyses"], name, "analysis", "run")
            self._analyses[name] = Analysis(name, self.config)
        return self._analyses[name]
