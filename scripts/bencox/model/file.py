"""The .bencox file: a zip of one JSON document and plain arrays. See docs/model-file.md."""

import json
import math
import zipfile
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from bencox.arrays import DAYS_PER_YEAR, Array
from bencox.errors import BencoxError
from bencox.files import PathLike, atomic_write
from bencox.model.baseline import AnyBaseline, Baseline, StepBaseline
from bencox.model.file_checks import check_document, check_model
from bencox.model.fitted import FORMAT, Component, Model, RiskGroups, Study
from bencox.model.label_file import read_labels, write_labels
from bencox.model.old_formats import migrated, read_format_1_baselines
from bencox.model.studies import for_study
from bencox.prepare.covariates import Covariate
from bencox.prepare.interactions import Interaction
from bencox.prepare.predictors import Predictors
from bencox.prepare.ranks import RankMap
from bencox.prepare.scaling import Scaling, StoredScaling
from bencox.settings.cohorts import EXPRESSION, CovariateSettings
from bencox.settings.saved import MALFORMED, read_document

Document = dict[str, Any]  # a part of model.json
MODEL_KEYS = ("name", "converged", "training", "settings")
BASELINE_ARRAYS = ("time", "log_hazard", "tilt")
FORMAT_2_ARRAYS = ("time", "log_hazard", "piece", "deviation")
GROUPED_BY = "grouped_by"  # the key, and the folder, of a model within the model
STUDIES = "studies"  # likewise, of each study's own model; their folders are numbered


def _describe_covariate(item: Covariate) -> Document:
    return vars(item) | {"declared": item.declared.plain()}


def _read_covariate(stored: Document) -> Covariate:
    return replace(Covariate(**stored), declared=CovariateSettings(**stored["declared"]))


def _describe(part: Component) -> Document:
    return {
        "cause": part.cause,
        "blocks": {name: own.to_json() for name, own in part.predictors.blocks.items()},
        "covariates": list(map(_describe_covariate, part.predictors.covariates)),
        "strata": list(map(_describe_covariate, part.predictors.strata)),
        "interactions": [
            {"of": [own.first.name, own.second.name], "centre": own.centre}
            for own in part.predictors.interactions
        ],
        "periods": part.predictors.periods,
        "imputation": part.predictors.imputation,
        "baselines": [
            {"stratum": stratum, "follow_up_days": own.follow_up}
            for stratum, own in part.baselines.items()
        ],
        "summary": part.summary,
        "details": part.details,
    }


def _describe_model(model: Model) -> Document:
    return {
        "format": FORMAT,
        "posterior": model.has_posterior,
        **{key: getattr(model, key) for key in MODEL_KEYS},
        "components": [_describe(part) for part in model.components],
        "risk_groups": {cause: asdict(own) for cause, own in model.risk_groups.items()},
        GROUPED_BY: _describe_model(model.grouped_by) if model.grouped_by else None,
        "origin": model.origin,
        "usual": model.usual,
        "fingerprint": model.fingerprint,
        "platform": model.platform,
        STUDIES: {name: _describe_model(for_study(model, name)) for name in model.studies or ()},
    }


def _arrays(model: Model, folder: str = "") -> dict[str, Array]:
    """By their paths in the archive."""
    found: dict[str, Array] = {}
    for index, part in enumerate(model.components):
        arrays = {"mean": part.mean, "draws": part.draws}
        optional = {"period_draws": part.period_draws, "heterogeneity": part.heterogeneity}
        arrays |= {name: own for name, own in optional.items() if own is not None}
        for block, scaling in part.predictors.blocks.items():
            if scaling.ranks:
                arrays |= {f"{block}/rank_{key}": own for key, own in vars(scaling.ranks).items()}
        arrays |= {
            f"baseline{stratum}/{name}": getattr(baseline, name)
            for stratum, baseline in part.baselines.items()
            for name in BASELINE_ARRAYS
        }
        found |= {f"{folder}{index}/{name}.npy": array for name, array in arrays.items()}
    for number, name in enumerate(model.studies or ()):
        found |= _arrays(for_study(model, name), f"{STUDIES}/{number}/")
    return found | (_arrays(model.grouped_by, f"{GROUPED_BY}/") if model.grouped_by else {})


def save_model(model: Model, path: PathLike) -> None:
    """Write the current format, whichever the model was read from."""
    model = migrated(model)
    # A bare ZipInfo has a fixed date, so equal models give equal files.
    with atomic_write(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        archive.writestr(
            zipfile.ZipInfo("model.json"),
            json.dumps(_describe_model(model), allow_nan=False),
            zipfile.ZIP_DEFLATED,
        )
        for name, array in _arrays(model).items():
            with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
        write_labels(archive, model.labels)


def _read_array(archive: zipfile.ZipFile, name: str) -> Array:
    # NumPy reserves whatever a header claims, but untouched memory costs nothing.
    with archive.open(name) as member:
        array = np.lib.format.read_array(member, allow_pickle=False)
    if array.dtype.kind not in "fiu":
        raise ValueError(f"{name} holds no numbers")
    return array


def _read_component(
    archive: zipfile.ZipFile, document: Document, index: int, folder: str
) -> Component:
    stored = document["components"][index]

    def array(name: str) -> Array:
        return _read_array(archive, f"{folder}{index}/{name}.npy")

    def has(name: str) -> bool:
        return f"{folder}{index}/{name}.npy" in archive.namelist()

    def scaling(block: str, own: StoredScaling) -> Scaling:
        ranks = None
        if has(f"{block}/rank_values"):
            ranks = RankMap(array(f"{block}/rank_values"), array(f"{block}/rank_scores"))
        return replace(Scaling.from_json(own), ranks=ranks)

    blocks = {EXPRESSION: stored["scaling"]} if document["format"] == 1 else stored["blocks"]
    covariates, strata = (
        list(map(_read_covariate, stored[key])) for key in ("covariates", "strata")
    )
    named = {item.name: item for item in covariates + strata}
    predictors = Predictors(
        {name: scaling(name, own) for name, own in blocks.items() if own["genes"]},
        covariates,
        strata,
        [
            Interaction(named[own["of"][0]], named[own["of"][1]], own["centre"])
            for own in stored.get("interactions", [])
        ],
        stored.get("periods", []),
        stored.get("imputation", {}),
    )
    older, baselines = None, dict[int, AnyBaseline]()
    if document["format"] == 1:
        longest = document["training"]["follow_up_years"] * DAYS_PER_YEAR
        baselines, older = read_format_1_baselines(
            array, math.nan if predictors.strata else longest, document["seed"] + index
        )
    for own in stored.get("baselines", []):
        steps = document["format"] == 2
        names = FORMAT_2_ARRAYS if steps else BASELINE_ARRAYS
        baselines[own["stratum"]] = (StepBaseline if steps else Baseline)(
            own["follow_up_days"] or math.nan,
            *(array(f"baseline{own['stratum']}/{name}") for name in names),
        )
    return Component(
        stored["cause"],
        predictors,
        array("mean"),
        array("draws"),
        baselines,
        stored["summary"],
        stored["details"],
        older,
        array("period_draws") if predictors.period_layout else None,
        heterogeneity=array("heterogeneity") if has("heterogeneity") else None,
    )


def _read_model(archive: zipfile.ZipFile, document: Document, folder: str = "") -> Model:
    check_document(document)
    count, groups = len(document["components"]), document.get("risk_groups", {})
    inner = None if folder else document.get(GROUPED_BY)
    model = Model(
        components=[_read_component(archive, document, k, folder) for k in range(count)],
        has_posterior=document["posterior"],
        risk_groups={cause: RiskGroups(**own) for cause, own in groups.items()},
        grouped_by=_read_model(archive, inner, f"{GROUPED_BY}/") if inner else None,
        origin=document.get("origin"),
        usual=document.get("usual", {}),
        fingerprint=document.get("fingerprint", {}),
        platform=document.get("platform"),
        **{key: document[key] for key in MODEL_KEYS},
    )
    studies = {
        name: _read_model(archive, own, f"{STUDIES}/{number}/")
        for number, (name, own) in enumerate(({} if folder else document.get(STUDIES, {})).items())
    }
    if studies:
        parts = [
            replace(part, studies={name: own.components[k] for name, own in studies.items()})
            for k, part in enumerate(model.components)
        ]
        records = {
            name: Study(own.training, own.usual, own.fingerprint) for name, own in studies.items()
        }
        model = replace(model, components=parts, studies=records)
    check_model(model)
    return model


def load_model(path: PathLike) -> Model:
    """Open a .bencox file of any released format. Nothing in it is executed."""
    try:
        with zipfile.ZipFile(path) as archive, np.errstate(all="ignore"):
            document = read_document(archive)
            if document["format"] > FORMAT:
                raise BencoxError(
                    f"{path} has format {document['format']}, and this bencox reads up to {FORMAT}."
                    " Upgrade bencox."
                )
            model = _read_model(archive, document)
            covariates = [item.name for item in model.covariates]
            return replace(
                model, labels=read_labels(archive).with_variables(covariates, model.blocks)
            )
    except OSError as error:
        raise BencoxError(f"cannot read {path}: {error.strerror}. Check the path.") from None
    except MALFORMED as error:
        reason = "".join(str(error).splitlines()[:1])[:200] or type(error).__name__
        raise BencoxError(
            f"{path} is not a whole .bencox model file ({reason}). Copy it again from"
            " results/<analysis>/models/."
        ) from None
