SIMULATION = plan.config.simulation_study


rule simulate:
    """Run one shard of an experiment on simulated cohorts."""
    input:
        engine="resources/stan/native.txt",
    output:
        rows="results/simulation_study/work/{experiment}.{shard}.parquet",
    log:
        "logs/simulation_study/{experiment}.{shard}.log",
    conda:
        ENVIRONMENT
    resources:
        **growing(1500, 10 + max(SIMULATION.cohorts.plain().values()) // SIMULATION.shards),
    params:
        cohorts=lambda wildcards: getattr(SIMULATION.cohorts, wildcards.experiment),
        shards=SIMULATION.shards,
        seed=SIMULATION.seed,
        step=step("studies.step_simulate"),
    script:
        SCRIPT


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
    resources:
        **growing(1000, 10),
    params:
        step=step("studies.step_simulation_results"),
    script:
        SCRIPT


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
    resources:
        **growing(2000, 20),
    params:
        analyses=plan.config.paper_audit.plain(),
        step=step("studies.step_audit_results"),
    script:
        SCRIPT


rule paper_audit:
    input:
        rules.audit_results.output,
