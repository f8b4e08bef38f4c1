"""GMT files, as users have them."""

import gzip

import pandas as pd
import pytest

from bencox import BencoxError
from bencox.inputs import limits
from bencox.inputs.gene_sets import read_gene_sets
from bencox.inputs.genes import Gene, gene_finder

SYMBOLS = ["TP53", "MYC", "CDK1", "AURKA", "ESR1", "PGR", "GATA3", "SEPT2"]
COHORT = [Gene(name, str(100 + j), f"ENSG{j:011}") for j, name in enumerate(SYMBOLS)]
SETS = {"CYCLE, early": [0, 1, 2, 3], "007": [4, 5, 6], "<MIXED>": [0, 5, 6]}


def gmt(name=lambda gene: gene.name, description=("about it, in words",), end="\n"):
    lines = [[key, *description, *(name(COHORT[j]) for j in own)] for key, own in SETS.items()]
    return "".join("\t".join(cells) + end for cells in lines)


def as_sheet():
    return pd.Series(gmt().splitlines()).str.split("\t", expand=True)


def read(tmp_path, content, name="sets.gmt", cohort=COHORT):
    (path := tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_gene_sets(path, cohort)


def positions(sets, cohort=COHORT):
    return {own.name: own.positions(gene_finder(cohort)) for own in sets.sets}


FORMS = {
    "symbols": gmt(),
    "lower case": gmt(lambda gene: f" {gene.name.lower()} "),
    "Entrez ids": gmt(lambda gene: gene.entrez),
    "Entrez ids as decimals": gmt(lambda gene: gene.entrez + ".0"),
    "Ensembl ids with versions": gmt(lambda gene: gene.ensembl + ".12"),
    "Enrichr's weights": gmt(lambda gene: gene.name + ",1.0", description=[""]),
    "trailing tabs and CRLF": gmt(end="\t\t\r\n"),
    "CR": gmt(end="\r"),
    "a BOM, a comment and empty lines": "\ufeff# mine\n" + gmt(end="\n\t\n"),
    "an empty description": gmt(description=[""]),
    "na": gmt(description=["na"]),
    "a link": gmt(description=["https://example.org/set"]),
    "a count that is an Entrez id": gmt(description=["107"]),
    "a lone quotation mark": gmt(description=['"3 prime']),
    "quoted": gmt(lambda gene: f'"{gene.name}"'),
    **{
        f"a sheet saved with {separator!r}": as_sheet().to_csv(
            sep=separator, header=False, index=False
        )
        for separator in "\t,;"
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_sets(tmp_path, form):
    sets = read(tmp_path, FORMS[form])
    assert positions(sets) == SETS
    assert (len(sets.genes), sets.warnings) == (7, [])


def test_a_workbook_and_a_compressed_file(tmp_path):
    as_sheet().to_excel(tmp_path / "sets.xlsx", header=False, index=False)
    assert positions(read_gene_sets(tmp_path / "sets.xlsx", COHORT)) == SETS
    assert positions(read(tmp_path, gzip.compress(gmt().encode()), "sets.gmt.gz")) == SETS


def test_a_missing_description_costs_no_gene(tmp_path):
    sets = read(tmp_path, gmt(description=[]))
    assert positions(sets) == SETS
    assert "on 3 lines, the second cell is read as a gene" in sets.warnings[0]
    sets = read(tmp_path, gmt(description=["mine"]).replace("007\tmine", "007"))
    assert positions(sets) == SETS and len(sets.genes) == 7
    assert "such as 'ESR1' on line 2" in sets.warnings[0]


def test_a_set_that_is_named_after_a_gene_does_not_hold_it(tmp_path):
    sets = read(tmp_path, "MYC\tMYC\tTP53\tCDK1\tPGR\nESR1\tESR1\tPGR\tGATA3\tMYC\n")
    assert positions(sets) == {"MYC": [0, 2, 5], "ESR1": [1, 5, 6]}


def test_a_gene_is_found_under_each_of_its_names_and_counts_once(tmp_path):
    cohort = [*COHORT, Gene("TWIN|ENSG00000000020"), Gene("TWIN|ENSG00000000021")]
    sets = read(tmp_path, "A\t\tTP53\t100\tENSG00000000000\tTWIN\n", cohort=cohort)
    assert positions(sets, cohort) == {"A": [0, 8, 9]}


def test_repeats_and_dates_are_reported(tmp_path):
    text = "A\t\tTP53\tMYC\ttp53\tPGR\t2-Sep\nA\t\tPGR\tMYC\tTP53\t2-Sep\nA\t\tESR1\tPGR\tGATA3\n"
    sets = read(tmp_path, text)
    assert (positions(sets), sets.repeats) == ({"A": [0, 1, 5], "A (line 3)": [4, 5, 6]}, ["A"])
    for words in ("1 repeat ignored", "first copy", "'A (line 3)'", "into dates"):
        assert words in " ".join(sets.warnings)
    assert "has 2 sets" in sets.summary and "The cohort has 5 of those" in sets.summary


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n\n", "is empty"),
        ("TP53\nMYC\nCDK1\n", "no line lists 3 genes"),
        ("A\tTP53\nA\tMYC\nA\tCDK1\n", "no line lists 3 genes"),
        ("A\tna\tTP53\tX1\tX2\n", "the cohort has 1 of its 3 genes"),
        ("A\tna\tX1\tX2\tX3\n", "one species"),
        ("A\tna\t100\t101\t102\n", "It has Entrez ids .* the cohort has symbols"),
        (gmt() + "\tna\tTP53\tMYC\tPGR\n", "line 4: the set has no name"),
        (as_sheet().T.to_csv(sep="\t", header=False, index=False), "a set in each column"),
        ('A,"na,TP53,MYC,PGR\nB,na,TP53,MYC,PGR\n', "line 1: a quotation"),
        (bytes(range(256)), "is a binary file"),
    ],
)
def test_a_file_that_gives_no_sets_says_why(tmp_path, content, message):
    with pytest.raises(BencoxError, match=f"sets.gmt.*{message}"):
        read(tmp_path, content, cohort=list(map(Gene, SYMBOLS)))


@pytest.mark.parametrize(("what", "limit"), [("gene sets", 2), ("bytes of gene sets", 50)])
def test_the_limits(tmp_path, monkeypatch, what, limit):
    monkeypatch.setitem(limits.LIMITS, what, limit)
    with pytest.raises(BencoxError, match=f"past the limit of {limit} {what}. Keep only the sets"):
        read(tmp_path, gmt())
