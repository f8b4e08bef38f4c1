"""A change reruns exactly what depends on it."""

import shutil

import pytest

from bencox.settings.analyses import Defaults
from bencox.settings.config import merged
from helpers import ROOT, jobs, run, simulated_table

pytestmark = pytest.mark.xdist_group("small")

GATE = {"gate_run"}
REPORT = GATE | {"report"}
BOOTSTRAP = REPORT | {"bootstrap:1", "bootstrap:2", "performance_tables"}
EVALUATION = BOOTSTRAP | {"test_figures", "risk_group_table"}
MODEL_RESULTS = REPORT | {"model_tables", "model_figures"}
COHORT_RESULTS = REPORT | {"cohort_tables", "flow_figure"}
EXPORTS = {"export_model:ben", "export_model:clinical"}


def fitting(model):
    return (
        EVALUATION | MODEL_RESULTS | {f"fit:{model}", f"predict:{model}", f"export_model:{model}"}
    )


MERGE = fitting("ben") | {"merge:ben"}
CHAINS = MERGE | {"chain:ben:1", "chain:ben:2"}
DESIGN = CHAINS | {"design:ben"}
FILTER = DESIGN | COHORT_RESULTS | {"filter_genes"}
SPLIT = FILTER | fitting("clinical") | {"split"}
COHORT = SPLIT | {"cohort"}
FIGURES = REPORT | {"flow_figure", "model_figures", "test_figures"}
PREDICTIONS = EVALUATION | {"predict:ben", "predict:clinical"}


def on_split(split, *last_rules):
    steps = [
        "split:{}",
        "filter_genes:{}",
        "design:{}:ben",
        "chain:{}:ben:1",
        "chain:{}:ben:2",
        "merge:{}:ben",
    ]
    steps += [
        f"{rule}:{{}}:{model}" for rule in ("fit", *last_rules) for model in ("ben", "clinical")
    ]
    return {step.format(split) for step in steps}


OUT_OF_FOLD = {"out_of_fold_table", "out_of_fold_figures", "risk_group_table"}
RESAMPLING = REPORT | OUT_OF_FOLD | {"resampling_tables", "resampling_figure", "flow_figure"}


def in_folds(count):
    return RESAMPLING.union(*(on_split(f"repeat1_fold{k + 1}", "predict") for k in range(count)))


ANALYSIS_KEYS = {
    "models": (["clinical", "ben", "ridge"], fitting("ridge")),
    "seed": (2, SPLIT),
    "missing_covariates": ("multiple", fitting("clinical")),
    "imputations": (3, fitting("clinical")),
    "subgroups": (["er"], in_folds(5) | {"subgroup_tables"}),
    "treatment": ("er", in_folds(5) | {"treatment_table"}),
    "leading_cause": ("all", REPORT),
    "gene_sets": (
        "patients.csv",
        REPORT | {"check_gene_sets", "gene_set_tables", "gene_set_figure"},
    ),
    "note": ("A note.", REPORT),
    "refit_all": (True, REPORT | on_split("all") | {"export_refit:ben", "export_refit:clinical"}),
    "external": (
        ["other"],
        BOOTSTRAP
        | {
            "cohort",
            "cohort_tables",
            "flow_figure",
            "predict:ben:other",
            "predict:clinical:other",
            "external_figures:other",
            "risk_group_table",
        },
    ),
    "filter.variance_quantile": (0.3, FILTER),
    "filter.top": (5, FILTER),
    "filter.patients": ("all", FILTER),
    "filter.missing": ("impute", FILTER),
    "filter.expressed_above": (5, FILTER),
    "filter.expressed_in": (0.5, FILTER),
    "split.test_fraction": (0.3, SPLIT),
    "split.file": ("patients.csv", SPLIT),
    "split.seed": (2, SPLIT),
    "sampler.chains": (3, MERGE | {"chain:ben:3"}),
    "sampler.engine": ("cmdstan", CHAINS | {"compile_model"}),
    "sampler.warmup": (100, CHAINS),
    "sampler.draws": (100, CHAINS),
    "sampler.thin": (2, CHAINS),
    "sampler.adapt_delta": (0.9, CHAINS),
    "sampler.max_treedepth": (8, CHAINS),
    "sampler.seed": (2, CHAINS),
    "sampler.continuations": (1, MERGE),
    "sampler.keep": (100, fitting("ben")),
    "sampler.threads": (2, REPORT),
    "sampler.require_convergence": (True, REPORT),
    "evaluation.horizon_years": (3, PREDICTIONS),
    "evaluation.ibs_years": (8, PREDICTIONS),
    "bootstrap.replicates": (500, BOOTSTRAP),
    "bootstrap.shards": (3, BOOTSTRAP | {"bootstrap:3"}),
    "bootstrap.seed": (2, BOOTSTRAP),
    "cross_validation.folds": (2, in_folds(2)),
    "cross_validation.models": (["clinical"], REPORT),
    "cross_validation.repeats": (2, REPORT),
    # The groups' own jobs are known only once the groups are.
    "cross_validation.group": ("site", RESAMPLING | {"groups"}),
    "figures.model": ("clinical", FIGURES - {"flow_figure"}),
    "figures.dpi": (80, FIGURES),
    "figures.forest_terms": (5, REPORT | {"model_figures"}),
    "figures.risk_groups": (2, fitting("ben") | fitting("clinical")),
}
OTHER_KEYS = {
    "cohorts.mine.transform": ("log2", COHORT),
    "cohorts.mine.genes.last": ("G9", COHORT),
    "cohorts.mine.outcome.unit": ("weeks", COHORT),
    "cohorts.mine.covariates.size.transform": ("none", fitting("clinical") | COHORT_RESULTS),
    "cohorts.mine.label": ("Leeds", REPORT | {"flow_figure"}),
    "cohorts.mine.outcome.label": ("death", FIGURES | EXPORTS),
    "cohorts.mine.covariates.size.label": (
        "tumour size",
        COHORT_RESULTS | MODEL_RESULTS | {"export_model:clinical"},
    ),
    "models.ben.label": ("my genes", REPORT | {"test_figures", "export_model:ben"}),
    "models.ben.lambda1": (3, DESIGN),
    "models.ben.hyperprior_scale": (25, DESIGN),
    "models.ben.hyperprior": ("scaled", DESIGN),
    "models.ben.scaling": ("robust", DESIGN),
    "models.ben.prior": ("exact", DESIGN | {"prior_table"}),
    "models.ben.strata": (["er"], DESIGN),
    "models.ridge.penalty": (3, set()),
    "analyses.second.cohort": ("mine", set()),
    "download.attempts": (1, set()),
    "simulation_study.seed": (2, set()),
}
CASES = {f"analyses.mine.{key}": case for key, case in ANALYSIS_KEYS.items()} | OTHER_KEYS


def changed(config, key, value):
    for part in reversed(key.split(".")):
        value = {part: value}
    return merged(config, value)


def test_the_cases_cover_every_setting_of_an_analysis():
    sections = {
        key: getattr(field.annotation, "model_fields", [""])
        for key, field in Defaults.model_fields.items()
    }
    assert set(ANALYSIS_KEYS) == {
        f"{key}.{inner}".rstrip(".") for key, keys in sections.items() for inner in keys
    }


def test_an_unchanged_run_does_nothing(small):
    assert "Nothing to be done" in run(*small)


@pytest.mark.parametrize("key", CASES)
def test_a_config_change(small, key):
    (folder, config), (value, expected) = small, CASES[key]
    config = changed(config, "cohorts.other", config["cohorts"]["mine"])
    assert jobs(run(folder, changed(config, key, value), "--dry-run")) == expected


def test_a_new_analysis_leaves_the_other_alone(small):
    folder, config = small
    config = merged(config, {"run": ["mine", "second"], "analyses": {"second": {"cohort": "mine"}}})
    output = run(folder, config, "--dry-run")
    assert (
        "analysis=second" in output
        and "analysis=mine" not in output
        and "cohort" not in jobs(output)
    )


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("scripts/bencox/figures/style.py", FIGURES),
        ("scripts/bencox/evaluation/calibration.py", BOOTSTRAP | MODEL_RESULTS | {"test_figures"}),
        ("scripts/bencox/sampling/diagnostics.py", MERGE),
        ("scripts/bencox/cli/commands.py", set()),
        ("workflow/report/report.html", REPORT),
        ("stan/kernel/tiles.hpp", CHAINS | {"compile_model"}),
    ],
)
def test_a_code_change(small, tmp_path, file, expected):
    for part in ("scripts", "workflow", "stan", "config", "envs"):
        shutil.copytree(ROOT / part, tmp_path / part)
    shutil.copy2(ROOT / "Snakefile", tmp_path)
    with (tmp_path / file).open("a") as source:
        source.write("\n")
    assert jobs(run(*small, "--dry-run", root=tmp_path)) == expected


def test_an_edited_input_file(small, tmp_path):
    folder, config = small
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    assert jobs(run(tmp_path, config, "--dry-run")) == set()
    (tmp_path / "patients.csv").touch()
    assert jobs(run(tmp_path, config, "--dry-run")) == set()
    table = simulated_table()
    table.loc[5, "G5"] += 1
    table.to_csv(tmp_path / "patients.csv", index=False)
    assert jobs(run(tmp_path, config, "--dry-run")) == COHORT


def test_named_targets_build_their_part(small, tmp_path):
    folder, config = small
    shutil.copy(folder / "patients.csv", tmp_path)
    assert jobs(run(tmp_path, config, "--dry-run", "data")) == {
        "cohort",
        "split",
        "filter_genes",
        "cohort_tables",
        "data",
    }
    assert not jobs(run(tmp_path, config, "--dry-run", "models")) & {"predict:ben", "report"}
    assert not jobs(run(tmp_path, config, "--dry-run", "figures")) & {"bootstrap:1", "report"}
