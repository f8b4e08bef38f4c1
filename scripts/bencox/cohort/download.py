"""Fetch a study's archive: whole and checked, or not at all."""

import gzip
import http.client
import sys
import time
import urllib.error
import urllib.request
import zlib
from pathlib import Path

from bencox.errors import BencoxError
from bencox.files import PathLike, atomic_write, checksum
from bencox.inputs.limits import check_limit

BLOCK = 1 << 20
SECONDS_BETWEEN_REPORTS = 5


class PermanentFailure(Exception):
    """Trying again would not help."""


def _fetch(url: str, path: Path, timeout: float) -> None:
    request = urllib.request.Request(url, headers={"User-Agent": "bencox"})
    with urllib.request.urlopen(request, timeout=timeout) as response, path.open("wb") as file:
        expected, reported = int(response.headers.get("Content-Length") or 0), time.monotonic()
        while block := response.read1(BLOCK):
            file.write(block)
            check_limit(url, "unpacked bytes", max(expected, file.tell()))
            if time.monotonic() - reported > SECONDS_BETWEEN_REPORTS:
                total = f" of {expected / 1e6:,.0f}" if expected else ""
                print(f"Progress: downloaded {file.tell() / 1e6:,.0f}{total} MB", file=sys.stderr)
                reported = time.monotonic()
        if file.tell() < expected:
            raise EOFError(f"the download was cut short at {file.tell():,} of {expected:,} bytes")


def _check_archive(url: str, path: Path) -> None:
    """Read it through, since a server that sends no length can stop early unnoticed."""
    with path.open("rb") as file:
        if file.read(2) != b"\x1f\x8b":
            raise PermanentFailure(
                "the server sent something else than a .tar.gz archive, such as an HTML page"
            )
    with gzip.open(path) as archive:
        while archive.read(16 * BLOCK):
            check_limit(url, "unpacked bytes", archive.tell())


def download(
    url: str, path: PathLike, sha256: str | None, timeout_seconds: float, attempts: int
) -> str:
    """Download `url` to `path`, and return its checksum."""
    problem = ""
    for attempt in range(attempts):
        if attempt:
            print(f"{problem}; trying again", file=sys.stderr)
            time.sleep(2 ** (attempt - 1))
        try:
            with atomic_write(path) as partial:
                _fetch(url, partial, timeout_seconds)
                _check_archive(url, partial)
                found = checksum(partial)
                if sha256 and found != sha256.lower():
                    raise PermanentFailure(
                        f"its checksum is {found}, not the `sha256` in the config"
                    )
            return found
        except (
            PermanentFailure,
            OSError,
            EOFError,
            zlib.error,
            http.client.HTTPException,
        ) as error:
            problem = str(error)
            if isinstance(error, urllib.error.HTTPError):
                error.close()
                if error.code < 500 and error.code not in (408, 429):
                    break
            if isinstance(error, PermanentFailure):
                break
    raise BencoxError(
        f"could not download {url}: {problem}. Download the study in a browser and set "
        "cohorts.<name>.cbioportal.archive to the local file, or try the demo, which needs no "
        "download: `./run demo` or `bencox run demo`."
    )
