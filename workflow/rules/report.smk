rule report:
    """One self-contained page, and the record of how it was made."""
    input:
        tables=of_analysis(lambda a, _: tables_of(a)),
        figures=of_analysis(lambda a, _: figures_of(a)),
        records=of_analysis(
            lambda a, _: [cohort_file(a, dataset, "record") for dataset in a.datasets]
        ),
        genes=at_split(rules.filter_genes.output.genes, HOLDOUT),
        models=of_analysis(lambda a, _: work(rules.fit.output.model, a, model=a.models)),
        verdicts=of_analysis(lambda a, _: gated_verdicts(a)),
        predictions=per_model(rules.predict.output.predictions),
    output:
        page=report(
            "results/{analysis}/report.html",
            category="{analysis}",
            subcategory="Report",
            labels={"page": "report"},
        ),
        provenance="results/{analysis}/provenance.json",
    log:
        "logs/{analysis}/report.log",
    group:
        "results"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory("evaluate"),
        runtime=runtime("evaluate"),
    params:
        resolved=of_analysis(lambda a, _: a.resolved()),
        checksums=of_analysis(input_checksums),
        engine={"snakemake": version("snakemake")},
        code=code_of("write_report", "workflow/report/*.html"),
    script:
        "../../scripts/write_report.py"


rule gate:
    """Fail, last of all, if a fit did not converge."""
    input:
        unpack(plainly(lambda w: gate_inputs([w.analysis]))),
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
        required=lambda w: convergence_required([w.analysis]),
        code=code_of("gate"),
    script:
        "../../scripts/gate.py"


# One gate for all of `run`, so that a failed analysis does not cost the others their reports.
use rule gate as gate_run with:
    input:
        unpack(plainly(lambda _: gate_inputs(plan.config["run"]))),
    output:
        "results/gate.txt",
    log:
        "logs/gate.log",
    params:
        required=convergence_required(plan.config["run"]),
        code=code_of("gate"),
