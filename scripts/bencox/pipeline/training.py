"""A job's patients and features. Splitting and filtering take less time than a job's start, so
each job that needs them does both itself."""

from bencox.arrays import Array
from bencox.cohort.cohort import Cohort
from bencox.files import stored
from bencox.pipeline.job import Job
from bencox.prepare.gene_filter import Filtered, filter_genes, unfiltered
from bencox.prepare.split import make_split
from bencox.settings.analyses import FilterSettings
from bencox.settings.resolved import SplitPlan


def split_and_filter(job: Job, settings: FilterSettings | None) -> tuple[Cohort, Array, Filtered]:
    """The whole cohort, each patient's label, and the features. Without `settings`, all stay."""
    cohort = stored(job.input.cohort)
    labels = make_split(cohort, SplitPlan(**job.params.split))
    if settings is None:
        return cohort, labels, unfiltered(cohort.patients)
    return cohort, labels, filter_genes(cohort.patients, labels == "train", settings)
