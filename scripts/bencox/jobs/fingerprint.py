"""Fingerprints of the code behind each step, so that an edit reruns what it affects and no more."""

import hashlib
import re
from functools import cache
from pathlib import Path

from bencox.project import LIBRARY, ROOT

IMPORT = re.compile(r"^\s*from (bencox[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


@cache
def _imports(file: Path) -> list[Path]:
    found = []
    for package, names in IMPORT.findall(file.read_text(encoding="utf-8")):
        base = LIBRARY.joinpath(*package.split(".")[1:])
        found += [
            base.with_suffix(".py"),
            *(base / f"{name}.py" for name in re.findall(r"\w+", names)),
        ]
    return [module for module in found if module.is_file()]


@cache
def code_of(script: str, *patterns: str) -> str:
    """A hash of the library modules that scripts/<script>.py imports, however indirectly, and of
    the project's files that match `patterns`."""
    files, pending = set(), [ROOT / "scripts" / f"{script}.py"]
    while pending:
        if (file := pending.pop()) not in files:
            files.add(file)
            pending += _imports(file)
    files.update(file for pattern in patterns for file in ROOT.glob(pattern))
    return hashlib.sha256(
        b"".join(sorted(hashlib.sha256(file.read_bytes()).digest() for file in files))
    ).hexdigest()[:16]
