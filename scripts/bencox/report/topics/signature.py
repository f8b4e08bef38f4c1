"""A signature's genes, how stable they are, what each size would lose, and its formula."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

from bencox.evaluation.applied import Applied
from bencox.evaluation.bootstrap import bootstrap_shard, joined_shards
from bencox.evaluation.evaluate import evaluate
from bencox.evaluation.patient_sets import PatientSet, Place
from bencox.evaluation.prediction_table import PredictionTable
from bencox.evaluation.predictions import OUT_OF_FOLD_VARIANCE
from bencox.evaluation.signature_sizes import FULL
from bencox.export.formula import formula
from bencox.figures.style import Drawings
from bencox.figures.validation import signature_plot
from bencox.report.blocks import feature_noun
from bencox.report.context import Context
from bencox.report.display import labelled
from bencox.report.document import Formula, Paragraph, Part, Section, Table
from bencox.report.sources import Sources, Tables
from bencox.settings.cohorts import ALL
from bencox.settings.models import Signature
from bencox.settings.resolved import OUT_OF_FOLD, TEST, Resolved


def _scheme(applied: Applied) -> str:
    return "leave_group_out" if applied.model.studies else "cross_validation"


def _genes(applied: Applied) -> Iterator[tuple[object, ...]]:
    """Its own, and those that its folds chose."""
    scheme = _scheme(applied)
    folds = [own.fitted.ungrouped for own in applied.folds if own.fitted and own.scheme == scheme]
    for k, part in enumerate(applied.model.components):
        genes = part.predictors.feature_terms
        ratios = dict(zip(genes, part.summary["hazard_ratio"], strict=False))
        counts = Counter(
            name for own in folds for name in own.components[k].predictors.feature_terms
        )
        for gene in sorted(
            {*genes, *counts}, key=lambda own: (own not in ratios, -counts[own], own)
        ):
            chosen, ratio = gene in ratios, ratios.get(gene, np.nan)
            yield applied.model.name, part.cause, gene, chosen, ratio, counts[gene], len(folds)


def _path(applied: Applied, resolved: Resolved) -> pd.DataFrame:
    """By size, C minus the full model's: in the test patients, and in cross-validation."""
    assert applied.sizes
    scheme = _scheme(applied)
    folds = [(own, own.sizes) for own in applied.folds if own.sizes and own.scheme == scheme]
    in_folds = [part for fold, sizes in folds for part in fold.labelled(sizes.rankings)]
    on_test = {(own.about["model"], ALL): [own] for own in applied.sizes.rankings}
    candidates = [
        (Place(TEST), on_test, 1),
        (
            Place(OUT_OF_FOLD, scheme),
            PredictionTable(in_folds).repeats(scheme),
            OUT_OF_FOLD_VARIANCE,
        ),
    ]
    sets = [
        PatientSet(place, own, ["c_index"], factor, reference=(FULL, ALL))
        for place, own, factor in candidates
        if own
    ]
    shard = bootstrap_shard(
        sets[bool(on_test) :], resolved.seeds["bootstrap"], resolved.settings.bootstrap.replicates
    )
    results = evaluate(sets, joined_shards([shard]))
    sizes = list(applied.sizes.fidelity)

    def by_size(dataset: str, reference: str, column: str = "estimate") -> list[float]:
        rows = results[(results["dataset"] == dataset) & (results["reference"] == reference)]
        return rows.set_index("model")[column].reindex(map(str, sizes)).tolist()

    columns = {
        "model": applied.model.name,
        "genes": sizes,
        "fidelity": applied.sizes.fidelity.values(),
    }
    if on_test:
        columns |= {"test_c_index": by_size(TEST, ""), "test_difference": by_size(TEST, FULL)}
    columns["cv_difference"] = by_size(OUT_OF_FOLD, FULL)
    return pd.DataFrame(
        columns | {f"cv_{end}": by_size(OUT_OF_FOLD, FULL, end) for end in ("lower", "upper")}
    )


def tables(sources: Sources) -> Tables:
    signatures = [own for own in sources.applied.values() if own.sizes]
    columns = ["model", "cause", "gene", "chosen", "hazard_ratio", "folds_chosen", "folds"]
    return {
        "signature": pd.DataFrame(
            [row for own in signatures for row in _genes(own)], columns=columns
        ),
        "signature_path": pd.concat([_path(own, sources.resolved) for own in signatures]),
    }


def figures(context: Context) -> Drawings:
    path, plans = context.tables["signature_path"], context.resolved.models
    noun = feature_noun({block for name in path["model"] for block in plans[name].used_blocks})
    yield "signature", signature_plot(path, context.tables["signature"], context.labels, noun)


def _chosen_genes(context: Context) -> Iterator[Part]:
    if (table := context.table("signature")).empty:
        return
    noun, chosen = context.noun, table[table["chosen"]]
    shown = chosen[["model", "cause"]].assign(
        **{
            noun.capitalize(): chosen["gene"].map(context.labels.feature),
            "Hazard ratio": chosen["hazard_ratio"].map("{:.2f}".format),
        }
    )
    if chosen["folds"].any():
        shown["Folds that chose it"] = [
            f"{row['folds_chosen']} of {row['folds']}" for row in chosen.to_dict("records")
        ]
    if shown["model"].nunique() == 1:
        shown = shown.drop(columns="model")
    units = context.tables["coefficients"].query("model in @chosen.model")["unit"].dropna().unique()
    unit = units[0] if len(units) == 1 else "in each block's unit (see tables/coefficients.tsv)"
    yield Section("signature", "Signature")
    yield Table(
        "signature_genes",
        f"The signature's {noun}s.",
        labelled(shown, context.labels),
        f"Hazard ratios are {unit}. Correlated {noun}s can stand in for each other, so the list is"
        " one of many that predict about as well.",
    )
    yield from context.figure("signature", "Choosing the signature.")


def _formulas(context: Context) -> Iterator[Part]:
    for model in context.models:
        # The formula of a saved model that is not recalibrated is for its authors to give.
        is_new = not model.origin or model.origin["updates"]
        if is_new and isinstance(model.fit_settings.method, Signature):
            printed = formula(context.published(model.name), context.years, context.labels)
            yield Section("formula", f"The formula of {context.labels.the_model(model.name)}")
            yield Formula(printed.text)
            yield Paragraph(printed.note, small=True)


def section(context: Context) -> Iterator[Part]:
    yield from _chosen_genes(context)
    yield from _formulas(context)
