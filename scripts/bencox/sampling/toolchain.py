"""CmdStan and its compiler: the user's own, or a private copy from conda-forge."""

import hashlib
import json
import os
import platform
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from bencox.errors import BencoxError
from bencox.machine import refuse_windows
from bencox.project import ROOT

PINS = ROOT / "envs" / "cmdstan.yaml"
CONDA_PLATFORMS = {
    ("Linux", "x86_64"): "linux-64",
    ("Linux", "aarch64"): "linux-aarch64",
    ("Darwin", "x86_64"): "osx-64",
    ("Darwin", "arm64"): "osx-arm64",
}
OLDEST_CMDSTAN = (2, 37)  # cmdstanpy refuses older ones


def cache_folder() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "bencox"
    return Path(os.environ.get("BENCOX_CACHE") or default).resolve()


@contextmanager
def locked(name: str) -> Iterator[None]:
    """Let one process at a time build something in the cache. A killed one frees the lock."""
    refuse_windows()
    import fcntl  # not at the top, since Windows has none and can still predict

    cache_folder().mkdir(parents=True, exist_ok=True)
    with (cache_folder() / f"{name}.lock").open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def conda_channel() -> str:
    """conda-forge, or the mirror of it that the user's conda is configured with."""
    if own := os.environ.get("BENCOX_CONDA_CHANNEL"):
        return own
    files = [
        "/etc/conda/.condarc",
        "~/.config/conda/.condarc",
        "~/.conda/.condarc",
        "~/.condarc",
        "~/.mambarc",
    ]
    condarc: dict[str, Any] = {}
    for path in (Path(file).expanduser() for file in [*files, os.environ.get("CONDARC", "")]):
        if path.is_file():
            condarc.update(yaml.safe_load(path.read_text(encoding="utf-8")) or {})
    if mirrors := (condarc.get("mirrored_channels") or {}).get("conda-forge"):
        return mirrors[0]
    server = (
        (condarc.get("custom_channels") or {}).get("conda-forge")
        or os.environ.get("CONDA_CHANNEL_ALIAS")
        or condarc.get("channel_alias")
    )
    if server:
        return f"{server.rstrip('/')}/conda-forge"
    listed = (name.rstrip("/") for name in condarc.get("channels") or [])
    return next((name for name in listed if name.endswith("/conda-forge")), "conda-forge")


def conda_prefix(prefix: Path, packages: Sequence[str]) -> Path:
    """Install from conda-forge, unless done before. An interrupted installation starts again."""
    import asyncio

    import rattler

    channel, downloads = conda_channel(), cache_folder() / "downloads"

    async def solve_and_install() -> None:
        machine = rattler.VirtualPackage.detect()
        gateway = rattler.Gateway(cache_dir=downloads / "repodata")
        records = await rattler.solve(
            [channel], packages, gateway=gateway, virtual_packages=machine
        )
        await rattler.install(
            records, prefix, cache_dir=downloads / "packages", show_progress=False
        )

    with locked(prefix.name):
        if not (prefix / "complete").exists():
            print(f"Progress: installing {' '.join(packages)} into {prefix}", file=sys.stderr)
            shutil.rmtree(prefix, ignore_errors=True)
            try:
                asyncio.run(solve_and_install())
            except Exception as error:  # rattler's errors have no common base class
                raise BencoxError(
                    f"could not install {packages[0]} from conda-forge: {error}. Check the network,"
                    " or set BENCOX_CONDA_CHANNEL to a mirror, and run again. To use a CmdStan"
                    " that you have, set CMDSTAN to its folder."
                ) from error
            (prefix / "complete").touch()
    return prefix


@cache
def _usable(folder: str) -> bool:
    """An activated conda environment sets CMDSTAN, so an old one may be nobody's choice."""
    makefile = Path(folder, "makefile")
    found = makefile.is_file() and re.search(
        r"CMDSTAN_VERSION := (\d+)\.(\d+)", makefile.read_text()
    )
    if not found:
        raise BencoxError(f"CMDSTAN is {folder}, which is no CmdStan folder. Fix or unset it.")
    if (int(found[1]), int(found[2])) >= OLDEST_CMDSTAN:
        return True
    print(
        f"Warning: CMDSTAN names CmdStan {found[1]}.{found[2]}, and bencox needs"
        f" {'.'.join(map(str, OLDEST_CMDSTAN))} or later, so it uses a copy of its own.",
        file=sys.stderr,
    )
    return False


def _own_cmdstan() -> Path | None:
    folder = os.environ.get("CMDSTAN")
    return Path(folder).resolve() if folder and _usable(folder) else None


def toolchain_packages() -> list[str]:
    """CmdStan, with the compiler of this platform."""
    refuse_windows()
    system, processor = platform.system(), platform.machine()
    if (system, processor) not in CONDA_PLATFORMS:
        raise BencoxError(
            "bencox installs CmdStan for Linux and macOS, on x86-64 and 64-bit Arm, and this is"
            f" {system} on {processor}. Install CmdStan and a compiler yourself, and set CMDSTAN"
            " to CmdStan's folder."
        )
    return yaml.safe_load(PINS.read_bytes())[CONDA_PLATFORMS[system, processor]]


def cmdstan_folder() -> Path:
    """The CmdStan that this machine uses, installed or not. Platforms may share a cache."""
    if own := _own_cmdstan():
        return own
    pins = "".join(f"{package}\n" for package in toolchain_packages())
    version = hashlib.sha256(pins.encode()).hexdigest()[:12]
    return cache_folder() / f"toolchain-{version}" / "bin" / "cmdstan"


def is_installed() -> bool:
    return bool(_own_cmdstan()) or (cmdstan_folder().parent.parent / "complete").exists()


def build_environment() -> dict[str, str]:
    """The variables under which models compile. Installs the toolchain on first use."""
    if _own_cmdstan():
        return dict(os.environ)
    # conda-forge's Clang takes the system's headers from Apple's tools.
    if (
        platform.system() == "Darwin"
        and subprocess.run(["xcode-select", "--print-path"], capture_output=True).returncode
    ):
        raise BencoxError(
            "compiling the model needs Apple's command line tools. Run `xcode-select --install`,"
            " and then run again."
        )
    cmdstan = cmdstan_folder()
    prefix = cmdstan.parent.parent
    if any(character.isspace() for character in str(prefix)):
        raise BencoxError(
            f"CmdStan cannot build in {prefix}. Set BENCOX_CACHE to a path without spaces."
        )
    conda_prefix(prefix, toolchain_packages())
    activate = (
        'for script in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do . "$script" >&2; done;'
        ' "$0" -I -c "import json, os; print(json.dumps(dict(os.environ)))"'
    )
    start = {
        **os.environ,
        "CONDA_PREFIX": str(prefix),
        "PATH": f"{prefix}/bin:{os.environ['PATH']}",
    }
    command = ["bash", "-c", activate, sys.executable]
    activated = subprocess.run(command, env=start, capture_output=True, check=True).stdout
    return json.loads(activated) | {"CMDSTAN": str(cmdstan)}
