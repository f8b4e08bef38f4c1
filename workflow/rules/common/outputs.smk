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


def tables_of(analysis):
    steps = [rules.cohort_tables, rules.model_tables, rules.performance_tables]
    steps += [rules.resampling_tables] * bool(analysis.schemes) + [rules.signature_tables] * bool(
        analysis.signatures
    )
    patterns = [path for step in steps for path in step.output]
    return list(
        dict.fromkeys(
            path
            for pattern in patterns
            for path in work(pattern, analysis, scheme=analysis.schemes or [""])
        )
    )


def figures_of(analysis):
    files = work([*rules.model_figures.output, *rules.test_figures.output], analysis)
    files += work(rules.external_figures.output, analysis, dataset=list(analysis.external))
    files += work(rules.resampling_figure.output, analysis, scheme=analysis.schemes)
    return files + work(rules.signature_figure.output, analysis) * bool(analysis.signatures)


def models_of(analysis):
    files = work(rules.export_model.output, analysis, model=analysis.models)
    return (
        files
        + work(rules.export_refit.output, analysis, model=analysis.models)
        * analysis.settings["refit_all"]
    )


def gated_verdicts(analysis):
    """A fold that did not converge is reported, but does not fail the run."""
    splits = [HOLDOUT, EVERYONE] if analysis.settings["refit_all"] else [HOLDOUT]
    return per_sampled_fit(rules.merge.output.verdict, analysis, splits)


def gate_inputs(names):
    return {
        "reports": expand(rules.report.output.page, analysis=names),
        "models": [path for name in names for path in models_of(plan[name])],
        "verdicts": [path for name in names for path in gated_verdicts(plan[name])],
    }


def convergence_required(names):
    return {name: plan[name].settings["sampler"]["require_convergence"] for name in names}


def audit_inputs(wildcards):
    audit = plan.config["paper_audit"]
    analyses = [plan[name] for name in (*audit["inverted"], *audit["death"], audit["priors"])]
    return {
        "reports": expand(rules.report.output.page, analysis=[a.name for a in analyses]),
        "models": [path for a in analyses for path in models_of(a)],
        "cohorts": [cohort_file(a) for a in analyses],
    }


def for_run(files_of):
    return plainly(lambda _: [path for name in plan.config["run"] for path in files_of(plan[name])])
