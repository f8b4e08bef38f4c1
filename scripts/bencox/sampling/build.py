"""Compile a Stan program, once per machine and version of its sources."""

import hashlib
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from bencox.errors import BencoxError
from bencox.project import STAN
from bencox.sampling.toolchain import (
    build_environment,
    cache_folder,
    cmdstan_folder,
    locked,
)

MODEL = STAN / "ben_cox.stan"
KERNEL = Path("kernel", "chain.hpp")
# No -march: the kernel picks its instructions on the node that runs it.
KERNEL_FLAGS = "CXXFLAGS_OPTIM=-O3 -fopenmp -Wno-psabi -Wl,--wrap=main"


def sources(program: Path) -> list[Path]:
    """The program and, if it includes anything, the functions and the kernel beside it."""
    if "#include" not in program.read_text():
        return [program]
    return [
        program,
        *sorted(program.parent.glob("functions/*")),
        *sorted(program.parent.glob("kernel/*")),
    ]


def compile_program(program: Path = MODEL) -> Path:
    """The path of the program's binary in the cache."""
    files = sources(program)
    recipe = [
        bytes(cmdstan_folder()),
        KERNEL_FLAGS.encode(),
        *(file.read_bytes() for file in files),
    ]
    name = f"{program.stem}-{hashlib.sha256(b'|'.join(recipe)).hexdigest()[:16]}"
    binary = cache_folder() / name
    if binary.exists():
        return binary
    environment = build_environment()
    # make cannot cope with spaces in a path, so the build is never in the user's folder.
    with locked("compile"), tempfile.TemporaryDirectory() as scratch:
        if binary.exists():
            return binary
        print(f"Compiling {program.name}; this takes about a minute, once.", file=sys.stderr)
        for file in files:
            copy = scratch / file.relative_to(program.parent)
            copy.parent.mkdir(exist_ok=True)
            shutil.copy(file, copy)
        target = Path(scratch, program.stem)
        command = ["make", str(target)]
        if (scratch / KERNEL).exists():
            command += [
                f"STANCFLAGS=--allow-undefined --include-paths={scratch}",
                f"USER_HEADER={scratch / KERNEL}",
                KERNEL_FLAGS,
            ]
        built = subprocess.run(
            command, cwd=cmdstan_folder(), env=environment, capture_output=True, text=True
        )
        if built.returncode:
            raise BencoxError(f"{program} did not compile:\n{built.stderr[-4000:]}")
        shutil.copy(target, binary.with_suffix(".partial"))
        binary.with_suffix(".partial").replace(binary)
    return binary
