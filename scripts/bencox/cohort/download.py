"""Fetch a study's archive: whole and checked, or not at all."""

import gzip
import http.client
import sys
import time
import urllib.error
import urllib.request
import zlib
from datetime import UTC
from email.utils import parsedate_to_datetime
from pathlib import Path

from bencox.errors import BencoxError
from bencox.files import PathLike, checksum
from bencox.inputs.limits import check_limit

BLOCK = 1 << 20
SECONDS_BETWEEN_REPORTS = 5
LONGEST_WAIT_SECONDS = 600


class PermanentFailure(Exception):
    """Trying again would not help."""


class Unfinished:
    """The bytes so far. They outlive a failure only beside the server's name for that version
    of the file, since archives are rebuilt under one address."""

    def __init__(self, final: Path) -> None:
        self.file = final.with_name(f".unfinished.{final.name}")
        self.version = final.with_name(f".unfinished.{final.name}.version")

    @property
    def resumable_size(self) -> int:
        return self.file.stat().st_size if self.file.exists() and self.version.exists() else 0

    def discard(self) -> None:
        self.file.unlink(missing_ok=True)
        self.version.unlink(missing_ok=True)


def _fetch(url: str, unfinished: Unfinished, timeout: float) -> bool:
    """Whether the file is whole."""
    headers, start = {"User-Agent": "bencox"}, unfinished.resumable_size
    if start:
        headers |= {"Range": f"bytes={start}-", "If-Range": unfinished.version.read_text()}
    request = urllib.request.Request(url, headers=headers)
    with urllib.request.urlopen(request, timeout=timeout) as response:
        about = response.headers
        if not about.get("Content-Range", "").startswith(f"bytes {start}-"):
            start = 0
            unfinished.discard()
            tag = about.get("ETag", "")  # a weak one is not allowed in If-Range
            version = tag if tag and not tag.startswith("W/") else about.get("Last-Modified")
            if version and about.get("Accept-Ranges") == "bytes":
                unfinished.version.write_text(version)
        length, reported = int(about.get("Content-Length") or 0), time.monotonic()
        expected = start + length if length else 0
        total = about.get("Content-Range", "").rpartition("/")[2]
        with unfinished.file.open("ab") as file:
            while block := response.read1(BLOCK):
                file.write(block)
                check_limit(url, "unpacked bytes", max(expected, file.tell()))
                if time.monotonic() - reported > SECONDS_BETWEEN_REPORTS:
                    of = f" of {expected / 1e6:,.0f}" if expected else ""
                    done = f"{file.tell() / 1e6:,.0f}{of}"
                    print(f"Progress: downloaded {done} MB", file=sys.stderr)
                    reported = time.monotonic()
            if file.tell() < expected:
                raise EOFError(
                    f"the download was cut short at {file.tell():,} of {expected:,} bytes"
                )
    if total.isdecimal() and start < unfinished.resumable_size < int(total):
        return False  # a server may send less than the range that was asked for
    if total.isdecimal() and unfinished.file.stat().st_size < int(total):
        raise EOFError("the server sends only a part of the file")
    unfinished.version.unlink(missing_ok=True)  # if it proves faulty, none of it can be kept
    return True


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


def _seconds_asked_for(error: urllib.error.HTTPError) -> float:
    """Retry-After is a number of seconds, or a date, which is in GMT whether it says so or not."""
    if (asked := error.headers.get("Retry-After", "").strip()).isdecimal():
        return int(asked)
    try:
        date = parsedate_to_datetime(asked)
        return date.replace(tzinfo=date.tzinfo or UTC).timestamp() - time.time()
    except ValueError:
        return 0


def download(
    url: str, path: PathLike, sha256: str | None, timeout_seconds: float, attempts: int
) -> str:
    """Download `url` to `path`, and return its checksum. An attempt that got further is free."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    unfinished, failures = Unfinished(Path(path)), 0
    furthest = unfinished.resumable_size
    while True:
        try:
            while not _fetch(url, unfinished, timeout_seconds):
                pass
            _check_archive(url, unfinished.file)
            found = checksum(unfinished.file)
            if sha256 and found != sha256.lower():
                raise PermanentFailure(f"its checksum is {found}, not the `sha256` in the config")
            unfinished.file.replace(path)
            return found
        except (
            PermanentFailure,
            OSError,
            EOFError,
            zlib.error,
            http.client.HTTPException,
        ) as error:
            problem, hopeless, wait = str(error), isinstance(error, PermanentFailure), 2.0**failures
            if isinstance(error, urllib.error.HTTPError):
                error.close()
                if error.code == 416:  # it no longer has the range
                    unfinished.discard()
                if (wait := max(wait, _seconds_asked_for(error))) > LONGEST_WAIT_SECONDS:
                    problem += f"; the server asks to try again in {wait / 60:,.0f} minutes"
                passing = error.code >= 500 or error.code in (408, 416, 429)
                hopeless = not passing or wait > LONGEST_WAIT_SECONDS
        finally:
            if not unfinished.resumable_size:
                unfinished.discard()
        failures += unfinished.resumable_size <= furthest
        furthest = max(furthest, unfinished.resumable_size)
        if hopeless or failures >= attempts:
            break
        print(f"Progress: {problem}; trying again in {wait:.0f} s", file=sys.stderr)
        time.sleep(wait)
    resume = "Run again to resume it; or download" if unfinished.resumable_size else "Download"
    raise BencoxError(
        f"could not download {url}: {problem}. {resume} the study in a browser and set "
        "cohorts.<name>.cbioportal.archive to the local file, or try the demo, which needs no "
        "download: `./run demo` or `bencox run demo`."
    )
