"""From an array's probes to genes. A gene is the mean of the probes that measure it alone.

Unlike a choice of the brightest probe, that rule learns nothing from the patients, so it is the
same for one new patient as for the training cohort.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest

import numpy as np

from bencox.errors import BencoxError, counted, listing
from bencox.files import PathLike
from bencox.inputs.expression import Block
from bencox.inputs.formats import open_table
from bencox.inputs.gene_labels import ENTREZ_COLUMNS, LABEL_COLUMNS, SYMBOL_COLUMNS
from bencox.inputs.genes import SEVERAL, Gene, could_be_among, gene_from_cells
from bencox.inputs.table import Table
from bencox.labels import name_key

PROBE_COLUMNS = (
    *("id", "id_ref", "probe set id", "probeset_id", "probe_id", "probe id", "probeid", "probe"),
)
ASSIGNMENT = "gene_assignment"  # Affymetrix's: transcript // symbol // title // band // Entrez id
_JOINER = re.compile(r"/{2,3}|[;,]")
NO_GENE, SEVERAL_GENES = "probe_of_no_gene", "probe_of_several_genes"


@dataclass(frozen=True)
class Platform:
    genes: dict[str, Gene]  # by the probe's `name_key`, of those that have one gene
    shared: set[str] = field(default_factory=set)  # the probes that have several
    origin: str = ""  # empty for the probes that a model remembers

    def with_probes(self, wanted: Sequence[Gene]) -> list[Gene]:
        """What to look for in a file, for these genes."""
        is_wanted = could_be_among(wanted)
        return [*wanted, *(Gene(probe) for probe, gene in self.genes.items() if is_wanted(gene))]


def _genes_in(symbols: str, numbers: str, assignment: str) -> list[Gene]:
    pairs = list(zip_longest(_JOINER.split(symbols), _JOINER.split(numbers), fillvalue=""))
    for fields in (part.split("//") for part in assignment.split(SEVERAL)):
        pairs += [(fields[1], fields[4] if len(fields) > 4 else "")] if len(fields) > 1 else []
    genes = (gene_from_cells(symbol.strip(), number.strip()) for symbol, number in pairs)
    return [gene for gene in genes if gene.name]


def read_platform(path: PathLike) -> Platform:
    """GEO's annotation or platform table, or any table with a row for each probe and gene."""
    found = defaultdict[str, list[Gene]](list)
    with open_table(path, [*PROBE_COLUMNS, *LABEL_COLUMNS, ASSIGNMENT]) as table:
        symbol, number = table.find(*SYMBOL_COLUMNS), table.find(*ENTREZ_COLUMNS, "gene id", "gene")
        columns = (symbol, number, table.find(ASSIGNMENT) if symbol is None else None)
        probe = table.find(*PROBE_COLUMNS) or 0
        if probe in columns or columns == (None, None, None):
            raise BencoxError(
                f"{table.origin} has the columns {listing(table.header)}. As `probes`, it needs the"
                " probes under ID, and their genes under Gene symbol or Gene ID."
            )
        for _, cells in table.rows:
            names, numbers, assignment = ("" if i is None else cells[i] for i in columns)
            if symbol == number and re.search("[A-Za-z]", numbers):  # one column, of either
                numbers = ""
            found[name_key(cells[probe])] += _genes_in(names, numbers, assignment)
    genes, shared, first = {}, set(), dict[str, Gene]()
    for key, own in found.items():
        if len({name_key(gene.name) for gene in own}) > 1:
            shared.add(key)
        elif own:  # one gene goes by one name, however its probes spell it
            gene = first.setdefault(name_key(own[0].name), own[0])
            genes[key] = first.setdefault(gene.entrez, gene) if gene.entrez else gene
    return Platform(genes, shared, str(path))


def label_by_probes(table: Table, platform: Platform) -> None:
    """A matrix of probes may name their genes too, which would leave only each gene's first."""
    known = any(name_key(cell) in platform.genes for cell in table.first_cells(0))
    if known or name_key(table.header[0]) in PROBE_COLUMNS[1:]:
        table.set_aside(
            i for i, name in enumerate(table.header) if i and name_key(name) in LABEL_COLUMNS
        )


def by_gene(block: Block, platform: Platform) -> Block:
    """A gene lacks its value wherever one of its probes does, since each has a level of its own."""
    columns, remembered = defaultdict[Gene, list[int]](list), not platform.origin
    left_out: dict[str, list[str]] = {NO_GENE: [], SEVERAL_GENES: []}
    blank = np.asarray(np.isnan(block.values).all(axis=0))
    for column, probe in enumerate(block.genes):
        if (key := name_key(probe.name)) in platform.genes and not (remembered and probe.entrez):
            columns[platform.genes[key]].append(column)
        else:
            left_out[SEVERAL_GENES if key in platform.shared else NO_GENE].append(probe.name)
    if remembered and not columns:  # these patients come by gene
        return block
    if not columns:
        raise BencoxError(
            f"{block.origin} ({listing(block.first_labels, 3)}) has no probe to which"
            f" {platform.origin} ({listing(platform.genes, 3)}) gives a gene that is needed. Give"
            " the annotation of its own platform, or none if these are genes already."
        )
    if remembered:
        needed = Counter(platform.genes.values())
        used = {gene: own for gene, own in columns.items() if len(own) >= needed[gene]}
    else:
        used = {gene: [i for i in own if not blank[i]] or own for gene, own in columns.items()}
    values = np.empty((len(block.ids), len(used)), np.float32)
    for position, own in enumerate(used.values()):
        values[:, position] = block.values[:, own].mean(axis=1)
    probes = {name_key(block.genes[i].name): gene for gene, own in used.items() for i in own}
    read_as = (
        f"{counted(len(probes), 'probe')} give {counted(len(used), 'gene')}, each the mean of the"
        " probes that measure it alone."
    )
    return replace(
        block,
        genes=list(used),
        values=values,
        left_out=block.left_out | left_out,
        probes=probes,
        read_as=[*block.read_as, read_as],
    )
