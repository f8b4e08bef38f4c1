rule flow_figure:
    """The flow of patients, from the source to the training and test sets."""
    input:
        cohort=rules.cohort_tables.output.cohort,
        records=cohort_records,
    output:
        **figure_files("flow"),
    log:
        "logs/{analysis}/flow_figure.log",
    group:
        "prepare"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        cohorts=cohort_names,
        criteria=eligibility_criteria,
        validation=resampling_to_draw,
        labels=printed_labels("cohorts", "causes", "covariates", "levels", "columns"),
        dpi=setting("figures.dpi"),
        code=code_of("figures/flow_figure"),
    script:
        "../../scripts/figures/flow_figure.py"


rule model_figures:
    """The model's graph, traces, coefficients and proportional hazards."""
    input:
        coefficients=rules.model_tables.output.coefficients,
        diagnostics=rules.model_tables.output.diagnostics,
        periods=rules.model_tables.output.hazard_ratios_over_time,
        draws=featured_draws,
    output:
        **figure_files("model", "traces", "forest", "proportional_hazards"),
    log:
        "logs/{analysis}/model_figures.log",
    priority: 1
    group:
        "model_results"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory("evaluate"),
        runtime=runtime("evaluate"),
    params:
        name=planned("featured"),
        model=featured_plan,
        cause=cause_to_draw,
        labels=printed_labels("covariates", "levels", "causes", "blocks"),
        terms=setting("figures.forest_terms"),
        dpi=setting("figures.dpi"),
        code=code_of("figures/model_figures"),
    script:
        "../../scripts/figures/model_figures.py"


rule block_figure:
    """Each block's effect SD."""
    input:
        blocks=rules.model_tables.output.blocks,
    output:
        **figure_files("blocks"),
    log:
        "logs/{analysis}/block_figure.log",
    group:
        "model_results"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory("evaluate"),
        runtime=runtime("evaluate"),
    params:
        labels=printed_labels("models", "causes", "blocks"),
        dpi=setting("figures.dpi"),
        code=code_of("figures/block_figure"),
    script:
        "../../scripts/figures/block_figure.py"


rule test_figures:
    """Risk groups, calibration, accuracy over time and decision curves."""
    input:
        predictions=dataset_predictions,
    output:
        **figure_files("risk_groups", "calibration", "accuracy", "decision"),
    log:
        "logs/{analysis}/test_figures.log",
    priority: 1
    group:
        results_group
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory("evaluate"),
        runtime=runtime("evaluate"),
    params:
        name=planned("featured"),
        out_of_fold=drawn_out_of_fold,
        cause=cause_to_draw,
        labels=labels_of_dataset,
        dpi=setting("figures.dpi"),
        code=code_of("figures/test_figures"),
    script:
        "../../scripts/figures/test_figures.py"


use rule test_figures as external_figures with:
    output:
        **figure_files(
            "risk_groups", "calibration", "accuracy", "decision", folder="figures/{dataset}"
        ),
    log:
        "logs/{analysis}/external_figures.{dataset}.log",


# With both test patients and folds, the folds' figures stand beside the test patients'.
use rule test_figures as out_of_fold_figures with:
    input:
        predictions=of_own_analysis(first_repeat_predictions),
    output:
        **figure_files(
            "risk_groups", "calibration", "accuracy", "decision", folder="figures/out_of_fold"
        ),
    log:
        "logs/{analysis}/out_of_fold_figures.log",
    params:
        name=planned("featured"),
        out_of_fold=True,
        cause=cause_to_draw,
        labels=printed_labels("models", "causes"),
        dpi=setting("figures.dpi"),
        code=code_of("figures/test_figures"),


ruleorder: out_of_fold_figures > external_figures


rule resampling_figure:
    """Each model's accuracy over the folds."""
    input:
        means=rules.resampling_tables.output.scheme,
        folds=rules.resampling_tables.output.scheme_folds,
    output:
        **figure_files("{scheme}"),
    log:
        "logs/{analysis}/{scheme}_figure.log",
    group:
        results_group
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory("evaluate"),
        runtime=runtime("evaluate"),
    params:
        cause=cause_to_draw,
        labels=printed_labels("models", "causes"),
        dpi=setting("figures.dpi"),
        code=code_of("figures/resampling_figure"),
    script:
        "../../scripts/figures/resampling_figure.py"


rule signature_figure:
    """Accuracy against the signature's size."""
    input:
        path=rules.signature_tables.output.signature_path,
        genes=rules.signature_tables.output.signature,
    output:
        **figure_files("signature"),
    log:
        "logs/{analysis}/signature_figure.log",
    group:
        results_group
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory("evaluate"),
        runtime=runtime("evaluate"),
    params:
        blocks=signature_blocks,
        labels=printed_labels("models"),
        dpi=setting("figures.dpi"),
        code=code_of("figures/signature_figure"),
    script:
        "../../scripts/figures/signature_figure.py"
