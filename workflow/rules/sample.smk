rule compile_model:
    """Compile once, before any chain, and where the network is."""
    output:
        binary="resources/stan/ben_cox",
    log:
        "logs/stan/compile_model.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(3000),
        runtime=growing(30),
    params:
        code=code_of("compile_model", "stan/ben_cox.stan", "stan/*/*", "envs/cmdstan.txt"),
    script:
        "../../scripts/compile_model.py"


rule prior_table:
    """Tabulate a prior's quantile function."""
    output:
        spline="resources/stan/{prior,mixture|exact}.npy",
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
        code=code_of("prior_table"),
    script:
        "../../scripts/prior_table.py"


rule design:
    """Standardise and sort one Cox model's training data for Stan."""
    input:
        cohort=own_cohort,
        split=rules.split.output.split,
        genes=of_analysis(
            lambda a, w: only_if(
                a.components[w.model][w.cause]["genes"], rules.filter_genes.output.genes, w
            )
        ),
        spline=of_analysis(
            lambda a, w: rules.prior_table.output.spline.format(prior=a.method(w.model)["prior"])
        ),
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
        component=of_analysis(lambda a, w: a.components[w.model][w.cause]),
        settings=of_analysis(lambda a, w: a.method(w.model)),
        code=code_of("design"),
    script:
        "../../scripts/design.py"


rule chain:
    """Run one chain of NUTS."""
    input:
        binary=rules.compile_model.output.binary,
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
        sampler=of_analysis(lambda a, _: a.chain_settings()),
        code=code_of("chain"),
    script:
        "../../scripts/chain.py"


rule merge:
    """Merge the chains, and judge their convergence."""
    input:
        data=rules.design.output.data,
        chains=of_analysis(
            lambda a, w: expand(
                rules.chain.output.draws, chain=range(1, a.settings["sampler"]["chains"] + 1), **w
            )
        ),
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
        max_treedepth=of_analysis(lambda a, _: a.settings["sampler"]["max_treedepth"]),
        code=code_of("merge"),
    script:
        "../../scripts/merge.py"
