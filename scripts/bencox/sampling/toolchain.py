"""CmdStan and its compiler: the user's own, or a private copy from conda-forge."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from bencox.errors import BencoxError
from bencox.project import ROOT

PINS = ROOT / "envs" / "cmdstan.txt"


def cache_folder() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "bencox"
    return Path(os.environ.get("BENCOX_CACHE") or default).resolve()


@contextmanager
def locked(name: str) -> Iterator[None]:
    """Let one process at a time build something in the cache. A killed one frees the lock."""
    cache_folder().mkdir(parents=True, exist_ok=True)
    with (cache_folder() / f"{name}.lock").open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def conda_prefix(prefix: Path, packages: Sequence[str]) -> Path:
    """Install from conda-forge, unless done before. An interrupted installation starts again."""
    import asyncio

    import rattler

    async def solve_and_install() -> None:
        machine = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], packages, virtual_packages=machine)
        await rattler.install(records, prefix, show_progress=False)

    with locked(prefix.name):
        if not (prefix / "complete").exists():
            print(f"Installing {' '.join(packages)} into {prefix}", file=sys.stderr)
            shutil.rmtree(prefix, ignore_errors=True)
            try:
                asyncio.run(solve_and_install())
            except Exception as error:  # rattler's errors have no common base class
                raise BencoxError(
                    f"could not install {packages[0]} from conda-forge: {error}. Check the network"
                    " and run again. To use a CmdStan that you have, set CMDSTAN to its folder."
                ) from error
            (prefix / "complete").touch()
    return prefix


def cmdstan_folder() -> Path:
    """The CmdStan that this machine uses, installed or not."""
    if own := os.environ.get("CMDSTAN"):
        return Path(own).resolve()
    version = hashlib.sha256(PINS.read_bytes()).hexdigest()[:12]
    return cache_folder() / f"toolchain-{version}" / "bin" / "cmdstan"


def build_environment() -> dict[str, str]:
    """The variables under which models compile. Installs the toolchain on first use."""
    cmdstan = cmdstan_folder()
    if os.environ.get("CMDSTAN"):
        if not (cmdstan / "makefile").is_file():
            raise BencoxError(f"CMDSTAN is {cmdstan}, which is no CmdStan folder. Fix or unset it.")
        return dict(os.environ)
    prefix = cmdstan.parent.parent
    if any(character.isspace() for character in str(prefix)):
        raise BencoxError(
            f"CmdStan cannot build in {prefix}. Set BENCOX_CACHE to a path without spaces."
        )
    conda_prefix(prefix, PINS.read_text().split())
    activate = (
        'for script in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do . "$script" >&2; done; env -0'
    )
    start = {
        **os.environ,
        "CONDA_PREFIX": str(prefix),
        "PATH": f"{prefix}/bin:{os.environ['PATH']}",
    }
    listed = subprocess.run(["bash", "-c", activate], env=start, capture_output=True, check=True)
    return dict(entry.split("=", 1) for entry in os.fsdecode(listed.stdout).split("\0") if entry)
