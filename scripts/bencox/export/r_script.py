"""`--to r`: the functions in r/, and then one model's numbers. See docs/export.md.

The script is pure ASCII, so it means the same in every locale. It is many short
statements, since Rscript parses an unfinished one again with each line.
"""

import base64
import re
import textwrap
from collections import Counter
from collections.abc import Iterator
from importlib.resources import files
from typing import Any

import numpy as np

from bencox.arrays import Array
from bencox.errors import BencoxError
from bencox.export.description import RESEARCH_ONLY, Description, Features, describe
from bencox.export.opening import opening
from bencox.inputs import numbers, transforms, variants
from bencox.inputs.blocks import matching_columns
from bencox.inputs.genes import Gene, ensembl_id
from bencox.labels import MISSING, name_key
from bencox.model import limits, new_blocks, patient_checks
from bencox.model.expression_reading import ID_COLUMNS
from bencox.model.fitted import Model
from bencox.prepare import alterations, imputation_rule, ranks
from bencox.settings.cohorts import EXPRESSION

PARTS = ("text", "files", "columns", "terms", "risks", "scale", "flags", "predict", "command")
MOST_COEFFICIENTS = 10_000_000  # draws x terms, which take 53 MB
IN_ASCII = str.maketrans("“”\N{MINUS SIGN}\N{EN DASH}", '""--')
VALUES_PER_LINE, BYTES_PER_LINE = 40, 2_400
# Those of `bencox predict`'s limits that are the same for every model.
LIMITS = {
    "largest": numbers.LARGEST,
    "largest_log": transforms.LARGEST_LOG,
    "most_missing": limits.MOST_MISSING,
    "most_named": patient_checks.MOST_NAMED,
    "fewest_to_standardise": new_blocks.FEWEST_TO_STANDARDISE,
    "fewest_to_tell_coding": new_blocks.FEWEST_TO_TELL_CODING,
    "least_spread": limits.LEAST_SPREAD,
    "fewest_to_tell_spread": limits.FEWEST_TO_TELL_SPREAD,
    "imputed": imputation_rule.MOST_SDS,
    "patients_per_knot": ranks.PATIENTS_PER_KNOT,
    "most_knots": ranks.MOST_KNOTS,
}
USE = """\
#   Rscript THIS_FILE.R patients.csv --years 5 10 --output risks.csv
#
# or, in R:
#
#   source("THIS_FILE.R")
#   bencox_predict(patients, years = c(5, 10))    # a data frame, or the path of a CSV file
#
# Give one row per patient, with a column of ids and a column for each input. The result has one
# row per patient, cause and time. `risk` is from 0 to 1, and its interval is a 95% credible one.
# The options id, allow_missing_genes, standardise, transform and decimal are those of bencox
# predict. It needs R 3.6 or later, and no package. The model's numbers follow the functions.
"""
ENDING = """\
rm(bencox_packed)
bencox_predict <- bencox_functions$predictor(bencox_model)
if (sys.nframe() == 0 && !interactive()) {
  quit(save = "no", status = bencox_functions$main(bencox_predict, commandArgs(TRUE)))
}
"""


def _escaped(text: str, unsafe: str) -> str:
    """R's strings can hold neither NUL nor half of a surrogate pair."""
    text = re.sub("[\0\ud800-\udfff]", "\N{REPLACEMENT CHARACTER}", text)
    return re.sub(unsafe, lambda found: f"\\U{{{ord(found[0]):x}}}", text)


def _literal(value: object) -> str:
    if isinstance(value, str):
        return '"' + _escaped(value, r'[^ -~]|["\\]') + '"'
    if value is None or isinstance(value, bool):
        return {None: "NA", True: "TRUE", False: "FALSE"}[value]
    return repr(value.item() if isinstance(value, np.generic) else value)


def _packed(name: str, array: Array) -> Iterator[str]:
    """Bit for bit, since R may read a decimal's last digit otherwise, and days are compared."""
    size = 4 if array.dtype == np.float32 else 8
    data = np.ascontiguousarray(array, f"<f{size}").tobytes()
    yield "bencox_packed <- character()"
    for line, start in enumerate(range(0, len(data), BYTES_PER_LINE), 1):
        text = base64.b64encode(data[start : start + BYTES_PER_LINE]).decode()
        yield f'bencox_packed[{line}] <- "{text}"'
    shape = ", ".join(map(str, array.shape))
    yield f"{name} <- bencox_functions$unpack(bencox_packed, {size}, c({shape}))"


def _statements(name: str, value: Any) -> Iterator[str]:
    """Those that give the R object `name` this value. No key of a dict is a user's text."""
    if isinstance(value, np.ndarray):
        yield from _packed(name, value)
    elif isinstance(value, dict):
        yield f"{name} <- list()"
        for key, own in value.items():
            yield from _statements(f"{name}${key}", np.array(own) if key == "cut_days" else own)
    elif not isinstance(value, list):
        yield f"{name} <- {_literal(value)}"
    elif not value:
        yield f"{name} <- logical(0)"
    elif isinstance(value[0], dict | list | np.ndarray):
        yield f"{name} <- list()"
        for position, own in enumerate(value, 1):
            yield from _statements(f"{name}[[{position}]]", own)
    else:
        for start in range(0, len(value), VALUES_PER_LINE):
            some = ", ".join(map(_literal, value[start : start + VALUES_PER_LINE]))
            yield f"{name} <- c({name}, {some})" if start else f"{name} <- c({some})"


def _as_in_training(feature: str, pattern: str) -> str:
    """The heading under which this pattern finds the feature, if there is one."""
    candidates = (pattern.replace("*", feature), feature)
    return next(
        (own for own in candidates if matching_columns([own], [pattern]) == {0: feature}), ""
    )


def _headings(block: Features, genes: list[Gene], only_block: bool) -> list[list[str]]:
    """Ways to name the block's columns, in the order in which they are tried. A name that several
    features share identifies none of them, and is left empty."""
    ways = [block["terms"]]
    if block["name"] == EXPRESSION:
        ways.append([gene.ensembl or ensembl_id(gene.name) for gene in genes])
        ways.append([gene.entrez for gene in genes])
        ways.append([gene.name.partition("|")[0] for gene in genes])
    else:
        ways += [[_as_in_training(gene.name, own) for gene in genes] for own in block["patterns"]]
        ways += [block["features"]] if only_block else []
    distinct: list[list[str]] = []
    for names in ways:
        uses = Counter(map(name_key, names))
        own = [name if uses[name_key(name)] == 1 else "" for name in names]
        if not distinct or (any(own) and own not in distinct):
            distinct.append(own)
    return distinct


def embedded(model: Model) -> dict[str, Any]:
    """The script's `bencox_model`: the description, and what it takes to read and check a table."""
    described = describe(model)
    blocks = described["blocks"]
    return {
        **described,
        "headings": [
            _headings(own, model.features(own["name"]), len(blocks) == 1) for own in blocks
        ],
        "limits": LIMITS,
        "words": {
            "missing": sorted(MISSING),
            "another_scale": patient_checks.ANOTHER_SCALE,
            "for_gaps": limits.FOR_GAPS,
            "ids": [described["id"], *ID_COLUMNS],
            "mutated": sorted(variants.MUTATED),
            "wild_type": sorted(variants.WILD_TYPE),
            "codings": alterations.CODING_IN_WORDS,
        },
    }


def _comment(text: str) -> str:
    lines = textwrap.wrap(_escaped(text.translate(IN_ASCII), "[^ -~]"), 98)
    return "".join(f"# {line}\n" for line in lines) + "#\n"


def _inputs_in_words(model: Description) -> Iterator[str]:
    for item in model["variables"]:
        about = ", ".join(item["levels"])
        if own := item["limits"]:
            number = f"a number, in {item['unit']}" if item["unit"] else "a number"
            about = f"{number}; the training median was {item['fill']:g}. {own['hint']}".rstrip(
                ". "
            )
        yield f"{item['column']} ({about})"
    for position, block in enumerate(model["blocks"], 1):
        about = block["kind"].replace("_", " ")
        if block["name"] == EXPRESSION and model["transform"] != "none":
            about = f"before the transform {model['transform']}"
        yield (
            f"{len(block['terms']):,} of {block['name']} ({about}), listed in"
            f" bencox_model$blocks[[{position}]]$terms"
        )
        if block["name"] == EXPRESSION and model["transform"] == "log_cpm":
            yield "library_size (each sample's total count over all genes)"


def _header(model: Description, about: dict[str, str]) -> str:
    paragraphs = [
        f"The Cox model {model['name']}, written by bencox {model['version']}. {RESEARCH_ONLY}",
        *(f"{heading}: {text}" for heading, text in about.items()),
        *(f"CAUTION: {note}" for note in model["cautions"]),
        f"Inputs: {'; '.join(_inputs_in_words(model))}.",
    ]
    return "".join(map(_comment, paragraphs)) + USE


def functions() -> str:
    """The code, which is the same for every model."""
    parts = [(files("bencox.export") / "r" / f"{name}.R").read_text("ascii") for name in PARTS]
    blocks = [f"local(envir = bencox_functions, {{\n{part}}})\n" for part in parts]
    return "\n".join(["bencox_functions <- new.env(parent = baseenv())\n", *blocks])


def check_size(model: Model) -> None:
    models = filter(None, [model, model.grouped_by])
    count = sum(part.draws_by_period.size for own in models for part in own.components)
    if count > MOST_COEFFICIENTS:
        raise BencoxError(
            f"model {model.name} has {count:,} coefficients over all its draws, and an R script"
            f" holds at most {MOST_COEFFICIENTS:,}. Export a signature of it, fit it with a lower"
            " `sampler.keep`, or use --to csv, which has no limit."
        )


def r_script(model: Model) -> str:
    check_size(model)
    data: Any = embedded(model)
    statements = "\n".join(_statements("bencox_model", data))
    header = _header(data, opening(model))
    return f"{header}\n{functions()}\n# ---- The model ----\n\n{statements}\n\n{ENDING}"
