"""Bayesian elastic-net Cox models for omics survival data.

The public interface is `BenCox`, `predict`, `explain`, `load_model`, `BencoxError` and
`BencoxWarning`.
"""

from importlib import import_module
from typing import Any

from bencox.errors import BencoxError, BencoxWarning

__version__ = "1.0.0"
__all__ = ["BenCox", "BencoxError", "BencoxWarning", "explain", "load_model", "predict"]  # noqa: F822

# Imported on first use, since every job of the workflow imports this package.
_LAZY = {
    "BenCox": "bencox.estimator",
    "explain": "bencox.model.explanation",
    "load_model": "bencox.model.file",
    "predict": "bencox.model.scoring",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'bencox' has no attribute '{name}'")
    return getattr(import_module(_LAZY[name]), name)
