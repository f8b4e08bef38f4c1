# Inputs and settings of the rules that read users' files.

from bencox.cohort.sources import source_of
from bencox.jobs.cohort_version import cohort_version, file_checksum

DOWNLOADS = {own.name: own for own in map(download_of, plan.config.cohorts.values()) if own}


def download_request(wildcards):
    return DOWNLOADS[wildcards.archive]._asdict()


def downloaded_archive(name):
    download = download_of(plan.config.cohorts[name])
    return download and rules.download.output.archive.format(archive=download.name)


def cohort_source(name):
    return source_of(name, plan.config.cohorts[name], downloaded_archive(name))


def own_files(name):
    """The user's files that a cohort is read from, which is all of them but a download."""
    return [file for file in cohort_source(name)[1] if file != downloaded_archive(name)]


def by_content(files):
    """Inputs whose dates do not count, since a parameter tracks what they hold. Snakemake would
    take braces in a name for a wildcard, so such a file is tracked by that parameter alone."""
    return [ancient(file) for file in files if not {"{", "}"} & set(file)]


def checksums_of(files):
    return {file: file_checksum(file) for file in files}


@with_clean_errors
def cohort_inputs(wildcards):
    archive = downloaded_archive(wildcards.cohort)
    return ([archive] if archive else []) + by_content(own_files(wildcards.cohort))


@with_clean_errors
def cohort_settings(wildcards):
    return cohort_source(wildcards.cohort)[0].plain()


@with_clean_errors
def cohort_files(wildcards):
    return cohort_source(wildcards.cohort)[1]


@with_clean_errors
def version_of_cohort(wildcards):
    name = wildcards.cohort
    stored = Path(rules.cohort.output.cohort.format(cohort=name))
    return cohort_version(cohort_source(name)[0], own_files(name), stored, plan.columns_used(name))


def untracked_columns(wildcards, input):
    """The clinical columns in use. Snakemake does not track a parameter that takes `input`; the
    cohort's version says whether a new column calls for reading it again."""
    return plan.columns_used(wildcards.cohort)


def cohort_file(analysis, dataset=TEST, output="cohort"):
    name = analysis.settings.cohort if dataset == TEST else dataset
    return getattr(rules.cohort.output, output).format(cohort=name)


@of_analysis
def own_cohort(analysis, _):
    return cohort_file(analysis)


@of_analysis
def own_record(analysis, _):
    return cohort_file(analysis, output="record")


def split_files(analysis, split=HOLDOUT):
    file = analysis.split_plan(split).file
    return [file] if file else []


@of_analysis
def split_inputs(analysis, wildcards):
    return by_content(split_files(analysis, wildcards.split))


@of_analysis
def split_checksums(analysis, wildcards):
    return checksums_of(split_files(analysis, wildcards.split))


@of_analysis
def saved_checksum(analysis, wildcards):
    """A saved model's file is no input. If it is another analysis's result, Snakemake would take
    charge of it, and might fit it again."""
    saved = analysis.saved.get(wildcards.model)
    return saved and file_checksum(saved.path)


@of_analysis
def input_checksums(analysis, _):
    """Of the user's files as they are now, which may differ from those that were read."""
    cohorts = [analysis.settings.cohort, *analysis.external]
    files = [file for name in cohorts for file in own_files(name)]
    files += [str(own.path) for own in analysis.saved.values()]
    return checksums_of(files + split_files(analysis) + gene_set_files(analysis))
