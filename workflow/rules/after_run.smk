# What happens as Snakemake exits. Its own hooks do not run when there is nothing to be done.

import atexit
import os
import time

from bencox.files import write_json
from bencox.pipeline.outdated import retire
from bencox.pipeline.run_summary import SUMMARY_VARIABLE, RunSummary


def retire_outdated(made):
    """In each analysis that this run touched. `made` has the run's up-to-date outputs."""
    for name in plan.config.analyses:
        folder = Path("results", name)
        if any(path.is_relative_to(folder) for path in made):
            analysis = plan[name]
            wanted = [*tables_of(analysis), *figures_of(analysis), *models_of(analysis)]
            current = {*made, *map(Path, wanted)}
            patterns = [file for own in manifest.MANIFEST for file in own.files()]
            for note in retire(folder, analysis.models, patterns, current):
                print(f"Warning: [{name}] {note}", file=sys.stderr)


def logs_of(jobs):
    return sorted(os.path.abspath(log) for job in jobs for log in job.log if os.path.exists(log))


@atexit.register
def after_run(folder=Path.cwd(), started=time.time()):
    if workflow.scheduler is None or workflow.dryrun or not workflow.is_main_process:
        return
    os.chdir(folder)  # Snakemake has left --directory by now
    unfinished = set(workflow.dag.needrun_jobs())
    finished = [job for job in workflow.dag.jobs if job not in unfinished]
    made = {Path(path) for job in finished for path in job.output}
    retire_outdated(made)
    if file := os.environ.get(SUMMARY_VARIABLE):
        summary = RunSummary(
            reports=sorted(str(path.resolve()) for path in made if path.suffix == ".html"),
            logs=logs_of(finished),
            failed_logs=[log for log in logs_of(unfinished) if os.path.getmtime(log) >= started],
        )
        write_json(summary, file)
