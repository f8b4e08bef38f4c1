"""Which genes enter the models."""

from dataclasses import dataclass

import numpy as np

from bencox.arrays import Array
from bencox.errors import CannotFit, listing
from bencox.files import PathLike, read_json, write_json
from bencox.inputs.expression import EXPRESSION
from bencox.inputs.patients import Patients
from bencox.prepare.scaling import Scaling, moments
from bencox.settings.analyses import FilterSettings


@dataclass(frozen=True)
class Filtered:
    """Each block's kept features with their scaling, and a record of the rest."""

    blocks: dict[str, Scaling]
    counts: dict[str, int]
    warnings: list[str]


def save_filtered(filtered: Filtered, path: PathLike) -> None:
    blocks = {name: scaling.to_json() for name, scaling in filtered.blocks.items()}
    write_json({"counts": filtered.counts, "warnings": filtered.warnings, "blocks": blocks}, path)


def load_filtered(path: PathLike | None) -> Filtered:
    """A model without genes has no such file."""
    if not path:
        return Filtered({}, {}, [])
    stored = read_json(path)
    blocks = {name: Scaling.from_json(own) for name, own in stored["blocks"].items()}
    return Filtered(blocks, stored["counts"], stored["warnings"])


def filter_genes(patients: Patients, train: Array, settings: FilterSettings) -> Filtered:
    """`train` is a mask of the patients."""
    expression = patients.expression
    mean, sd, missing = moments(expression.values[train])
    spread = sd
    if settings.patients == "all":
        _, spread, missing = moments(expression.values)
    incomplete = missing > 0 if settings.missing == "drop" else np.zeros(len(sd), bool)
    constant = ~incomplete & (sd <= 1e-7 * np.abs(mean))
    usable = np.flatnonzero(~incomplete & ~constant)
    if not len(usable):
        raise CannotFit(
            f"{expression.origin}: no gene is left, since {incomplete.sum()} have missing values"
            f" and {constant.sum()} are constant. Set filter.missing to impute, or check the data."
        )
    variance = spread[usable] ** 2
    kept = usable[variance >= np.quantile(variance, settings.variance_quantile)]
    kept = np.sort(kept[np.argsort(-spread[kept], kind="stable")[: settings.top]])

    warnings = []
    for mask, words in (
        (incomplete, "incomplete"),
        (constant, "constant in training"),
    ):
        if mask.any():
            names = [expression.genes[i].name for i in np.flatnonzero(mask)]
            warnings.append(f"Genes left out as {words} ({len(names):,}): {listing(names)}.")
    if imputed := int(np.isnan(expression.values).sum(axis=0)[kept].sum()):
        warnings.append(
            f"{imputed:,} missing expression values are replaced by their gene's training mean."
        )
    if len(kept) < len(usable) and np.abs(np.quantile(variance, [0.05, 0.95]) - 1).max() < 0.15:
        warnings.append(
            "The expression values are already standardised, so the variance filter drops genes "
            "almost at random. Set filter.variance_quantile to 0 to keep them all."
        )
    counts = {
        "genes_missing_values": int(incomplete.sum()),
        "genes_constant": int(constant.sum()),
        "genes_low_variance": len(usable) - len(kept),
        "genes_kept": len(kept),
        "values_imputed": imputed,
    }
    return Filtered({EXPRESSION: Scaling(expression.genes, mean, sd).take(kept)}, counts, warnings)
