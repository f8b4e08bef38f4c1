rule fit:
    """Fit a model, or finish one from its chains, with a baseline hazard for each draw."""
    input:
        cohort=own_cohort,
        split=rules.split.output.split,
        genes=of_analysis(
            lambda a, w: only_if(a.uses_genes(w.model), rules.filter_genes.output.genes, w)
        ),
        draws=of_analysis(
            lambda a, w: work(
                rules.merge.output.draws,
                a,
                w.split,
                model=w.model,
                cause=a.sampled_causes(w.model),
            )
        ),
        verdicts=of_analysis(
            lambda a, w: work(
                rules.merge.output.verdict,
                a,
                w.split,
                model=w.model,
                cause=a.sampled_causes(w.model),
            )
        ),
        full=of_analysis(full_model),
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
        settings=of_analysis(lambda a, w: a.fit_settings(w.model, w.split)),
        code=code_of("fit"),
    script:
        "../../scripts/fit.py"


rule export_model:
    """Put the model where users look for it."""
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
    shell:
        "(cp {input:q} {output:q}.partial && mv {output:q}.partial {output:q}) 2>{log:q}"


use rule export_model as export_refit with:
    input:
        at_split(rules.fit.output.model, EVERYONE),
    output:
        "results/{analysis}/models/{model}.all.bencox",
    log:
        "logs/{analysis}/models/{model}.all.log",
