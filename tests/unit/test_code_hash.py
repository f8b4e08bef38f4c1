"""An edit reruns a step only if it can change that step's results."""

import pytest

from bencox.pipeline import code_hash

FILES = {
    "step.py": "from bencox import inner\n\nLIMIT = 10\n",
    "unused.py": "UNUSED = 1\n",
    "inner.py": '''"""A module."""

# A remark.
SHARE = 0.25
TEXT = """one
two"""


def check(count):
    """Of the patients.

    A second paragraph.
    """
    if count < 2:
        raise ValueError("too few")
    if count > 500:
        raise KeyError(
            f"{count} are too many,"
            " so drop some"
        ) from None
    return max(count, 7)  # at the least
''',
}


@pytest.fixture
def hash_after(tmp_path, monkeypatch):
    def forget():
        code_hash.code_of.cache_clear()
        code_hash._read.cache_clear()

    def edited(old="", new=""):
        assert old in "".join(FILES.values())
        for name, text in FILES.items():
            (tmp_path / name).write_text(text.replace(old, new))
        forget()
        return code_hash.code_of(("bencox.step",))

    monkeypatch.setattr(code_hash, "LIBRARY", tmp_path)
    yield edited
    forget()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("A module.", "The module,\nin two lines."),
        ("A second paragraph.", "Other words."),
        ("# A remark.\n", ""),
        ("A remark.", "Another\n# and longer one."),
        ("too few", "not enough (yet)"),
        ("so drop some", "so filter them"),
        ('ValueError("too few")', 'ValueError(\n            "far too few"\n        )'),
        ("UNUSED = 1", "UNUSED = 2"),
    ],
)
def test_wording_and_code_that_is_not_imported_change_nothing(hash_after, old, new):
    assert hash_after(old, new) == hash_after()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("LIMIT = 10", "LIMIT = 11"),
        ("0.25", "0.26"),
        ("count < 2", "count < 3"),
        ("count > 500", "count > 501"),
        ("count, 7", "count, 8"),
        ("two", "three"),
        ("ValueError", "TypeError"),
    ],
)
def test_a_number_a_value_or_an_errors_kind_changes_it(hash_after, old, new):
    assert hash_after(old, new) != hash_after()
