# What happens as Snakemake exits. Its own hooks do not run when there is nothing to be done.

import os

from bencox.outdated import retire


def optional_results():
    """Patterns of the tables and figures that only some analyses have."""
    optional = [rules.resampling_tables, rules.resampling_figure, rules.external_figures]
    optional += [rules.signature_tables, rules.signature_figure]
    paths = [path for step in optional for path in step.output]
    schemes = ["cross_validation", "leave_group_out"]
    return expand(paths, analysis="", scheme=schemes, dataset="*")


def after_run(made):
    """`made` has the outputs of this run's jobs, whether they ran or were up to date."""
    patterns = [path.removeprefix("results//") for path in optional_results()]
    for name in plan.config["analyses"]:
        folder = Path("results", name)
        if any(path.is_relative_to(folder) for path in made):
            analysis = plan[name]
            wanted = [*tables_of(analysis), *figures_of(analysis), *models_of(analysis)]
            for note in retire(folder, analysis.models, patterns, {*made, *map(Path, wanted)}):
                print(f"Warning: {note}", file=sys.stderr)
    if listing := os.environ.get("BENCOX_REPORT_LIST"):
        reports = sorted(str(path.resolve()) for path in made if path.name == "report.html")
        Path(listing).write_text(json.dumps(reports))


@atexit.register
def tidy_up(folder=Path.cwd()):
    executed = workflow.scheduler is not None and not workflow.dryrun
    if executed and workflow.is_main_process and workflow.dag is not None:
        os.chdir(folder)  # Snakemake has left --directory by now
        unfinished = set(workflow.dag.needrun_jobs())
        jobs = [job for job in workflow.dag.jobs if job not in unfinished]
        after_run({Path(path) for job in jobs for path in job.output})
