"""Whether the levels that a config labels are in the data."""

from collections.abc import Iterator, Mapping

from bencox.errors import BencoxError, listing
from bencox.inputs.columns import Columns
from bencox.inputs.patients import natural_order
from bencox.labels import label_key
from bencox.prepare.covariates import covariate_cells
from bencox.settings.cohorts import CovariateSettings
from bencox.settings.labels import Labels


def level_label_warnings(
    clinical: Columns,
    covariates: Mapping[str, CovariateSettings],
    labels: Labels,
    has_criteria: bool,
) -> Iterator[str]:
    """A label of an absent level is an error, unless eligibility criteria may have removed it."""
    for name, declared in covariates.items():
        if not (labelled := labels.levels.get(name)):
            continue
        found = {label_key(cell): cell for cell in covariate_cells(clinical, declared) if cell}
        if not (absent := [level for level in labelled if level not in found]):
            continue
        problem = (
            f"{clinical.origin}, column '{declared.column}': the `labels` of the covariate '{name}'"
            f" name {listing(absent)}, which no analysed patient has. Its levels are"
            f" {listing(sorted(found.values(), key=natural_order))}; label only those."
        )
        if not has_criteria:
            raise BencoxError(problem)
        if found.keys() - labelled.keys():  # then it may be a misspelling
            yield problem
