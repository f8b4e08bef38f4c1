"""The R script, without R: `./run check-exports` ran it, and these hold it to what R then gave."""

import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest

import r_cases
from bencox.cli import main
from bencox.errors import BencoxError
from bencox.export.r_script import r_script
from export_models import FORMAT_1, GENES, NAMES, path_of, stored, training_table
from r_cases import CASES, compare, from_python, read_back, write_patients

FROM_R = json.loads(r_cases.STORED.read_text(encoding="ascii"))
AGAIN = "R has not run this: ./run check-exports --store"


def test_r_has_run_this_code_on_every_case():
    assert r_cases.code_checksum() == FROM_R["code"], AGAIN
    assert {*FROM_R["answers"], "format_1"} == {*CASES}, AGAIN
    assert {*FROM_R["data"], "format_1"} == {*NAMES}, AGAIN


@pytest.mark.parametrize("name", FROM_R["data"])
def test_r_has_run_these_data(name):
    assert r_cases.data_checksum(r_script(stored(name))) == FROM_R["data"][name], AGAIN


@pytest.mark.parametrize("name", FROM_R["answers"])
def test_predict_does_as_r_did(name, tmp_path):
    case = CASES[name]
    expected = from_python(case, write_patients(case, tmp_path / "patients.csv"))
    assert compare(case, FROM_R["answers"][name], expected) <= r_cases.TOLERANCE


def arrays_in(path):
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if name.endswith(".npy")]
        return [np.load(archive.open(name)).ravel() for name in names]


def assert_holds_only(script, path):
    """Each array is one of the file's, bit for bit, or is made from its coefficients or times."""
    known = arrays_in(path)
    for name, value in read_back(script).items():
        from_json = "$blocks" in name and name.endswith(("$mean", "$sd"))
        derived = (
            name.endswith(("$weight", "$gap_weight", "$ends", "$cut_days")) or "$weights" in name
        )
        derived |= "$limits" in name  # the means and SDs again, and the file's usual ranges
        if isinstance(value, np.ndarray) and not (from_json or derived):
            assert any(np.array_equal(value.ravel(), own) for own in known), name


@pytest.mark.parametrize("name", ["blocks", "causes", "imputation", "regrouped"])
def test_it_holds_the_files_arrays_and_no_patient(name):
    script = r_script(stored(name))
    assert_holds_only(script, path_of(name))
    assert not any(patient in script for patient in training_table(name)["patient_id"])


def test_format_1_is_exported_as_its_rewritten_file_is(tmp_path, capsys):
    """tests/unit/test_disclosure.py shows that such a file gives no patient away."""
    new, script = tmp_path / "new.bencox", tmp_path / "old.R"
    assert main(["export", str(FORMAT_1), "--to", "bencox", "--output", str(new)]) == 0
    assert main(["export", str(FORMAT_1), "--to", "r", "--output", str(script)]) == 0
    assert "format 3" in capsys.readouterr().err.splitlines()[-1]
    assert_holds_only(text := script.read_text(encoding="ascii"), new)
    assert "differ from the original's by up to 0.0" in read_back(text)["bencox_model$cautions"][0]


def test_names_stay_text():
    random = np.random.default_rng(0)
    alphabet = list("\"'\\\n\r\t`#{}$%a é😀\u2028")
    model = stored("logged")
    for _ in range(20):
        name = "".join(random.choice(alphabet, 12)) + "\nquit()"
        script = r_script(replace(model, name=name))
        assert script.isascii() and "\r" not in script
        header = script[: script.index("bencox_functions <- ")]
        assert all(line.startswith("#") for line in header.strip().split("\n"))
        assert read_back(script)["bencox_model$name"] == name
    assert read_back(script)["bencox_model$blocks[[1]]$terms"] == GENES


def test_a_model_past_the_limit_is_refused():
    model = stored("logged")
    many = np.broadcast_to(np.float32(0), (1_000_000, len(GENES)))
    with pytest.raises(BencoxError, match="11,000,000 coefficients .* at most 10,000,000"):
        r_script(replace(model, components=[replace(model.components[0], draws=many)]))
