import gzip
import hashlib
import os
import time
from types import SimpleNamespace

import pytest

from bencox.cohort.download import download
from bencox.errors import BencoxError
from helpers import serving
from workflow_helpers import run

BODY = gzip.compress(os.urandom(5000))
FAULTS = {
    "stalls": ({"body": BODY[:100], "length": len(BODY), "stall": 2}, "timed out"),
    "truncates": ({"body": BODY[:100], "length": len(BODY)}, "cut short at 100 of"),
    "truncates without a length": ({"body": BODY[:100]}, "ended before"),
    "forbids": ({"body": b"", "status": 403}, "403"),
    "sends a page": ({"body": b"<html>Sign in</html>"}, "HTML page"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_failed_download_names_the_url_and_leaves_nothing(tmp_path, fault):
    answer, message = FAULTS[fault]
    with (
        serving(answer) as url,
        pytest.raises(BencoxError, match=f"{url}.*{message}.*local file.*demo"),
    ):
        download(url, tmp_path / "study.tar.gz", None, 0.3, 1)
    assert not list(tmp_path.iterdir())


def test_a_passing_fault_is_retried_and_the_checksum_returned(tmp_path):
    with serving({"body": b"", "status": 503}, {"body": BODY}) as url:
        assert (
            download(url, tmp_path / "study.tar.gz", None, 5, 2) == hashlib.sha256(BODY).hexdigest()
        )
    assert (tmp_path / "study.tar.gz").read_bytes() == BODY


def test_a_wrong_checksum_is_refused(tmp_path):
    with serving({"body": BODY}) as url, pytest.raises(BencoxError, match="not the `sha256`"):
        download(url, tmp_path / "study.tar.gz", "0" * 64, 5, 2)
    assert not list(tmp_path.iterdir())


def test_the_workflow_shows_the_failure(tmp_path):
    with serving({"body": b"", "status": 403}) as url:
        output = run(
            tmp_path,
            {"cohorts": {"metabric": {"cbioportal": {"archive": url}}}},
            "data",
            succeeds=False,
        )
    assert f"could not download {url}" in output
    assert not list(tmp_path.glob("resources/downloads/*"))


RESUMABLE = {"Accept-Ranges": "bytes", "ETag": '"first"'}
FIRST_PART = {"body": BODY[:2000], "length": len(BODY), "headers": RESUMABLE}
REST = {
    "status": 206,
    "body": BODY[2000:],
    "length": len(BODY) - 2000,
    "headers": {"Content-Range": f"bytes 2000-{len(BODY) - 1}/{len(BODY)}"},
}


@pytest.fixture
def waits(monkeypatch):
    seconds = []
    clock = SimpleNamespace(sleep=seconds.append, monotonic=time.monotonic, time=lambda: 0)
    monkeypatch.setattr("bencox.cohort.download.time", clock)
    return seconds


def test_a_download_resumes_even_in_a_later_run(tmp_path, waits):
    asked, path = [], tmp_path / "study.tar.gz"
    with serving(FIRST_PART, {"body": b"", "status": 503}, REST, asked=asked) as url:
        with pytest.raises(BencoxError, match="Run again to resume"):
            download(url, path, None, 5, 1)
        download(url, path, None, 5, 1)
    assert (asked[-1]["Range"], asked[-1]["If-Range"]) == ("bytes=2000-", '"first"')
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == BODY


def test_an_archive_that_was_rebuilt_meanwhile_starts_again(tmp_path, waits):
    rebuilt = gzip.compress(os.urandom(3000))
    with serving(FIRST_PART, {"body": rebuilt}) as url:
        download(url, tmp_path / "study.tar.gz", None, 5, 1)
    assert (tmp_path / "study.tar.gz").read_bytes() == rebuilt


@pytest.mark.parametrize("asked", ["120", "Thu, 01 Jan 1970 00:02:00 GMT"])
def test_retry_after_is_honoured(tmp_path, waits, asked):
    busy = {"body": b"", "status": 429, "headers": {"Retry-After": asked}}
    with serving(busy, {"body": BODY}) as url:
        download(url, tmp_path / "study.tar.gz", None, 5, 2)
    assert waits == [120]


def test_a_long_wait_is_left_to_the_user(tmp_path, waits):
    busy = {"body": b"", "status": 503, "headers": {"Retry-After": "7200"}}
    with serving(busy) as url, pytest.raises(BencoxError, match="again in 120 minutes"):
        download(url, tmp_path / "study.tar.gz", None, 5, 4)
    assert waits == []


def test_a_weak_etag_is_never_sent_back(tmp_path, waits):
    asked, date = [], "Thu, 01 Jan 2026 00:00:00 GMT"
    weak = FIRST_PART | {"headers": RESUMABLE | {"ETag": 'W/"first"', "Last-Modified": date}}
    with serving(weak, REST, asked=asked) as url:
        download(url, tmp_path / "study.tar.gz", None, 5, 1)
    assert asked[-1]["If-Range"] == date and (tmp_path / "study.tar.gz").read_bytes() == BODY


def test_a_part_may_be_shorter_than_the_range_asked_for(tmp_path, waits):
    def part(start, end):
        headers = {"Content-Range": f"bytes {start}-{end - 1}/{len(BODY)}"}
        return {"status": 206, "body": BODY[start:end], "length": end - start, "headers": headers}

    asked = []
    with serving(FIRST_PART, part(2000, 2500), part(2500, len(BODY)), asked=asked) as url:
        download(url, tmp_path / "study.tar.gz", None, 5, 1)
    assert asked[-1]["Range"] == "bytes=2500-" and (tmp_path / "study.tar.gz").read_bytes() == BODY


@pytest.mark.parametrize("date", ["Thu Jan  1 00:02:00 1970", "Thu, 01 Jan 1970 00:02:00 -0000"])
def test_a_date_without_a_zone_is_in_gmt(tmp_path, waits, date):
    busy = {"body": b"", "status": 429, "headers": {"Retry-After": date}}
    try:
        with pytest.MonkeyPatch.context() as patch, serving(busy, {"body": BODY}) as url:
            patch.setenv("TZ", "EST5")
            time.tzset()
            download(url, tmp_path / "study.tar.gz", None, 5, 2)
    finally:
        time.tzset()
    assert waits == [120]
