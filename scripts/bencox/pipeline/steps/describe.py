"""Write the tables about who and what is analysed. They need no model."""

from typing import NamedTuple

import pandas as pd

from bencox.arrays import Array
from bencox.cohort.cohort import CohortRecord
from bencox.evaluation.external import without_training_patients
from bencox.files import store, stored, write_tsv
from bencox.inputs.gene_sets import read_gene_sets
from bencox.pipeline.job import Job, warn
from bencox.pipeline.training import split_and_filter
from bencox.prepare.covariates import under_either_name
from bencox.prepare.gene_filter import Filtered
from bencox.prepare.level_labels import level_label_warnings
from bencox.prepare.split import analysed
from bencox.prepare.study_checks import group_scale_warnings, study_covariate_warnings
from bencox.report import cohort_tables as tables
from bencox.settings.resolved import DataSettings


class Described(NamedTuple):
    split: Array
    filtered: Filtered
    external: dict[str, CohortRecord]
    warnings: list[str]  # for the report


def main(job: Job) -> None:
    settings = DataSettings(**job.params.settings)
    cohort, sets, filtered = split_and_filter(job, settings.filter)
    external = dict(zip(settings.external, map(stored, job.input.external), strict=True))
    for name, other in external.items() if settings.trains else ():
        external[name] = without_training_patients(other, cohort)[0]
    labels, clinical = settings.labels, cohort.patients.clinical
    # The job that applies a model explains a column that is not there.
    declared = under_either_name(settings.covariates, clinical)
    covariates = {name: item for name, item in declared.items() if clinical.has(item.column)}
    notes = list(filtered.warnings)
    notes += level_label_warnings(clinical, covariates, labels, settings.has_criteria)
    of_pooling = [
        *study_covariate_warnings(cohort, covariates),
        *group_scale_warnings(cohort, settings.group),
    ]
    notes += of_pooling
    if settings.gene_sets:  # so that a fault in the file shows before any model is fitted
        features = cohort.patients.features(settings.gene_set_blocks)
        notes += read_gene_sets(settings.gene_sets, features).warnings
    warn(job.wildcards.analysis, notes)
    others = {name: (external[name], own) for name, own in settings.external.items()}
    split = pd.DataFrame({"patient_id": cohort.patients.ids, "set": sets})
    results = {
        "cohort": tables.cohort_table(
            cohort, sets, tables.feature_counts(filtered), settings.causes
        ),
        "features": tables.feature_table(cohort, filtered),
        "split": split[analysed(sets)],
        "characteristics": tables.characteristics_table(cohort, sets, covariates, others, labels),
        "unusual_values": tables.unusual_value_table(cohort, filtered.blocks, covariates),
    }
    for name, table in results.items():
        write_tsv(table, job.output[name])
    records = {name: own.record for name, own in external.items()}
    store(Described(sets, filtered, records, filtered.warnings + of_pooling), job.output.described)
