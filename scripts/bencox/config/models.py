"""A model's settings: checked, and resolved against a cohort into components."""

from collections.abc import Mapping
from typing import Any

from bencox.config.cohorts import declared_covariates
from bencox.config.load import Settings, lookup
from bencox.errors import BencoxError, listing

PREDICTOR_DEFAULTS = {"genes": True, "covariates": False, "strata": []}
# Each method's own keys, with their defaults. None: optional, without a default.
METHOD_KEYS: dict[str, Settings] = {
    "cox": {},
    "ridge": {"penalty": None},
    "lasso": {},
    "elastic_net": {"l1_ratio": 0.5},
    "ben": {"prior": "mixture", "hyperprior_scale": 5, "lambda1": None, "lambda2": None},
    "signature": {"of": None, "max_genes": 30, "fidelity": 0.95},
}


def method_settings(model: Mapping[str, Any]) -> Settings:
    own = {key: model.get(key, default) for key, default in METHOD_KEYS[model["method"]].items()}
    return {
        "method": model["method"],
        **{key: value for key, value in own.items() if value is not None},
    }


def _predictors_by_cause(model: Mapping[str, Any]) -> dict[str, Settings]:
    shared = {key: model.get(key, default) for key, default in PREDICTOR_DEFAULTS.items()}
    return {cause: shared | own for cause, own in (model.get("causes") or {"all": {}}).items()}


def _problem(name: str, models: Mapping[str, Any]) -> str | None:
    model, method = models[name], models[name]["method"]
    shared = [] if method == "signature" else [*PREDICTOR_DEFAULTS, "causes"]
    if foreign := set(model) - {"method", *METHOD_KEYS[method], *shared}:
        return f"method {method} does not take {listing(sorted(foreign))}"
    if method == "signature":
        if "of" not in model:
            return "a signature needs `of`, the model that it is projected from"
        full = lookup(models, model["of"], "model", f"models.{name}.of")
        if full["method"] == "signature" or not any(
            part["genes"] for part in _predictors_by_cause(full).values()
        ):
            return "`of` must name a model that has genes and is no signature itself"
        return None
    for part in _predictors_by_cause(model).values():
        if method in ("lasso", "elastic_net") and part["genes"] and part["strata"]:
            return f"method {method} cannot fit strata; use ridge or ben, or make them covariates"
    return None


def check_model(name: str, models: Mapping[str, Any]) -> None:
    if problem := _problem(name, models):
        raise BencoxError(f"config, models.{name}: {problem}.")


def components(
    name: str, models: Mapping[str, Any], cohort: Mapping[str, Any], place: str
) -> dict[str, Settings]:
    """For each cause, what its Cox model is fitted on. A stratum is never a covariate too."""
    model, declared = models[name], declared_covariates(cohort)
    if model["method"] == "signature":
        return components(model["of"], models, cohort, place)
    place, causes = f"{place}, model {name}", cohort["outcome"].get("causes")
    if "causes" in model and set(model["causes"]) != set(
        names := causes["values"] if causes else [""]
    ):
        raise BencoxError(
            f"config, {place}: its causes are {listing(model['causes'])}, but the cohort's outcome "
            f"declares {listing(filter(None, names))}. List the same causes in both."
        )
    resolved = {}
    for cause, part in _predictors_by_cause(model).items():
        if part["covariates"] is True and not declared:
            raise BencoxError(
                f"config, {place}: it needs covariates. Declare some under the cohort's"
                " `covariates`."
            )
        wanted = declared if part["covariates"] is True else part["covariates"] or []
        strata = {key: lookup(declared, key, "covariate", place) for key in part["strata"]}
        covariates = {
            key: lookup(declared, key, "covariate", place) for key in wanted if key not in strata
        }
        if numeric := [key for key, item in strata.items() if item["type"] != "categorical"]:
            raise BencoxError(
                f"config, {place}: the strata {listing(numeric)} must be categorical covariates."
            )
        if model["method"] == "ben" and not (part["genes"] or covariates):
            raise BencoxError(
                f"config, {place}: method ben needs genes or covariates for each cause. Add some,"
                " or use cox."
            )
        resolved[cause] = {
            "cause": cause,
            "genes": part["genes"],
            "covariates": covariates,
            "strata": strata,
        }
        if cause != "all":
            resolved[cause]["causes"] = causes
    return resolved
