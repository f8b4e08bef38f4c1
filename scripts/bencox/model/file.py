"""The .bencox file: a zip of one JSON document and plain arrays. See docs/model-file.md."""

import json
import zipfile
import zlib
from dataclasses import asdict
from typing import Any

import numpy as np

from bencox.arrays import Array
from bencox.errors import BencoxError
from bencox.files import PathLike, whole
from bencox.inputs.limits import check_limit
from bencox.model.fitted import Baseline, Component, Model
from bencox.prepare.covariates import Covariate
from bencox.prepare.gene_filter import GeneScaling
from bencox.prepare.predictors import Predictors

FORMAT = 1
MODEL_KEYS = ("name", "posterior", "converged", "training", "settings", "seed")
BASELINE_ARRAYS = ("stratum", "time", "events", "increments")


def _describe(part: Component) -> dict[str, Any]:
    return {
        "cause": part.cause,
        "scaling": part.predictors.scaling.to_json(),
        "covariates": [asdict(item) for item in part.predictors.covariates],
        "strata": [asdict(item) for item in part.predictors.strata],
        "summary": part.summary,
        "details": part.details,
    }


def save_model(model: Model, path: PathLike) -> None:
    document = {
        "format": FORMAT,
        **{key: getattr(model, key) for key in MODEL_KEYS},
        "components": [_describe(part) for part in model.components],
    }
    # A bare ZipInfo has a fixed date, so equal models give equal files.
    with whole(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        archive.writestr(
            zipfile.ZipInfo("model.json"),
            json.dumps(document, allow_nan=False),
            zipfile.ZIP_DEFLATED,
        )
        for index, part in enumerate(model.components):
            arrays = {"mean": part.mean, "draws": part.draws}
            arrays |= {f"baseline_{name}": getattr(part.baseline, name) for name in BASELINE_ARRAYS}
            for name, array in arrays.items():
                with archive.open(
                    zipfile.ZipInfo(f"{index}/{name}.npy"), "w", force_zip64=True
                ) as member:
                    np.save(member, array, allow_pickle=False)


def _read_component(archive: zipfile.ZipFile, index: int, stored: dict[str, Any]) -> Component:
    def array(name: str) -> Array:
        with archive.open(f"{index}/{name}.npy") as member:
            return np.lib.format.read_array(member, allow_pickle=False)

    predictors = Predictors(
        GeneScaling.from_json(stored["scaling"]),
        [Covariate(**item) for item in stored["covariates"]],
        [Covariate(**item) for item in stored["strata"]],
    )
    baseline = Baseline(*(array(f"baseline_{name}") for name in BASELINE_ARRAYS))
    return Component(
        stored["cause"],
        predictors,
        array("mean"),
        array("draws"),
        baseline,
        stored["summary"],
        stored["details"],
    )


def load_model(path: PathLike) -> Model:
    """Open a .bencox file. Nothing in it is executed."""
    try:
        with zipfile.ZipFile(path) as archive:
            check_limit(
                str(path), "unpacked bytes", sum(member.file_size for member in archive.infolist())
            )
            document = json.loads(archive.read("model.json"))
            if document["format"] > FORMAT:
                raise BencoxError(
                    f"{path} has format {document['format']}, and this bencox reads up to {FORMAT}."
                    " Upgrade bencox."
                )
            components = [
                _read_component(archive, *entry) for entry in enumerate(document["components"])
            ]
            return Model(components=components, **{key: document[key] for key in MODEL_KEYS})
    except OSError as error:
        raise BencoxError(f"cannot read {path}: {error.strerror}. Check the path.") from None
    except (zipfile.BadZipFile, zlib.error, KeyError, TypeError, ValueError) as error:
        raise BencoxError(
            f"{path} is not a whole .bencox model file ({error}). Copy it again from"
            " results/<analysis>/models/."
        ) from None
