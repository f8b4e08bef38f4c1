"""The peers' own environments, in the cache. None of this is a dependency of bencox."""

import subprocess
import sys
from pathlib import Path

from bencox.sampling.toolchain import cache_folder, conda_prefix

PYTHON_PACKAGES = ("numpyro==0.22.0", "jax==0.10.2", "survset==0.2.11")
R_PACKAGES = ("r-brms>=2.22", "r-splines2", "r-glmnet>=5", "r-jsonlite")


def peer_python() -> Path:
    folder = cache_folder() / "peers-python"
    if not (folder / "complete").exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        subprocess.run(
            [folder / "bin" / "python", "-m", "pip", "install", "--quiet", *PYTHON_PACKAGES],
            check=True,
        )
        (folder / "complete").touch()
    return folder / "bin" / "python"


def rscript() -> Path:
    return conda_prefix(cache_folder() / "peers-r", R_PACKAGES) / "bin" / "Rscript"
