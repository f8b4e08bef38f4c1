"""The calculator's form: one field for each value that the model needs."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from bencox.inputs.expression import term_name
from bencox.inputs.genes import Gene
from bencox.model.block_reading import as_in_training, block_columns
from bencox.model.fitted import Model
from bencox.model.limits import covariate_limits
from bencox.model.new_blocks import feature_table
from bencox.prepare.alterations import CODING_IN_WORDS, DIPLOID
from bencox.prepare.covariates import Covariate
from bencox.prepare.scaling import Scaling
from bencox.settings.cohorts import EXPRESSION
from bencox.settings.wording import capitalised

MILLION = 1_000_000
UNITS = {"none": "Training scale", "log2": "Not logged", "log_cpm": "Read count"}
EXAMPLE_SDS = (0.8, -0.4, 0.3, -0.9, 0.6)  # how far from their means the example's values lie


@dataclass(frozen=True)
class Field:
    id: str  # by position, and never by a user's name: variable-0, feature-0-3 or total
    kind: Literal["number", "level", "mutation"]
    label: str
    names: list[str]  # that pasted text may call it by; the first is the training file's
    example: str
    hint: str = ""
    choices: list[tuple[str, str]] = field(default_factory=list)  # each one's value and label
    missing: list[str] = field(default_factory=list)  # the codes declared to mean missing
    positive: bool = False  # a phone's number pad, which may lack a minus sign, will do


@dataclass(frozen=True)
class Section:
    title: str
    advice: str
    fields: list[Field]


def _printed(value: float, digits: int = 3) -> str:
    return np.format_float_positional(value, digits, fractional=False, trim="-")


def _distinct(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, names)))


def _covariate_field(model: Model, position: int, item: Covariate) -> Field:
    label = model.labels.covariate(item.name)
    names = _distinct([item.declared.column, item.name, label])
    missing = list(map(str, item.declared.missing or []))
    if item.levels:
        choices = [(level, model.labels.level(item.name, level)) for level in item.levels]
        return Field(f"variable-{position}", "level", label, names, item.fill, "", choices, missing)
    unit, usual = item.declared.unit, covariate_limits(item)["hint"]
    if not item.usual:  # an older file has learned no range
        low, high = map(_printed, item.value_at(np.array([-2, 2])))
        usual = f"Mostly {low} to {high}. {usual}".rstrip(". ")
    with_unit = model.labels.with_unit(item.name, unit)
    hints = ["" if unit or item.two_valued else "Unit as in training", usual]
    return Field(
        f"variable-{position}",
        "number",
        with_unit,
        _distinct([*names, with_unit]),
        example=_printed(item.usual[0] if item.two_valued else item.fill, 4),
        hint=". ".join(filter(None, hints)),
        missing=missing,
        positive=item.transform.logged,
    )


def _feature_names(model: Model, block: str, gene: Gene) -> list[str]:
    """Outside the expression, a bare TP53 counts only if `bencox predict` would take it."""
    in_full = f"{block}:{gene.name}"
    if block == EXPRESSION:
        parts = [part for part in gene.name.split("|") if part != "?" and not part.isdecimal()]
        return _distinct([gene.name, *parts, gene.ensembl, in_full])
    patterns = as_in_training(model, block).get("columns", [])
    headings = [*(pattern.replace("*", gene.name) for pattern in patterns), gene.name]
    found = block_columns(model, block, headings)
    return _distinct([*(headings[at] for at in found if found[at] == gene.name), in_full])


def _example_and_hint(scaling: Scaling, column: int, transform: str) -> tuple[str, str]:
    """The range is that of about 95% of the patients. Warnings start much further out."""
    if scaling.kind != "continuous":
        coding = capitalised(CODING_IN_WORDS[scaling.coding]) if scaling.coding else ""
        return str(DIPLOID if scaling.coding == "copies" else 0), coding
    mean, sd = scaling.mean[column], scaling.sd[column]
    z = np.array([EXAMPLE_SDS[column % len(EXAMPLE_SDS)], 0, -2, 2])
    values = mean + sd * z
    if ranks := scaling.ranks:
        values[1:] = np.interp(z[1:], ranks.scores[column], ranks.values[column])
    decimals = max(0, 1 - int(np.floor(np.log10(sd or 1))))  # two digits of the SD
    texts = [f"{own:z.{decimals}f}" for own in values]
    if transform != "none":
        texts = [_printed(max(2 ** min(own, 60) - 1, 0)) for own in values]
    example, typical, low, high = texts
    hint = f"{UNITS[transform]}. Mostly {low} to {high}"
    per = " per million" if transform == "log_cpm" else ""
    return example, f"{hint}{per}; typically {typical}".replace("-", "\N{MINUS SIGN}")


def _advice(model: Model, block: str, scaling: Scaling) -> str:
    if scaling.kind == "mutation":
        return "A gene that was not sequenced counts as the training average."
    if scaling.kind == "copy_number":
        coding = f"As {CODING_IN_WORDS[scaling.coding]}. " if scaling.coding else ""
        return f"{coding}An empty field counts as the training average."
    source = "the reference patients" if model.platform else "training"
    return {
        "none": f"Measured and normalised as in {source}.",
        "log2": f"Not logged: the page takes log2(value + 1), as in {source}.",
        "log_cpm": "Read counts, with the sample's total.",
    }[model.training["transform"] if block == EXPRESSION else "none"]


def _total_field(model: Model) -> Field:
    """Counts per million need the whole sample, of which the form has only a few genes."""
    counted = model.training.get("reading", {}).get("counted_genes")
    genes = f"all {counted:,} genes" if counted else "all genes"
    hint = f"Over {genes}, or {MILLION} if the values are per million"
    names = ["total_counts", "Total counts", "library_size"]
    return Field("total", "number", "Total counts", names, str(MILLION), hint, positive=True)


def _block_section(model: Model, position: int, block: str) -> Section:
    scaling, _ = feature_table(model, block)
    transform = model.training["transform"] if block == EXPRESSION else "none"
    is_mutation = scaling.kind == "mutation"
    fields = [_total_field(model)] if transform == "log_cpm" else []
    for column, gene in enumerate(scaling.genes):
        label = model.labels.feature(term_name(block, gene.name))
        fields.append(
            Field(
                f"feature-{position}-{column}",
                "mutation" if is_mutation else "number",
                label,
                _distinct([*_feature_names(model, block, gene), label]),
                *_example_and_hint(scaling, column, transform),
                choices=[("0", "Wild type"), ("1", "Mutant")] if is_mutation else [],
                positive=transform != "none",
            )
        )
    return Section(model.labels.block(block), _advice(model, block, scaling), fields)


def form_sections(model: Model) -> list[Section]:
    clinical = [_covariate_field(model, *numbered) for numbered in enumerate(model.covariates)]
    sections = [Section("Clinical values", "", clinical)] if clinical else []
    return sections + [_block_section(model, *numbered) for numbered in enumerate(model.blocks)]
