rule folds:
    """Fit one model in a share of the folds, and score their held-out patients."""
    input:
        cohort=own_cohort,
        engine=planned(
            lambda own, model: [f"resources/stan/{own.settings.sampler.engine}.txt"][
                : len(own.sampled_causes(model))
            ],
            "model",
        ),
    output:
        "results/{analysis}/work/{scheme}/{model}/shard{shard}.pickle",
    log:
        "logs/{analysis}/{scheme}/{model}/shard{shard}.log",
    priority: 3
    conda:
        ENVIRONMENT
    threads: lambda wildcards: needs.threads_of_a_fit(size_of(wildcards))
    resources:
        **by_size("folds"),
    params:
        settings=planned(job_settings.folds, "model", "scheme"),
        shards=planned(needs.fold_shards, "model", "scheme"),
        saved_checksum=planned(saved_checksum, "model"),
        checksum=planned(split_checksum),
        step=step("folds"),
    script:
        SCRIPT


rule predict:
    """One model's risks at the horizons: for test and external patients, and out of fold."""
    input:
        fitted=planned(fitted, "model"),
        folds=planned(fold_files, "model"),
        cohort=own_cohort,
        external=external_cohorts,
    output:
        predictions="results/{analysis}/work/predictions/{model}.pickle",
    log:
        "logs/{analysis}/predictions/{model}.log",
    priority: 1
    conda:
        ENVIRONMENT
    resources:
        **by_size("model"),
    params:
        settings=planned(lambda own, model: own.fit_settings(model, HOLDOUT), "model"),
        datasets=planned(job_settings.datasets, "model"),
        trains=planned(lambda own: bool(own.new_models)),
        step=step("predict"),
    script:
        SCRIPT


rule bootstrap:
    """Compute one shard of the paired bootstrap."""
    input:
        predictions=planned(predictions_of),
        cohort=own_cohort,
    output:
        "results/{analysis}/work/bootstrap/shard{shard}.pickle",
    log:
        "logs/{analysis}/bootstrap/shard{shard}.log",
    priority: 1
    conda:
        ENVIRONMENT
    resources:
        **by_size("evaluate"),
    params:
        settings=planned(job_settings.bootstrap),
        subgroups=planned(lambda own: {name: item.plain() for name, item in own.subgroups.items()}),
        step=step("bootstrap"),
    script:
        SCRIPT
