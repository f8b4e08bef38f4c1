"""The benchmark is too long for CI, but it reads the workflow's own files, which may change."""

from importlib import import_module

import pytest

from bencox.files import read_tsv
from helpers import ROOT

pytestmark = pytest.mark.xdist_group("small")


def test_the_peers_get_the_training_patients(small, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    design = import_module("product").training_design(small[0], "mine")
    split = read_tsv(small[0] / "results/mine/tables/split.tsv")
    assert len(design.outcome) == (split["set"] == "train").sum()
