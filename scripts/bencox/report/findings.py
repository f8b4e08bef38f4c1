"""The report's opening: what was found, in plain words."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

Tables = Mapping[str, pd.DataFrame]
FEW_EVENTS = 100


def gene_pairs(models: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Pairs (with genes, without) that are otherwise alike, the most telling first.

    Equal strata and causes also mean that C ranks both by the same rule.
    """

    def rest(name: str) -> dict[str, Any]:
        return {
            part["cause"]: (set(part["covariates"]), set(part["strata"]))
            for part in models[name]["components"]
        }

    def has(name: str, key: str) -> bool:
        return any(part[key] for part in models[name]["components"])

    pairs = [
        (a, b)
        for a in models
        for b in models
        if has(a, "genes") and not has(b, "genes") and rest(a) == rest(b)
    ]
    return sorted(
        pairs, key=lambda pair: (not has(pair[1], "covariates"), models[pair[0]]["method"] != "ben")
    )


def _overall(table: pd.DataFrame, dataset: str = "test") -> pd.DataFrame:
    return (
        table[(table["dataset"] == dataset) & (table["cause"] == "all")]
        if "dataset" in table
        else table
    )


def _row(table: pd.DataFrame, **key: str) -> Any:
    found = table[(table[list(key)] == pd.Series(key)).all(axis=1)]
    return None if found.empty else found.iloc[0]


def _difference(
    comparisons: pd.DataFrame, model: str, reference: str, metric: str
) -> tuple[float, float, float]:
    if (row := _row(comparisons, model=model, reference=reference, metric=metric)) is not None:
        return row["difference"], row["lower"], row["upper"]
    row = _row(comparisons, model=reference, reference=model, metric=metric)
    return -row["difference"], -row["upper"], -row["lower"]


def _signed(values: tuple[float, float, float], digits: int = 3) -> str:
    if math.isnan(values[1]):
        return "an amount that these patients cannot tell"
    return "{0:+.{3}f} (95% interval {1:+.{3}f} to {2:+.{3}f})".format(*values, digits).replace(
        "-", "−"
    )


def _estimate(row: Any) -> str:
    if math.isnan(row["estimate"]):
        return "undefined"
    return f"{row['estimate']:.3f}" + (
        "" if math.isnan(row["lower"]) else f" ({row['lower']:.3f} to {row['upper']:.3f})"
    )


def _evidence(tables: Tables) -> tuple[pd.DataFrame, pd.DataFrame, str]:
    """Cross-validation if there is one, since a single split is much noisier."""
    for scheme, words in (
        ("cross_validation", "in cross-validation"),
        ("leave_group_out", "on groups left out in turn"),
    ):
        if scheme in tables:
            return tables[scheme], tables[f"{scheme}_comparisons"], words
    return _overall(tables["performance"]), _overall(tables["comparisons"]), "on the test patients"


def _added_value(resolved: Mapping[str, Any], tables: Tables) -> Iterator[str]:
    means, comparisons, where = _evidence(tables)
    years, told = resolved["settings"]["evaluation"]["ibs_years"], set()
    for model, reference in gene_pairs(resolved["models"]):
        if reference in told:
            continue
        told.add(reference)
        clinical = any(
            part["covariates"] or part["strata"]
            for part in resolved["models"][reference]["components"]
        )
        by_cause = " in the models by cause" * (
            len(resolved["models"][reference]["components"]) > 1
        )
        base = f"the clinical variables{by_cause}" if clinical else "knowing nothing of the patient"
        gain = _difference(comparisons, model, reference, "c_index")
        verdict = (
            "rank patients better than"
            if gain[1] > 0
            else (
                "rank patients worse than"
                if gain[2] < 0
                else "do not clearly rank patients better than"
            )
        )
        ours, theirs = (
            _row(means, model=name, metric="c_index")["estimate"] for name in (model, reference)
        )
        if math.isnan(ours):
            yield f"What the genes add to {base} cannot be told: C is undefined {where}."
            continue
        subject = (
            f"Genes and clinical variables together {verdict} the clinical variables"
            f" alone{by_cause}"
            if clinical
            else f"Genes alone {verdict} chance"
        )
        yield (
            f"{subject}. Adding the genes changes C by {_signed(gain)} {where}, from {theirs:.3f}"
            f" ({reference}) to {ours:.3f} ({model}), and the {years:g}-year integrated Brier"
            " score, where lower is better, by"
            f" {_signed(_difference(comparisons, model, reference, 'ibs'), 4)}."
        )
    if not told:
        yield (
            "No two models here differ in the genes alone, so this analysis does not say what the"
            " genes add."
        )


def _other_findings(resolved: Mapping[str, Any], tables: Tables) -> Iterator[str]:
    models, featured = resolved["models"], resolved["featured"]
    _, comparisons, where = _evidence(tables)
    for dataset in tables["performance"]["dataset"].unique():
        c_index, ratio = (
            _row(_overall(tables["performance"], dataset), model=featured, metric=m)
            for m in ("c_index", "observed_expected")
        )
        place = "On the test patients" if dataset == "test" else f"In the external cohort {dataset}"
        yield (
            f"{place}, {featured} has a C of {_estimate(c_index)}, and its observed over expected"
            f" {ratio['years']:g}-year risk is {_estimate(ratio)}."
        )
    for name, model in models.items():
        genes = tables["coefficients"].query("model == @name and kind == 'gene'")
        if model["method"] == "signature":
            loss = _signed(_difference(comparisons, name, model["of"], "c_index"))
            yield (
                f"Model {name} keeps {genes['term'].nunique()} genes, and its C differs"
                f" from that of {model['of']} by {loss} {where}."
            )
        if model["method"] != "ben" or genes.empty:
            continue
        for other in (
            key
            for key, value in models.items()
            if value["method"] == "ridge" and value["components"] == model["components"]
        ):
            yield (
                f"Against {other}, {name} changes C by"
                f" {_signed(_difference(comparisons, name, other, 'c_index'))} {where}."
            )
        count = genes[genes["selected"].astype(bool)]["term"].nunique()
        normal = " That is usual when many genes each carry a little of the signal." * (
            not count and name == featured
        )
        yield (
            f"In {name}, the 95% interval excludes zero for {count or 'none'} of"
            f" {genes['term'].nunique():,} genes.{normal}"
        )


def findings(resolved: Mapping[str, Any], tables: Tables) -> tuple[list[str], list[str]]:
    """The answer on the genes' added value, and the other findings."""
    return list(_added_value(resolved, tables)), list(_other_findings(resolved, tables))


def cautions(tables: Tables) -> Iterator[str]:
    """Warnings that follow from the tables."""
    counts = dict(tables["cohort"].itertuples(index=False))
    if counts["test_events"] < FEW_EVENTS:
        yield (
            f"The {counts['test']:,.0f} test patients have only {counts['test_events']:.0f} events,"
            " so the figures on them are imprecise: read the intervals."
        )
    if unused := counts["patients_not_in_split"]:
        yield f"Patients left out, as the split file does not list them: {unused:,.0f}."
    if unknown := counts.get("events_unknown_cause"):
        yield f"Events of unknown cause: {unknown:,.0f}. The methods say how they count."
    for scheme in ("cross_validation", "leave_group_out"):
        if (folds := tables.get(f"{scheme}_folds")) is not None:
            for model, failed in folds[folds["converged"].eq(False)].groupby("model", sort=False)[
                "fold"
            ]:
                yield (
                    f"Model {model} did not converge in the folds {', '.join(failed.unique())}."
                    " They are part of its means."
                )
    checks = tables["proportional_hazards"]
    if len(failed_checks := checks[(checks["term"] == "global") & (checks["p_value"] < 0.01)]):
        yield (
            "Hazards may not be proportional (Schoenfeld's global p < 0.01) in"
            f" {', '.join(failed_checks['model'].unique())}. Read their hazard ratios as averages"
            " over time."
        )
