import pytest

from helpers import run, small_analysis


@pytest.fixture(scope="session")
def small(tmp_path_factory, binary):
    """A finished run, in a folder with spaces and accents. Tests only read it, or dry-run it."""
    folder = tmp_path_factory.mktemp("small") / "étude no 1"
    folder.mkdir()
    config = small_analysis(folder)
    run(folder, config)
    return folder, config
