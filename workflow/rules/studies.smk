SIMULATION = plan.config.simulation_study


rule simulate:
    """Run one shard of an experiment on simulated cohorts."""
    input:
        engine=compiled("native"),
    output:
        rows="results/simulation_study/work/{experiment}.{shard}.parquet",
    log:
        "logs/simulation_study/{experiment}.{shard}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1500),
        runtime=simulation_minutes,
    params:
        cohorts=simulated_cohorts,
        shards=SIMULATION.shards,
        seed=SIMULATION.seed,
        code=code_of("studies/simulate"),
    script:
        "../../scripts/studies/simulate.py"


rule simulation_results:
    """One experiment's table and figure."""
    input:
        expand(
            rules.simulate.output.rows,
            shard=range(1, SIMULATION.shards + 1),
            allow_missing=True,
        ),
    output:
        table="results/simulation_study/{experiment,[a-z_]+}.tsv",
        figure=multiext("results/simulation_study/{experiment}", ".png", ".pdf"),
    log:
        "logs/simulation_study/{experiment}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        code=code_of("studies/simulation_results"),
    script:
        "../../scripts/studies/simulation_results.py"


rule simulation_study:
    input:
        expand(rules.simulation_results.output.table, experiment=SIMULATION.cohorts.plain()),


rule audit_results:
    """The paper's figures beside ours, and the priors beside each other."""
    input:
        unpack(audit_inputs),
    output:
        audit="results/paper_audit/audit.tsv",
        splits="results/paper_audit/splits.tsv",
        priors="results/paper_audit/priors.tsv",
        audit_figure=multiext("results/paper_audit/audit", ".png", ".pdf"),
        priors_figure=multiext("results/paper_audit/priors", ".png", ".pdf"),
    log:
        "logs/paper_audit.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(2000),
        runtime=growing(20),
    params:
        analyses=plan.config.paper_audit.plain(),
        code=code_of("studies/audit_results"),
    script:
        "../../scripts/studies/audit_results.py"


rule paper_audit:
    input:
        rules.audit_results.output,
