#!/usr/bin/env bash
# ./run check-exports [r] [html] [--store]: the R script in R, and the calculator in Chromium, each
# against `bencox predict`. --store keeps their answers in tests/oracle/, for the unit tests.
set -euo pipefail
checks=$(cd "$(dirname "$0")" && pwd)
forms=() store=() status=0

for word in "$@"; do
  case $word in
  r | html) forms+=("$word") ;;
  --store) store=(--store) ;;
  *)
    echo "usage: ./run check-exports [r] [html] [--store]" >&2
    exit 2
    ;;
  esac
done
[ ${#forms[@]} -gt 0 ] || forms=(r html)

check() { # its file, a program that it needs, and Debian's packages for that
  if ! command -v "$2" >/dev/null; then
    echo "Error: this check needs $2. On Debian, install $3." >&2
    return 1
  fi
  PYTHONPATH=$checks/.. python -u "$checks/$1" "${store[@]}"
}

for form in "${forms[@]}"; do
  if [ "$form" = r ]; then
    needs=(r_script.py Rscript r-base-core)
  else
    needs=(calculator.py chromedriver "chromium and chromium-driver")
  fi
  if check "${needs[@]}"; then
    echo "$form: passed"
  else
    echo "$form: FAILED"
    status=1
  fi
done
exit $status
