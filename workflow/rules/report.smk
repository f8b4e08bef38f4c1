# Which tables and figures there are depends on the analysis, so each has two rules of its own.
# bencox/report/manifest.py lists the files.
for name, analysis in POSSIBLE.items():

    rule:
        name:
            f"tables_of_{name}"
        input:
            unpack(planned(table_inputs)),
            cohort=own_cohort,
            external=external_cohorts,
        output:
            [reported(file) for file in manifest.files_of(analysis, "tables")],
        log:
            "logs/{analysis}/tables.log",
        wildcard_constraints:
            analysis=name,
        conda:
            ENVIRONMENT
        resources:
            **by_size("model"),
        params:
            resolved=planned(job_settings.tables),
            topics=planned(manifest.topics_of),
            step=step("tables", TOPICS, ("config/genes/pam50.tsv",), apart_from="bencox.figures"),
        script:
            SCRIPT

    rule:
        name:
            f"figures_of_{name}"
        input:
            unpack(planned(results_inputs)),
            tables=planned(tables_of),
            models=planned(models_of),
            draws=planned(lambda own: merged(own, "draws.nc", [own.featured])),
        output:
            [reported(file) for file in manifest.files_of(analysis, "figures")],
        log:
            "logs/{analysis}/figures.log",
        wildcard_constraints:
            analysis=name,
        conda:
            ENVIRONMENT
        resources:
            **by_size("evaluate"),
        params:
            resolved=planned(job_settings.figures),
            topics=planned(manifest.topics_of),
            step=step("figures", TOPICS),
        script:
            SCRIPT


rule not_made:
    """Say what a result needs, if it is asked of an analysis that does not make it."""
    input:
        why_not_made,
    output:
        "results/{file}",
    log:
        "logs/{file}.log",
    wildcard_constraints:
        file=not_made(),


rule report:
    """The report as a page and for Word, its TRIPOD+AI table, and the record of how it was made."""
    input:
        unpack(planned(results_inputs)),
        tables=planned(tables_of),
        figures=planned(figures_of),
        verdicts=planned(verdicts_of),
        models=planned(models_of),
    output:
        tripod=reported("tables/tripod.tsv"),
        page=report(
            "results/{analysis}/report.html",
            category="{analysis}",
            subcategory="Report",
            labels={"page": "report"},
        ),
        word="results/{analysis}/report.docx",
        provenance="results/{analysis}/provenance.json",
        validation="results/{analysis}/models/validation.tsv",
        summary="results/{analysis}/work/summary.pickle",
    log:
        "logs/{analysis}/report.log",
    conda:
        ENVIRONMENT
    resources:
        **by_size("evaluate"),
    params:
        resolved=planned(lambda own: own.resolved()),
        checksums=planned(input_checksums),
        engine={"snakemake": version("snakemake")},
        step=step("report", TOPICS, ("workflow/report/*.*",)),
    script:
        SCRIPT


rule index:
    """The analyses under `run`, side by side."""
    input:
        for_run(lambda own: within(own, ["work/summary.pickle"])),
    output:
        page="results/index.html",
        table="results/summary.tsv",
    log:
        "logs/index.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **growing(1000, 10),
    params:
        step=step("index", files=("workflow/report/*.*",)),
    script:
        SCRIPT


rule gate:
    """Fail, last of all, if a fit did not converge."""
    input:
        unpack(with_clean_errors(lambda wildcards: results_of(gated(wildcards)))),
        overview=index_for,
    output:
        "results/{analysis}/work/gate.txt",
    log:
        "logs/{analysis}/gate.log",
    retries: 0
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **growing(1000, 10),
    params:
        required=lambda wildcards: {
            name: plan[name].settings.sampler.require_convergence for name in gated(wildcards)
        },
        step=step("gate"),
    script:
        SCRIPT


# One gate for all of `run`, so that a failed analysis does not cost the others their reports.
use rule gate as gate_run with:
    output:
        "results/gate.txt",
    log:
        "logs/gate.log",
