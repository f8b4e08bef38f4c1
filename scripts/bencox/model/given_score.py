"""The existing score that a model of method score reads. It is never imputed."""

import numpy as np

from bencox.arrays import Array
from bencox.errors import BencoxError, counted
from bencox.inputs.columns import Columns
from bencox.model.fitted import Model
from bencox.prepare.covariates import Covariate, covariate_numbers


def score_item(model: Model) -> Covariate | None:
    """None for a model of any other method."""
    return model.covariates[0] if model.settings.get("method") == "score" else None


def given_score(model: Model, clinical: Columns) -> Array | None:
    """Each patient's value, which all must have."""
    if not (item := score_item(model)):
        return None
    values = covariate_numbers(clinical, item.declared)
    if len(lacking := np.flatnonzero(np.isnan(values))):
        raise BencoxError(
            f"{clinical.place(lacking[0], item.declared.column)}: the score is missing"
            f" ({counted(len(lacking), 'patient')} in all), and model {model.name} knows nothing"
            " else. Add the values, or remove those patients."
        )
    return values
