"""Set the analyses of one run side by side."""

import pandas as pd

from bencox.files import stored, write_text, write_tsv
from bencox.pipeline.job import Job
from bencox.report.index import index_of
from bencox.report.page import page_of


def main(job: Job) -> None:
    rows = list(map(stored, job.input))
    write_tsv(pd.DataFrame(rows), job.output.table)
    write_text(page_of(index_of(rows)), job.output.page)
