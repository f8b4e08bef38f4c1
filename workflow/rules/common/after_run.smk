# What happens as Snakemake exits. Its own hooks do not run when there is nothing to be done.

import atexit
import os
import time

from bencox.files import write_json
from bencox.jobs.outdated import retire
from bencox.jobs.run_summary import SUMMARY_VARIABLE, RunSummary


def optional_results():
    """Patterns, within an analysis's folder, of the tables and figures that only some have."""
    optional = [rules.resampling_tables, rules.resampling_figure, rules.external_figures]
    optional += [rules.signature_tables, rules.signature_figure, rules.saved_model_tables]
    optional += [rules.performance_tables, rules.test_figures]
    optional += [rules.out_of_fold_table, rules.subgroup_tables, rules.treatment_table]
    optional += [rules.gene_set_tables, rules.gene_set_figure]
    outputs = [path for step in optional for path in step.output]
    schemes = ["cross_validation", "leave_group_out"]
    paths = expand(outputs, analysis="any", scheme=schemes, dataset="*")
    return [path.removeprefix("results/any/") for path in paths]


def retire_outdated(made):
    """In each analysis that this run touched. `made` has the run's up-to-date outputs."""
    for name in plan.config.analyses:
        folder = Path("results", name)
        if any(path.is_relative_to(folder) for path in made):
            analysis = plan[name]
            wanted = [*tables_of(analysis), *figures_of(analysis), *models_of(analysis)]
            current = {*made, *map(Path, wanted)}
            for note in retire(folder, analysis.models, optional_results(), current):
                print(f"Warning: {note}", file=sys.stderr)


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
            reports=sorted(str(path.resolve()) for path in made if path.name == "report.html"),
            logs=logs_of(finished),
            failed_logs=[log for log in logs_of(unfinished) if os.path.getmtime(log) >= started],
        )
        write_json(summary, file)
