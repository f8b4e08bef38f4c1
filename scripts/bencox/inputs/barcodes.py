"""Ids that say whose a sample is: those of TCGA, TARGET and CPTAC."""

import re
from typing import NamedTuple

_BARCODE = re.compile(r"(TCGA|TARGET)[-._ ](\w\w)[-._ ]([A-Z0-9]{4,20})(?:[-._ ](\d\d(?!\d).*))?")
_CPTAC = re.compile(
    r"(?:(C3[LN])[-._ ](\d{5})|(\d\d(?:BR|CO|OV)\d{3}))(?:[-._ ](\d\d|[TNA]|NAT|NORMAL|TUMOU?R))?"
)
# featureCounts, RSEM, STAR and HTSeq head a sample's column with its file.
_FILE_ENDING = re.compile(
    r"(([._]?Aligned.*|[._]sort(ed)?)?\.(bam|sam|cram)|\.(genes|isoforms)\.results"
    r"|[._]?ReadsPerGene(\.out\.tab)?|\.htseq[._]counts?(\.txt)?(\.gz)?|/quant(\.genes)?\.sf)$"
)


class Barcode(NamedTuple):
    patient: str  # spelt as its project does
    sample: str  # the fields after the patient's, without punctuation; it may be empty


def without_file_ending(name: str) -> str:
    stem = _FILE_ENDING.sub("", name)
    return name if stem == name else stem.rpartition("/")[2]


def barcode(name: str) -> Barcode | None:
    """Of any length and spelling."""
    text = without_file_ending(name).upper()
    if not (found := _BARCODE.fullmatch(text) or _CPTAC.fullmatch(text)):
        return None
    patient = "-".join(filter(None, found.groups()[:3]))
    return Barcode(patient, re.sub(r"[\W_]", "", found[4] or ""))


def person_of(name: str) -> str:
    return code.patient if (code := barcode(name)) else name
