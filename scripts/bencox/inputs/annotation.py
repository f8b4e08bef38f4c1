"""What a matrix holds beside its samples and genes."""

import re
from collections.abc import Iterable

from bencox.inputs.table import Table
from bencox.labels import is_missing, is_total, name_key

# What R, pandas and spreadsheets put above row numbers.
ROW_NUMBER_HEADINGS = ("", "x", "...1", "unnamed: 0", "index", "row", "#")
# Only those that may hold numbers need listing: text gives itself away.
_ABOUT_GENES = re.compile(
    r"(gene|effective|tx)?[ _.]?(length|start|end|strand|width|chr|chrom|chromosome|description)"
    r"|gc([ _.]content)?|seqnames|(gene|probe|transcript)[ _.]?id\S*"
    r"|(residual )?q values?( after .*)?"  # GISTIC's
)
_ABOUT_SAMPLES = re.compile(
    r"age|sex|gender|batch|stage|grade|purity|time|status|event|censor(ed|ship)"
    r"|(os|dfs|rfs|pfs|pfi|dss|survival)([ _.](time|days|months|years|status|event))?"
    r"|p[-_. ]?value|correlation|rmse|absolute score.*"  # how well a deconvolution fits
)
_COUNTER = re.compile(
    r"__\w+|N_(unmapped|multimapping|noFeature|ambiguous)"
    r"|no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique"
)
_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?(inf|[\d.,]+(e[-+]?\d+)?)", re.IGNORECASE)


def describes_genes(name: str) -> bool:
    """Whether this label, among a matrix's samples, is a fact about each gene."""
    return is_total(name) or bool(_ABOUT_GENES.fullmatch(name_key(name)))


def describes_samples(name: str) -> bool:
    """Whether this label, among a matrix's genes, is a fact about each sample, or a counter."""
    return is_total(name) or bool(
        _ABOUT_SAMPLES.fullmatch(name_key(name)) or _COUNTER.fullmatch(name)
    )


def mostly_text(cells: Iterable[str]) -> bool:
    """A few words among numbers are faults, and are named when the numbers are read."""
    is_text = [not _NUMBER.fullmatch(cell) for cell in cells if not is_missing(cell)]
    return 2 * sum(is_text) > len(is_text)


def has_fractions(cells: Iterable[str]) -> bool:
    """Measurements do, and ids do not."""
    return any(re.fullmatch(r"[+-]?\d*[.,]\d+", cell) for cell in cells)


def is_text_column(table: Table, column: int) -> bool:
    return mostly_text(cells[column] for _, cells in table.sample[-20:])


def may_number_rows(table: Table) -> bool:
    """Whether the first column could be row numbers. After a subset in R, those have gaps."""
    return name_key(table.header[0]) in ROW_NUMBER_HEADINGS and all(
        cell.isdecimal() and str(int(cell)) == cell for cell in table.first_cells(0)
    )


def numbers_its_rows(table: Table) -> bool:
    """Whether the first column counts up from 0 or 1."""
    labels = table.first_cells(0)
    return labels in ([str(i + start) for i in range(len(labels))] for start in (0, 1))
