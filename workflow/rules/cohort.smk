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
    threads: 1
    resources:
        mem_mb=growing(500),
        runtime=growing(120),
        # Resources, not params, so that more patience does not download again.
        timeout_seconds=plan.config.download.timeout_seconds,
        attempts=plan.config.download.attempts,
    params:
        request=download_request,
    script:
        "../../scripts/cohort/download.py"


rule cohort:
    """Read any source into the one cohort type."""
    input:
        cohort_inputs,
    output:
        cohort="resources/cohorts/{cohort}.parquet",
        record="resources/cohorts/{cohort}.json",
    log:
        "logs/cohorts/{cohort}.log",
    benchmark:
        "logs/cohorts/{cohort}.benchmark.tsv"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=per_input_mb(1000, 6),
        runtime=per_input_mb(10, 0.05),
    params:
        settings=cohort_settings,
        files=cohort_files,
        columns=untracked_columns,
        version=version_of_cohort,
        code=code_of("cohort/cohort"),
    script:
        "../../scripts/cohort/cohort.py"
