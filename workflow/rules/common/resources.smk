# Threads, memory and runtime. They follow the data's size, and grow with each retry.

from bencox.jobs import resources as needs


def size_of(wildcards):
    dataset = wildcards.get("dataset", TEST)
    return needs.Size.read(cohort_file(plan[wildcards.analysis], dataset, "record"))


def memory(kind):
    return lambda wildcards, attempt: attempt * needs.memory_mb(
        kind, size_of(wildcards), plan[wildcards.analysis]
    )


def runtime(kind):
    return lambda wildcards, attempt: attempt * needs.minutes(
        kind, size_of(wildcards), plan[wildcards.analysis]
    )


def growing(amount):
    return lambda wildcards, attempt: attempt * amount


def per_input_mb(base, factor):
    return lambda wildcards, input, attempt: attempt * int(base + factor * input.size_mb)


def simulation_minutes(wildcards, attempt):
    return attempt * (10 + simulated_cohorts(wildcards) // plan.config.simulation_study.shards)


def chain_threads(wildcards):
    local_cores = 1 if workflow.non_local_exec or workflow.remote_exec else workflow.cores
    return needs.chain_threads(size_of(wildcards), plan[wildcards.analysis], local_cores)


def merge_threads(wildcards):
    return 2 if size_of(wildcards).genes > 2000 else 1


@of_analysis
def results_group(analysis, _):
    """A cluster writes the results in one job. But Snakemake can lose track of a group of jobs
    that wait for a checkpoint, as they do when each centre is left out in turn."""
    return None if analysis.settings.cross_validation.group else "results"
