"""Which ids name the same sample or person, and what kind of tissue a sample is."""

import re
from collections import defaultdict
from collections.abc import Sequence
from enum import IntEnum
from os.path import commonprefix
from typing import NamedTuple

_BARCODE = re.compile(
    r"(TCGA|TARGET)[-._ ](\w\w)[-._ ]([A-Z0-9]{4,6})(?:[-._ ](\d\d(?!\d).*))?", re.IGNORECASE
)
# featureCounts, RSEM, STAR and HTSeq head a sample's column with its file.
_FILE_ENDING = re.compile(
    r"(([._]?Aligned.*|[._]sort(ed)?)?\.(bam|sam|cram)|\.(genes|isoforms)\.results"
    r"|[._]?ReadsPerGene\.out\.tab|\.htseq[._]counts?(\.txt)?(\.gz)?|/quant(\.genes)?\.sf)$"
)


class Tissue(IntEnum):
    """In order of preference. A later tumour is taken only from patients who lived to have it."""

    PRIMARY = 0
    UNKNOWN = 1
    METASTASIS = 2
    RELAPSE = 3
    NORMAL = 4


_TISSUE_OF_CODE = {
    **dict.fromkeys([1, 3, 8, 9], Tissue.PRIMARY),
    **dict.fromkeys([6, 7], Tissue.METASTASIS),
    **dict.fromkeys([2, 4, 5, 40, 41, 42], Tissue.RELAPSE),
    **dict.fromkeys(range(10, 30), Tissue.NORMAL),  # from 20, laboratory controls
}
_TISSUE_OF_WORDS = {
    r"\bnormal(?![- ]?like)|non[- ]?tumou?r|healthy": Tissue.NORMAL,
    r"recurr|relapse|new primary": Tissue.RELAPSE,
    r"(?<!non-)metasta": Tissue.METASTASIS,
    r"primary": Tissue.PRIMARY,
}


class Barcode(NamedTuple):
    patient: str  # spelt as TCGA does
    sample: str  # the fields after the patient's, without punctuation; it may be empty


def _without_file_ending(name: str) -> str:
    stem = _FILE_ENDING.sub("", name)
    return name if stem == name else stem.rpartition("/")[2]


def barcode(name: str) -> Barcode | None:
    """A TCGA or TARGET barcode, of any length and spelling."""
    if not (found := _BARCODE.fullmatch(_without_file_ending(name).upper())):
        return None
    return Barcode("-".join(found.groups()[:3]), re.sub(r"[\W_]", "", found[4] or ""))


def person_of(name: str) -> str:
    return code.patient if (code := barcode(name)) else name


def tissue_of_id(name: str) -> Tissue:
    if (code := barcode(name)) and code.sample:
        return _TISSUE_OF_CODE.get(int(code.sample[:2]), Tissue.UNKNOWN)
    return Tissue.UNKNOWN


def tissue_of_words(sample_type: str) -> Tissue:
    text = sample_type.lower().replace("_", " ")
    return next(
        (own for words, own in _TISSUE_OF_WORDS.items() if re.search(words, text)), Tissue.UNKNOWN
    )


class IdIndex:
    """Finds a sample among some ids: by its own, or else among its patient's barcodes."""

    def __init__(self, ids: Sequence[str]) -> None:
        self.ids = ids
        self._rows = {_without_file_ending(name): row for row, name in enumerate(ids)}
        self._rows |= {name: row for row, name in enumerate(ids)}
        self._of_patient = defaultdict(list)
        for row, name in enumerate(ids):
            if code := barcode(name):
                self._of_patient[code.patient].append((row, code.sample))

    def row_of(self, sample: str) -> int | None:
        for name in (sample, _without_file_ending(sample)):
            if name in self._rows:
                return self._rows[name]
        if not (code := barcode(sample)) or code.patient not in self._of_patient:
            return None

        def distance(candidate: tuple[int, str]) -> tuple[int, Tissue, str]:
            shared = len(commonprefix([candidate[1], code.sample]))
            return -shared if shared >= 2 else 0, tissue_of_id(self.ids[candidate[0]]), candidate[1]

        return min(self._of_patient[code.patient], key=distance)[0]

    def __contains__(self, sample: str) -> bool:
        return self.row_of(sample) is not None
