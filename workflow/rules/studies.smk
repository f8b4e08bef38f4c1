SIMULATION = plan.config["simulation_study"]
AUDIT = plan.config["paper_audit"]


rule simulate:
    """Run one shard of an experiment on simulated cohorts."""
    input:
        binary=rules.compile_model.output.binary,
    output:
        rows="results/simulation_study/work/{experiment}.{shard}.parquet",
    log:
        "logs/simulation_study/{experiment}.{shard}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(1500),
        runtime=lambda w, attempt: attempt
        * (10 + SIMULATION["cohorts"][w.experiment] // SIMULATION["shards"]),
    params:
        cohorts=lambda w: SIMULATION["cohorts"][w.experiment],
        shards=SIMULATION["shards"],
        seed=SIMULATION["seed"],
        code=code_of("simulate"),
    script:
        "../../scripts/simulate.py"


rule simulation_results:
    """One experiment's table and figure."""
    input:
        expand(
            rules.simulate.output.rows,
            shard=range(1, SIMULATION["shards"] + 1),
            allow_missing=True,
        ),
    output:
        table="results/simulation_study/{experiment,[a-z]+}.tsv",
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
        code=code_of("simulation_results"),
    script:
        "../../scripts/simulation_results.py"


rule simulation_study:
    input:
        expand(rules.simulation_results.output.table, experiment=SIMULATION["cohorts"]),


rule audit_results:
    """The paper's figures beside ours, and the priors beside each other."""
    input:
        unpack(plainly(audit_inputs)),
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
        analyses=AUDIT,
        code=code_of("paper_audit"),
    script:
        "../../scripts/paper_audit.py"


rule paper_audit:
    input:
        rules.audit_results.output,
