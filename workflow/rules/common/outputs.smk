# The files that an analysis yields.


def figure_files(*names, folder="figures"):
    """Each figure as a PNG, marked for `snakemake --report`, and as a PDF."""
    files = {}
    for name in names:
        path, key = f"results/{{analysis}}/{folder}/{name}", name.strip("{}")
        caption = f"../report/{key}.rst"
        labels = {"figure": path.split("/", 3)[3]}
        files[key] = report(
            f"{path}.png",
            caption=caption,
            category="{analysis}",
            subcategory="Figures",
            labels=labels,
        )
        files[f"{key}_pdf"] = f"{path}.pdf"
    return files


def table_files(*names):
    """Tables, marked for `snakemake --report`."""
    return {
        name.replace("{scheme}", "scheme"): report(
            f"results/{{analysis}}/tables/{name}.tsv",
            category="{analysis}",
            subcategory="Tables",
            labels={"table": name},
        )
        for name in names
    }


def data_tables_of(analysis):
    return work(rules.cohort_tables.output, analysis)


def tables_of(analysis):
    files = data_tables_of(analysis)
    files += work(rules.model_tables.output, analysis)
    if analysis.datasets:
        files += work(rules.performance_tables.output, analysis)
    files += work(rules.resampling_tables.output, analysis, scheme=analysis.schemes)
    files += out_of_fold_tables_of(analysis)
    if analysis.saved:
        files += work(rules.saved_model_tables.output, analysis)
    files += work(rules.risk_group_table.output, analysis)
    if analysis.signatures:
        files += work(rules.signature_tables.output, analysis)
    if analysis.gene_set_file:
        files += work(rules.gene_set_tables.output, analysis)
    return files


def figures_of(analysis):
    files = work(rules.flow_figure.output, analysis)
    files += work([*rules.model_figures.output, *rules.test_figures.output], analysis)
    if analysis.has_test and analysis.schemes:
        files += work(rules.out_of_fold_figures.output, analysis)
    files += work(rules.external_figures.output, analysis, dataset=list(analysis.external))
    files += work(rules.resampling_figure.output, analysis, scheme=analysis.schemes)
    if any(part.blocks for part in analysis.all_components):
        files += work(rules.block_figure.output, analysis)
    if analysis.signatures:
        files += work(rules.signature_figure.output, analysis)
    if analysis.gene_set_file:
        files += work(rules.gene_set_figure.output, analysis)
    return files


def models_of(analysis):
    files = work(rules.export_model.output, analysis, model=analysis.new_models)
    if analysis.settings.refit_all:
        files += work(rules.export_refit.output, analysis, model=analysis.new_models)
    return files


@of_analysis
def model_of_everyone(analysis, wildcards):
    """Without test patients, the hold-out fit is already that."""
    split = EVERYONE if analysis.has_test else HOLDOUT
    return work(rules.fit.output.model, analysis, split, model=wildcards.model)


def report_of(analysis):
    return work(rules.report.output.page, analysis)


def verdicts_of(analysis):
    """Those that the gate judges. A fold that did not converge is only reported."""
    refitted = analysis.settings.refit_all and analysis.has_test
    splits = [HOLDOUT, EVERYONE] if refitted else [HOLDOUT]
    return sampled_files(rules.merge.output.verdict, analysis, splits)


def of_own_analysis(files_of):
    return of_analysis(lambda analysis, _: files_of(analysis))


all_tables, all_figures, all_verdicts = map(of_own_analysis, (tables_of, figures_of, verdicts_of))


def of_each(names, files_of):
    return [path for name in names for path in files_of(plan[name])]


def for_run(files_of):
    return with_clean_errors(lambda _: of_each(plan.config.run, files_of))


def gated_analyses(wildcards):
    """The job's own or, for the gate of the default target, all under `run`."""
    return [wildcards.analysis] if "analysis" in wildcards.keys() else plan.config.run


@with_clean_errors
def gate_inputs(wildcards):
    names = gated_analyses(wildcards)
    return {
        "reports": of_each(names, report_of),
        "models": of_each(names, models_of),
        "verdicts": of_each(names, verdicts_of),
    }


def convergence_required(wildcards):
    samplers = {name: plan[name].settings.sampler for name in gated_analyses(wildcards)}
    return {name: sampler.require_convergence for name, sampler in samplers.items()}


@with_clean_errors
def audit_inputs(_):
    audit = plan.config.paper_audit
    names = [*audit.inverted, *audit.death, audit.priors]
    return {
        "reports": of_each(names, report_of),
        "models": of_each(names, models_of),
        "cohorts": [cohort_file(plan[name]) for name in names],
    }


def simulated_cohorts(wildcards):
    return getattr(plan.config.simulation_study.cohorts, wildcards.experiment)
