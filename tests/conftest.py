import pytest

from bencox.sampling.build import compile_engine
from helpers import simulated_table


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
