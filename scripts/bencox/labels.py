"""When two spellings mean the same name or label, and which mean nothing."""

import re

MISSING = {"", "na", "n/a", "#n/a", "nan", "null"} | {
    f"[{words}]"
    for words in ("not available", "not applicable", "pending", "discrepancy", "completed", "null")
}
_WHOLE_NUMBER = re.compile(r"([+-]?\d+)[.,]0+")


def name_key(name: str) -> str:
    """Column and gene names match whatever their case and padding."""
    return " ".join(name.split()).casefold()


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
