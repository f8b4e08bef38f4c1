"""Draw the flow of patients."""

from bencox.figures.flow import Resampling, flow_diagram
from bencox.figures.style import save
from bencox.files import read_json, read_tsv
from bencox.jobs.steps import Job, run_step
from bencox.settings.labels import Labels


def main(job: Job) -> None:
    own, *external = job.params.cohorts
    records = map(read_json, job.input.records[1:])
    figure = flow_diagram(
        own,
        dict(read_tsv(job.input.cohort).itertuples(index=False)),
        job.params.criteria,
        Resampling(**job.params.validation),
        {name: record["counts"] for name, record in zip(external, records, strict=True)},
        Labels(**job.params.labels),
    )
    save(figure, job.output.flow, job.params.dpi)


if __name__ == "__main__":
    run_step(main, globals()["snakemake"])
