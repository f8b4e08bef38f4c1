"""The peers' own environments, in the cache. None of this is a dependency of bencox."""

import subprocess
import sys
from pathlib import Path

from bencox.sampling.toolchain import cache_folder, conda_prefix


def _python_with(name: str, *packages: str) -> Path:
    folder = cache_folder() / name
    python = folder / "bin" / "python"
    if not (folder / "complete").exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *packages], check=True)
        (folder / "complete").touch()
    return python


def numpyro_python() -> Path:
    return _python_with("peers-python", "numpyro==0.22.0", "jax==0.10.2")


def survset_python() -> Path:
    return _python_with("peers-survset", "survset==0.2.11")


def glmnet_rscript() -> Path:
    return conda_prefix(cache_folder() / "peers-glmnet", ["r-glmnet>=5"]) / "bin" / "Rscript"


def brms_rscript() -> Path:
    packages = ["r-brms>=2.22", "r-splines2", "r-jsonlite"]
    return conda_prefix(cache_folder() / "peers-r", packages) / "bin" / "Rscript"
