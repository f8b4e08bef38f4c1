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
        column=of_analysis(lambda a, _: a.settings["cross_validation"]["group"]),
        code=code_of("groups"),
    script:
        "../../scripts/groups.py"


rule resampling_tables:
    """Metrics over the folds, with intervals that allow for their overlap."""
    input:
        predictions=of_analysis(
            lambda a, w: [
                path
                for split in fold_labels(a, w.scheme)
                for path in work(
                    rules.predict.output.predictions, a, split, model=a.models, dataset=TEST
                )
            ]
        ),
        groups=of_analysis(
            lambda a, w: (
                work(rules.groups.output.groups, a)[0] if w.scheme == "leave_group_out" else []
            )
        ),
    output:
        **table_files("{scheme}", "{scheme}_comparisons", "{scheme}_folds"),
    log:
        "logs/{analysis}/{scheme}_tables.log",
    group:
        "results"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory("evaluate"),
        runtime=runtime("evaluate"),
    params:
        models=of_analysis(lambda a, _: a.models),
        folds=of_analysis(lambda a, w: a.folds if w.scheme == "cross_validation" else []),
        repeats=of_analysis(
            lambda a, w: (
                a.settings["cross_validation"]["repeats"] if w.scheme == "cross_validation" else 1
            )
        ),
        code=code_of("resampling_tables"),
    script:
        "../../scripts/resampling_tables.py"


rule signature_path:
    """Score signatures of every size on the held-out patients."""
    input:
        cohort=own_cohort,
        split=rules.split.output.split,
        full=of_analysis(full_model),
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
        max_genes=of_analysis(lambda a, w: a.method(w.model)["max_genes"]),
        years=of_analysis(lambda a, _: a.settings["evaluation"]["ibs_years"]),
        code=code_of("signature_path"),
    script:
        "../../scripts/signature_path.py"


rule signature_tables:
    """The signature's genes, how often folds choose them, and accuracy by size."""
    input:
        models=of_analysis(
            lambda a, _: work(rules.fit.output.model, a, [HOLDOUT, *a.folds], model=a.signatures)
        ),
        paths=of_analysis(
            lambda a, _: work(
                rules.signature_path.output.path, a, [HOLDOUT, *a.folds], model=a.signatures
            )
        ),
    output:
        **table_files("signature", "signature_path"),
    log:
        "logs/{analysis}/signature_tables.log",
    group:
        "results"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory("evaluate"),
        runtime=runtime("evaluate"),
    params:
        folds=of_analysis(lambda a, _: a.settings["cross_validation"]["folds"]),
        code=code_of("signature_tables"),
    script:
        "../../scripts/signature_tables.py"
