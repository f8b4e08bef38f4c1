"""The report's topics in their order, and the files that each one makes.

A topic is a module of report/topics/, with any of these functions:

    tables(sources)     its tables, by name
    figures(context)    its figures, each with its name
    section(context)    its part of the report

The Snakefile reads this list with nothing but Snakemake installed, so it imports none of them.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from bencox.project import WORKFLOW
from bencox.settings.plan import Analysis
from bencox.settings.resolved import OUT_OF_FOLD

# These need no model, and have a job of their own.
DATA_TABLES = ("cohort", "features", "split", "characteristics", "unusual_values")
ONE = "one cohort. Studies are judged apart: see tables/studies.tsv and figures/studies.png"


@dataclass(frozen=True)
class Outputs:
    topic: str
    tables: str = ""  # their names, with spaces between
    figures: str = ""
    when: Callable[[Analysis], object] = lambda _: True
    needs: str = ""  # what `when` asks for, for one who names such a file as a target
    folders: Callable[[Analysis], list[str]] | None = None  # under figures/, each with all of them

    def files(self, analysis: Analysis | None = None) -> Iterator[str]:
        """Within the analysis's folder. Without an analysis, as patterns."""
        yield from (f"tables/{name}.tsv" for name in self.tables.split())
        folders = [""] if not self.folders else self.folders(analysis) if analysis else ["*/"]
        for name in (folder + name for folder in folders for name in self.figures.split()):
            yield from (f"figures/{name}.png", f"figures/{name}.pdf")


def _scheme(name: str, key: str) -> Outputs:
    tables, needs = f"{name} {name}_comparisons {name}_folds", f"`cross_validation.{key}`, in {ONE}"
    return Outputs(
        "resampling",
        tables,
        name,
        lambda own: name in own.schemes and not own.cohort.studies,
        needs,
    )


def _other_datasets(analysis: Analysis) -> list[str]:
    """With both test patients and folds, the folds' figures stand beside the test patients'."""
    both = analysis.has_test and analysis.schemes
    return [f"{name}/" for name in [*analysis.external, *([OUT_OF_FOLD] if both else [])]]


OF_PREDICTIONS = "risk_groups calibration accuracy decision"
MANIFEST = [
    Outputs("patients", figures="flow"),
    Outputs(
        "coverage",
        "coverage",
        when=lambda own: own.cohort.studies or own.weight_files,
        needs="a cohort of `studies`, or a model with `weights`",
    ),
    Outputs("saved_models", "saved_models", when=lambda own: own.saved, needs="`method: saved`"),
    Outputs(
        "studies",
        "studies study_comparisons meta_analysis meta_analysis_comparisons",
        "studies",
        lambda own: own.cohort.studies or len(own.external) > 1,
        "a cohort of `studies`, or several `external` ones",
    ),
    Outputs(
        "studies",
        figures="study_risk_groups study_calibration",
        when=lambda own: own.cohort.studies,
        needs="a cohort of `studies`",
    ),
    _scheme("cross_validation", "folds"),
    _scheme("leave_group_out", "group"),
    Outputs("resampling", "out_of_fold", when=lambda own: own.schemes, needs="`cross_validation`"),
    Outputs(
        "performance",
        "performance comparisons predictions time_curves decision_curves external",
        when=lambda own: own.datasets,
        needs="a split.test_fraction above 0, or `external`; tables/cross_validation.tsv does not",
    ),
    Outputs("predictions", "risk_groups"),
    Outputs("predictions", "", OF_PREDICTIONS, lambda own: not own.cohort.studies, ONE),
    Outputs("predictions", figures=OF_PREDICTIONS, folders=_other_datasets),
    Outputs("score_adjusted", "score_adjusted"),
    Outputs("recalibration", "recalibration", when=lambda own: own.saved, needs="`method: saved`"),
    Outputs(
        "subgroups",
        "subgroups subgroup_comparisons",
        when=lambda own: own.subgroups,
        needs="`subgroups`",
    ),
    Outputs("treatment", "treatment", when=lambda own: own.treatment, needs="`treatment`"),
    Outputs("effects", "coefficients blocks pam50", "forest"),
    Outputs(
        "effects",
        figures="blocks",
        when=lambda own: any(part.blocks for part in own.all_components),
        needs="a model with a block beside expression",
    ),
    Outputs("large_effects", "large_effects"),
    Outputs(
        "gene_sets",
        "gene_sets gene_sets_left_out",
        "gene_sets",
        lambda own: own.gene_set_file,
        "`gene_sets`",
    ),
    Outputs(
        "signature",
        "signature signature_path",
        "signature",
        lambda own: own.signatures,
        "`method: signature`",
    ),
    Outputs("nomogram", figures="nomogram"),
    Outputs("model_file"),
    Outputs("methods", figures="model"),
    Outputs("convergence", "diagnostics sampling tuning", "traces"),
    Outputs("hazards", "proportional_hazards hazard_ratios_over_time", "proportional_hazards"),
]
TOPICS = list(dict.fromkeys(own.topic for own in MANIFEST))
# Each chapter's key and title, by the topic that opens it.
CHAPTERS = {
    "patients": ("patients", "Patients"),
    "saved_models": ("results", "Performance"),
    "effects": ("the_model", "The model"),
    "methods": ("methods", "Methods"),
    "convergence": ("diagnostics", "Diagnostics"),
}


def caption_of(figure: str) -> Path | None:
    """The file of what its caption always says, if anything, as `snakemake --report` shows."""
    scheme = figure in ("cross_validation", "leave_group_out")
    file = WORKFLOW / "report" / f"{'scheme' if scheme else figure}.rst"
    return file if file.exists() else None


def topics_of(analysis: Analysis) -> list[str]:
    return list(dict.fromkeys(own.topic for own in MANIFEST if own.when(analysis)))


def files_of(analysis: Analysis, folder: str) -> list[str]:
    """Those under tables/ or under figures/."""
    files = (file for own in MANIFEST if own.when(analysis) for file in own.files(analysis))
    return [file for file in files if file.startswith(folder)]
