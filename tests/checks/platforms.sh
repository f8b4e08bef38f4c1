#!/usr/bin/env bash
# ./run check-platforms [PART ...]: what can be checked of other platforms, on Linux x86-64.
# The parts are set-up, and the builds that platforms.py names.
set -euo pipefail
checks=$(cd "$(dirname "$0")" && pwd)
root=$checks/../..
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Nothing is on the path but Bash, Python, and a few tools that refuse every option.
check_set_up() {
  mkdir "$scratch/bin" "$scratch/a clone"
  (cd "$root" && git ls-files -z | xargs -0 cp -P --parents -t "$scratch/a clone")
  for tool in cat cksum dirname readlink touch which; do # the last is for Snakemake
    cat >"$scratch/bin/$tool" <<TOOL
#!/bin/sh
for word; do
  case \$word in -?*) echo "$tool \$word" >>"$scratch/refused" && exit 2 ;; esac
done
exec $(command -v "$tool") "\$@"
TOOL
    chmod +x "$scratch/bin/$tool"
  done
  ln -s "$(command -v bash)" "$scratch/bin/bash"
  ln -s "$(python -c 'import os, sys; print(os.path.realpath(sys.executable))')" "$scratch/bin/python3"
  ln -s "../a clone/run" "$scratch/bin/linked"
  plainly() { PATH=$scratch/bin BASH_COMPAT=32 PYTHON='' "$@"; }

  cd "$scratch"
  # Two at once: one must wait for the other, and then find nothing left to do.
  plainly "a clone/run" init >first.log 2>&1 &
  plainly linked demo --dry-run --directory elsewhere >second.log 2>&1 || true
  wait
  if [ ! -s bencox.yaml ] || ! grep -q 'dry-run' second.log || [ -e refused ] ||
    [ "$(cat ./*.log | grep -c '^Setting up')" != 1 ] || grep 'command not found' ./*.log; then
    tail ./*.log refused
    echo "FAILED: set-up"
    return 1
  fi
  echo "passed: set-up"
}

builds=()
for part in "$@"; do [ "$part" = set-up ] || builds+=("$part"); done
if [ $# = 0 ] || [ ${#builds[@]} -gt 0 ]; then
  PYTHONPATH=$checks/.. python -u "$checks/platforms.py" ${builds[@]+"${builds[@]}"}
fi
if [ $# = 0 ] || [ ${#builds[@]} -lt $# ]; then (check_set_up); fi
