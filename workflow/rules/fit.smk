rule fit:
    """Fit a model, finish one from its chains, or bring a saved one to this cohort."""
    input:
        cohort=own_cohort,
        split=rules.split.output.split,
        genes=genes_of_model,
        draws=per_sampled_cause(rules.merge.output.draws),
        verdicts=per_sampled_cause(rules.merge.output.verdict),
        full=full_model,
    output:
        model="results/{analysis}/work/{split}/{model}/model.bencox",
    log:
        "logs/{analysis}/{split}/{model}/fit.log",
    benchmark:
        "logs/{analysis}/{split}/{model}/fit.benchmark.tsv"
    group:
        "fit"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory("model"),
        runtime=runtime("model"),
    params:
        settings=fit_settings,
        saved_checksum=saved_checksum,
        code=code_of("fit/fit"),
    script:
        "../../scripts/fit/fit.py"


rule export_model:
    """Put the model where users look for it, with its labels."""
    input:
        at_split(rules.fit.output.model, HOLDOUT),
    output:
        "results/{analysis}/models/{model}.bencox",
    log:
        "logs/{analysis}/models/{model}.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(100),
        runtime=growing(10),
    params:
        labels=labels_of_model,
        code=code_of("fit/export_model"),
    script:
        "../../scripts/fit/export_model.py"


use rule export_model as export_refit with:
    input:
        model_of_everyone,
    output:
        "results/{analysis}/models/{model}.all.bencox",
    log:
        "logs/{analysis}/models/{model}.all.log",
