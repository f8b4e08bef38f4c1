import shutil

import pytest

from workflow_helpers import bencox_run, small_analysis


@pytest.fixture(scope="session")
def small(tmp_path_factory, binary):
    """A finished run, in a folder with spaces and accents. Tests only read it, or dry-run it."""
    folder = tmp_path_factory.mktemp("small") / "étude no 1"
    folder.mkdir()
    config = small_analysis(folder)
    bencox_run(folder, config, "--cores", "2")
    return folder, config


@pytest.fixture
def copy(small, tmp_path):
    """The same, for a test to change."""
    shutil.copytree(small[0], tmp_path, dirs_exist_ok=True)
    return tmp_path, small[1]
