# The plan, and the functions that give the rules their inputs and settings. All of it works with
# nothing but Snakemake installed: only the jobs need the rest.

import contextlib
import re
import sys
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

sys.path.append(str(Path(str(workflow.current_basedir), "../../scripts").resolve()))

from bencox.cohort.sources import download_of, source_of
from bencox.errors import BencoxError, ConfigError
from bencox.pipeline import job_settings, resources as needs
from bencox.pipeline.code_hash import code_of
from bencox.pipeline.cohort_version import cohort_version, file_checksum
from bencox.report import manifest
from bencox.settings.base import Settings
from bencox.settings.files import check_config_file, with_line
from bencox.settings.plan import Plan
from bencox.settings.resolved import EVERYONE, HOLDOUT, TEST

ENVIRONMENT, SCRIPT = "../../envs/bencox.yaml", "../../scripts/step.py"
NAME = "[A-Za-z0-9][A-Za-z0-9_-]*"
CONFIG_FILES = workflow.overwrite_configfiles or []
STAN_CODE = ("stan/ben_cox.stan", "stan/*/*", "envs/cmdstan.yaml")
TOPICS = tuple(f"bencox.report.topics.{name}" for name in manifest.TOPICS)


def with_clean_errors(function):
    """A fault in the config ends the run with its message and its line, not with a traceback."""

    def guarded(wildcards):
        try:
            return function(wildcards)
        except BencoxError as error:
            sys.exit(f"Error: {with_line(error, CONFIG_FILES)}")

    return guarded


for file in CONFIG_FILES:
    with_clean_errors(check_config_file)(file)
plan = with_clean_errors(Plan)(config)
DOWNLOADS = {own.name: own for own in map(download_of, plan.config.cohorts.values()) if own}
# A shipped analysis that this config has made impossible says so only when it is asked for.
POSSIBLE = {}
for name in plan.config.analyses:
    with contextlib.suppress(BencoxError):
        POSSIBLE[name] = plan[name]


wildcard_constraints:
    analysis="|".join(plan.config.analyses),
    cohort=NAME,
    model=NAME,
    cause=NAME,
    split="holdout|all",
    scheme="cross_validation|leave_group_out|recalibration",
    chain=r"\d+",
    shard=r"\d+",


def planned(function, *names):
    """An input or params function that calls f(analysis, ...) with these wildcards. Settings
    become plain values, since Snakemake reruns a job only when one of those changes."""

    def of_wildcards(wildcards):
        value = function(plan[wildcards.analysis], *(wildcards[name] for name in names))
        return value.plain() if isinstance(value, Settings) else value

    return with_clean_errors(of_wildcards)


def step(name, also=(), files=(), apart_from=" "):
    """The module that a rule runs, with a hash of its code."""
    source = name if "." in name else f"bencox.pipeline.steps.{name}"
    return lambda _: {"module": source, "code": code_of((source, *also), files, apart_from)}


def growing(mem_mb, minutes):
    """Resources grow with each retry."""
    return {
        "mem_mb": lambda wildcards, attempt: attempt * mem_mb,
        "runtime": lambda wildcards, attempt: attempt * minutes,
    }


def size_of(wildcards):
    return needs.Size.read(cohort_files(plan[wildcards.analysis], "json")[0])


def by_size(kind):
    def scaled(amount):
        return lambda wildcards, attempt: attempt * amount(
            kind, size_of(wildcards), plan[wildcards.analysis]
        )

    return {"mem_mb": scaled(needs.memory_mb), "runtime": scaled(needs.minutes)}


def chain_threads(wildcards):
    local_cores = 1 if workflow.non_local_exec or workflow.remote_exec else workflow.cores
    return needs.chain_threads(size_of(wildcards), plan[wildcards.analysis], local_cores)


# ---- The user's files


def check_packages():
    """Before any job, unless conda is to bring them."""
    with_conda = any(own.name == "CONDA" for own in workflow.deployment_settings.deployment_method)
    lacking = [name for name in ("numpy", "pandas", "cmdstanpy", "sksurv") if not find_spec(name)]
    if lacking and not (with_conda or workflow.dryrun):
        raise BencoxError(
            f"{', '.join(lacking)} not found. Add --sdm conda, or run `pip install .` in the clone."
        )


def downloaded_archive(name):
    download = download_of(plan.config.cohorts[name])
    return download and f"resources/downloads/{download.name}.tar.gz"


def cohort_source(name):
    return source_of(name, plan.config.cohorts[name], downloaded_archive(name))


def own_files(name):
    """Those that a cohort is read from, which is all of them but a download."""
    return [file for file in cohort_source(name)[1] if file != downloaded_archive(name)]


def by_content(*files):
    """Inputs whose dates do not count, since a parameter tracks what they hold. Snakemake would
    take braces in a name for a wildcard, so such a file is tracked by that parameter alone."""
    return [ancient(file) for file in files if file and not {"{", "}"} & set(file)]


def checksums_of(*files):
    return {str(file): file_checksum(file) for file in files if file}


def of_cohort(function):
    return with_clean_errors(lambda wildcards: function(wildcards.cohort))


def cohort_inputs(name):
    check_packages()
    return [*filter(None, [downloaded_archive(name)]), *by_content(*own_files(name))]


def names_of_cohorts(pooled):
    """A pattern of those that are of several studies, or else of the others."""
    names = [name for name, own in plan.config.cohorts.items() if bool(own.studies) == pooled]
    return "|".join(names) or "(?!)"


def study_files(name):
    return [f"resources/cohorts/{study}.pickle" for study in plan.config.cohorts[name].studies]


def version_of_cohort(name):
    stored = Path(f"resources/cohorts/{name}.pickle")
    return cohort_version(cohort_source(name)[0], own_files(name), stored, plan.columns_used(name))


def untracked_columns(wildcards, input):
    """The clinical columns in use. Snakemake does not track a parameter that takes `input`; the
    cohort's version says whether a new column calls for reading it again."""
    return plan.columns_used(wildcards.cohort)


def input_checksums(analysis):
    """Of the user's files as they are now, which may differ from those that were read."""
    names = [*(analysis.cohort.studies or [analysis.settings.cohort]), *analysis.external]
    files = [file for name in names for file in own_files(name)]
    files += [*(own.path for own in analysis.saved.values()), *analysis.weight_files.values()]
    return checksums_of(*files, analysis.split_plan(HOLDOUT).file, analysis.gene_set_file)


def saved_checksum(analysis, model):
    """Of a model's own file, which is no input. If it is another analysis's result, Snakemake
    would take charge of it, and might fit it again."""
    if file := analysis.weight_files.get(model):
        return file_checksum(file)
    return model in analysis.saved and file_checksum(analysis.saved[model].path)


def split_of(analysis, split=HOLDOUT):
    return analysis.split_plan(split)


def split_checksum(analysis):
    return checksums_of(split_of(analysis).file)


# ---- What the jobs hand to each other


def cohort_files(analysis, ending="pickle"):
    """Its own cohort comes first."""
    return [f"resources/cohorts/{name}.{ending}" for name in analysis.cohort_names]


own_cohort = planned(lambda analysis: cohort_files(analysis)[0])
external_cohorts = planned(lambda analysis: cohort_files(analysis)[1:])


def merged(analysis, file, models=None, split=HOLDOUT):
    """One output of `merge`, for each cause that these models sample."""
    return [
        f"results/{analysis.name}/work/{split}/{model}/{cause}/{file}"
        for model, cause in analysis.sampled
        if models is None or model in models
    ]


def fitted(analysis, model, split=HOLDOUT):
    """A fitted model, and then the files that hold its draws."""
    file = f"results/{analysis.name}/work/{split}/{model}/fit.pickle"
    return [file, *merged(analysis, "draws.nc", [model], split)]


def fit_inputs(analysis, model, split):
    full = analysis.signatures.get(model)
    return {
        "draws": merged(analysis, "draws.nc", [model], split),
        "verdicts": merged(analysis, "verdict.pickle", [model], split),
        "full": fitted(analysis, full, split) if full else [],
    }


def split_of_everyone(analysis):
    """Without test patients, the hold-out fit is already that."""
    return EVERYONE if analysis.has_test else HOLDOUT


def fold_files(analysis, model):
    """A signature is fitted in the jobs of its full model."""
    full = analysis.signatures.get(model, model)
    return [
        f"results/{analysis.name}/work/{scheme}/{full}/shard{shard + 1}.pickle"
        for scheme in analysis.schemes_of(model)
        for shard in range(needs.fold_shards(analysis, full, scheme))
    ]


def predictions_of(analysis):
    return [f"results/{analysis.name}/work/predictions/{own}.pickle" for own in analysis.models]


def verdicts_of(analysis):
    """Those that the gate judges. A fold that did not converge is only reported."""
    splits = {
        HOLDOUT: None,
        split_of_everyone(analysis) if analysis.settings.refit_all else HOLDOUT: None,
    }
    return [file for split in splits for file in merged(analysis, "verdict.pickle", None, split)]


def results_inputs(analysis):
    """What the tables, the figures and the report all read."""
    return {
        "described": f"results/{analysis.name}/work/described.pickle",
        "records": cohort_files(analysis, "json"),
        "predictions": predictions_of(analysis),
    }


def table_inputs(analysis):
    shards = range(1, needs.bootstrap_shards(analysis) + 1)
    return results_inputs(analysis) | {
        "diagnostics": merged(analysis, "diagnostics.pickle"),
        "replicates": [f"results/{analysis.name}/work/bootstrap/shard{k}.pickle" for k in shards],
    }


# ---- What people read


def within(analysis, files):
    return [f"results/{analysis.name}/{file}" for file in files]


def data_tables_of(analysis):
    return within(analysis, [f"tables/{name}.tsv" for name in manifest.DATA_TABLES])


def tables_of(analysis):
    return data_tables_of(analysis) + within(analysis, manifest.files_of(analysis, "tables"))


def figures_of(analysis):
    return within(analysis, manifest.files_of(analysis, "figures"))


def models_of(analysis):
    endings = ["", ".all"] if analysis.settings.refit_all else [""]
    return within(analysis, [f"models/{a}{b}.bencox" for b in endings for a in analysis.new_models])


def report_of(analysis):
    return within(analysis, ["report.html"])


def reported(file):
    """A result, marked for `snakemake --report`. Of a figure, that takes the PNG."""
    path, kind, name = f"results/{{analysis}}/{file}", Path(file).parts[0], Path(file).stem
    if file.endswith(".pdf"):
        return path
    caption = manifest.caption_of(name) if kind == "figures" else None
    return report(
        path,
        caption=caption and f"../report/{caption.name}",
        category="{analysis}",
        subcategory=kind.capitalize(),
        labels={kind.removesuffix("s"): str(Path(file).relative_to(kind).with_suffix(""))},
    )


def not_made():
    """A pattern of the results that some analyses make, under those that do not."""
    return "|".join(
        re.escape(f"{name}/{file}")
        for name in plan.config.analyses
        for own in manifest.MANIFEST
        if not (name in POSSIBLE and own.when(POSSIBLE[name]))
        for file in own.files()
    )


@with_clean_errors
def why_not_made(wildcards):
    name = Path(wildcards.file).parts[0]
    file = Path(wildcards.file).relative_to(name).as_posix()
    needed = next(own.needs for own in manifest.MANIFEST if file in own.files())
    raise ConfigError(plan[name].place, f"{file} needs {needed}.")


def of_each(names, files_of):
    return [path for name in names for path in files_of(plan[name])]


def for_run(files_of):
    return with_clean_errors(lambda _: of_each(plan.config.run, files_of))


def results_of(names):
    kinds = {"reports": report_of, "models": models_of, "verdicts": verdicts_of}
    return {kind: of_each(names, files_of) for kind, files_of in kinds.items()}


def index_for(wildcards):
    """A run of several analyses has one, even if a fit of one then fails the gate."""
    return ["results/index.html"] * (len(gated(wildcards)) > 1)


def gated(wildcards):
    """The job's own analysis or, for the gate of the default target, all under `run`."""
    return [wildcards.analysis] if "analysis" in wildcards.keys() else plan.config.run


@with_clean_errors
def audit_inputs(_):
    audit = plan.config.paper_audit
    names = [*audit.inverted, *audit.death, audit.priors]
    return results_of(names) | {"cohorts": [cohort_files(plan[name])[0] for name in names]}
