"""A model file's labels."""

import json
import zipfile

from bencox.settings.labels import Labels

MEMBER = "labels.json"


def write_labels(archive: zipfile.ZipFile, labels: Labels) -> None:
    if labels.any_given:
        archive.writestr(zipfile.ZipInfo(MEMBER), json.dumps(labels.plain(), sort_keys=True))


def read_labels(archive: zipfile.ZipFile) -> Labels:
    if MEMBER not in archive.namelist():
        return Labels()
    return Labels.model_validate(json.loads(archive.read(MEMBER)))
