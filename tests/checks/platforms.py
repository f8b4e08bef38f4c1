"""The native sampler from other compilers and for Arm, against the usual build's posteriors.

Each is built as a user's own CmdStan would build it. All cohorts here are simulated.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from unittest.mock import patch

import numpy as np

from bencox.prepare.design import Design
from bencox.sampling import chain, design_file
from bencox.sampling.build import compile_engine
from bencox.sampling.draws import merge_chains
from bencox.sampling.toolchain import cmdstan_folder
from bencox.settings.analyses import ChainSettings
from bencox.survival.outcome import Outcome
from stan_helpers import Fast, assert_same_posterior
from studies.simulate import simulate_genes, simulate_outcome, standardised

PACKAGES = "clang, libc++-dev, libc++abi-dev, libomp-dev, g++-aarch64-linux-gnu and qemu-user"
ARM = "aarch64-linux-gnu"
# The sampler uses none of Sundials. Arm's TBB is built from the source that CmdStan brings.
FOR_ARM = """\
override SUNDIALS_TARGETS =
export arch = aarch64
"""


@dataclass(frozen=True)
class Build:
    make_local: str
    arm: bool
    libraries: tuple[str, ...]  # which of the C++ and OpenMP libraries it must need


BUILDS = {
    "clang": Build(
        "include make/usual\nCXX = clang++\nCXXFLAGS += -stdlib=libc++\n", False, ("c++", "omp")
    ),
    "arm-gcc": Build(f"{FOR_ARM}CXX = {ARM}-g++\n", True, ("gomp", "stdc++")),
    # There is no OpenMP library for it, as there is none for Apple's Clang.
    "arm-clang": Build(f"{FOR_ARM}CXX = clang++ --target={ARM}\n", True, ("stdc++",)),
}


def output_of(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def built(build, folder):
    cmdstan = shutil.copytree(cmdstan_folder(), folder / "cmdstan", symlinks=True)
    (cmdstan / "make/local").rename(cmdstan / "make/usual")
    (cmdstan / "make/local").write_text(build.make_local)
    own = os.environ | {"CMDSTAN": str(cmdstan), "BENCOX_CACHE": str(folder)}
    code = "from bencox.sampling.build import compile_engine; print(compile_engine('native'))"
    return Path(output_of(sys.executable, "-c", code, env=own).strip())


def check_code(build, binary):
    needed = re.findall(r"\[lib(c\+\+|stdc\+\+|g?omp)\.so", output_of("readelf", "-d", binary))
    assert tuple(sorted(needed)) == build.libraries, needed
    listing = output_of(f"{ARM}-objdump" if build.arm else "objdump", "-dC", binary)
    kernel = "".join(own for own in listing.split("\n\n") if "bencox::" in own.partition("\n")[0])
    for wanted in (
        [r"fmla\s+v\d+\.4s", r"scvtf\s+v\d+\.4s"] if build.arm else ["vfmadd.*ymm", "vfmadd.*zmm"]
    ):
        assert len(re.findall(wanted, kernel)) >= 64, f"too little vector code: {wanted}"


def runnable(build, binary):
    if not build.arm:
        return binary
    emulated = binary.with_name("emulated")
    emulated.write_text(f'#!/bin/sh\nexec qemu-aarch64 -L /usr/{ARM} "{binary}" "$@"\n')
    emulated.chmod(0o755)
    return emulated


def cohort(patients, genes, late=False):
    random = np.random.default_rng(genes)
    x = standardised(simulate_genes(random, patients, genes + 1), patients).astype(np.float32)
    time, event = simulate_outcome(random, 1.2 * x[:, 0] + 0.5 * x[:, -1])
    time = np.ceil(10 * time / np.median(time))  # so that many are tied
    outcome = Outcome(time, event, time * random.uniform(0, 0.6, patients) if late else None)
    design = Design(x[:, :genes], x[:, genes:], outcome, np.arange(patients) % 2)
    return replace(design, ties="efron") if late else design


def problems(folder):
    """Between them they take both chains, both passes over the matrix, and both kinds of jump."""
    cases = {
        "the paper's prior": (cohort(60, 12), {}, np.inf),
        "large effects, entry and Efron's ties": (
            cohort(90, 30, late=True),
            {"hyperprior": "scaled"},
            np.inf,
        ),
        "wide, on two threads": (cohort(32, 820), {"hyperprior": "scaled"}, 0),
    }
    for number, (name, (design, settings, cached_cells)) in enumerate(cases.items()):
        (own := folder / str(number)).mkdir()
        with patch.object(design_file, "CACHED_CELLS", cached_cells):
            yield name, (design, Fast(own, design, **settings).problem)


def posterior(binary, design, problem, seed):
    """Its quantities, and its gradients, of which a wrong one would take many more."""
    settings = ChainSettings(warmup=200, draws=600, seed=seed)
    with patch.object(chain, "compile_engine", lambda _: binary):
        chains = [chain.run_chain(problem, settings, "all", k, threads=2) for k in (1, 2)]
    draws = merge_chains(chains, problem)
    scores = draws.beta @ design.predictors[:20].T
    quantities = np.dstack([*np.log(list(draws.hyperparameters.values())), scores])
    return quantities, sum(int(own["gradients"]) for own in chains)


def main(names):
    if unknown := set(names) - set(BUILDS):
        sys.exit(f"Error: {', '.join(unknown)} is none of set-up, {', '.join(BUILDS)}.")
    for program in ("clang++", f"{ARM}-g++", "qemu-aarch64"):
        if not shutil.which(program):
            sys.exit(f"Error: this check needs {program}. Install Debian's {PACKAGES}.")
    with tempfile.TemporaryDirectory() as scratch:
        cases = dict(problems(Path(scratch)))
        usual = {case: posterior(compile_engine("native"), *own, 1) for case, own in cases.items()}
        for name in names or BUILDS:
            build = BUILDS[name]
            check_code(build, binary := built(build, Path(scratch, name)))
            for case, own in cases.items():
                # Another seed, since the test takes the two sets of draws to be independent.
                quantities, gradients = posterior(runnable(build, binary), *own, 2)
                assert_same_posterior(quantities, usual[case][0])
                ratio = gradients / usual[case][1]
                assert 2 / 3 < ratio < 3 / 2, f"{ratio:.2f} times the gradients"
                print(f"{name}, {case}: the same posterior, in {ratio:.2f} times the gradients")
            print(f"passed: {name}")


if __name__ == "__main__":
    main(sys.argv[1:])
