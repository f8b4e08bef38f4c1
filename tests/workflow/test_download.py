import gzip
import hashlib
import os

import pytest

from bencox.cohort.download import download
from bencox.errors import BencoxError
from helpers import run, serving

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
