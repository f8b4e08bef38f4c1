"""What differs between Linux, macOS and Windows. It needs nothing but the standard library."""

import os
import platform
from pathlib import Path

from bencox.errors import BencoxError


def usable_cores() -> int:
    """On Linux, a scheduler or a container may allow fewer cores than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def refuse_windows() -> None:
    if platform.system() == "Windows":
        raise BencoxError(
            "on Windows, bencox runs the workflow and samples only under WSL. Run `wsl --install`,"
            " and install bencox there. `bencox predict` and `bencox export` work without it."
        )


def ignores_letter_case(folder: Path) -> bool:
    """Whether its disk takes `a` and `A` for one name, as a Mac's and Windows's usually do."""
    for own in (folder, *folder.parents):
        if (name := own.name.swapcase()) != own.name:
            return os.path.exists(twin := own.with_name(name)) and twin.samefile(own)
    return False
