"""The cases in which an exported R script must do as `bencox predict` does.

`./run check-exports` runs them in R, and with --store keeps R's answers in STORED. The unit tests,
which have no R, hold `bencox predict` to those answers, and the script to their checksums.
"""

import base64
import hashlib
import io
import json
import re
import warnings
from collections.abc import Callable
from operator import methodcaller
from typing import NamedTuple

import numpy as np
import pandas as pd

import bencox
from bencox.errors import BencoxError
from bencox.export.r_script import ENDING, functions
from bencox.files import unescape_formula
from bencox.model.old_formats import migrated
from export_models import GENES, NAMES, new_patients, stored
from helpers import ROOT

STORED = ROOT / "tests/oracle/r_script.json"
TOLERANCE = 0.001
AGE = "Age at diagnosis"


class Case(NamedTuple):
    model: str
    change: Callable = lambda table: table
    options: dict = {}
    refusal: str | None = None  # words that both errors have
    years: tuple = (5,)
    patients: int = 8


def cell(column, value, row=1):
    def change(table):
        table = table.astype({column: object})
        table.loc[row, column] = value
        return table

    return change


def without(*columns):
    return lambda table: table.drop(columns=list(columns))


def genes(function):
    return lambda table: table.assign(**function(table[GENES]))


def one_profile_unlogged(table):
    table.loc[2, GENES] = 2 ** table.loc[2, GENES]
    return table


def as_typed(table):
    return table.rename(columns={AGE: " AGE ", "A": "a"}).assign(
        grade=table["grade"].fillna("[Not Available]").replace({"2": "2.0"}),
        size=table["size"].fillna(-9),
        patient_id=["007", "=2+2", 'a "b", c', "Zoë", "TCGA-A1-A0SB-11A", "x\ny", "7", "1e5"],
    )


def calls_in_words(table):
    words = table["TP53_mut"].map({0: "WT", 1: "Mutant"})
    return table.assign(TP53_mut=words).rename(columns={"MYC_cna": "cna:MYC"})


def copies(table):
    return table.assign(MYC_cna=table["MYC_cna"].clip(0) + 2, PTEN_cna=2)


ALLOW, WITHIN = {"allow_missing_genes": True}, {"standardise": "cohort"}
ELSEWHERE = genes(lambda values: 3 * values + 20)
SEX_AS_1_AND_2 = methodcaller("eval", "male = male + 1")
FAILED = methodcaller("assign", B=0)
CASES = {name: Case(name, years=(10, 0.01, 5), patients=16) for name in NAMES} | {
    "edges of time": Case("causes", years=(0, 4, 7, 7.1, 40), patients=4),
    "one patient": Case("causes", patients=1),
    "groups of another time": Case("periods", years=(2, 6)),
    "as typed": Case("splines", as_typed),
    "calls in words": Case("blocks", calls_in_words),
    "gene allowed to lack": Case("splines", without("A"), ALLOW),
    "block allowed to lack": Case("blocks", without("TP53_mut", "KRAS_mut"), ALLOW),
    "unmeasured patient": Case("strata", genes(lambda values: values.drop(index=2))),
    "wild gene": Case("splines", cell("A", 80)),
    "wild covariate": Case("splines", cell("marker", 19)),
    "wild call": Case("blocks", cell("MYC_cna", -9)),
    "wild profile": Case("strata", one_profile_unlogged),
    "logged already": Case("logged", genes(np.log2), {"transform": "none"}),
    "standardised within": Case("splines", ELSEWHERE, WITHIN, patients=32),
    "ranked within": Case("blocks", ELSEWHERE, WITHIN, patients=45),
    "another scale, insisted on": Case("splines", ELSEWHERE, {"standardise": "model"}),
    "another scale": Case("splines", ELSEWHERE, refusal="another scale than the training"),
    "one patient on another scale": Case(
        "splines", genes(lambda values: values + 2), refusal="another scale", patients=1
    ),
    "centimetres": Case("splines", cell("size", 2.2)),
    "negative age": Case("splines", cell(AGE, -5)),
    "outside its range": Case(
        "splines", cell("size", 999), refusal="outside its range, 1 to 200 mm"
    ),
    "another coding": Case("splines", SEX_AS_1_AND_2, refusal="another unit or coding"),
    "another coding, insisted on": Case("splines", SEX_AS_1_AND_2, {"standardise": "model"}),
    "failed gene": Case("splines", FAILED, refusal="one value for every patient", patients=12),
    "failed gene, allowed": Case("splines", FAILED, ALLOW, patients=12),
    "too few": Case("splines", options=WITHIN, refusal="too few to standardise"),
    "another unit": Case(
        "clinical", lambda table: table.assign(**{AGE: 365 * table[AGE]}), refusal="Check its unit"
    ),
    "missing gene": Case("splines", without("A"), refusal="lacks values for 1 of"),
    "missing value": Case("splines", cell("A", ""), refusal="lacks values for 1 of"),
    "no genes": Case("splines", without(*GENES), ALLOW, refusal="none of the model's genes"),
    "missing block": Case("blocks", without("TP53_mut", "KRAS_mut"), refusal="allow-missing-genes"),
    "missing covariate": Case("splines", without("size"), refusal="no column 'size'"),
    "missing score": Case("score", cell("marker", ""), refusal="the score is missing"),
    "unknown level": Case("strata", cell("site", "Genève"), refusal="knows no level 'Genève'"),
    "text in a number": Case("splines", cell("size", "12 mm"), refusal="not a finite number"),
    "text in a gene": Case("splines", cell("A", "0x1A"), refusal="not a finite number"),
    "infinite": Case("splines", cell("A", "Inf"), refusal="not a finite number"),
    "undefined log": Case("splines", cell("nodes", -1), refusal="log1p of -1 is undefined"),
    "no call": Case("blocks", cell("TP53_mut", 0.5), refusal="is no mutation call"),
    "copies for calls": Case("blocks", copies, refusal="as numbers of copies", patients=16),
    "negative counts": Case("logged", genes(lambda values: -values), refusal="no counts"),
    "negative time": Case("clinical", years=(-1,), refusal="zero or more"),
}


def write_patients(case, path):
    case.change(new_patients(case.model, case.patients)).to_csv(path, index=False)
    return path


def from_python(case, path):
    """The table of `bencox predict`, or its error."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", bencox.BencoxWarning)
        try:
            return bencox.predict(migrated(stored(case.model)), path, case.years, **case.options)
        except BencoxError as error:
            return str(error)


def read_risks(text, separator="\t"):
    words = dict.fromkeys(["patient_id", "cause", "warnings"], unescape_formula)
    table = pd.read_csv(io.StringIO(text), sep=separator, converters=words)
    return table.assign(warnings=[own if isinstance(own, str) else "" for own in table["warnings"]])


def largest_gap(found, expected):
    """Between two tables of risks, which must otherwise be the same, empty cells included."""
    assert list(found) == list(expected)
    for column in ("patient_id", "cause", "warnings"):
        assert found[column].tolist() == expected[column].tolist(), (
            found[column],
            expected[column],
        )
    numbers = [name for name in found if name not in ("patient_id", "cause", "warnings")]
    ours, theirs = (own[numbers].to_numpy(float, na_value=np.nan) for own in (found, expected))
    np.testing.assert_allclose(ours, theirs, atol=TOLERANCE, rtol=0)
    return np.nanmax(np.abs(ours - theirs)[:, [name.startswith("risk") for name in numbers]])


def compare(case, answer, expected):
    """`answer` is the lines that R printed: its table, or its error."""
    text = "\n".join(answer)
    if case.refusal:
        assert text.startswith("Error: ") and case.refusal in text, text
        assert isinstance(expected, str) and case.refusal in expected, expected
        return 0.0
    assert not text.startswith("Error: "), text
    assert not isinstance(expected, str), expected
    return largest_gap(read_risks(text), expected)


_LITERAL = re.compile(r'"((?:[ !#-\[\]-~]|\\U\{[0-9a-f]+\})*)"|TRUE|FALSE|NA|-?[0-9][-+.e0-9]*')


def _literals(text):
    """Fails on anything else, which R might run."""
    assert re.fullmatch(r"(, )*", _LITERAL.sub("", text)), text
    return [
        json.loads({"TRUE": "true", "FALSE": "false", "NA": "null"}.get(found[0], found[0]))
        if found[1] is None
        else re.sub(r"\\U\{(\w+)\}", lambda code: chr(int(code[1], 16)), found[1])
        for found in _LITERAL.finditer(text)
    ]


def read_back(script):
    """The script's data, by their names in R, read without the code that wrote them."""
    values, packed = {}, []
    for line in script.split("# ---- The model ----")[1].removesuffix(ENDING).strip().split("\n"):
        name, value = line.split(" <- ", 1)
        assert re.fullmatch(r"bencox_\w+(\$[a-z_0-9]+|\[\[\d+\]\]|\[\d+\])*", name), line
        if name.startswith("bencox_packed"):
            packed = [] if value == "character()" else packed + _literals(value)
        elif found := re.fullmatch(r"bencox_functions\$unpack\(\w+, (\d), c\(([\d, ]+)\)\)", value):
            data = base64.b64decode("".join(packed), validate=True)
            values[name] = np.frombuffer(data, f"<f{found[1]}").reshape(_literals(found[2]))
        elif value.startswith(f"c({name}, "):
            values[name] += _literals(value[len(name) + 4 : -1])
        elif value.startswith("c("):
            values[name] = _literals(value[2:-1])
        elif value == "logical(0)":
            values[name] = []
        elif value != "list()":
            (values[name],) = _literals(value)
    return values


def checksum(text):
    return hashlib.sha256(text.encode()).hexdigest()


def code_checksum():
    return checksum(functions() + ENDING)


def data_checksum(script):
    """To six digits, since a few numbers are sums, whose last bits depend on the processor."""
    values = {
        name: [own.shape, [f"{number:.6g}" for number in own.ravel().tolist()]]
        if isinstance(own, np.ndarray)
        else own
        for name, own in read_back(script).items()
        if not name.endswith("$version")
    }
    return checksum(json.dumps(values, sort_keys=True))
