rule predict:
    """Predict for the held-out patients, or for an external cohort."""
    input:
        model=rules.fit.output.model,
        cohort=of_analysis(lambda a, w: cohort_file(a, w.dataset)),
        split=of_analysis(lambda a, w: only_if(w.dataset == TEST, rules.split.output.split, w)),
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
        settings=of_analysis(lambda a, w: a.prediction_settings(w.model, w.dataset)),
        code=code_of("predict"),
    script:
        "../../scripts/predict.py"


rule bootstrap:
    """Compute one shard of the paired bootstrap."""
    input:
        predictions=per_model(rules.predict.output.predictions),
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
        settings=of_analysis(lambda a, _: {**a.settings["bootstrap"], "seed": a.seed("bootstrap")}),
        code=code_of("bootstrap"),
    script:
        "../../scripts/bootstrap.py"


rule cohort_tables:
    """Who and what was analysed, and who and what was left out."""
    input:
        cohort=own_cohort,
        split=at_split(rules.split.output.split, HOLDOUT),
        genes=at_split(rules.filter_genes.output.genes, HOLDOUT),
        external=of_analysis(lambda a, _: [cohort_file(a, name) for name in a.external]),
    output:
        **table_files("cohort", "split", "characteristics", "unusual_values"),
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
        covariates=of_analysis(lambda a, _: a.covariates),
        causes=of_analysis(lambda a, _: a.causes),
        external=of_analysis(lambda a, _: a.external_covariates),
        code=code_of("cohort_tables"),
    script:
        "../../scripts/cohort_tables.py"


rule model_tables:
    """Coefficients, convergence, and checks of the fitted models."""
    input:
        cohort=own_cohort,
        split=at_split(rules.split.output.split, HOLDOUT),
        genes=at_split(rules.filter_genes.output.genes, HOLDOUT),
        models=of_analysis(lambda a, _: work(rules.fit.output.model, a, model=a.models)),
        parameters=of_analysis(lambda a, _: per_sampled_fit(rules.merge.output.parameters, a)),
        chains=of_analysis(lambda a, _: per_sampled_fit(rules.merge.output.chains, a)),
    output:
        **table_files(
            "coefficients",
            "diagnostics",
            "sampling",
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
        sampled=of_analysis(lambda a, _: a.sampled),
        code=code_of("model_tables", "config/genes/pam50.tsv"),
    script:
        "../../scripts/model_tables.py"


rule performance_tables:
    """Predictions and their metrics, with bootstrap intervals and paired differences."""
    input:
        predictions=per_model(rules.predict.output.predictions),
        shards=of_analysis(
            lambda a, _: work(
                rules.bootstrap.output.replicates,
                a,
                shard=range(1, a.settings["bootstrap"]["shards"] + 1),
            )
        ),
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
        "results"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory("evaluate"),
        runtime=runtime("evaluate"),
    params:
        code=code_of("performance_tables"),
    script:
        "../../scripts/performance_tables.py"
