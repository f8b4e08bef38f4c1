# The reported models: of the hold-out split and, with `refit_all`, of all patients.


rule compile_model:
    """Compile once, before any chain, and where the network is."""
    output:
        record="resources/stan/{engine,native|cmdstan}.txt",
    log:
        "logs/stan/compile_{engine}.log",
    priority: 10
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **growing(3000, 30),
    params:
        step=step("compile_model", files=STAN_CODE),
    script:
        SCRIPT


rule design:
    """Standardise and sort one Cox model's training data for Stan, once for each imputation."""
    input:
        cohort=own_cohort,
    output:
        design=directory("results/{analysis}/work/{split}/{model}/{cause}/design"),
    log:
        "logs/{analysis}/{split}/{model}/{cause}/design.log",
    priority: 2
    conda:
        ENVIRONMENT
    resources:
        **by_size("data"),
    params:
        settings=planned(job_settings.design, "model", "split", "cause"),
        split=planned(split_of, "split"),
        checksum=planned(split_checksum),
        step=step("design"),
    script:
        SCRIPT


rule chain:
    """Run one chain, of each imputation in turn if there are several."""
    input:
        engine=planned(lambda own: f"resources/stan/{own.settings.sampler.engine}.txt"),
        design="results/{analysis}/work/{split}/{model}/{cause}/design",
    output:
        draws="results/{analysis}/work/{split}/{model}/{cause}/chain{chain}.pickle",
    log:
        "logs/{analysis}/{split}/{model}/{cause}/chain{chain}.log",
    priority: 2
    conda:
        ENVIRONMENT
    threads: chain_threads
    resources:
        **by_size("chain"),
    params:
        sampler=planned(job_settings.chain, "model"),
        step=step("chain"),
    script:
        SCRIPT


rule merge:
    """Merge and judge the chains, extend any that have not converged, and pool any imputations."""
    input:
        design="results/{analysis}/work/{split}/{model}/{cause}/design",
        chains=lambda wildcards: expand(
            rules.chain.output.draws,
            chain=range(1, plan[wildcards.analysis].settings.sampler.chains + 1),
            **wildcards,
        ),
    output:
        draws="results/{analysis}/work/{split}/{model}/{cause}/draws.nc",
        diagnostics="results/{analysis}/work/{split}/{model}/{cause}/diagnostics.pickle",
        verdict="results/{analysis}/work/{split}/{model}/{cause}/verdict.pickle",
    log:
        "logs/{analysis}/{split}/{model}/{cause}/merge.log",
    priority: 2
    conda:
        ENVIRONMENT
    threads: lambda wildcards: needs.threads_of_a_fit(size_of(wildcards))
    resources:
        **by_size("merge"),
    params:
        sampler=planned(job_settings.convergence, "model"),
        # It deletes large chains and their design, so it must notice what would change those.
        design=planned(job_settings.design, "model", "split", "cause"),
        split=planned(split_of, "split"),
        checksum=planned(split_checksum),
        step=step("merge", also=("bencox.pipeline.steps.design",)),
    script:
        SCRIPT


rule fit:
    """Fit a model, finish one from its chains, or bring a saved one to this cohort."""
    input:
        unpack(planned(fit_inputs, "model", "split")),
        cohort=own_cohort,
    output:
        fitted="results/{analysis}/work/{split}/{model}/fit.pickle",
    log:
        "logs/{analysis}/{split}/{model}/fit.log",
    priority: 1
    conda:
        ENVIRONMENT
    resources:
        **by_size("model"),
    params:
        settings=planned(lambda own, *job: own.fit_settings(*job).before_grouping, "model", "split"),
        ibs_years=planned(job_settings.ranking_years, "model"),
        split=planned(split_of, "split"),
        checksum=planned(split_checksum),
        saved_checksum=planned(saved_checksum, "model"),
        step=step("fit"),
    script:
        SCRIPT


rule publish:
    """Write the model's file, with its risk groups and its labels."""
    input:
        planned(fitted, "model"),
    output:
        "results/{analysis}/models/{model}.bencox",
    log:
        "logs/{analysis}/models/{model}.log",
    conda:
        ENVIRONMENT
    resources:
        **by_size("model"),
    params:
        settings=planned(lambda own, model: own.fit_settings(model, HOLDOUT), "model"),
        labels=planned(job_settings.model_labels, "model"),
        step=step("publish"),
    script:
        SCRIPT


use rule publish as publish_refit with:
    input:
        planned(lambda own, model: fitted(own, model, split_of_everyone(own)), "model"),
    output:
        "results/{analysis}/models/{model}.all.bencox",
    log:
        "logs/{analysis}/models/{model}.all.log",
    params:
        settings=planned(
            lambda own, model: own.fit_settings(model, split_of_everyone(own)), "model"
        ),
        labels=planned(job_settings.model_labels, "model"),
        step=step("publish"),
