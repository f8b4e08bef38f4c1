"""A model file that is not whole gets one line, and never a traceback or an empty risk."""

import contextlib
import io
import json
import warnings
import zipfile

import numpy as np
import pytest

import bencox
from bencox import BencoxError
from bencox.errors import ConfigError
from bencox.export.r_script import r_script
from bencox.settings.models import Saved
from bencox.settings.saved import needs_of
from export_models import FORMAT_1, new_patients, path_of
from helpers import ROOT

FILES = [FORMAT_1, ROOT / "tests/compatibility/simulated.format2.bencox", path_of("causes")]


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def written(members, folder, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path := folder / "bad.bencox", "w", compression) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return path


def assert_refused(path):
    with pytest.raises(BencoxError, match="is not a whole .bencox model file") as caught:
        bencox.load_model(path)
    assert "\n" not in str(caught.value) and len(str(caught.value)) < 500


def as_bytes(array):
    np.save(data := io.BytesIO(), array)
    return data.getvalue()


def with_header(shape):
    header = {"descr": "<f8", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(data := io.BytesIO(), header)
    return data.getvalue()


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_a_damaged_array_is_refused(file, tmp_path):
    members = members_of(file)
    for name in (name for name in members if name.endswith(".npy")):
        array = np.load(io.BytesIO(members[name]))
        gap = array.astype(float)
        gap.flat[-1] = np.nan
        for damaged in (array[..., :-1], array[None], gap, array.astype(str)):
            assert_refused(written(members | {name: as_bytes(damaged)}, tmp_path))
    assert_refused(written(members | {"0/draws.npy": with_header((10**12,))}, tmp_path))


@pytest.mark.parametrize("text", ["[" * 100_000, "null", '{"format": 3}', '{"format": "x"}', ""])
def test_a_damaged_document_is_refused(text, tmp_path):
    assert_refused(written(members_of(FILES[2]) | {"model.json": text}, tmp_path))


def test_a_zip_that_swells_is_refused_before_it_is_unpacked(tmp_path, monkeypatch):
    members = members_of(FILES[2])
    members["model.json"] += b" " * 30_000_000
    path = written(members, tmp_path, zipfile.ZIP_DEFLATED)
    monkeypatch.delattr(zipfile.ZipFile, "open")
    with pytest.raises(BencoxError, match="would unpack to 30,"):
        bencox.load_model(path)
    with pytest.raises(ConfigError, match="not a whole"):
        needs_of("m", Saved(file=str(path)))


def places(node):
    """Each container with each key, but only the first of a list's items."""
    keys = node if isinstance(node, dict) else range(len(node[:1]))
    for key in list(keys):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


@pytest.mark.parametrize("name", ["blocks", "imputation", "periods"])
def test_no_wrong_value_in_the_document_gives_a_traceback(name, tmp_path):
    members, patient = members_of(path_of(name)), new_patients(name).dropna()[:1]
    document, random = json.loads(members["model.json"]), np.random.default_rng(0)
    wrong, refused = [None, "text", [], {}, -1, float("nan")], 0
    for node, key in places(document):
        right, node[key] = node[key], wrong[random.integers(len(wrong))]
        path = written(members | {"model.json": json.dumps(document)}, tmp_path)
        node[key], refused = right, refused + 1
        with contextlib.suppress(BencoxError), warnings.catch_warnings():
            warnings.simplefilter("ignore", bencox.BencoxWarning)
            r_script(model := bencox.load_model(path))
            assert bencox.predict(model, patient, 1)["risk_score"].notna().all(), key
            refused -= 1
    assert refused > len(list(places(document))) / 2
