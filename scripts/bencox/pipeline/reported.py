"""A reported model between its jobs. A Bayesian one's draws are stored once, in its draws.nc."""

from dataclasses import dataclass, replace

from bencox.arrays import Array
from bencox.evaluation.signature_sizes import SizePath
from bencox.fitting.components import kept_rows, with_draws
from bencox.fitting.fit import Fit
from bencox.fitting.study_effects import shared_draws
from bencox.model.fitted import Model
from bencox.sampling.draws import load_draws
from bencox.settings.resolved import FitSettings


@dataclass(frozen=True)
class Reported:
    fitted: Fit
    split: Array  # each patient's label
    draws_files: list[str]  # one for each component, if it was sampled
    sizes: SizePath | None = None  # of a signature

    def grouped(self, settings: FitSettings) -> Model:
        """With its risk groups, but without the draws that are in files."""
        return replace(self.fitted, settings=settings).model

    def whole(self, model: Model) -> Model:
        """That model, with them."""
        parts = list(model.components)
        for k, draws in enumerate(map(load_draws, self.draws_files)):
            rows = kept_rows(len(draws.coefficients), len(parts[k].draws), draws.imputation)
            parts[k] = with_draws(
                parts[k], shared_draws(parts[k].predictors, draws.coefficients[rows])
            )
        return replace(model, components=parts)
