#!/usr/bin/env bash
# ./run check-exports [r] [html] [--store]: the R script in R, and the calculator in Chromium and
# Firefox, each against `bencox predict`. --store keeps their answers in tests/oracle/, for the tests.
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

check() { # its file, what to install for it, and the programs that it needs
  for program in "${@:3}"; do
    if ! command -v "$program" >/dev/null; then
      echo "Error: this check needs $program. Install $2." >&2
      return 1
    fi
  done
  PYTHONPATH=$checks/.. python -u "$checks/$1" ${store[@]+"${store[@]}"}
}

for form in "${forms[@]}"; do
  if [ "$form" = r ]; then
    needs=(r_script.py "Debian's r-base-core" Rscript)
  else
    packages="Debian's chromium-driver, firefox-esr and poppler-utils, and conda-forge's geckodriver"
    needs=(calculator.py "$packages" chromedriver geckodriver pdftotext)
  fi
  if check "${needs[@]}"; then
    echo "$form: passed"
  else
    echo "$form: FAILED"
    status=1
  fi
done
exit $status
