"""`bencox check`: what bencox understands of a config and its cohorts. Nothing is fitted."""

import contextlib
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import yaml

from bencox.arrays import DAYS_PER_YEAR, reaches
from bencox.cli.check_saved import check_saved
from bencox.cohort.cohort import Cohort
from bencox.cohort.eligibility import INELIGIBLE
from bencox.cohort.outcome import event_in_words
from bencox.cohort.read import read_cohort
from bencox.cohort.sources import download_of, source_of
from bencox.errors import BencoxError, CannotFit, counted, joined, listing
from bencox.evaluation.external import without_training_patients
from bencox.fitting.published import find_signature
from bencox.inputs.columns import Columns
from bencox.inputs.expression import Block
from bencox.inputs.gene_sets import read_gene_sets
from bencox.prepare.covariates import (
    Covariate,
    covariate_cells,
    covariate_numbers,
    learn_covariate,
    level_warnings,
    under_either_name,
)
from bencox.prepare.gene_filter import filter_genes, unfiltered
from bencox.prepare.level_labels import level_label_warnings
from bencox.prepare.pooling import pool_studies
from bencox.prepare.scaling import measured_features
from bencox.prepare.split import analysed, fold_plans, make_split, training_part
from bencox.prepare.study_checks import group_scale_warnings, study_covariate_warnings
from bencox.prepare.training_sets import median_will_do
from bencox.prepare.unusual_values import describe_unusual, unusual_values
from bencox.report.cohort_tables import cohort_table, median_follow_up_years
from bencox.report.count_names import count_name
from bencox.report.display import cell
from bencox.settings.cohorts import EXPRESSION, CohortSettings
from bencox.settings.config import merged
from bencox.settings.files import check_config_file, with_line
from bencox.settings.models import Published
from bencox.settings.plan import Analysis, Plan
from bencox.settings.resolved import HOLDOUT

MISSING_RULES = {
    "median": "set to the training median or commonest level",
    "complete": "left out",
    "multiple": "imputed {} times",
}


def _read(plan: Plan, name: str, cohorts: Mapping[str, Cohort]) -> Cohort:
    settings, downloaded = plan.config.cohorts[name], None
    if settings.studies:
        studies = {study: cohorts[study] for study in settings.studies}
        return pool_studies(name, studies, plan.pool_settings(name))
    if download := download_of(settings):
        downloaded = f"resources/downloads/{download.name}.tar.gz"
        if not Path(downloaded).exists():
            raise BencoxError(
                f"the cohort {name} is not downloaded yet, and `check` fetches nothing. Run"
                f" `bencox run {downloaded}` first."
            )
    return read_cohort(source_of(name, settings, downloaded)[0], used=plan.columns_used(name))


def _facts(cohort: Cohort, settings: CohortSettings) -> Iterator[str]:
    outcome, block = cohort.outcome, cohort.patients.expression
    median, counts = median_follow_up_years(outcome), cohort.record["counts"]
    if settings.studies:
        yield f"{len(cohort):,} patients, with {cohort.record['counted']}."
        for name, study in cohort.studies():
            measured = measured_features(study.patients.expression.values).sum()
            yield f"{name} has {measured:,} of their {counted(len(block.genes), 'gene')}."
        return
    yield from block.read_as
    if settings.include:
        yield f"Eligible: {'; '.join(settings.criteria_in_words)}."
    yield (
        f"The event is {event_in_words(cohort.record)}: {outcome.events:,} of"
        f" {len(cohort):,} patients."
    )
    if years := settings.outcome.censor_years:
        yield (
            f"Everyone is censored at {years:g} years, which leaves out"
            f" {counted(counts['events_after_censoring'], 'later event')}."
        )
    if outcome.entry is not None:
        late = outcome.entry[outcome.entry > 0] / DAYS_PER_YEAR
        yield (
            f"Delayed entry, by '{settings.outcome.entry}': {counted(len(late), 'patient')}, at a"
            f" median of {np.median(late):.2g} years and at most {late.max():.2g}."
        )
    typical = "not reached" if np.isnan(median) else f"{median:.1f} years"
    observed = outcome.time if outcome.entry is None else outcome.time - outcome.entry
    yield (
        f"Follow-up{'' if outcome.entry is None else ' from entry'}: median {typical}, longest"
        f" {observed.max() / DAYS_PER_YEAR:.1f} years."
    )
    yield f"Patients: {listing(cohort.patients.ids, 3)}."
    if block.genes:
        yield (
            f"Genes: {listing((gene.name for gene in block.genes), 3)}, with values from"
            f" {np.nanmin(block.values):.3g} to {np.nanmax(block.values):.3g} (transform:"
            f" {cohort.record['transform']})."
        )
    if annotation := block.not_samples.get("annotation"):
        yield f"Annotation, and no samples: {listing(annotation)}."
    if unmatched := block.not_samples.get("unmatched"):
        yield f"Samples that match no id: {listing(unmatched, 5)}."
    for name, other in cohort.patients.blocks.items():
        if name != EXPRESSION:
            yield _describe_block(name, other)
            yield from (f"  {line}" for line in other.read_as)


def _describe_block(name: str, block: Block) -> str:
    if block.kind == "mutation":
        mutated = (block.values == 1).sum(axis=0)
        most = np.argsort(-mutated, kind="stable")[:3]
        about = "most often " + joined([f"{block.genes[i].name} ({mutated[i]:,})" for i in most])
    else:
        about = (
            f"{listing((gene.name for gene in block.genes), 3)}, with values from"
            f" {np.nanmin(block.values):.3g} to {np.nanmax(block.values):.3g}"
        )
    return (
        f"Block {name} ({block.kind.replace('_', ' ')}): {counted(len(block.genes), 'feature')} of"
        f" {counted((~block.lacking).sum(), 'patient')}; {about}."
    )


def _describe_covariate(analysis: Analysis, item: Covariate, clinical: Columns) -> str:
    about = f"levels {listing(item.levels)}"
    if not item.levels:
        values, declared = covariate_numbers(clinical, item.declared), item.declared
        about = f"median {item.fill:g}, from "
        about += declared.range_in_words(np.nanmin(values), np.nanmax(values))
    is_score, settings = item.name in analysis.scores, analysis.settings
    missing = covariate_cells(clinical, item.declared).count("")
    way = "complete" if is_score else settings.missing_covariates
    if way == "auto":
        gaps = [covariate_cells(clinical, own).count("") for own in analysis.covariates.values()]
        way = (
            "median"
            if median_will_do(gaps, len(clinical.rows), settings.impute_above)
            else "multiple"
        )
    rule = MISSING_RULES[way]
    then = f" ({rule.format(settings.imputations)})" if missing else ""
    role = "Score" if is_score else "Covariate"
    return f"{role} {item.name}: {about}; {missing:,} missing{then}."


def _validation(analysis: Analysis, cohort: Cohort) -> Iterator[str]:
    """Splits are made here only so that an impossible one is refused."""
    validation = analysis.settings.cross_validation
    if not analysis.has_test:
        yield "There are no test patients: the final models are fitted to everyone."
    if analysis.settings.split.tests_everyone:
        yield "Everyone is a test patient."
    if folds := analysis.recalibration_folds:
        yield f"Recalibration is judged in {folds} folds, and then saved from everyone."
    for scheme in analysis.schemes:
        plans = dict(fold_plans(cohort, analysis.split_plan(scheme)))
        for plan in plans.values():
            with contextlib.suppress(CannotFit):  # that costs a run only the fold
                make_split(cohort, plan)
        if scheme == "leave_group_out":
            groups = "Studies" if analysis.cohort.studies else "Groups"
            yield f"{groups} left out in turn: {listing(plans)}."
        else:
            repeats = counted(validation.repeats, "repeat")
            yield f"Cross-validation: {validation.folds} folds, {repeats}."
    for name in analysis.external:
        for model in analysis.models:
            if lacking := analysis.undeclared(model, name):
                yield f"Model {model} is not validated on {name}, which lacks {lacking}."


def _check_analysis(
    analysis: Analysis, cohorts: Mapping[str, Cohort]
) -> tuple[list[str], list[str]]:
    """The lines about it, and its warnings."""
    cohort = cohorts[analysis.settings.cohort]
    settings, patients = analysis.settings, cohort.patients
    labels = make_split(cohort, analysis.split_plan(HOLDOUT))
    filtered = unfiltered(patients)
    if analysis.filters_genes:
        filtered = filter_genes(patients, labels == "train", analysis.filter_settings(HOLDOUT))
    flow = dict(cohort_table(cohort, labels, filtered.counts, analysis.causes).to_numpy())
    lines = [
        f"{cell(value):>9}  {count_name(item)}"
        for item, value in flow.items()
        if value > 0 or item.startswith(INELIGIBLE)
    ]
    clinical = patients.clinical.take(np.flatnonzero(analysed(labels)))
    warnings, covariates = list(filtered.warnings), []
    fitted = [model for model in analysis.models if model not in analysis.saved]
    learned = {name for model in fitted for name in analysis.model_plan(model).variables}
    for name, declared in analysis.covariates.items():
        if name not in learned:
            continue
        covariates.append(item := learn_covariate(name, declared, clinical))
        lines.append(_describe_covariate(analysis, item, patients.clinical))
        warnings += [f"{note}." for note in level_warnings(item, patients.clinical)]
    for role, named in (("Subgroups", analysis.subgroups), ("Treatment", analysis.treatment)):
        for name, declared in named.items():
            item = learn_covariate(name, declared, clinical)
            lines.append(
                f"{role} by {name}: {listing(item.levels)}; {item.gaps(clinical).sum():,} missing."
            )
    training = training_part(cohort, labels)
    for name in analysis.external if analysis.new_models else ():
        kept, reason = without_training_patients(cohorts[name], cohort)
        notes = kept.record["warnings"][len(cohorts[name].record["warnings"]) :]
        warnings += [f"{name}: {note}" for note in ([f"{reason}."] if reason else notes)]
    for model in analysis.saved:
        about, notes = check_saved(analysis, model, training, cohort)
        lines += about
        warnings += notes
    printed = (
        under_either_name(analysis.covariates, patients.clinical)
        | analysis.subgroups
        | analysis.treatment
    )
    has_criteria = bool(analysis.cohort.include)
    warnings += level_label_warnings(patients.clinical, printed, analysis.labels, has_criteria)
    warnings += study_covariate_warnings(cohort, analysis.covariates)
    warnings += group_scale_warnings(cohort, settings.cross_validation.group)
    for model, file in analysis.weight_files.items():
        found = find_signature(Published(weights=file), unfiltered(patients).blocks[EXPRESSION])
        lines.append(
            f"Model {model}: {len(found.weights):,} of its {found.details['listed']:,} genes found."
        )
        warnings += [f"Model {model}: {note}." for note in found.details["warnings"]]
    lines += _validation(analysis, cohort)
    if analysis.gene_set_file:
        sets = read_gene_sets(analysis.gene_set_file, patients.features(analysis.gene_set_blocks))
        lines.append(f"Gene sets: {sets.summary}")
        warnings += sets.warnings
    cells = unusual_values(patients, filtered.blocks, covariates)
    warnings += describe_unusual(cells, patients.expression.origin)
    used = {name for part in analysis.all_components for name in part.used_blocks}
    if unused := [name for name in analysis.cohort.blocks if name not in used]:
        names = ", ".join(analysis.cohort.block_names)
        warnings.append(
            f"No model of this analysis uses {listing(unused)}. A model takes only the expression"
            f" unless it says otherwise, as in `blocks: [{names}]`."
        )
    horizons = settings.evaluation.within(cohort.record["supported_years"])
    lines.append(
        f"Horizons: {horizons.horizon_years:g} years for risks, and {horizons.ibs_years:g} for the"
        " integrated Brier score."
    )
    for key, years in horizons:
        if not reaches(cohort.outcome.time.max(), years * DAYS_PER_YEAR):
            warnings.append(
                f"Nobody is followed for {years:g} years. Lower evaluation.{key}, or its metrics"
                " will be undefined."
            )
    return lines, warnings


def _show(title: str, lines: Sequence[str], warnings: Sequence[str]) -> None:
    print(title, textwrap.indent("\n".join(lines), "  "), sep="\n")
    for warning in warnings:
        print(f"Warning: {warning}")
    print()


def check(names: Sequence[str], config_files: Sequence[str], directory: str) -> None:
    """Of the named analyses, or else of those under `run`."""
    changes: dict[str, object] = {}
    for file in config_files:
        check_config_file(file)
        changes = merged(changes, yaml.safe_load(Path(file).read_text(encoding="utf-8")))
    try:
        with contextlib.chdir(directory):
            plan, cohorts = Plan(changes), dict[str, Cohort]()
            for analysis in map(plan.__getitem__, names or plan.config.run):
                for name in (*analysis.cohort.studies, *analysis.cohort_names):
                    if name not in cohorts:
                        cohorts[name] = cohort = _read(plan, name, cohorts)
                        notes = cohort.record["warnings"] + cohort.record["named_patients"]
                        facts = list(_facts(cohort, plan.config.cohorts[name]))
                        _show(f"Cohort {name}", facts, notes)
                _show(
                    f"Analysis {analysis.name}, with the models {', '.join(analysis.models)}",
                    *_check_analysis(analysis, cohorts),
                )
    except BencoxError as error:
        raise BencoxError(with_line(error, config_files)) from None
