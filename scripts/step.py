"""What every rule runs: the step that its `step` parameter names."""

import gc
import sys

from bencox.pipeline.job import run_step
from bencox.project import ROOT

if __name__ == "__main__":
    sys.path.append(str(ROOT / "scripts"))  # for the studies, which are no part of the library
    run_step(globals()["snakemake"])
    gc.freeze()  # the job is over, and collecting its garbage would take a fifth of a second
