"""The interaction of two clinical variables: the products of their terms."""

from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np

from bencox.arrays import Array
from bencox.inputs.columns import Columns
from bencox.prepare.covariates import Covariate

TIMES = " \N{MULTIPLICATION SIGN} "


def _factor(item: Covariate, clinical: Columns) -> Array:
    """Zero at the reference level, or at the training mean. So that is where the other
    variable's own coefficient holds."""
    return item.basis(clinical) if item.levels else item.encode(clinical)


def _product_name(first: str, second: str) -> str:
    return TIMES.join(f"({term})" if ": " in term else term for term in (first, second))


@dataclass(frozen=True)
class Interaction:
    first: Covariate
    second: Covariate
    centre: list[float] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.first.name + TIMES + self.second.name

    @property
    def has_spline(self) -> bool:
        return bool(self.first.knots or self.second.knots)

    @property
    def terms(self) -> list[str]:
        return [_product_name(*pair) for pair in product(self.first.terms, self.second.terms)]

    def products(self, clinical: Columns) -> Array:
        first, second = _factor(self.first, clinical), _factor(self.second, clinical)
        return (first[:, :, None] * second[:, None, :]).reshape(len(first), len(self.terms))

    def encode(self, clinical: Columns) -> Array:
        return self.products(clinical) - self.centre

    def contrasts(self) -> dict[str, Array]:
        """Weights that give logs of ratios of hazard ratios, in natural units. As for a covariate,
        a spline's basis terms come first, and then its upper against its lower quartile."""
        first, second = self.first.contrasts(), self.second.contrasts()
        readable = [
            list(rows)[-1:] if item.knots else item.terms
            for item, rows in ((self.first, first), (self.second, second))
        ]
        pairs = [*product(self.first.terms, self.second.terms), *product(*readable)]
        return {_product_name(a, b): np.kron(first[a], second[b]) for a, b in pairs}


def learn_interaction(first: Covariate, second: Covariate, clinical: Columns) -> Interaction:
    raw = Interaction(first, second)
    return replace(raw, centre=raw.products(clinical).mean(axis=0).tolist())
