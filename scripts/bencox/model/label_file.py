"""A model file's labels, which are added to a finished file so that a new label needs no refit."""

import json
import shutil
import zipfile

from bencox.files import PathLike, atomic_write
from bencox.settings.labels import Labels

MEMBER = "labels.json"


def write_labels(archive: zipfile.ZipFile, labels: Labels) -> None:
    if labels.any_given:
        archive.writestr(zipfile.ZipInfo(MEMBER), json.dumps(labels.plain(), sort_keys=True))


def read_labels(archive: zipfile.ZipFile) -> Labels:
    if MEMBER not in archive.namelist():
        return Labels()
    return Labels.model_validate(json.loads(archive.read(MEMBER)))


def copy_with_labels(source: PathLike, target: PathLike, labels: Labels) -> None:
    with (
        atomic_write(target) as partial,
        zipfile.ZipFile(source) as old,
        zipfile.ZipFile(partial, "w") as new,
    ):
        for member in old.infolist():
            if member.filename != MEMBER:
                fresh = zipfile.ZipInfo(member.filename)
                fresh.compress_type = member.compress_type
                with old.open(member) as data, new.open(fresh, "w", force_zip64=True) as copy:
                    shutil.copyfileobj(data, copy)
        write_labels(new, labels.over(read_labels(old)))
