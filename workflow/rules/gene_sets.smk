rule check_gene_sets:
    """Read the GMT file against the cohort, before the models are fitted."""
    input:
        file=gene_set_input,
        cohort=own_cohort,
    output:
        summary="results/{analysis}/work/gene_sets.txt",
    log:
        "logs/{analysis}/check_gene_sets.log",
    priority: 10
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory("data"),
        runtime=runtime("data"),
    params:
        file=planned("gene_set_file"),
        checksum=gene_set_checksum,
        blocks=planned("gene_set_blocks"),
        code=code_of("gene_sets/check_gene_sets"),
    script:
        "../../scripts/gene_sets/check_gene_sets.py"


rule gene_set_tables:
    """Each gene set's contribution to each model's score."""
    input:
        checked=rules.check_gene_sets.output.summary,
        cohort=own_cohort,
        split=at_split(rules.split.output.split, HOLDOUT),
        models=gene_set_models,
    output:
        **table_files("gene_sets", "gene_sets_left_out"),
    log:
        "logs/{analysis}/gene_set_tables.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory("model"),
        runtime=runtime("model"),
    params:
        file=planned("gene_set_file"),
        checksum=gene_set_checksum,
        blocks=planned("gene_set_blocks"),
        code=code_of("gene_sets/gene_set_tables"),
    script:
        "../../scripts/gene_sets/gene_set_tables.py"


rule gene_set_figure:
    """The sets with the clearest contributions."""
    input:
        table=rules.gene_set_tables.output.gene_sets,
    output:
        **figure_files("gene_sets"),
    log:
        "logs/{analysis}/gene_set_figure.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory("evaluate"),
        runtime=runtime("evaluate"),
    params:
        featured=planned("featured"),
        cause=planned("leading_cause"),
        labels=printed_labels("causes", "blocks"),
        dpi=setting("figures.dpi"),
        code=code_of("gene_sets/gene_set_figure"),
    script:
        "../../scripts/gene_sets/gene_set_figure.py"
