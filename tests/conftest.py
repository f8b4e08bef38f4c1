import pytest

from bencox.model import baseline
from bencox.sampling.build import compile_engine
from helpers import simulated_table


def pytest_collection_modifyitems(items):
    """The slow ones first, so that both workers end together."""
    items.sort(key=lambda item: item.path.parent.name != "workflow")


@pytest.fixture(scope="session")
def binary():
    """Compiled before any workflow starts, so that no test's output depends on the cache."""
    return compile_engine("native")


@pytest.fixture
def table():
    return simulated_table()


@pytest.fixture
def table_file(table, tmp_path):
    table.to_csv(tmp_path / "patients.csv", index=False)
    return tmp_path / "patients.csv"


@pytest.fixture
def a_span_per_event(monkeypatch):
    """So that a baseline meets Breslow's estimate wherever R or scikit-survival gives it. That the
    real spans meet it at their ends is for tests/unit/test_baseline.py."""
    monkeypatch.setattr(baseline, "span_ends", lambda time, *_: time)
    monkeypatch.setattr(baseline, "_tilts", lambda *_: 199)
