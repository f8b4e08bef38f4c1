rule compile_model:
    """Compile once, before any chain, and where the network is."""
    output:
        record="resources/stan/{engine,native|cmdstan}.txt",
    log:
        "logs/stan/compile_{engine}.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(3000),
        runtime=growing(30),
    params:
        code=code_of("sample/compile_model", "stan/ben_cox.stan", "stan/*/*", "envs/cmdstan.txt"),
    script:
        "../../scripts/sample/compile_model.py"


rule prior_table:
    """Tabulate a prior's quantile function."""
    output:
        spline="resources/stan/{prior,mixture|exact|horseshoe}.npy",
    log:
        "logs/stan/{prior}.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        code=code_of("sample/prior_table"),
    script:
        "../../scripts/sample/prior_table.py"


rule design:
    """Standardise and sort one Cox model's training data for Stan, once for each imputation."""
    input:
        cohort=own_cohort,
        split=rules.split.output.split,
        genes=genes_of_component,
        splines=prior_table_files,
    output:
        data="results/{analysis}/work/{split}/{model}/{cause}/design.json",
        matrix="results/{analysis}/work/{split}/{model}/{cause}/design.bin",
    log:
        "logs/{analysis}/{split}/{model}/{cause}/design.log",
    group:
        "prepare"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory("data"),
        runtime=runtime("data"),
    params:
        component=component_settings,
        method=method_settings,
        imputation=imputation_settings,
        code=code_of("sample/design"),
    script:
        "../../scripts/sample/design.py"


rule chain:
    """Run one chain, of each imputation in turn if there are several."""
    input:
        engine=compiled_engine,
        data=rules.design.output.data,
        matrix=rules.design.output.matrix,
    output:
        draws="results/{analysis}/work/{split}/{model}/{cause}/chain{chain}.npz",
    log:
        "logs/{analysis}/{split}/{model}/{cause}/chain{chain}.log",
    benchmark:
        "logs/{analysis}/{split}/{model}/{cause}/chain{chain}.benchmark.tsv"
    priority: 1
    conda:
        ENVIRONMENT
    threads: chain_threads
    resources:
        mem_mb=memory("chain"),
        runtime=runtime("chain"),
    params:
        sampler=chain_settings,
        code=code_of("sample/chain"),
    script:
        "../../scripts/sample/chain.py"


rule merge:
    """Merge and judge the chains, continuing any that miss the gate; and pool any imputations."""
    input:
        data=rules.design.output.data,
        matrix=rules.design.output.matrix,
        chains=chain_files,
    output:
        draws="results/{analysis}/work/{split}/{model}/{cause}/draws.nc",
        parameters="results/{analysis}/work/{split}/{model}/{cause}/parameters.parquet",
        chains="results/{analysis}/work/{split}/{model}/{cause}/chains.parquet",
        verdict="results/{analysis}/work/{split}/{model}/{cause}/verdict.json",
    log:
        "logs/{analysis}/{split}/{model}/{cause}/merge.log",
    benchmark:
        "logs/{analysis}/{split}/{model}/{cause}/merge.benchmark.tsv"
    priority: 1
    conda:
        ENVIRONMENT
    threads: merge_threads
    resources:
        mem_mb=memory("merge"),
        runtime=runtime("merge"),
    params:
        sampler=convergence_settings,
        code=code_of("sample/merge"),
    script:
        "../../scripts/sample/merge.py"
