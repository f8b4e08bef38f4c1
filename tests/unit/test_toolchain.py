import pytest

from bencox.errors import BencoxError
from bencox.files import whole
from bencox.sampling.toolchain import build_environment, conda_prefix


def test_an_interrupted_installation_starts_again(tmp_path, monkeypatch):
    prefix, attempts = tmp_path / "tools", []

    async def solve(*_, **__):
        return []

    async def install(records, target, **_):
        attempts.append(target.exists())
        target.mkdir()
        if len(attempts) == 1:
            raise OSError("connection lost")

    monkeypatch.setenv("BENCOX_CACHE", str(tmp_path))
    monkeypatch.setattr("rattler.solve", solve)
    monkeypatch.setattr("rattler.install", install)
    with pytest.raises(BencoxError, match="connection lost.*set CMDSTAN"):
        conda_prefix(prefix, ["cmdstan"])
    conda_prefix(prefix, ["cmdstan"])
    conda_prefix(prefix, ["cmdstan"])
    assert attempts == [False, False]


def test_a_wrong_cmdstan_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("CMDSTAN", str(tmp_path))
    with pytest.raises(BencoxError, match="no CmdStan folder"):
        build_environment()


def test_a_failed_write_keeps_the_old_file(tmp_path):
    (tmp_path / "table.tsv").write_text("old")
    with pytest.raises(KeyboardInterrupt), whole(tmp_path / "table.tsv") as partial:
        partial.write_text("half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
