rule split:
    """Decide who trains and who is held out."""
    input:
        cohort=own_cohort,
        listed=split_inputs,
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
        plan=split_plan,
        checksums=split_checksums,
        code=code_of("prepare/split"),
    script:
        "../../scripts/prepare/split.py"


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
        settings=filter_settings,
        code=code_of("prepare/filter_genes"),
    script:
        "../../scripts/prepare/filter_genes.py"
