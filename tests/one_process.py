"""Snakemake, with each job's script run in Snakemake's own process, one at a time.

On the tests' small cohorts, a job spends most of its time importing. Everything else is as in a
real run: the plan, the scripts, the logs, and the files that the jobs hand to each other.
"""

import runpy
import subprocess
import sys
import warnings

from snakemake.cli import main
from snakemake.script import PythonScript


def execute_script(_, file, edit=False):
    path = sys.path.copy()  # every script appends the whole of it to itself
    try:
        with warnings.catch_warnings():
            runpy.run_path(file, run_name="__main__")
    except SystemExit as failure:
        raise subprocess.CalledProcessError(failure.code, file) from None
    finally:
        sys.path[:] = path


if __name__ == "__main__":
    PythonScript.execute_script = execute_script
    main()
