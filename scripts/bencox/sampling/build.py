"""What sampling needs once per machine and version of its sources: a Stan program, compiled
through cmdstanpy, and the priors' tables."""

import hashlib
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from bencox.arrays import Array
from bencox.errors import BencoxError
from bencox.files import atomic_write, checksum
from bencox.project import STAN
from bencox.sampling import prior_table
from bencox.sampling.toolchain import (
    build_environment,
    cache_folder,
    cmdstan_folder,
    is_installed,
    locked,
)
from bencox.settings.analyses import Engine

# make runs this test, since only make knows which compiler a user's own CmdStan has. Without
# OpenMP, as with Apple's Clang, a chain has one thread, and its loops are still vectorised.
OPENMP = (
    "$(shell echo 'int main() { return omp_get_thread_num(); }' | $(CXX) $(CPPFLAGS) $(LDFLAGS)"
    " -fopenmp -include omp.h -x c++ - -o $(USER_HEADER).openmp >/dev/null 2>&1"
    " && echo -fopenmp || echo -fopenmp-simd)"
)
KERNEL_OPTIONS = {
    # No -march: the kernel picks its instructions on the node that runs it. Stan would forbid
    # fused multiply-adds on Arm.
    "CXXFLAGS_OPTIM": f"-O3 {OPENMP} -ffp-contract=fast -Wno-psabi",
    "PRECOMPILED_HEADERS": "false",  # Clang refuses those that were made with other flags
}
# In a process of its own, since cmdstanpy takes the compiler from the environment's variables.
COMPILE = (
    "import cmdstanpy, json, sys; cmdstanpy.compile_stan_file(sys.argv[1],"
    " **json.loads(sys.argv[2]))"
)


def _compile(program: Path, folders: list[str], binary: Path) -> None:
    environment = build_environment() | {"MAKEFLAGS": "-j2"}
    print(f"Progress: compiling {program.name}; this takes about a minute, once.", file=sys.stderr)
    # make cannot cope with spaces in a path, so the build is never in the user's folder.
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(shutil.copy(program, scratch))
        for folder in folders:
            shutil.copytree(program.parent / folder, Path(scratch, folder))
        options: dict[str, object] = {}
        if "kernel" in folders:
            main = {"CMDSTAN_MAIN": f"{scratch}/native/main.cpp"} if "native" in folders else {}
            options["cpp_options"] = KERNEL_OPTIONS | main
            options["user_header"] = f"{scratch}/kernel/bindings.hpp"
        command = [sys.executable, "-c", COMPILE, str(copy), json.dumps(options)]
        built = subprocess.run(command, env=environment, capture_output=True, text=True)
        if built.returncode:
            raise BencoxError(f"{program} did not compile:\n{built.stderr[-4000:]}")
        shutil.copy(copy.with_suffix(""), binary.with_suffix(".partial"))
        binary.with_suffix(".partial").replace(binary)


def compile_program(program: Path, folders: tuple[str, ...] = ()) -> Path:
    """The path of the binary in the cache. `folders`, beside the program, hold what it includes.

    Whatever is missing from the cache is made again, the libraries that the binary needs too.
    """
    files = [
        program,
        *(file for folder in folders for file in sorted((program.parent / folder).iterdir())),
    ]
    recipe = [
        bytes(cmdstan_folder()),
        json.dumps(KERNEL_OPTIONS).encode(),
        *(file.read_bytes() for file in files),
    ]
    binary = cache_folder() / f"{program.stem}-{hashlib.sha256(b'|'.join(recipe)).hexdigest()[:16]}"
    if not (binary.exists() and is_installed()):
        with locked("compile"):
            if not (binary.exists() and is_installed()):  # another job may have been first
                _compile(program, list(folders), binary)
    return binary


def quantile_table(prior: str) -> Array:
    """From the cache, since tabulating it takes as long as a small fit."""
    file = cache_folder() / f"{prior}-{checksum(prior_table.__file__)[:16]}.npy"
    if not file.exists():
        with locked("tabulate"), atomic_write(file) as partial:
            np.save(partial, prior_table.tabulate(prior))
    return np.load(file)


def compile_engine(engine: Engine) -> Path:
    driver = ("native",) if engine == "native" else ()
    return compile_program(STAN / "ben_cox.stan", ("functions", "kernel", *driver))
