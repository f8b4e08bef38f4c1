"""What a cBioPortal study says of which samples were sequenced, and for which genes."""

import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import IO

import numpy as np

from bencox.errors import listing
from bencox.inputs.expression import Block
from bencox.inputs.genes import Gene
from bencox.inputs.mutation_list import meta_value
from bencox.labels import is_missing, name_key

Files = Mapping[str, Callable[[], IO[bytes]]]
_EVERY_GENE = re.compile(r"w[xeg]s(/w[xeg]s)?", re.IGNORECASE)


def _texts(files: Files, pattern: str) -> Iterator[tuple[str, str]]:
    for name in (name for name in files if re.search(pattern, name, re.IGNORECASE)):
        with files[name]() as stream:
            yield name, stream.read(10_000_000).decode("utf-8-sig", "replace")


def sequenced_samples(files: Files) -> tuple[list[str], str] | None:
    """The case list of sequenced samples, and its file."""
    for name, text in _texts(files, r"(^|/)(case_lists/[^./][^/]*|cases_sequenced\.txt)$"):
        usual = posixpath.basename(name) == "cases_sequenced.txt"
        samples = meta_value(text, "case_list_ids").split()
        if samples and (usual or meta_value(text, "stable_id").endswith("_sequenced")):
            return samples, name
    return None


def gene_panels(files: Files) -> dict[str, list[str]]:
    """The genes of each panel that the study defines."""
    texts = (text for _, text in _texts(files, r"gene_panels?(/|(?!_matrix))[^/]*\.txt$"))
    panels = {meta_value(own, "stable_id"): meta_value(own, "gene_list").split() for own in texts}
    return {name: genes for name, genes in panels.items() if genes}


def within_panels(block: Block, panel_of: Mapping[str, str], panels: dict[str, list[str]]) -> Block:
    """With NaN in place of 0 where a sample's panel lacks the gene. A sample without a panel was
    measured for every gene."""
    own = np.array([panel_of.get(sample, "") for sample in block.ids], str)
    used = [
        name
        for name in dict.fromkeys(own.tolist())
        if not is_missing(name) and not _EVERY_GENE.fullmatch(name)
    ]
    if not used:
        return block
    genes = {name_key(gene.name): gene for gene in block.genes}
    for name in used if block.absent_is_zero else ():
        for symbol in panels.get(name, []):
            genes.setdefault(name_key(symbol), Gene(symbol))
    values = np.pad(block.values, ((0, 0), (0, len(genes) - len(block.genes))))
    for name in used:
        if name in panels:
            keys = set(map(name_key, panels[name]))
            covered = np.array([key in keys for key in genes])
        elif len(set(own)) == 1 and not block.absent_is_zero:
            continue
        else:
            covered = (np.abs(values[own == name]) > 0).any(axis=0)
        values[np.outer(own == name, ~covered) & (values == 0)] = np.nan
    notes = list(block.notes)
    # Where every sample has the same panel, so has every gene that the file names.
    if (undefined := [name for name in used if name not in panels]) and len(set(own)) > 1:
        notes.append(
            f"The study does not list the genes of the panels {listing(undefined)}, so each is"
            " taken to hold the genes that are altered in some sample of it. To be exact, add the"
            " panels' data_gene_panel_*.txt files to the study."
        )
    return replace(
        block, genes=list(genes.values()), values=values, absent_is_zero=False, notes=notes
    )
