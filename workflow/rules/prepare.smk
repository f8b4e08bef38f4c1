rule split:
    """Decide who trains and who is held out."""
    input:
        cohort=own_cohort,
        listed=of_analysis(lambda a, w: by_content(split_files(a, w.split))),
    output:
        split="results/{analysis}/work/{split}/split.parquet",
    log:
        "logs/{analysis}/{split}/split.log",
    group:
        "prepare"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory("data"),
        runtime=runtime("data"),
    params:
        plan=of_analysis(lambda a, w: a.split_plan(w.split)),
        checksums=of_analysis(lambda a, w: checksums_of(split_files(a, w.split))),
        code=code_of("split"),
    script:
        "../../scripts/split.py"


rule filter_genes:
    """Filter the genes, and take their training moments."""
    input:
        cohort=own_cohort,
        split=rules.split.output.split,
    output:
        genes="results/{analysis}/work/{split}/genes.json",
    log:
        "logs/{analysis}/{split}/filter_genes.log",
    group:
        "prepare"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory("data"),
        runtime=runtime("data"),
    params:
        settings=of_analysis(lambda a, w: a.filter_settings(w.split)),
        code=code_of("filter_genes"),
    script:
        "../../scripts/filter_genes.py"
