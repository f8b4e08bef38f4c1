"""Gene sets from a GMT file: on each line a set's name, a description, and then its genes."""

import gzip
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bencox.errors import BencoxError, counted, joined, listing
from bencox.files import PathLike
from bencox.inputs.formats import is_workbook
from bencox.inputs.genes import Gene, ensembl_id, gene_finder, gene_from_cells, looks_like_date
from bencox.inputs.limits import check_limit
from bencox.inputs.table import Row, filled_rows
from bencox.inputs.text_table import ragged_rows
from bencox.labels import is_missing, name_key

FEWEST_GENES = 3  # with fewer, a set's result is only that of single genes
LAYOUT = (
    "A GMT file has one set on each line: its name, a description, and then its genes, with tabs"
    " between."
)
Finder = Callable[[str], list[int]]


@dataclass(frozen=True)
class GeneSet:
    name: str
    genes: list[str]  # each once, as the file first spells it

    def positions(self, find: Finder) -> list[int]:
        return sorted({position for gene in self.genes for position in find(gene)})


@dataclass(frozen=True)
class GeneSets:
    sets: list[GeneSet]
    repeats: list[str]  # the names of sets that were left out, as copies of earlier ones
    summary: str  # what was read, and how much of it the cohort has
    warnings: list[str]

    @property
    def genes(self) -> list[str]:
        return _distinct_genes(self.sets)


def _distinct_genes(sets: Iterable[GeneSet]) -> list[str]:
    return list(dict.fromkeys(gene for own in sets for gene in own.genes))


def _rows(path: Path) -> Iterator[Row]:
    if is_workbook(path):
        from bencox.inputs.workbook import sheet_rows  # only those who use it wait for openpyxl

        return sheet_rows(path)
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    return ragged_rows(opener(path, "rb"), str(path))


def _read_lines(path: Path) -> list[Row]:
    """Each has a name and a second cell, and no empty cell after those."""
    check_limit(str(path), "bytes of gene sets", path.stat().st_size, "sets")
    lines: list[Row] = []
    size = 0
    for number, (name, *cells) in filled_rows(_rows(path)):
        size += sum(map(len, cells))  # of a compressed file, only now known
        check_limit(str(path), "bytes of gene sets", size, "sets")
        if name.startswith("#") and not any(cells[1:]):
            continue
        if not name:
            raise BencoxError(f"{path}, line {number}: the set has no name. {LAYOUT}")
        # Enrichr gives every gene the weight 1. Interning stores a name once for all its sets.
        second, *genes = (sys.intern(cell.removesuffix(",1.0")) for cell in cells or [""])
        lines.append((number, [name, second, *filter(None, genes)]))
        check_limit(str(path), "gene sets", len(lines), "sets")
    if not lines:
        raise BencoxError(f"{path} is empty. {LAYOUT}")
    return lines


def _share_found(names: Iterable[str], find: Finder) -> float:
    found = [bool(find(name)) for name in names]
    return sum(found) / max(len(found), 1)


def _check_sets_are_in_rows(path: Path, rows: list[Sequence[str]], find: Finder) -> None:
    """With a set in each column, each row would pass for a set that is named after a gene."""
    usual = _share_found((gene for cells in rows[1:] for gene in cells[2:]), find)
    names = _share_found((cells[0] for cells in rows[1:]), find)
    has_heading = not any(map(find, rows[0]))
    if path.suffix.lower() == ".gmx" or (has_heading and names > usual / 2 and len(rows[0]) > 2):
        raise BencoxError(f"{path} seems to have a set in each column. Transpose it. {LAYOUT}")


def _starts_with_gene(rows: list[Sequence[str]], find: Finder) -> list[bool]:
    """Whether each line lacks its description, so that its second cell is a gene."""

    def could_be_gene(name: str, second: str, *genes: str) -> bool:
        # A description may repeat the name, or be a count that is also some gene's Entrez id.
        same_kind = not genes or second.isdecimal() == genes[0].isdecimal()
        plain = not (is_missing(second) or " " in second or "/" in second)
        return plain and same_kind and name_key(second) != name_key(name)

    possible = [could_be_gene(*cells) for cells in rows]
    known = [own and bool(find(cells[1])) for own, cells in zip(possible, rows, strict=True)]
    # If second cells are the cohort's genes about as often as later ones are, all are genes.
    usual = _share_found((gene for cells in rows for gene in cells[2:]), find)
    return possible if sum(known) / len(rows) > 0.75 * usual else known


def _without_repeats(sets: dict[int, GeneSet]) -> tuple[list[GeneSet], list[str], list[str]]:
    """From the sets by line: those kept, the names of exact copies, and the warnings."""
    keys = {gene: _identity(gene) for gene in _distinct_genes(sets.values())}
    kept, copies, renamed, repeated_genes = [], [], [], 0
    seen: dict[str, list[GeneSet]] = {}
    for line, own in sets.items():
        genes: dict[str, str] = {}
        for gene in own.genes:
            genes.setdefault(keys[gene], gene)
        namesakes = seen.setdefault(own.name, [])
        if any(genes.keys() == {keys[gene] for gene in other.genes} for other in namesakes[:1]):
            copies.append(own.name)
            continue
        if namesakes:
            renamed.append(f"{own.name} (line {line})")
        repeated_genes += len(own.genes) - len(genes)
        kept.append(GeneSet(renamed[-1] if namesakes else own.name, list(genes.values())))
        namesakes.append(own)
    notes = []
    if repeated_genes:
        notes.append(f"a gene counts once in a set ({counted(repeated_genes, 'repeat')} ignored)")
    if copies:
        notes.append(f"only the first copy of a repeated set is used: {listing(copies, 5)}")
    if renamed:
        notes.append(
            f"different sets share a name, so some go by their line: {listing(renamed, 5)}"
        )
    return kept, copies, notes


def _identity(name: str) -> str:
    return gene_from_cells(name, name).identity


def _kind_of_name(name: str) -> str:
    if ensembl_id(name):
        return "Ensembl ids"
    return "Entrez ids" if gene_from_cells(name, name).entrez else "symbols or other names"


def _why_nothing_matches(sets: list[GeneSet], features: Sequence[Gene], find: Finder) -> str:
    if max(len(own.genes) for own in sets) < FEWEST_GENES:
        return f"no line lists {FEWEST_GENES} genes. {LAYOUT}"
    genes = _distinct_genes(sets)
    if known := sum(bool(find(gene)) for gene in genes):
        return (
            f"the cohort has {known:,} of its {counted(len(genes), 'gene')}, and no set has"
            f" {FEWEST_GENES} of those. Give sets of the genes that were measured, or widen the"
            " cohort's `genes`."
        )
    ((kind, _),) = Counter(map(_kind_of_name, genes)).most_common(1)
    names = [name for gene in features for part in gene for name in part.split("|") if name]
    kinds = Counter(map(_kind_of_name, names))
    ours = [own for own, count in kinds.items() if 2 * count >= len(features)] or list(kinds)
    fix = (
        f"Check that both are of one species and kind of name. {LAYOUT}"
        if kind in ours
        else f"Use a file with the cohort's kind of name, or give its matrix a column of {kind}."
    )
    return (
        f"none of its genes is in the cohort. It has {kind} ({listing(genes, 3)}), and the cohort"
        f" has {joined(ours)} ({listing((gene.name for gene in features), 3)}). {fix}"
    )


def read_gene_sets(file: PathLike, features: Sequence[Gene]) -> GeneSets:
    """`features` are the cohort's, which tell a gene from a description. It is an error if no set
    has enough of them."""
    path, find = Path(file), gene_finder(features)
    lines = _read_lines(path)
    rows = [cells for _, cells in lines]
    _check_sets_are_in_rows(path, rows, find)
    bare, by_line = _starts_with_gene(rows, find), {}
    for (number, cells), lacks_description in zip(lines, bare, strict=True):
        by_line[number] = GeneSet(cells[0], list(cells[1 if lacks_description else 2 :]))
    sets, repeats, notes = _without_repeats(by_line)
    usable = sum(len(own.positions(find)) >= FEWEST_GENES for own in sets)
    if not usable:
        raise BencoxError(f"{path}: {_why_nothing_matches(sets, features, find)}")

    genes = _distinct_genes(sets)
    absent = [gene for gene in genes if not find(gene)]
    if any(bare):
        number, cells = lines[bare.index(True)]
        notes.append(
            f"on {counted(sum(bare), 'line')}, the second cell is read as a gene, such as"
            f" '{cells[1]}' on line {number}. If it is a description, empty that cell"
        )
    if dates := list(filter(looks_like_date, absent)):
        notes.append(
            f"a spreadsheet seems to have turned some genes into dates, which are left out:"
            f" {listing(dates, 5)}. Retype them as text"
        )
    summary = (
        f"{path} has {counted(len(sets), 'set')} ({listing((own.name for own in sets), 3)}) of"
        f" {counted(len(genes), 'gene')}. The cohort has {len(genes) - len(absent):,} of those"
        f" genes, and at least {FEWEST_GENES} in {counted(usable, 'set')}."
    )
    if absent:
        summary += f" It lacks {listing(absent, 5)}."
    return GeneSets(sets, repeats, summary, [f"{path}: {note}." for note in notes])
