"""When two spellings mean the same name or label, and which mean nothing."""

import re
import unicodedata

# The words of spreadsheets, R, GDC and cBioPortal; and those that TCGA puts in brackets.
_WORDS = ("not available", "not applicable", "not reported", "pending", "null")
MISSING = {"", "na", "n/a", "#n/a", "nan", "--", "'--", "not allowed to collect", *_WORDS} | {
    f"[{words}]" for words in (*_WORDS, "discrepancy", "completed", "unknown", "not evaluated")
}
_WHOLE_NUMBER = re.compile(r"([+-]?\d+)[.,]0+")


def composed(text: str) -> str:
    """An accent may be stored with its letter or, as on a Mac, after it."""
    return unicodedata.normalize("NFC", text)


def name_key(name: str) -> str:
    """Column and gene names match whatever their case and padding."""
    return " ".join(composed(name).split()).casefold()


def is_missing(cell: str) -> bool:
    return name_key(cell) in MISSING


def label_key(label: object) -> str:
    """One key for a label's spellings: `1:DECEASED` and `deceased`, `3.0` and `3`."""
    key = re.sub(r"^\d+: ?(?=[^\d\s])", "", name_key(str(label)))
    if whole := _WHOLE_NUMBER.fullmatch(key):
        return whole[1]
    # YAML turns an unquoted yes or no into a Boolean.
    return {"true": "yes", "false": "no"}.get(key, key)


def is_total(name: str) -> bool:
    """Whether this labels a spreadsheet's summary line, which is no patient and no gene."""
    return name_key(name).rstrip(":") in ("total", "grand total", "sum", "mean", "average")
