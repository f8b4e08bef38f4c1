"""Set the paper's figures beside ours, and the priors beside each other."""

from pathlib import Path

from bencox.figures.style import save
from bencox.files import write_tsv
from bencox.pipeline.job import Job
from bencox.sampling.draws import load_traces
from studies import audit


def main(job: Job) -> None:
    folders = {Path(report).parent.name: Path(report).parent for report in job.input.reports}
    splits = audit.split_table(
        job.params.analyses, folders, dict(zip(folders, job.input.cohorts, strict=True))
    )
    write_tsv(splits, job.output.splits)
    write_tsv(audit.audit_table(splits), job.output.audit)
    save(audit.audit_figure(splits), job.output.audit_figure[0])

    folder = folders[job.params.analyses["priors"]]
    write_tsv(priors := audit.prior_table(folder), job.output.priors)
    penalties = {
        name: load_traces(folder / f"work/holdout/{name}/all/draws.nc", [])
        for name in priors["model"]
    }
    save(audit.prior_figure(penalties), job.output.priors_figure[0])
