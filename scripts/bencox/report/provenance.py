"""The record of how an analysis was made."""

import platform
from collections.abc import Mapping, Sequence
from importlib.metadata import version

import bencox
from bencox.sampling.gate import JudgedFit
from bencox.settings.resolved import Resolved

PACKAGES = (
    "cmdstanpy",
    "arviz",
    "numpy",
    "scipy",
    "pandas",
    "pyarrow",
    "scikit-survival",
    "matplotlib",
)


class Provenance(Resolved):
    checksums: dict[str, str]
    versions: dict[str, str]


def versions(verdicts: Sequence[JudgedFit], workflow_engine: Mapping[str, str]) -> dict[str, str]:
    stan = {"stan": verdicts[0].stan_version} if verdicts else {}
    own = {"bencox": bencox.__version__, "python": platform.python_version()}
    return {**own, **workflow_engine, **stan} | {name: version(name) for name in PACKAGES}
