import shutil

import pytest

from bencox.errors import BencoxError
from bencox.files import atomic_write
from bencox.sampling import build
from bencox.sampling.toolchain import build_environment, cache_folder, cmdstan_folder, conda_prefix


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
    with pytest.raises(KeyboardInterrupt), atomic_write(tmp_path / "table.tsv") as partial:
        partial.write_text("half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_an_old_cmdstan_is_named_and_passed_over(tmp_path, monkeypatch, capsys):
    for version in ("2.34.1", "2.39.0"):
        (tmp_path / version).mkdir()
        (tmp_path / version / "makefile").write_text(f"CMDSTAN_VERSION := {version}\n")
    monkeypatch.setenv("CMDSTAN", str(tmp_path / "2.34.1"))
    assert cmdstan_folder().is_relative_to(cache_folder())
    assert "CmdStan 2.34, and bencox needs 2.37" in capsys.readouterr().err
    monkeypatch.setenv("CMDSTAN", str(tmp_path / "2.39.0"))
    assert cmdstan_folder() == tmp_path / "2.39.0"


@pytest.mark.parametrize(
    "condarc",
    [
        "channel_alias: http://127.0.0.1/mirror/",
        "custom_channels: {conda-forge: 'http://127.0.0.1/mirror'}",
        "mirrored_channels: {conda-forge: ['http://127.0.0.1/mirror/conda-forge']}",
    ],
)
def test_a_mirror_is_used_and_downloads_stay_in_the_cache(tmp_path, monkeypatch, condarc):
    asked = {}

    async def solve(channels, *_, **__):
        asked["channels"] = channels

    async def install(records, target, cache_dir, **_):
        asked["downloads"] = cache_dir
        target.mkdir()

    (tmp_path / "condarc").write_text(condarc)
    for name in ("BENCOX_CONDA_CHANNEL", "CONDA_CHANNEL_ALIAS"):
        monkeypatch.delenv(name, raising=False)
    for name, value in (("HOME", ""), ("BENCOX_CACHE", ""), ("CONDARC", "condarc")):
        monkeypatch.setenv(name, str(tmp_path / value))
    monkeypatch.setattr("rattler.solve", solve)
    monkeypatch.setattr("rattler.install", install)
    conda_prefix(tmp_path / "tools", ["cmdstan"])
    assert asked["channels"] == ["http://127.0.0.1/mirror/conda-forge"]
    assert asked["downloads"].is_relative_to(tmp_path)


def test_a_binary_whose_toolchain_was_deleted_is_made_again(tmp_path, monkeypatch):
    made = []
    monkeypatch.delenv("CMDSTAN", raising=False)
    monkeypatch.setenv("BENCOX_CACHE", str(tmp_path))

    def compile_and_install(program, folders, binary):
        made.append(binary)
        cmdstan_folder().mkdir(parents=True)
        for path in (binary, cmdstan_folder().parent.parent / "complete"):
            path.touch()

    monkeypatch.setattr(build, "_compile", compile_and_install)
    assert build.compile_engine("native") == build.compile_engine("native") and len(made) == 1
    shutil.rmtree(cmdstan_folder().parent.parent)
    assert build.compile_engine("native").exists() and len(made) == 2
