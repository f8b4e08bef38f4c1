"""A fold whose patients cannot give a model is skipped, and the reason is passed down its jobs.

Snakemake needs every output of a job, so each becomes a small file that holds the reason.
"""

from bencox.files import PathLike, write_text

MARK = b"bencox skipped this fold: "


def mark_skipped(path: PathLike, reason: str) -> None:
    write_text(MARK.decode() + reason, path)


def why_skipped(path: PathLike) -> str | None:
    with open(path, "rb") as file:
        return file.read().decode() if file.read(len(MARK)) == MARK else None
