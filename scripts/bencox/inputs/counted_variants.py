"""Which rows of a list of mutations count: those that cBioPortal would import."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bencox.errors import BencoxError, counted, listing
from bencox.inputs.genes import Gene
from bencox.inputs.table import Table
from bencox.inputs.variants import as_number, changes_protein, class_counts, in_promoter, is_tert
from bencox.labels import is_missing, label_key, name_key

# Each in order of preference. ANNOVAR has the class of a coding variant in one column, and that of
# the others in a second.
_CLASS_COLUMNS = (
    r"variant[ _.]classification",
    r"(one_)?consequence([ _.]type)?",
    r"(ann\[.\]\.)?effect|annotation|mutation[ _.]description",
    r"exonicfunc[._]\w+",
    r"func[._]\w+",
    r"mutation[ _.]type",
    r"variant[ _.]class|classification|type",
)
_PROTEIN_COLUMNS = (
    *("hgvsp_short", "protein_change", "protein change", "amino_acid_change", "aa_change"),
    *("aa_mutation", "hgvsp", "mutation"),
)
# A tidy table has rows for the wild type too, and says which they are.
_CALL_COLUMNS = (
    *("mutated", "is_mutated", "mutation_status", "mutation status", "mutation", "mut"),
    *("altered", "call", "value", "status"),
)
# TCGA marks every call of a sample whose DNA was amplified, as in nearly all its leukaemias.
_PASSED = {"pass", ".", "", "wga", "native_wga_mix"}


class Classes(NamedTuple):
    """Where the usual rule does not hold."""

    counted: Sequence[str] = ()  # by the user's word
    left_out: Sequence[str] | None = None  # by a study's, which then counts all others


USUAL_CLASSES = Classes()


def _call_column(table: Table) -> int | None:
    call = table.find(*_CALL_COLUMNS)
    if call is None or name_key(table.header[call]) != "status":
        return call
    # Taking a patient's status for the call would count mutations only in the dead.
    if {"0", "no"} & set(map(label_key, table.first_cells(call))):
        raise BencoxError(
            f"{table.origin}: the column 'status' may say whether a gene is mutated, or something"
            " else, such as who died. Head it mutated if it does, and remove it if not."
        )
    return call


def _tally(rows: Counter[str]) -> str:
    return ", ".join(f"{name} ({count:,})" for name, count in rows.most_common(30)) or "none"


class VariantJudge:
    """It keeps a tally of the rows that it is asked about."""

    def __init__(self, table: Table, classes: Classes) -> None:
        keys, self.origin = list(map(name_key, table.header)), table.origin
        self.kinds = [
            i for form in _CLASS_COLUMNS for i, key in enumerate(keys) if re.fullmatch(form, key)
        ]
        self.protein, self.call = table.find(*_PROTEIN_COLUMNS), _call_column(table)
        self.of_annovar = any(key.startswith("exonicfunc") for key in keys)
        self.form = table.find("variant_type", "variant type")
        self.filter, self.validation = table.find("filter"), table.find("validation_status")
        # In a column of 0s and 1s a gap is unknown. In a MAF's Mutation_Status it says nothing.
        calls = set() if self.call is None else set(map(as_number, table.first_cells(self.call)))
        self.tidy = {"0", "1"} <= calls
        self.asked = set(map(name_key, classes.counted))
        self.left_out = classes.left_out
        self.rows = {True: Counter[str](), False: Counter[str]()}  # by whether they count
        self.unknown_classes, self.undecided, self.unclassed = dict[str, None](), 0, 0

    def is_gap(self, cells: Sequence[str]) -> bool:
        return self.tidy and self.call is not None and is_missing(cells[self.call])

    def _rejection(self, cells: Sequence[str], gene: Gene) -> str | None:
        call, validation, marks = (
            "" if i is None else cells[i] for i in (self.call, self.validation, self.filter)
        )
        # A column of protein changes may be headed as one of calls is, and is judged later.
        no_call = label_key(as_number(call, is_tert(gene.name))) in ("0", "loh")
        if no_call and changes_protein(call) is None:
            return f"called {call}"
        if name_key(validation) in ("redacted", "wildtype"):
            return f"validated as {validation}"
        failed = set(map(name_key, re.split("[,;]", marks))) - _PASSED - self.asked
        return f"FILTER {marks}" if failed and not is_missing(marks) else None

    def _by_class(self, cells: Sequence[str], gene: Gene) -> tuple[bool, str]:
        given = [cells[i] for i in self.kinds if not is_missing(cells[i])]
        given = [own for own in given if own != "."] or given
        # That column usually holds SNP or INS, so it is heard only where it says more.
        if self.form is not None and as_number(cells[self.form]) in ("0", "1"):
            given.append(cells[self.form])
        name = given[0] if given else "no class"
        for own in (own for own in given or [name] if name_key(own) in self.asked):
            return True, own
        if self.left_out is not None and given:
            return name_key(name) not in map(name_key, [*self.left_out, "RNA"]), name
        if any(map(is_tert, gene)) and any(map(in_promoter, given)):
            return True, "TERT's promoter"
        if given and self.kinds and class_counts(name) is None and as_number(name) != "1":
            self.unknown_classes[name] = None
        # The class decides where it can: T125= at a splice site counts.
        for own in (own for own in given if class_counts(own) is not None):
            return bool(class_counts(own)), own
        if (
            self.protein is not None
            and (change := changes_protein(cells[self.protein])) is not None
        ):
            return change, "a protein change" if change else "no protein change"
        for own in (own for own in given if as_number(own) == "1"):
            return True, own
        if self.tidy or not self.kinds:
            return True, name
        if not (given or self.of_annovar):  # which gives none to a variant outside the exons
            self.unclassed += 1
            return True, name
        self.unknown_classes[name], self.undecided = None, self.undecided + 1
        return False, name

    def counts(self, cells: Sequence[str], gene: Gene) -> bool:
        reason = self._rejection(cells, gene) if gene.name else "in no gene"
        counts, name = (False, reason) if reason else self._by_class(cells, gene)
        self.rows[counts][name] += 1
        return counts

    @property
    def read_as(self) -> list[str]:
        return [
            f"Variants counted: {_tally(self.rows[True])}.",
            f"Variants not counted: {_tally(self.rows[False])}.",
        ]

    def warnings(self) -> Iterator[str]:
        if not (self.tidy or self.kinds or self.protein is not None):
            yield (
                f"{self.origin} does not say which variants are silent, so every row counts. If"
                " some are, head the column that says so Variant_Classification."
            )
        if self.unclassed:
            yield f"{self.origin}: {counted(self.unclassed, 'row')} without any class count."
        if self.unknown_classes:
            then = "Other columns decide for all of those rows."
            if self.undecided:
                then = (
                    f"That leaves {counted(self.undecided, 'row')} not counted. If another column"
                    " does, head that one Variant_Classification. List the classes that are never"
                    " silent under the block's `counted`."
                )
            yield (
                f"{self.origin}: these classes do not say whether a variant is silent:"
                f" {listing(self.unknown_classes)}. {then}"
            )
        failed = sum(n for name, n in self.rows[False].items() if name.startswith("FILTER "))
        if failed > self.rows[True].total():
            yield (
                f"{self.origin}: {failed:,} rows failed the FILTER and are not counted, which is"
                " more than passed. If a mark there is no failure, list it under the block's"
                " `counted`."
            )
