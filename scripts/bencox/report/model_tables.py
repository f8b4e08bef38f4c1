"""Tables of the fitted models' coefficients."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from bencox.inputs.gene_labels import read_gene_list
from bencox.inputs.genes import Gene, match_genes
from bencox.model.fitted import Model
from bencox.prepare.scaling import Scaling
from bencox.project import CONFIG
from bencox.report.sources import stacked
from bencox.settings.cohorts import EXPRESSION
from bencox.settings.labels import Labels

COEFFICIENTS = ["term", "mean", "sd", "lower", "upper", "hazard_ratio", "selected", "kind"]
# The symbols under which Parker et al. (2009) listed NUF2, NDC80 and ORC6.
FORMER_SYMBOLS = [Gene("CDCA1"), Gene("KNTC2"), Gene("ORC6L")]


def coefficient_table(models: Sequence[Model], labels: Labels) -> pd.DataFrame:
    """Its last column has each term as pages and figures print it."""
    parts = [
        pd.DataFrame(part.summary).assign(
            model=model.name, cause=part.cause, converged=model.converged
        )
        for model in models
        for part in model.components
    ]
    table = stacked(parts, [*COEFFICIENTS, "converged", "block", "unit", "probability_large"])
    return table.assign(label=list(map(labels.term, table["term"], table["kind"])))


def block_table(models: Sequence[Model]) -> pd.DataFrame:
    """The posterior of each block's effect SD, for the models that have one."""
    rows = [
        (model.name, part.cause, block, part.shrunk_blocks[block], *quantiles)
        for model in models
        for part in model.components
        for block, quantiles in part.details.get("effect_sd", {}).items()
    ]
    return pd.DataFrame(
        rows, columns=["model", "cause", "block", "features", "effect_sd", "lower", "upper"]
    )


def pam50_table(models: Sequence[Model], kept: Mapping[str, Scaling]) -> pd.DataFrame:
    """Recall is over the PAM50 genes that survive the filter."""
    panel, genes = read_gene_list(CONFIG / "genes" / "pam50.tsv"), kept[EXPRESSION].genes
    available = [genes[i].name for i in match_genes(panel + FORMER_SYMBOLS, genes) if i is not None]
    rows = []
    for model in models:
        for part in (own for own in model.components if EXPRESSION in own.predictors.blocks):
            terms = pd.DataFrame(part.summary).query("kind == 'gene' and selected")
            selected = set(terms.loc[terms["block"] == EXPRESSION, "term"])
            found = sorted(selected.intersection(available))
            recall = len(found) / len(available) if available else np.nan
            counts = len(selected), len(available), len(found)
            rows.append((model.name, part.cause, *counts, recall, ", ".join(found)))
    counted = ["genes_selected", "pam50_available", "pam50_selected"]
    return pd.DataFrame(rows, columns=["model", "cause", *counted, "recall", "pam50_genes"])
