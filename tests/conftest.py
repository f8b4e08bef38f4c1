import pytest

from bencox.sampling.build import compile_program
from helpers import simulated_table


@pytest.fixture(scope="session")
def binary():
    return compile_program()


@pytest.fixture
def table():
    return simulated_table()


@pytest.fixture
def table_file(table, tmp_path):
    table.to_csv(tmp_path / "patients.csv", index=False)
    return tmp_path / "patients.csv"
