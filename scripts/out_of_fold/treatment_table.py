"""Compare the gene score's effect between the levels of a treatment."""

from bencox.cohort.cohort import load_cohort
from bencox.evaluation.out_of_fold import by_repeat
from bencox.evaluation.treatment import treatment_table
from bencox.files import write_tsv
from bencox.jobs.out_of_fold import load_repeats
from bencox.jobs.steps import Job, run_step
from bencox.settings.cohorts import CovariateSettings
from bencox.settings.resolved import TreatmentModel


def main(job: Job) -> None:
    ((name, declared),) = job.params.treatment.items()
    table = treatment_table(
        by_repeat(load_repeats(job), job.params.models),
        load_cohort(job.input.cohort, with_features=False),
        name,
        CovariateSettings(**declared),
        {model: TreatmentModel(**own) for model, own in job.params.adjustment.items()},
    )
    write_tsv(table, job.output.treatment)


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
