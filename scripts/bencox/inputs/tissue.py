"""What kind of tissue a sample is, by its id or by the words that describe it."""

import re
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import NamedTuple

from bencox.inputs.barcodes import barcode
from bencox.inputs.columns import Columns
from bencox.labels import name_key

_TYPE_COLUMNS = (
    *("sample_type", "sample type", "sample.type", "samples.sample_type", "sample_type.samples"),
    *("tissue_type", "tissue type", "tissue.type", "samples.tissue_type", "tissue"),
    *("tumor_descriptor", "tumor descriptor", "samples.tumor_descriptor", "sample_class"),
    *("specimen_type", "specimen type", "samples.specimen_type"),
    *("sample_tumor_normal", "tumor_normal", "tumour_normal", "tumor/normal", "tumor or normal"),
)
# GEO's free text. There, "relapse" may be the patient's outcome, and not the sample's origin.
_FREE_TEXT = ("source_name_ch1", "source_name", "source name", "disease state", "disease_state")
SAMPLE_TYPE_COLUMNS = (*_TYPE_COLUMNS, *_FREE_TEXT)


class Tissue(IntEnum):
    """In order of preference. A later tumour is taken only from patients who lived to have it."""

    PRIMARY = 0
    TUMOUR = 1
    UNKNOWN = 2
    METASTASIS = 3
    RELAPSE = 4
    NORMAL = 5
    CULTURE = 6  # a cell line, xenograft or organoid

    @property
    def may_be_tumour(self) -> bool:
        return self < Tissue.NORMAL


class Donor(NamedTuple):
    """What a sample sheet says of a sample."""

    patient: str
    tissue: Tissue


_OF_CODE = {
    **dict.fromkeys([1, 3, 8, 9], Tissue.PRIMARY),
    **dict.fromkeys([6, 7], Tissue.METASTASIS),
    **dict.fromkeys([2, 4, 5, 40, 41, 42], Tissue.RELAPSE),
    **dict.fromkeys(range(10, 30), Tissue.NORMAL),  # from 20, laboratory controls
    **dict.fromkeys([50, 60, 61, 85, 86], Tissue.CULTURE),
}
_OF_WORDS = {
    r"cell[- ]?line|xenograft|\bpdx\b|organoid|cancer model": Tissue.CULTURE,
    r"(?<!ically )\bnormal(?![- ]?(like|karyo|cytogen))|healthy|\badjacent|^(n|nat|control)$"
    r"|(non|para|peri)[- ]?(tumou?r|cancer|malignant|neoplastic|carcinoma)": Tissue.NORMAL,
    r"(?<!no )(?<!non)(?<!non-)(recurr|relapse|progression)|new primary": Tissue.RELAPSE,
    r"(?<!no )(?<!non)(?<!non-)metasta": Tissue.METASTASIS,
    r"primary": Tissue.PRIMARY,
    r"tumou?r|cancer|(?<!str)oma\b|leuka?emia|malignan|^t$": Tissue.TUMOUR,
}
LATER = (Tissue.METASTASIS, Tissue.RELAPSE)


def tissue_of_words(words: str) -> Tissue:
    text = words.lower().replace("_", " ")
    return next((own for form, own in _OF_WORDS.items() if re.search(form, text)), Tissue.UNKNOWN)


def tissue_of_id(name: str) -> Tissue:
    if (code := barcode(name)) and code.sample.isalpha():  # CPTAC's A is for adjacent
        return Tissue.TUMOUR if code.sample.startswith("T") else Tissue.NORMAL
    if code and code.sample and code.patient.startswith("T"):
        return _OF_CODE.get(int(code.sample[:2]), Tissue.UNKNOWN)
    ending = re.search(r"[-._ ]((adjacent[-._ ]?)?normal|(non[-._ ]?)?tumou?r|t)$", name.lower())
    return tissue_of_words(ending[1]) if ending else Tissue.UNKNOWN


def by_all_clues(clues: Iterable[Tissue]) -> Tissue:
    """The least favourable of those that say most."""
    known = set(clues) - {Tissue.UNKNOWN}
    return max(known - {Tissue.TUMOUR} or known, default=Tissue.UNKNOWN)


def tissue_of_sample(name: str, donor: Donor | None) -> Tissue:
    return by_all_clues([tissue_of_id(name), donor.tissue if donor else Tissue.UNKNOWN])


def _of_column(heading: str, cells: Sequence[str]) -> list[Tissue]:
    found = {cell: tissue_of_words(cell) for cell in set(cells)}
    if heading in _FREE_TEXT:
        # What is said of every sample may describe a reference, or the study's design.
        tells = any(own.may_be_tumour for own in found.values())
        unsure = LATER if tells else (*LATER, Tissue.NORMAL, Tissue.CULTURE)
        found = {cell: Tissue.UNKNOWN if own in unsure else own for cell, own in found.items()}
    return [found[cell] for cell in cells]


def tissues_of_rows(ids: Sequence[str], table: Columns) -> list[Tissue]:
    """By the table's words, and by ids that come in pairs, as P1_T and P1_N do."""
    clues = [
        _of_column(name_key(name), table.undisputed(name))
        for name in table.header
        if name_key(name) in SAMPLE_TYPE_COLUMNS
    ]
    # Where ids end in all sorts of letters, some such pairs arise by chance.
    marked = sum(bool(re.search(r"\d([-._ ]?[TN]\d?)?$", name)) for name in ids)
    known = set(ids) if marked >= 0.9 * len(ids) else set()

    def by_its_partner(name: str) -> Tissue:
        paired = re.fullmatch(r"((.*\d)[-._ ]?)N", name)
        is_normal = paired and (paired[1] + "T" in known or paired[2] in known)
        return Tissue.NORMAL if is_normal else Tissue.UNKNOWN

    return list(map(by_all_clues, zip(map(by_its_partner, ids), *clues, strict=True)))
