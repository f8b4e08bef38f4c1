"""The stage before the chains: one component's posterior, as a problem for an engine."""

from collections.abc import Mapping

from bencox.cohort.cohort import Cohort
from bencox.files import PathLike
from bencox.prepare.predictors import prepare
from bencox.prepare.scaling import Scaling
from bencox.sampling.prior_parts import Tables
from bencox.sampling.problem import Problem, make_problem
from bencox.settings.models import Ben
from bencox.settings.resolved import ComponentSettings


def component_problem(
    train: Cohort,
    blocks: Mapping[str, Scaling],
    component: ComponentSettings,
    method: Ben,
    tables: Tables,
    matrix: PathLike,
) -> Problem:
    """Writes the predictors to `matrix`."""
    predictors, design = prepare(train.in_fixed_order(), blocks, component, method.scaling)
    return make_problem(design, predictors.fitted_terms, method, tables, matrix)
