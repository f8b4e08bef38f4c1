"""Which gene is which, under a symbol, an Entrez id or an Ensembl id."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from bencox.labels import is_missing, name_key

_ENSEMBL = re.compile(r"(ENS[A-Z]*\d{6,})([._]\d+)?(_PAR_Y)?", re.IGNORECASE)
SEVERAL = "///"  # joins the genes of one probe
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_DATE = re.compile(
    rf"\d{{1,2}}[-./ ]+{_MONTH}\w*([-./ ]\d+)?|{_MONTH}[-./"
    r" ]\d\d|\d{4}-\d\d-\d\d.*|\d{1,2}[./]\d{1,2}[./]\d{2,4}",
    re.IGNORECASE,
)


class Gene(NamedTuple):
    name: str  # as the file spells it
    entrez: str = ""
    ensembl: str = ""  # without its version

    @property
    def identity(self) -> str:
        """Equal for the repeats of a gene within one file."""
        return _keys(self).ensembl or _keys(self).name

    @property
    def aliases(self) -> int:
        """How many it has of a symbol, an Entrez id and an Ensembl id."""
        keys = _keys(self)
        return sum(map(bool, (keys.symbol, keys.entrez, keys.ensembl)))


class _Keys(NamedTuple):
    """In the order in which they are tried, since symbols change most."""

    ensembl: str
    entrez: str
    name: str
    symbol: str


def ensembl_id(text: str) -> str:
    """Without its version; empty if this is none."""
    return found[1].upper() if (found := _ENSEMBL.fullmatch(text)) else ""


@cache
def _keys(gene: Gene) -> _Keys:
    """A name may hold ids too, as in TP53|7157."""
    parts = gene.name.split("|")
    ensembl = gene.ensembl or next(filter(None, map(ensembl_id, parts)), "")
    entrez = gene.entrez or (parts[1] if len(parts) == 2 and parts[1].isdecimal() else "")
    symbols = [part for part in parts if part != "?" and not (part.isdecimal() or ensembl_id(part))]
    symbol = name_key(symbols[0]) if len(symbols) == 1 else ""
    return _Keys(ensembl, entrez, name_key(gene.name), symbol)


def gene_from_cells(symbol: str, entrez: str, ensembl: str = "") -> Gene:
    """Any cell may be blank. A gene with no symbol goes by an id."""
    entrez = entrez.removesuffix(".0")
    entrez = entrez if entrez.isdecimal() and int(entrez) > 0 else ""
    fallback = entrez if is_missing(ensembl) or ensembl == "---" else ensembl
    return Gene(
        fallback if is_missing(symbol) or symbol == "---" else symbol, entrez, ensembl_id(ensembl)
    )


def looks_like_date(name: str) -> bool:
    return _DATE.fullmatch(name) is not None


def _shared_by(gene: Gene) -> list[str]:
    """The symbols of a row that stands for several genes."""
    return list(map(name_key, gene.name.split(SEVERAL))) if SEVERAL in gene.name else []


def could_be_among(wanted: Sequence[Gene] | None) -> Callable[[Gene], bool]:
    """A quick test for one gene of a stream. `match_genes` then decides."""
    keys = {key for gene in wanted or () for key in _keys(gene)} - {""}
    return lambda gene: wanted is None or not keys.isdisjoint((*_keys(gene), *_shared_by(gene)))


def match_genes(wanted: Sequence[Gene], found: Sequence[Gene]) -> list[int | None]:
    """Where each wanted gene first is."""
    return list(_matched(tuple(wanted), tuple(found)))


@lru_cache(8)  # a fit asks the same many times, and a transcriptome's answer takes a while
def _matched(wanted: tuple[Gene, ...], found: tuple[Gene, ...]) -> list[int | None]:
    ours, theirs = list(map(_keys, wanted)), list(map(_keys, found))
    positions: list[int | None] = [None] * len(wanted)
    for kind in range(len(_Keys._fields)):
        # A key that several wanted genes share identifies none of them.
        uses, claimed = Counter(keys[kind] for keys in ours), set(positions)
        if None not in claimed:
            break
        first = {keys[kind]: i for i, keys in reversed(list(enumerate(theirs))) if keys[kind]}
        for slot, keys in enumerate(ours):
            at = first.get(keys[kind])
            if positions[slot] is None and at is not None and at not in claimed:
                other = keys.ensembl and theirs[at].ensembl not in ("", keys.ensembl)
                positions[slot] = at if uses[keys[kind]] == 1 and not other else None
    # A gene without a row of its own takes one that it shares, if no other has.
    shared = {key: i for i, gene in reversed(list(enumerate(found))) for key in _shared_by(gene)}
    claimed = set(positions)
    for slot, keys in enumerate(ours):
        if positions[slot] is None and (at := shared.get(keys.symbol)) not in claimed:
            positions[slot] = at
            claimed.add(at)
    return positions


def gene_finder(found: Sequence[Gene]) -> Callable[[str], list[int]]:
    """Gives every position of the gene with a name, which may be a symbol or an id. Unlike in
    `match_genes`, several names may lead to one gene, and a symbol to all that bear it."""
    positions: list[dict[str, list[int]]] = [{} for _ in _Keys._fields]
    for position, gene in enumerate(found):
        for by_key, key in zip(positions, _keys(gene), strict=True):
            if key:
                by_key.setdefault(key, []).append(position)

    @cache
    def find(name: str) -> list[int]:
        keys = zip(positions, _keys(gene_from_cells(name, name)), strict=True)
        return next((by_key[key] for by_key, key in keys if key in by_key), [])

    return find
