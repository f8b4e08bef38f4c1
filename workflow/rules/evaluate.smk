rule predict:
    """Predict for the held-out patients, or for an external cohort."""
    input:
        model=rules.fit.output.model,
        cohort=dataset_cohort,
        split=dataset_split,
        record=own_record,
    output:
        predictions="results/{analysis}/work/{split}/{model}/predictions.{dataset}.parquet",
    log:
        "logs/{analysis}/{split}/{model}/predict.{dataset}.log",
    group:
        "fit"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory("model"),
        runtime=runtime("model"),
    params:
        settings=prediction_settings,
        code=code_of("evaluate/predict"),
    script:
        "../../scripts/evaluate/predict.py"


rule bootstrap:
    """Compute one shard of the paired bootstrap."""
    input:
        predictions=evaluated_predictions,
    output:
        replicates="results/{analysis}/work/bootstrap/shard{shard}.parquet",
    log:
        "logs/{analysis}/bootstrap/shard{shard}.log",
    benchmark:
        "logs/{analysis}/bootstrap/shard{shard}.benchmark.tsv"
    priority: 2  # with the figures next, the last steps keep two cores busy
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory("evaluate"),
        runtime=runtime("evaluate"),
    params:
        settings=bootstrap_settings,
        code=code_of("evaluate/bootstrap"),
    script:
        "../../scripts/evaluate/bootstrap.py"


rule cohort_tables:
    """Who and what was analysed, and who and what was left out."""
    input:
        cohort=own_cohort,
        split=at_split(rules.split.output.split, HOLDOUT),
        genes=at_split(rules.filter_genes.output.genes, HOLDOUT),
        external=external_cohorts,
    output:
        **table_files("cohort", "features", "split", "characteristics", "unusual_values"),
    log:
        "logs/{analysis}/cohort_tables.log",
    group:
        "prepare"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory("data"),
        runtime=runtime("data"),
    params:
        covariates=covariates_by_cohort,
        causes=planned("causes"),
        labels=printed_labels("covariates", "levels", "blocks"),
        has_criteria=has_criteria,
        code=code_of("evaluate/cohort_tables"),
    script:
        "../../scripts/evaluate/cohort_tables.py"


rule model_tables:
    """Coefficients, convergence, and checks of the fitted models."""
    input:
        cohort=own_cohort,
        split=at_split(rules.split.output.split, HOLDOUT),
        genes=at_split(rules.filter_genes.output.genes, HOLDOUT),
        models=per_model(rules.fit.output.model),
        parameters=per_sampled_fit(rules.merge.output.parameters),
        chains=per_sampled_fit(rules.merge.output.chains),
        folds=of_own_analysis(predictions_in_place_of_test),
    output:
        **table_files(
            "coefficients",
            "diagnostics",
            "sampling",
            "blocks",
            "tuning",
            "pam50",
            "proportional_hazards",
            "hazard_ratios_over_time",
        ),
    log:
        "logs/{analysis}/model_tables.log",
    priority: 1
    group:
        "model_results"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory("model"),
        runtime=runtime("model"),
    params:
        sampled=planned("sampled"),
        labels=printed_labels("covariates", "levels", "blocks"),
        code=code_of("evaluate/model_tables", "config/genes/pam50.tsv"),
    script:
        "../../scripts/evaluate/model_tables.py"


rule saved_model_tables:
    """What the saved models hold and the cohort lacks, and their recalibration."""
    input:
        models=saved_models,
    output:
        **table_files("saved_models", "recalibration"),
    log:
        "logs/{analysis}/saved_model_tables.log",
    group:
        "model_results"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory("model"),
        runtime=runtime("model"),
    params:
        code=code_of("evaluate/saved_model_tables"),
    script:
        "../../scripts/evaluate/saved_model_tables.py"


rule performance_tables:
    """Predictions and their metrics, with bootstrap intervals and paired differences."""
    input:
        predictions=evaluated_predictions,
        shards=bootstrap_shards,
    output:
        **table_files(
            "performance",
            "comparisons",
            "predictions",
            "time_curves",
            "decision_curves",
            "external",
        ),
    log:
        "logs/{analysis}/performance_tables.log",
    group:
        results_group
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory("evaluate"),
        runtime=runtime("evaluate"),
    params:
        code=code_of("evaluate/performance_tables"),
    script:
        "../../scripts/evaluate/performance_tables.py"


rule risk_group_table:
    """What happened in each of the risk groups that were cut in training."""
    input:
        models=per_model(rules.fit.output.model),
        predictions=of_own_analysis(predictions_of),
        folds=of_own_analysis(first_repeat_predictions),
    output:
        **table_files("risk_groups"),
    log:
        "logs/{analysis}/risk_group_table.log",
    group:
        results_group
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory("model"),
        runtime=runtime("evaluate"),
    params:
        code=code_of("evaluate/risk_group_table"),
    script:
        "../../scripts/evaluate/risk_group_table.py"
