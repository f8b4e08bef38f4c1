"""Results that an analysis no longer makes are moved aside or flagged, and never deleted."""

import itertools
from collections.abc import Collection, Iterable
from pathlib import Path

FLAG = "OUTDATED.txt"


def _move_aside(file: Path, folder: Path) -> None:
    """Into outdated/1/, or outdated/2/ if the first has a file of that name, and so on."""
    places = (folder / "outdated" / str(k) / file.relative_to(folder) for k in itertools.count(1))
    place = next(place for place in places if not place.exists())
    place.parent.mkdir(parents=True, exist_ok=True)
    file.rename(place)


def retire(
    folder: Path, models: Collection[str], patterns: Iterable[str], current: Collection[Path]
) -> list[str]:
    """Tidy one analysis's folder, and say what was moved.

    `patterns` match the tables and figures that the workflow can make, so that a user's own files
    stay. A model's work stays too, under a flag, since it is reused if the model comes back.
    """
    fitted = [path.parent for path in folder.glob("work/*/*/fit.pickle")]
    for work in fitted:
        if work.name in models:
            (work / FLAG).unlink(missing_ok=True)
        else:
            (work / FLAG).write_text("The analysis no longer has this model.\n")
    ours = {
        folder / "models" / f"{work.name}{ending}"
        for work in fitted
        for ending in (".bencox", ".all.bencox")
    }
    ours.update(file for pattern in patterns for file in folder.glob(pattern))
    stale = sorted(file for file in ours if file.exists() and file not in current)
    for file in stale:
        _move_aside(file, folder)
    if not stale:
        return []
    names = ", ".join(str(file.relative_to(folder)) for file in stale)
    return [f"The analysis no longer makes {names}. They were moved to {folder / 'outdated'}."]
