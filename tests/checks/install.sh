#!/usr/bin/env bash
# ./run check-install [WAY ...]: each way of using bencox outside its checkout runs the demo.
# The ways are wheel, git, module, conda and old-cpu. git, module and conda use the last commit, not the
# working tree. WHEEL_PYTHON and GIT_PYTHON choose the Python of those two environments.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

installed() { # name, Python, what to install
  if [ ! -d "$scratch/$1" ]; then
    "$2" -m venv "$scratch/$1"
    "$scratch/$1/bin/pip" install --quiet "$3" >&2
  fi
  echo "$scratch/$1/bin"
}

from_git() { installed git "${GIT_PYTHON:-python}" "git+file://$root"; }

check_wheel() {
  python -m pip wheel --quiet --no-deps --wheel-dir "$scratch/dist" "$root"
  bin=$(installed wheel "${WHEEL_PYTHON:-python}" "$scratch"/dist/*.whl)
  "$bin/bencox" run demo --quiet all
  "$bin/bencox" init
}

check_git() { "$(from_git)/bencox" run demo --quiet all; }

check_module() {
  cat >Snakefile <<SNAKEFILE
module bencox:
    snakefile:
        github("example/bencox", host="127.0.0.1", path="workflow/Snakefile", commit="$(git -C "$root" rev-parse HEAD)")
    config:
        {"run": ["demo"]}

use rule * from bencox as bencox_*
SNAKEFILE
  # git fetches the address from this checkout, so nothing leaves the machine.
  export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="url.file://$root.insteadOf"
  export GIT_CONFIG_VALUE_0=https://127.0.0.1/example/bencox GIT_ALLOW_PROTOCOL=file
  XDG_CACHE_HOME=$scratch/cache "$(from_git)/snakemake" bencox_all --cores all --scheduler greedy --quiet all
}

check_conda() { # in a clone, with nothing but Snakemake installed
  python -c 'import sys, pathlib, bencox.sampling.toolchain as t; t.conda_prefix(pathlib.Path(sys.argv[1]), ["conda"])' "$scratch/conda"
  printf 'channels: [conda-forge]\nchannel_priority: strict\n' >"$scratch/condarc"
  snakemake=$(installed alone python "$(grep '^snakemake==' "$root/envs/requirements.txt")")/snakemake
  git clone --quiet "$root" .
  "$snakemake" --lint
  if "$snakemake" demo --cores 8 >refused.log 2>&1; then return 1; fi
  grep -q 'Add --sdm conda' refused.log
  # conda, like make, cannot put an environment under a path with spaces.
  CONDARC=$scratch/condarc PATH=$scratch/conda/bin:$PATH \
    "$snakemake" demo --cores 8 --sdm conda --conda-prefix "$scratch/envs" --quiet all
  grep -q '"python": "3.12' results/demo/provenance.json
}

check_old-cpu() { # needs Debian's qemu-user and valgrind; the binary must run without AVX, or AVX-512
  echo "analyses: {demo: {models: [ben], cross_validation: {folds: 0}}}" >bencox.yaml
  python -m bencox run demo --quiet all
  python - <<'PYTHON'
from pathlib import Path
from bencox.sampling import chain
from bencox.files import stored
from bencox.settings.analyses import ChainSettings
work = Path("results/demo/work/holdout/ben/all")
(problem,), binary = stored(work / "design/problems.pickle"), chain.compile_engine("native")
# Valgrind offers AVX2 and no AVX-512. QEMU 7.2's Haswell crashes on any gather indexed by register 4.
emulators = {"no-avx": "qemu-x86_64 -cpu core2duo", "avx2": "valgrind --quiet --error-exitcode=1"}
for cpu, emulator in emulators.items():
    emulated = Path(cpu)
    emulated.write_text(f'#!/bin/sh\nexec {emulator} {binary} "$@"\n')
    emulated.chmod(0o755)
    chain.compile_engine = lambda _: emulated.resolve()
    # A shorter warm-up leaves the step to chance. A wrong gradient would make it tiny.
    draws = chain.run_chain(problem, ChainSettings(warmup=150, draws=20), "all", 1)
    assert draws["step_size"].min() > 0.05, cpu
    assert draws["acceptance_rate"].mean() > 0.5 and not draws["refusals"].any(), cpu
PYTHON
}

export BENCOX_CACHE=${BENCOX_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/bencox}
[ $# -gt 0 ] || set -- wheel git module conda old-cpu
for way in "$@"; do
  mkdir "$scratch/démo by $way"
  (
    cd "$scratch/démo by $way"
    "check_$way"
    test -s results/demo/report.html
  )
  echo "passed: $way"
done
