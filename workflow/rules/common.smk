# The plan, and the functions that give rules their inputs and settings. Files go here:
#
#   resources/                        downloads, cohorts, and what Stan needs
#   results/<analysis>/               what people read: report, tables, figures and models
#   results/<analysis>/work/<split>/  what rules pass on, for holdout, all, a fold or a group
#   logs/                             one log per job, laid out the same way

import json
import sys
from importlib.metadata import version
from operator import attrgetter
from pathlib import Path

from bencox.cohort.sources import download_of
from bencox.errors import BencoxError
from bencox.jobs.fingerprint import code_of
from bencox.settings.base import Settings
from bencox.settings.files import check_config_file, with_line
from bencox.settings.plan import Plan
from bencox.settings.resolved import EVERYONE, HOLDOUT, TEST

ENVIRONMENT = "../../envs/bencox.yaml"
NAME = "[A-Za-z0-9][A-Za-z0-9_-]*"
CONFIG_FILES = workflow.overwrite_configfiles or []


def with_clean_errors(function):
    """A fault in the config ends the run with its message and its line, not with a traceback."""

    def guarded(wildcards):
        try:
            return function(wildcards)
        except BencoxError as error:
            sys.exit(f"Error: {with_line(error, CONFIG_FILES)}")

    return guarded


def of_analysis(function):
    """Turn f(analysis, wildcards) into an input or params function.

    Settings become plain values, since Snakemake reruns a job only when one of those changes.
    """

    def of_wildcards(wildcards):
        value = function(plan[wildcards.analysis], wildcards)
        return value.plain() if isinstance(value, Settings) else value

    return with_clean_errors(of_wildcards)


def setting(path):
    """A params function for one setting of the job's analysis, such as figures.dpi."""
    return of_analysis(lambda analysis, _: attrgetter(path)(analysis.settings))


def planned(name):
    """A params function for one property of the job's analysis, such as its featured model."""
    return of_analysis(lambda analysis, _: getattr(analysis, name))


for file in CONFIG_FILES:
    with_clean_errors(check_config_file)(file)
plan = with_clean_errors(Plan)(config)


wildcard_constraints:
    analysis="|".join(plan.config.analyses),
    cohort=NAME,
    model=NAME,
    cause=NAME,
    dataset=NAME,
    split=r"holdout|all|repeat\d+_fold\d+|group\d+",
    scheme="cross_validation|leave_group_out",
    chain=r"\d+",
    shard=r"\d+",


def work(pattern, analysis, split=HOLDOUT, **values):
    """The paths of an output, for the hold-out split unless told otherwise."""
    return expand(pattern, analysis=analysis.name, split=split, **values)


def at_split(pattern, split):
    return expand(pattern, split=split, allow_missing=True)[0]


include: "common/sources.smk"
include: "common/labels.smk"
include: "common/fitting.smk"
include: "common/evaluation.smk"
include: "common/out_of_fold.smk"
include: "common/gene_sets.smk"
include: "common/resources.smk"
include: "common/outputs.smk"
include: "common/after_run.smk"
