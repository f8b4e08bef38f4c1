rule out_of_fold_table:
    """Each patient's prediction by a model that was fitted without them."""
    input:
        predictions=of_first_scheme(fold_predictions),
        groups=of_first_scheme(group_list),
    output:
        **table_files("out_of_fold"),
    log:
        "logs/{analysis}/out_of_fold_table.log",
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
        folds=of_first_scheme(fold_names),
        repeats=of_first_scheme(fold_repeats),
        blocks=blocks_in_use,
        code=code_of("out_of_fold/out_of_fold_table"),
    script:
        "../../scripts/out_of_fold/out_of_fold_table.py"


rule subgroup_tables:
    """Metrics within each level of the subgroups, with bootstrap intervals."""
    input:
        cohort=own_cohort,
        predictions=of_first_scheme(fold_predictions),
        groups=of_first_scheme(group_list),
    output:
        **table_files("subgroups", "subgroup_comparisons"),
    log:
        "logs/{analysis}/subgroup_tables.log",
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
        folds=of_first_scheme(fold_names),
        repeats=of_first_scheme(fold_repeats),
        subgroups=named_settings("subgroups"),
        seed=bootstrap_seed,
        replicates=setting("bootstrap.replicates"),
        code=code_of("out_of_fold/subgroup_tables"),
    script:
        "../../scripts/out_of_fold/subgroup_tables.py"


rule treatment_table:
    """The gene score's effect in each level of the treatment."""
    input:
        cohort=own_cohort,
        predictions=of_first_scheme(fold_predictions),
        groups=of_first_scheme(group_list),
    output:
        **table_files("treatment"),
    log:
        "logs/{analysis}/treatment_table.log",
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
        folds=of_first_scheme(fold_names),
        repeats=of_first_scheme(fold_repeats),
        treatment=named_settings("treatment"),
        adjustment=named_settings("treatment_models"),
        code=code_of("out_of_fold/treatment_table"),
    script:
        "../../scripts/out_of_fold/treatment_table.py"
