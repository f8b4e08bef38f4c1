"""Clinical covariates: learned from the training patients, then applied to anyone."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from bencox.arrays import FEWEST_POOLED, Array
from bencox.errors import BencoxError, CannotFit, counted, listing
from bencox.inputs.columns import Columns
from bencox.inputs.patients import natural_order
from bencox.labels import is_missing, label_key
from bencox.prepare.transforms import TRANSFORMS, Transform
from bencox.prepare.usual_ranges import usual_of_covariate
from bencox.settings.cohorts import CovariateSettings
from bencox.splines import restricted_cubic, spline_knots

MOST_LEVELS = 50
# What studies write for unknown, not asked or refused, as in 99, -9, 998 or 8888.
_CODE = re.compile(r"-1|-?(9+(\.9+)?|99+[78]|888+|777+)")


def covariate_cells(
    clinical: Columns, declared: CovariateSettings, levels: Sequence[str] = ()
) -> list[str]:
    """The column's text, blank where it is missing. A word for missing that is the `reference`,
    or one of a fitted model's `levels`, is that level."""
    codes = {label_key(code) for code in declared.missing or []}
    known = {label_key(level) for level in [*levels, declared.reference] if level is not None}
    cells = clinical.text(declared.column)
    gaps = {cell for cell in set(cells) if is_missing(cell) and label_key(cell) not in known}
    if codes:
        gaps |= {cell for cell in set(cells) if label_key(cell) in codes}
    return ["" if cell in gaps else cell for cell in cells]


def under_either_name(
    covariates: Mapping[str, CovariateSettings], clinical: Columns
) -> dict[str, CovariateSettings]:
    """A saved model's covariate may stand under its own name, in place of its training column's."""
    return {
        name: item
        if clinical.has(item.column) or not clinical.has(name)
        else item.only(CovariateSettings, column=name)
        for name, item in covariates.items()
    }


def covariate_numbers(clinical: Columns, declared: CovariateSettings) -> Array:
    cells = [[cell] for cell in covariate_cells(clinical, declared)]
    values = replace(clinical, header=[declared.column], rows=cells).numbers(declared.column)
    low, high = declared.range or (-np.inf, np.inf)
    if len(outside := np.flatnonzero((values < low) | (values > high))):
        raise BencoxError(
            f"{clinical.place(outside[0], declared.column)}: {values[outside[0]]:g}"
            f" {declared.range_refusal} ({counted(len(outside), 'patient')} in all). Check its"
            " unit, and correct it. If it means unknown, leave the cell empty, or list it under the"
            " covariate's `missing`."
        )
    return values


@dataclass(frozen=True)
class Covariate:
    name: str
    declared: CovariateSettings
    fill: Any  # the training median, or the commonest level
    levels: list[str] = field(default_factory=list)  # the reference level comes first
    knots: list[float] = field(default_factory=list)
    quartiles: list[float] = field(default_factory=list)
    centre: list[float] = field(default_factory=list)
    scale: list[float] = field(default_factory=list)
    usual: list[float] = field(default_factory=list)  # a number's lower and upper limit
    two_valued: bool = False  # whether those two are all the values that it had, as 0 and 1 are

    @property
    def terms(self) -> list[str]:
        if self.levels:
            return [f"{self.name}: {level} vs {self.levels[0]}" for level in self.levels[1:]]
        if self.knots:
            return [f"{self.name}: spline {k}" for k in range(1, len(self.knots))]
        return [self.transform.term.format(self.name)]

    @property
    def transform(self) -> Transform:
        return TRANSFORMS[self.declared.transform]

    def codes(self, clinical: Columns) -> Array:
        """Each patient's level: -1 if missing, -2 if the training patients had no such level."""
        known = {label_key(level): index for index, level in enumerate(self.levels)}
        cells = covariate_cells(clinical, self.declared, self.levels)
        code = {cell: known.get(label_key(cell), -2) if cell else -1 for cell in set(cells)}
        return np.array([code[cell] for cell in cells], int)

    def filled_codes(self, clinical: Columns) -> Array:
        codes, commonest = self.codes(clinical), self.levels.index(self.fill)
        codes = np.where(codes == -1, clinical.imputed.get(self.name, commonest), codes)
        return np.where(codes < 0, commonest, codes)

    def gaps(self, clinical: Columns) -> Array:
        """A mask of the patients whose value is imputed."""
        return (
            self.codes(clinical) < 0
            if self.levels
            else np.isnan(covariate_numbers(clinical, self.declared))
        )

    def basis(self, clinical: Columns) -> Array:
        """The covariate's terms in their natural units."""
        if self.levels:
            return (self.filled_codes(clinical)[:, None] == np.arange(1, len(self.levels))).astype(
                float
            )
        values = covariate_numbers(clinical, self.declared)
        values = np.where(np.isnan(values), clinical.imputed.get(self.name, self.fill), values)
        if self.knots:
            return restricted_cubic(values, self.knots)
        if not self.transform.logged:
            return values[:, None]
        shifted = values + self.transform.shift
        if len(bad := np.flatnonzero(shifted <= 0)):
            raise BencoxError(
                f"{clinical.place(bad[0], self.declared.column)}: {self.declared.transform} of"
                f" {values[bad[0]]:g} is undefined. Correct the value, list it under `missing`, or"
                " change the `transform`."
            )
        return np.log(shifted)[:, None]

    def encode(self, clinical: Columns) -> Array:
        return (self.basis(clinical) - self.centre) / self.scale

    def value_at(self, first_term: Array) -> Array:
        """The numbers that `encode` turns into these values of the first term."""
        return self.transform.inverse(first_term * self.scale[0] + self.centre[0])

    def contrasts(self) -> dict[str, Array]:
        """Weights that turn the fitted coefficients into log hazard ratios in natural units."""
        rows = dict(zip(self.terms, np.diag(1 / np.array(self.scale)), strict=True))
        if self.knots:  # a spline's own coefficients mean little
            low, high = restricted_cubic(np.array(self.quartiles), self.knots)
            rows[f"{self.name}: {self.quartiles[1]:.3g} vs {self.quartiles[0]:.3g}"] = (
                high - low
            ) / self.scale
        return rows


def _learn_levels(name: str, declared: CovariateSettings, clinical: Columns) -> Covariate:
    cells = [cell for cell in covariate_cells(clinical, declared) if cell]
    spelling = {label_key(cell): cell for cell in sorted(cells, reverse=True)}
    counts, keys = Counter(map(label_key, cells)), sorted(spelling, key=natural_order)
    commonest = max(keys, key=counts.__getitem__)
    reference = commonest if declared.reference is None else label_key(declared.reference)
    where = f"{clinical.origin}, column '{declared.column}'"
    if len(keys) > MOST_LEVELS:
        raise BencoxError(
            f"{where} has {len(keys)} levels, past the limit of {MOST_LEVELS}. Is '{name}' numeric?"
        )
    if reference not in keys:
        raise CannotFit(
            f"{where}: no training patient has the `reference` '{declared.reference}'. Choose"
            f" from {listing(spelling.values())}."
        )
    levels = [spelling[key] for key in sorted(keys, key=lambda key: key != reference)]
    return Covariate(name, declared, spelling[commonest], levels=levels)


def codes_for_unknown(values: Array) -> list[float]:
    """The values that look like such a code, and stand apart from all the real ones."""
    distinct, counts = np.unique(values, return_counts=True)
    suspect = np.array([bool(_CODE.fullmatch(f"{value:.10g}")) for value in distinct])
    if len(real := distinct[~suspect]) < 2:
        return []
    gap = np.maximum(real[0] - distinct, distinct - real[-1]) / np.ptp(real)
    far = (gap > 1) & ((counts >= 3) | (np.abs(distinct) > 700))
    negative = (distinct < 0) & (real[0] >= 0) & (len(real) >= 5)
    heaped = (gap > 0.1) & (counts >= max(5, 0.02 * len(values))) & (len(real) > 20)
    return distinct[suspect & (far | negative | heaped)].tolist()


def _learn_numbers(name: str, declared: CovariateSettings, clinical: Columns) -> Covariate:
    values = covariate_numbers(clinical, declared)
    values, where = values[~np.isnan(values)], f"{clinical.origin}, column '{declared.column}'"
    if values.min() == values.max():
        raise CannotFit(
            f"{where} is constant in the training patients. Drop the covariate '{name}'."
        )
    if not declared.range and (codes := codes_for_unknown(values)):
        listed, real = ", ".join(f"{code:g}" for code in codes), values[~np.isin(values, codes)]
        raise CannotFit(
            f"{where} has {listed} for {counted(len(values) - len(real), 'patient')}, far from the"
            f" others, whose median is {np.median(real):.3g}. As a number, a code for unknown would"
            f" wipe out the effect of {name}. Add `missing: [{listed}]` to the covariate or, if"
            " the values are real, a `range` that holds them."
        )
    distinct, counts = np.unique(values, return_counts=True)
    two_valued = bool(len(distinct) == 2 and counts.min() >= FEWEST_POOLED)
    usual = usual_of_covariate(values, logged=TRANSFORMS[declared.transform].logged)
    covariate = Covariate(
        name,
        declared,
        float(np.median(values)),
        usual=distinct.tolist() if two_valued else usual,
        two_valued=two_valued,
    )
    if declared.transform != "spline":
        return covariate
    knots = spline_knots(values, declared.knots)
    if len(set(knots)) < len(knots):
        raise CannotFit(
            f"{where} has too few distinct values for a spline with {len(knots)} knots. Change the"
            f" `transform` of '{name}'."
        )
    return replace(covariate, knots=knots, quartiles=np.quantile(values, [0.25, 0.75]).tolist())


def learn_covariate(name: str, declared: CovariateSettings, clinical: Columns) -> Covariate:
    if not any(covariate_cells(clinical, declared)):
        raise CannotFit(
            f"{clinical.origin}, column '{declared.column}' is missing for every training"
            f" patient. Drop the covariate '{name}'."
        )
    learn = _learn_levels if declared.type == "categorical" else _learn_numbers
    covariate = learn(name, declared, clinical)
    basis = covariate.basis(clinical)
    scale = np.ones(basis.shape[1]) if covariate.levels else basis.std(axis=0, ddof=1)
    return replace(covariate, centre=basis.mean(axis=0).tolist(), scale=scale.tolist())


def level_warnings(covariate: Covariate, clinical: Columns) -> list[str]:
    """Why a categorical covariate may not be what the user takes it for."""
    notes, column = [], covariate.declared.column
    codes = {label_key(code) for code in covariate.declared.missing or []}
    words = Counter(
        cell
        for cell in clinical.text(column)
        if cell and is_missing(cell) and label_key(cell) not in codes
    )
    # "null" is a genotype too. Other words for missing are suspect only if one level is left.
    for word, count in words.items() if covariate.levels else ():
        if label_key(word) == "null" or len(covariate.levels) == 1:
            notes.append(
                f"'{word}' in the column '{column}' is read as missing, for"
                f" {counted(count, 'training patient')}. If it is a level, rename it in the file;"
                " if not, list it in quotes under the covariate's `missing`"
            )
    if len(covariate.levels) == 1:
        notes.append(
            f"the covariate {covariate.name} is '{covariate.levels[0]}' for every training patient"
            " who has it, so it is left out"
        )
    return notes
