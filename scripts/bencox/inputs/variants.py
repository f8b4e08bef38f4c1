"""Which words, and which protein changes, mean that a gene is mutated."""

import re
from functools import lru_cache

from bencox.labels import is_missing, label_key

# The classes that cBioPortal leaves out, and then their names in VEP, SnpEff and ANNOVAR.
SILENT = re.compile(
    r"(substitutioncoding)?silent|intron|[35]utr|[35]flank|igr|(linc)?rna"
    r"|synonymous(snv|coding)?|(stop|start)retained|intronic|conserved(intron|intergenic)"
    r"|(([35]|three|five)prime)?(utr[35]?|flank)|5primeutrprematurestartcodongain"
    r"|(up|down)stream(gene)?|int(er|ra)genic(region)?|noncoding(transcript)?(exon)?|ncrna\w*"
    # These say only where a variant is. ICGC's exon is that of a non-coding transcript.
    r"|exon|nmdtranscript|maturemirna|regulatoryregion|tfbindingsite|sequencefeature"
)
# These count unless something else says that the variant is silent.
_UNLESS_SILENT = r"insertion|deletion|indel|coding(sequence)?"
NOT_SILENT = re.compile(
    r"\w*(mis+ense|nonsense|nonstop|frameshift|inframe)\w*|(essential)?splic\w*"
    r"|(nonsynonymous|nonsilent|stop(gain|los)|startlos|translationstart|truncating|multihit"
    r"|proteinaltering|initiatorcodon|(start|stop)codon|denovostart|transcriptablation|exonloss)\w*"
    rf"|itd|ptd|fusion|{_UNLESS_SILENT}"
)
# The portal keeps TERT's promoter, which is among the commonest drivers.
TERT = re.compile(r"(.*[^a-z0-9])?(tert|ensg00000164362)([^a-z0-9-].*)?|7015")
PROMOTER = re.compile(r"(5|fiveprime)flank|upstream(gene)?|promoter")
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


@lru_cache(1000)
def class_counts(variant_class: str) -> bool | None:
    """None if the class does not say whether the variant is silent."""
    if is_silent(variant_class):
        return False
    terms = filter(NOT_SILENT.fullmatch, _terms(variant_class))
    return any(not re.fullmatch(_UNLESS_SILENT, term) for term in terms) or None


@lru_cache(100_000)
def is_tert(name: str) -> bool:
    return TERT.fullmatch(name.casefold()) is not None


def in_promoter(variant_class: str) -> bool:
    return any(map(PROMOTER.fullmatch, _terms(variant_class)))


def changes_protein(cell: str) -> bool | None:
    """Of protein changes such as `H178P R175H`: T125= and T125T do not. None for other text."""
    changes = [PROTEIN_CHANGE.fullmatch(part) for part in re.split(r"[\s,;|]+", cell.strip(",;"))]
    if not all(changes):
        return None
    return any(change[2] not in ("=", change[1]) for change in changes if change)


@lru_cache(10_000)
def as_number(cell: str, of_tert: bool = False) -> str:
    """A mutation call as 0 or 1. Numbers, gaps and text that is no call stay as they are."""
    if is_missing(cell):
        return cell
    if of_tert and in_promoter(cell):
        return "1"
    if (word := label_key(cell)) in WILD_TYPE or is_silent(cell):
        return "0"
    if word in MUTATED or any(map(NOT_SILENT.fullmatch, _terms(cell))):
        return "1"
    changed = changes_protein(cell)
    return cell if changed is None else str(int(changed))
