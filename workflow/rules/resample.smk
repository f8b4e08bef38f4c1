checkpoint groups:
    """List the groups to leave out, which only the data can tell."""
    input:
        cohort=own_cohort,
    output:
        groups="results/{analysis}/work/groups.json",
    log:
        "logs/{analysis}/groups.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory("data"),
        runtime=runtime("data"),
    params:
        column=setting("cross_validation.group"),
        code=code_of("resample/groups"),
    script:
        "../../scripts/resample/groups.py"


rule resampling_tables:
    """Metrics over the folds, with intervals that allow for their overlap."""
    input:
        predictions=fold_predictions,
        groups=group_list,
    output:
        **table_files("{scheme}", "{scheme}_comparisons", "{scheme}_folds"),
    log:
        "logs/{analysis}/{scheme}_tables.log",
    group:
        results_group
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory("evaluate"),
        runtime=runtime("evaluate"),
    params:
        models=planned("validated"),
        folds=fold_names,
        repeats=fold_repeats,
        code=code_of("resample/resampling_tables"),
    script:
        "../../scripts/resample/resampling_tables.py"


rule signature_path:
    """Score signatures of every size on the held-out patients."""
    input:
        cohort=own_cohort,
        split=rules.split.output.split,
        full=full_model,
    output:
        path="results/{analysis}/work/{split}/{model}/path.parquet",
    log:
        "logs/{analysis}/{split}/{model}/signature_path.log",
    group:
        "fit"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory("model"),
        runtime=runtime("model"),
    params:
        max_genes=largest_signature,
        years=setting("evaluation.ibs_years"),
        code=code_of("resample/signature_path"),
    script:
        "../../scripts/resample/signature_path.py"


rule signature_tables:
    """The signature's genes, how often folds choose them, and accuracy by size."""
    input:
        models=per_signature_and_fold(rules.fit.output.model),
        paths=per_signature_and_fold(rules.signature_path.output.path),
    output:
        **table_files("signature", "signature_path"),
    log:
        "logs/{analysis}/signature_tables.log",
    group:
        results_group
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory("evaluate"),
        runtime=runtime("evaluate"),
    params:
        folds=setting("cross_validation.folds"),
        has_test=planned("has_test"),
        code=code_of("resample/signature_tables"),
    script:
        "../../scripts/resample/signature_tables.py"
