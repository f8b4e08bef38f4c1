rule download:
    """Fetch a study's archive. Compute nodes often have no network."""
    output:
        archive="resources/downloads/{archive}.tar.gz",
        checksum="resources/downloads/{archive}.tar.gz.sha256",
    log:
        "logs/downloads/{archive}.tar.gz.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **growing(500, 120),
        # Resources, not params, so that more patience does not download again.
        timeout_seconds=plan.config.download.timeout_seconds,
        attempts=plan.config.download.attempts,
    params:
        request=lambda wildcards: DOWNLOADS[wildcards.archive]._asdict(),
        step={"module": "bencox.pipeline.steps.download"},  # nor does new code
    script:
        SCRIPT


rule cohort:
    """Read any source into the one cohort type."""
    input:
        of_cohort(cohort_inputs),
    output:
        cohort="resources/cohorts/{cohort}.pickle",
        record="resources/cohorts/{cohort}.json",
    log:
        "logs/cohorts/{cohort}.log",
    wildcard_constraints:
        cohort=names_of_cohorts(pooled=False),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=lambda wildcards, input, attempt: attempt * int(1000 + 6 * input.size_mb),
        runtime=lambda wildcards, input, attempt: attempt * int(10 + input.size_mb / 20),
    params:
        settings=of_cohort(lambda name: cohort_source(name)[0].plain()),
        files=of_cohort(lambda name: cohort_source(name)[1]),
        columns=untracked_columns,
        version=of_cohort(version_of_cohort),
        step=step("cohort"),
    script:
        SCRIPT


rule pool:
    """Join several studies into one cohort."""
    input:
        of_cohort(study_files),
    output:
        cohort="resources/cohorts/{cohort}.pickle",
        record="resources/cohorts/{cohort}.json",
    log:
        "logs/cohorts/{cohort}.log",
    wildcard_constraints:
        cohort=names_of_cohorts(pooled=True),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=lambda wildcards, input, attempt: attempt * int(1000 + 10 * input.size_mb),
        runtime=lambda wildcards, attempt: attempt * 10,
    params:
        settings=of_cohort(lambda name: plan.pool_settings(name).plain()),
        step=step("pool"),
    script:
        SCRIPT


rule describe:
    """Who and what is analysed, and who and what is left out."""
    input:
        cohort=own_cohort,
        external=external_cohorts,
        listed=planned(lambda own: by_content(split_of(own).file, own.gene_set_file)),
    output:
        **{name: reported(f"tables/{name}.tsv") for name in manifest.DATA_TABLES},
        described="results/{analysis}/work/described.pickle",
    log:
        "logs/{analysis}/describe.log",
    priority: 10  # it finds faults in the input
    conda:
        ENVIRONMENT
    resources:
        **by_size("data"),
    params:
        settings=planned(job_settings.data),
        split=planned(split_of),
        checksums=planned(lambda own: checksums_of(split_of(own).file, own.gene_set_file)),
        step=step("describe"),
    script:
        SCRIPT
