"""Settings of an analysis that are each valid, and do not go together."""

from pathlib import Path
from typing import TYPE_CHECKING

from bencox.errors import ConfigError, listing
from bencox.settings.cohorts import ALL
from bencox.settings.config import lookup
from bencox.settings.models import Ben
from bencox.settings.resolved import OUT_OF_FOLD, TEST

if TYPE_CHECKING:
    from bencox.settings.plan import Analysis

STUDY_FOLDERS = ("paper_audit", "simulation_study")


def check_saved(analysis: "Analysis") -> None:
    fitted = [model for model in analysis.models if model not in analysis.saved]
    if analysis.settings.split.tests_everyone and fitted:
        raise ConfigError(
            f"{analysis.place}.split.test_fraction",
            f"at 1 nobody is left to train on, so `models` may list only those of method saved."
            f" Remove {listing(fitted)}, or set the fraction to 0, to compare all the models by"
            " cross-validation.",
        )
    if analysis.cohort.studies and analysis.saved:
        raise ConfigError(
            f"{analysis.place}.models",
            f"a saved model ({listing(analysis.saved)}) is brought to one cohort. To validate it in"
            " several studies, make one of them the `cohort`, and list the others under"
            " `external`.",
        )
    for model, own in analysis.saved.items():
        if own.path.resolve().is_relative_to(Path("results", analysis.name).resolve()):
            raise ConfigError(
                f"models.{model}.file",
                f"that is a result of the analysis {analysis.name} itself, which would replace it."
                " Copy the file elsewhere, or validate it in an analysis of another name.",
            )


def first_problem(analysis: "Analysis") -> str | None:
    if analysis.name in STUDY_FOLDERS:
        return "that name belongs to a study's folder; choose another"
    if absent := [full for full in analysis.signatures.values() if full not in analysis.models]:
        return (
            f"add {listing(absent)} to `models`, since a signature is compared with its full model"
        )
    if analysis.featured not in analysis.models:
        return f"figures.model must be one of {listing(analysis.models)}"
    if problem := _leading_cause_problem(analysis):
        return problem
    strata = [
        item.column.casefold() for part in analysis.all_components for item in part.strata.values()
    ]
    if (analysis.settings.cross_validation.group or "").casefold() in strata:
        return (
            "a model cannot be stratified by the group that is left out, which would have no"
            " baseline hazard"
        )
    repeated = len(analysis.external) < len(analysis.settings.external)
    if repeated or {TEST, analysis.settings.cohort} & set(analysis.external):
        return "`external` must list other cohorts than its own, each once, and none named test"
    if OUT_OF_FOLD in analysis.external:
        return f"the name {OUT_OF_FOLD} belongs to the folds' results; rename that cohort"
    for name in analysis.external:
        if lookup(analysis.config.cohorts, name, "cohort", f"{analysis.place}.external").studies:
            return f"{name} is a cohort of studies. List each of them under `external`"
        if name in analysis.cohort.studies:
            return f"{name} is one of its studies, and so is not external. Remove it from one list"
        if all(lacks := [analysis.undeclared(model, name) for model in analysis.models]):
            return (
                f"the external cohort {name} supports none of its models. For {analysis.models[0]},"
                f" declare {lacks[0]} on that cohort too"
            )
    for name in analysis.models if analysis.settings.sampler.engine == "cmdstan" else ():
        plan = analysis.model_plan(name)
        if isinstance(plan.method, Ben) and plan.method.large_effects and plan.uses_genes:
            return (
                f"the cmdstan engine cannot sample large effects. Set `large_effects: 0` on the"
                f" model {name}, or use the native engine"
            )
    if analysis.gene_set_file and not analysis.gene_set_blocks:
        return "`gene_sets` needs a model that has genes, so add one, or remove the key"
    if analysis.treatment and not any(part.used_blocks for part in analysis.all_components):
        return "`treatment` asks about a gene score, so add a model that has genes, or remove it"
    return None


def _leading_cause_problem(analysis: "Analysis") -> str | None:
    cause, causes = analysis.settings.leading_cause, analysis.cohort.outcome.causes
    if cause is None or cause == ALL:
        return None
    if not causes:
        return (
            f"`leading_cause` is '{cause}', but the cohort's outcome declares no causes."
            " Declare them under `outcome.causes`, or remove the key"
        )
    if cause not in causes.values:
        return f"`leading_cause` must be one of {listing([ALL, *causes.values])}, not '{cause}'"
    if not (able := analysis.models_of_cause(cause)):
        return (
            f"`leading_cause` is '{cause}', but none of its models tells the causes apart. Give"
            " one `causes`, or remove the key"
        )
    if analysis.featured not in able:
        return (
            f"figures.model must predict the leading cause '{cause}', so choose one of"
            f" {listing(able)}"
        )
    if not set(able) & set(analysis.validated):
        return (
            f"no model under cross_validation.models predicts the leading cause '{cause}'. Add"
            f" one of {listing(able)}"
        )
    return None
