"""What the commands that write files share."""

import sys
from collections.abc import Sequence
from pathlib import Path

from bencox.errors import BencoxError


def warn(message: object) -> None:
    print(f"Warning: {message}", file=sys.stderr)


def check_outputs(inputs: Sequence[str | None], outputs: Sequence[str | None]) -> None:
    taken = [Path(path).resolve() for path in inputs if path]
    for output in filter(None, outputs):
        if Path(output).is_dir():
            raise BencoxError(f"{output} is a folder. Give the name of a file to write.")
        if Path(output).resolve() in taken:
            raise BencoxError(
                f"{output} is one of this command's other files. Choose another name, so that it is"
                " not lost."
            )
        taken.append(Path(output).resolve())
