"""Which genes enter the models."""

from dataclasses import dataclass, field

import numpy as np

from bencox.arrays import Array
from bencox.errors import CannotFit, listing
from bencox.files import PathLike, read_json, write_json
from bencox.inputs.patients import Patients
from bencox.prepare.scaling import Scaling, moments
from bencox.settings.analyses import FilterSettings
from bencox.settings.cohorts import EXPRESSION


@dataclass(frozen=True)
class Filtered:
    """Each block's kept features with their scaling, and a record of the rest."""

    blocks: dict[str, Scaling]
    counts: dict[str, int]
    warnings: list[str]
    left_out: dict[str, dict[str, list[str]]] = field(default_factory=dict)  # by block and reason


def save_filtered(filtered: Filtered, path: PathLike) -> None:
    blocks = {name: scaling.to_json() for name, scaling in filtered.blocks.items()}
    write_json(vars(filtered) | {"blocks": blocks}, path)


def load_filtered(path: PathLike | None) -> Filtered:
    """A model without genes has no such file."""
    if not path:
        return Filtered({}, {}, [])
    stored = read_json(path)
    blocks = {name: Scaling.from_json(own) for name, own in stored["blocks"].items()}
    return Filtered(**stored | {"blocks": blocks})


def filter_genes(patients: Patients, train: Array, settings: FilterSettings) -> Filtered:
    """`train` is a mask of the patients."""
    expression = patients.expression
    mean, sd, missing = moments(expression.values[train])
    spread = sd
    if settings.patients == "all":
        _, spread, missing = moments(expression.values)
    incomplete = missing > 0 if settings.missing == "drop" else np.zeros(len(sd), bool)
    constant = ~incomplete & (sd <= 1e-7 * np.abs(mean))
    silent = np.zeros(len(sd), bool)
    if settings.expressed_above is not None:
        seen = expression.values if settings.patients == "all" else expression.values[train]
        share = (seen >= settings.expressed_above).mean(axis=0)
        silent = ~incomplete & (share < settings.expressed_in)
        constant &= ~silent
    usable = np.flatnonzero(~incomplete & ~constant & ~silent)
    if not len(usable):
        raise CannotFit(
            f"{expression.origin}: no gene is left, since {incomplete.sum()} have missing values,"
            f" {constant.sum()} are constant and {silent.sum()} are barely expressed. Check the"
            " data; for missing values, set filter.missing to impute."
        )
    variance = spread[usable] ** 2
    kept = usable[variance >= np.quantile(variance, settings.variance_quantile)]
    kept = np.sort(kept[np.argsort(-spread[kept], kind="stable")[: settings.top]])

    reasons = {
        "missing_values": np.flatnonzero(incomplete),
        "barely_expressed": np.flatnonzero(silent),
        "constant": np.flatnonzero(constant),
        "low_variance": np.setdiff1d(usable, kept),
    }
    left_out = {key: [expression.genes[i].name for i in own] for key, own in reasons.items()}
    warnings = [
        f"Genes left out as {words} ({len(left_out[key]):,}): {listing(left_out[key])}."
        for key, words in (("missing_values", "incomplete"), ("constant", "constant in training"))
        if left_out[key]
    ]
    if imputed := int(np.isnan(expression.values).sum(axis=0)[kept].sum()):
        warnings.append(
            f"{imputed:,} missing expression values are replaced by their gene's training mean."
        )
    if len(kept) < len(usable) and np.abs(np.quantile(variance, [0.05, 0.95]) - 1).max() < 0.15:
        warnings.append(
            "The expression values are already standardised, so the variance filter drops genes "
            "almost at random. Set filter.variance_quantile to 0 to keep them all."
        )
    counts = {f"genes_{reason}": len(names) for reason, names in left_out.items()}
    counts |= {"genes_kept": len(kept), "values_imputed": imputed}
    scaling = Scaling(expression.genes, mean, sd).take(kept)
    return Filtered({EXPRESSION: scaling}, counts, warnings, {EXPRESSION: left_out})
