# The plan, and the functions that give rules their inputs and settings. Files go here:
#
#   resources/                        downloads, cohorts and the compiled model
#   results/<analysis>/               what people read: report, tables, figures and models
#   results/<analysis>/work/<split>/  what rules pass on, for holdout, all, a fold or a group
#   logs/                             one log a job, laid out the same way

import atexit
import gc
import json
import sys
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace

from bencox.cohort.version import cohort_version, file_checksum
from bencox.config import cohorts
from bencox.config.files import check_config_file
from bencox.config.fingerprint import code_of
from bencox.config.plan import EVERYONE, HOLDOUT, TEST, Plan
from bencox.errors import BencoxError

atexit.register(gc.freeze)  # or Snakemake spends its last second collecting garbage

DOWNLOAD_FOLDER = "resources/downloads/"
ENVIRONMENT = "../../envs/bencox.yaml"
NAME = "[A-Za-z0-9][A-Za-z0-9_-]*"

try:
    for file in workflow.overwrite_configfiles or []:
        check_config_file(file)
    plan = Plan(config)
except BencoxError as error:
    sys.exit(f"Error: {error}")

DOWNLOADS = dict(filter(None, map(cohorts.download_of, plan.config["cohorts"].values())))


wildcard_constraints:
    analysis="|".join(plan.config["analyses"]),
    cohort=NAME,
    model=NAME,
    cause=NAME,
    dataset=NAME,
    split=r"holdout|all|repeat\d+_fold\d+|group\d+",
    scheme="cross_validation|leave_group_out",
    chain=r"\d+",
    shard=r"\d+",


def plainly(function):
    """A fault in the config ends the run with its message, not with a traceback."""

    def guarded(wildcards):
        try:
            return function(wildcards)
        except BencoxError as error:
            sys.exit(f"Error: {error}")

    return guarded


def of_analysis(function):
    """Turn f(analysis, wildcards) into an input or params function."""
    return plainly(lambda wildcards: function(plan[wildcards.analysis], wildcards))


def cohort_source(wildcards):
    cohort = plan.config["cohorts"][wildcards.cohort]
    download = cohorts.download_of(cohort)
    archive = download and rules.download.output.archive.format(archive=download[0])
    return cohorts.source_of(wildcards.cohort, cohort, archive)


def own_files(wildcards):
    """The user's files that a cohort is read from, which is all of them but a download."""
    return [file for file in cohort_source(wildcards)[1] if not file.startswith(DOWNLOAD_FOLDER)]


def by_content(files):
    """Inputs whose dates do not count, since a parameter tracks what they hold. Snakemake would
    take braces in a name for a wildcard, so such a file is tracked by that parameter alone."""
    return [ancient(file) for file in files if not {"{", "}"} & set(file)]


def cohort_inputs(wildcards):
    own = own_files(wildcards)
    return [file for file in cohort_source(wildcards)[1] if file not in own] + by_content(own)


def version_of_cohort(wildcards):
    return cohort_version(
        cohort_source(wildcards)[0],
        own_files(wildcards),
        Path(rules.cohort.output.cohort.format(cohort=wildcards.cohort)),
        plan.columns_used(wildcards.cohort),
    )


def split_files(analysis, split=HOLDOUT):
    split_plan = analysis.split_plan(split)
    return [split_plan["file"]] if "file" in split_plan else []


def checksums_of(files):
    return {file: file_checksum(file) for file in files}


def input_checksums(analysis, _):
    """Of the user's files as they are now, which may differ from those that were read."""
    names = [analysis.settings["cohort"], *analysis.external]
    files = [file for name in names for file in own_files(SimpleNamespace(cohort=name))]
    return checksums_of(files + split_files(analysis))


def cohort_file(analysis, dataset=TEST, output="cohort"):
    name = analysis.settings["cohort"] if dataset == TEST else dataset
    return getattr(rules.cohort.output, output).format(cohort=name)


own_cohort = of_analysis(lambda analysis, _: cohort_file(analysis))


def full_model(analysis, wildcards):
    """The model that a signature is projected from."""
    full = analysis.method(wildcards.model).get("of")
    return work(rules.fit.output.model, analysis, wildcards.split, model=full)[0] if full else []


def work(pattern, analysis, split=HOLDOUT, **values):
    """The paths of an output, for the hold-out split unless told otherwise."""
    return expand(pattern, analysis=analysis.name, split=split, **values)


def at_split(pattern, split):
    return expand(pattern, split=split, allow_missing=True)[0]


def only_if(condition, pattern, wildcards):
    return pattern.format(**wildcards) if condition else []


def per_model(pattern):
    return of_analysis(lambda a, _: work(pattern, a, model=a.models, dataset=a.datasets))


def per_sampled_fit(pattern, analysis, split=HOLDOUT):
    return [
        path
        for model, cause in analysis.sampled
        for path in work(pattern, analysis, split, model=model, cause=cause)
    ]


def fold_labels(analysis, scheme):
    """Each split of a resampling scheme, with its name in the tables."""
    if scheme == "cross_validation":
        return {fold: fold for fold in analysis.folds}
    listed = checkpoints.groups.get(analysis=analysis.name).output.groups
    return {f"group{k}": label for k, label in enumerate(json.loads(Path(listed).read_bytes()), 1)}


include: "common/resources.smk"
include: "common/outputs.smk"
include: "common/after_run.smk"
