"""A hash of the code behind each step, so that an edit reruns what it affects and no more."""

import hashlib
import re
from functools import cache
from pathlib import Path

from bencox.project import LIBRARY, ROOT

IMPORT = re.compile(r"^\s*from ((?:bencox|studies)[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
# What cannot change a result: a docstring, a line of comment, and the wording of an error.
WORDING = re.compile(
    r'(?:\A|(?<=:\n)) *"""(?s:.*?)"""\n'
    r"|^ *#.*\n"
    r"|^( *)(raise \w+)\((?:.*\)(?: from \w+)?\n|\n(?:\1 .*\n)*\1\).*\n)",
    re.MULTILINE,
)


def _file_of(module: str) -> Path:
    package, *inner = module.split(".")
    return (
        (LIBRARY if package == "bencox" else ROOT / "scripts" / package)
        .joinpath(*inner)
        .with_suffix(".py")
    )


@cache
def _read(module: str) -> tuple[bytes, list[str]]:
    """The digest of its code, and the modules that it imports."""
    text, found = _file_of(module).read_text(encoding="utf-8"), []
    for package, names in IMPORT.findall(text):
        found += [package, *(f"{package}.{name}" for name in re.findall(r"\b[a-z_]+\b", names))]
    code = WORDING.sub(lambda match: (match[1] or "") + (match[2] or ""), text)
    digest = hashlib.sha256(re.sub(r"\n+", "\n", code).strip().encode()).digest()
    return digest, [own for own in found if _file_of(own).is_file()]


@cache
def code_of(modules: tuple[str, ...], files: tuple[str, ...] = (), apart_from: str = " ") -> str:
    """Of these modules and all that they import, `apart_from` one package, and of the project's
    `files`, which are patterns."""
    digests, pending = {}, list(modules)
    while pending:
        if (module := pending.pop()) not in digests and not module.startswith(apart_from):
            digests[module], imports = _read(module)
            pending += imports
    others = (file.read_bytes() for pattern in files for file in sorted(ROOT.glob(pattern)))
    return hashlib.sha256(b"".join([*sorted(digests.values()), *others])).hexdigest()[:16]
