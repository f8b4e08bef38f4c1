"""Score signatures of every size on one split."""

from bencox.evaluation.signature_sizes import size_path
from bencox.files import write_parquet
from bencox.jobs.steps import Job, run_step
from bencox.model.file import load_model
from bencox.prepare.split import load_part
from bencox.settings.analyses import Evaluation


def main(job: Job) -> None:
    train, test = (load_part(job.input.cohort, job.input.split, part) for part in ("train", "test"))
    years = Evaluation(ibs_years=job.params.years).within(train.record["supported_years"]).ibs_years
    path = size_path(load_model(job.input.full), train, test, job.params.max_genes, years)
    path.insert(0, "model", job.wildcards.model)
    write_parquet(path.assign(split=job.wildcards.split), job.output.path)


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
