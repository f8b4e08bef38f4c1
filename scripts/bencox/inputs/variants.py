"""Which words, and which protein changes, mean that a gene is mutated."""

import re
from functools import lru_cache

from bencox.labels import is_missing, label_key

# The classes that cBioPortal leaves out, and then their names in VEP, SnpEff and ANNOVAR.
SILENT = re.compile(
    r"silent|intron|[35]utr|[35]flank|igr|rna"
    r"|synonymous(snv|coding)?|(stop|start)retained|intronic|([35]prime)?utr[35]?"
    r"|(up|down)stream(gene)?|intergenic(region)?|noncoding(transcript)?(exon)?|ncrna\w*"
)
NOT_SILENT = re.compile(
    r"(mis+ense|nonsense|nonstop|frameshift|inframe|splic|nonsynonymous|stop(gain|los)|startlos"
    r"|translationstart|truncating|multihit)\w*|insertion|deletion|indel|itd|ptd"
)
_RESIDUE = r"(?:[A-Z](?:[a-z]{2})?|\*)"
PROTEIN_CHANGE = re.compile(
    rf"(?:p\.)?\(?({_RESIDUE}|[A-Z]+(?=\d+(?:del|fs))|-(?=\d+fs)|(?=\d+_\d+[a-zA-Z]))"
    r"\d+([A-Z*=?_][\w*?>-]*|(?:del|dup|ins|fs)[\w*?]*)\)?"
)
MUTATED = {"yes", "mut", "mutant", "mutated", "mutation", "positive", "present"}
WILD_TYPE = {"no", "wt", "wild type", "wild-type", "wildtype", "none", "negative", "absent"}


def _terms(text: str) -> list[str]:
    parts = re.split(r"[,;&]", text.casefold())
    return [re.sub(r"[\W_]|variant", "", part) for part in parts if part.strip()]


@lru_cache(1000)
def is_silent(variant_class: str) -> bool:
    terms = _terms(variant_class)
    return bool(terms) and all(map(SILENT.fullmatch, terms))


def changes_protein(cell: str) -> bool | None:
    """Of protein changes such as `H178P R175H`: T125= and T125T do not. None for other text."""
    changes = [PROTEIN_CHANGE.fullmatch(part) for part in re.split(r"[\s,;|]+", cell.strip(",;"))]
    if not all(changes):
        return None
    return any(change[2] not in ("=", change[1]) for change in changes if change)


@lru_cache(10_000)
def as_number(cell: str) -> str:
    """A mutation call as 0 or 1. Numbers, gaps and text that is no call stay as they are."""
    if is_missing(cell):
        return cell
    if (word := label_key(cell)) in WILD_TYPE or is_silent(cell):
        return "0"
    if word in MUTATED or any(map(NOT_SILENT.fullmatch, _terms(cell))):
        return "1"
    changed = changes_protein(cell)
    return cell if changed is None else str(int(changed))
