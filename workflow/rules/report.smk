rule report:
    """The report as a page and as a Word file, its TRIPOD+AI table, and the record of how it was made."""
    input:
        tables=all_tables,
        figures=all_figures,
        records=cohort_records,
        genes=at_split(rules.filter_genes.output.genes, HOLDOUT),
        models=per_model(rules.fit.output.model),
        verdicts=all_verdicts,
        predictions=of_own_analysis(predictions_of),
    output:
        **table_files("tripod"),
        page=report(
            "results/{analysis}/report.html",
            category="{analysis}",
            subcategory="Report",
            labels={"page": "report"},
        ),
        word="results/{analysis}/report.docx",
        provenance="results/{analysis}/provenance.json",
    log:
        "logs/{analysis}/report.log",
    group:
        results_group
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory("evaluate"),
        runtime=runtime("evaluate"),
    params:
        resolved=resolved_settings,
        checksums=input_checksums,
        engine={"snakemake": version("snakemake")},
        code=code_of("report/report", "workflow/report/**/*.*"),
    script:
        "../../scripts/report/report.py"


rule gate:
    """Fail, last of all, if a fit did not converge."""
    input:
        unpack(gate_inputs),
    output:
        "results/{analysis}/work/gate.txt",
    log:
        "logs/{analysis}/gate.log",
    retries: 0
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        required=convergence_required,
        code=code_of("report/gate"),
    script:
        "../../scripts/report/gate.py"


# One gate for all of `run`, so that a failed analysis does not cost the others their reports.
use rule gate as gate_run with:
    output:
        "results/gate.txt",
    log:
        "logs/gate.log",
