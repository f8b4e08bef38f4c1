"""A change reruns exactly what depends on it."""

import shutil
from functools import cache

import pytest

from bencox.pipeline import code_hash
from bencox.settings.analyses import Defaults
from bencox.settings.config import merged
from helpers import ROOT, simulated_table
from workflow_helpers import dry_run, jobs, planned, run

pytestmark = pytest.mark.xdist_group("small")

REPORT = {"report", "gate_run"}
FIGURES = REPORT | {"figures_of_mine"}
TABLES = FIGURES | {"tables_of_mine"}
DESCRIPTION = TABLES | {"describe"}
BOOTSTRAP = TABLES | {"bootstrap:1"}
PREDICTIONS = BOOTSTRAP | {"predict:ben", "predict:clinical"}
FILES = {"publish:ben", "publish:clinical"}


def fitting(model):
    return BOOTSTRAP | {f"fit:{model}", f"predict:{model}", f"publish:{model}"}


MERGE = fitting("ben") | {"merge:ben"}
CHAINS = MERGE | {"chain:ben:1", "chain:ben:2"}
DESIGN = CHAINS | {"design:ben"}
FILTER = DESIGN | DESCRIPTION
SPLIT = FILTER | fitting("clinical")
COHORT = SPLIT | {"cohort"}
REFIT = {"design:all:ben", "chain:all:ben:1", "chain:all:ben:2", "merge:all:ben", "fit:all:ben"}
REFIT |= {"fit:all:clinical", "publish_refit:ben", "publish_refit:clinical"}
BEN_FOLDS, CLINICAL_FOLDS = {"folds:cross_validation:ben:1"}, {"folds:cross_validation:clinical:1"}
FOLDS = PREDICTIONS | BEN_FOLDS | CLINICAL_FOLDS

ANALYSIS_KEYS = {
    "models": (["clinical", "ben", "ridge"], fitting("ridge")),
    "seed": (2, SPLIT),
    "missing_covariates": ("multiple", fitting("clinical")),
    "imputations": (3, fitting("clinical")),
    "subgroups": (["er"], FOLDS),
    "treatment": ("er", FOLDS),
    "leading_cause": ("all", TABLES),
    "gene_sets": ("patients.csv", DESCRIPTION),
    "note": ("A note.", REPORT),
    "refit_all": (True, TABLES | REFIT),
    "external": (["other"], PREDICTIONS | DESCRIPTION | {"cohort"}),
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
    "bootstrap.shards": (2, BOOTSTRAP | {"bootstrap:2"}),
    "bootstrap.seed": (2, BOOTSTRAP),
    "cross_validation.folds": (2, FOLDS),
    # Without folds, these three are only recorded.
    "cross_validation.models": (["clinical"], TABLES),
    "cross_validation.repeats": (2, TABLES),
    "cross_validation.shards": (2, TABLES),
    "cross_validation.group": (
        "site",  # `describe` compares the groups' scales
        PREDICTIONS
        | DESCRIPTION
        | {"folds:leave_group_out:ben:1", "folds:leave_group_out:clinical:1"},
    ),
    "figures.model": ("clinical", FIGURES),
    "figures.dpi": (80, FIGURES),
    "figures.forest_terms": (5, FIGURES),
    "figures.risk_groups": (2, PREDICTIONS | FILES),
}
OTHER_KEYS = {
    "cohorts.mine.transform": ("log2", COHORT),
    "cohorts.mine.genes.last": ("G9", COHORT),
    "cohorts.mine.outcome.unit": ("weeks", COHORT),
    "cohorts.mine.covariates.size.transform": ("none", fitting("clinical") | DESCRIPTION),
    "cohorts.mine.label": ("Leeds", FIGURES),
    "cohorts.mine.outcome.label": ("relapse", FIGURES | FILES),
    "cohorts.mine.population": ("adults", FIGURES | FILES),
    "cohorts.mine.outcome.origin": ("surgery", FIGURES | FILES),
    "cohorts.mine.covariates.size.label": ("tumour size", DESCRIPTION | {"publish:clinical"}),
    "models.ben.label": ("my genes", FIGURES | {"publish:ben"}),
    "models.ben.lambda1": (3, DESIGN),
    "models.ben.hyperprior_scale": (25, DESIGN),
    "models.ben.hyperprior": ("scaled", DESIGN),
    "models.ben.large_effects": (4, DESIGN),
    "models.ben.scaling": ("robust", DESIGN),
    "models.ben.prior": ("exact", DESIGN),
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
    assert planned(folder, changed(config, key, value)) == expected


def test_a_new_analysis_leaves_the_other_alone(small):
    folder, config = small
    config = merged(config, {"run": ["mine", "second"], "analyses": {"second": {"cohort": "mine"}}})
    output = dry_run(folder, config)
    assert (
        "analysis=second" in output
        and "analysis=mine" not in output
        and "cohort" not in jobs(output)
    )


@pytest.fixture(scope="module")
def with_folds(small, tmp_path_factory):
    folder = tmp_path_factory.mktemp("with_folds")
    shutil.copytree(small[0], folder, dirs_exist_ok=True)
    config = changed(small[1], "analyses.mine.cross_validation.folds", 2)
    assert jobs(run(folder, config)) == FOLDS
    return folder, config


@pytest.mark.parametrize(
    ("key", "folds"),
    {
        "analyses.mine.evaluation.horizon_years": set(),
        "analyses.mine.evaluation.ibs_years": set(),
        "analyses.mine.figures.risk_groups": set(),
        "analyses.mine.bootstrap.replicates": set(),
        "analyses.mine.split.test_fraction": set(),
        "analyses.mine.sampler.chains": BEN_FOLDS,
        "analyses.mine.filter.top": BEN_FOLDS,
        "analyses.mine.models": {"folds:cross_validation:ridge:1"},
        "cohorts.mine.covariates.size.transform": CLINICAL_FOLDS,
        "cohorts.mine.covariates.size.label": set(),
        "cohorts.mine.outcome.label": set(),
        "models.ben.label": set(),
    }.items(),
)
def test_a_config_change_with_folds(with_folds, key, folds):
    (folder, config), (value, expected) = with_folds, CASES[key]
    assert planned(folder, changed(config, key, value)) == expected | folds


@pytest.fixture
def sources(tmp_path, monkeypatch):
    """A copy of the project, from which the steps' code is hashed."""
    for part in ("scripts", "workflow", "stan", "config", "envs"):
        shutil.copytree(ROOT / part, tmp_path / part, ignore=shutil.ignore_patterns("*.pyc"))
    monkeypatch.setattr(code_hash, "ROOT", tmp_path)
    monkeypatch.setattr(code_hash, "LIBRARY", tmp_path / "scripts/bencox")
    for name in ("_read", "code_of"):
        monkeypatch.setattr(code_hash, name, cache(getattr(code_hash, name).__wrapped__))
    return tmp_path


@pytest.mark.parametrize(
    ("file", "expected"),
    {
        "scripts/bencox/figures/style.py": FIGURES,
        "scripts/bencox/evaluation/calibration.py": BOOTSTRAP,
        # Every fit, design and fold imports the one `fit`, and with it all the code that fits.
        "scripts/bencox/sampling/diagnostics.py": SPLIT - {"describe"} | FOLDS,
        "scripts/bencox/pipeline/steps/merge.py": MERGE,
        "scripts/bencox/cli/commands.py": set(),
        "workflow/report/report.html": REPORT,
        "stan/kernel/tiles.hpp": CHAINS | BEN_FOLDS | {"compile_model"},
    }.items(),
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_code_change(with_folds, sources, file, expected):
    (sources / file).write_text((sources / file).read_text() + "edited = True\n")
    assert planned(*with_folds) == expected


def test_a_reworded_error_reruns_nothing(with_folds, sources):
    file = sources / "scripts/bencox/prepare/split.py"
    assert "Use fewer folds." in file.read_text()
    file.write_text(file.read_text().replace("Use fewer folds.", "Ask for fewer."))
    assert planned(*with_folds) == set()


def edit_a_value(folder):
    table = simulated_table()
    table.loc[5, "G5"] += 1
    table.to_csv(folder / "patients.csv", index=False)


def test_an_edited_input_file(copy):
    assert planned(*copy) == set()
    (copy[0] / "patients.csv").touch()
    assert planned(*copy) == set()
    edit_a_value(copy[0])
    assert planned(*copy) == COHORT


@pytest.fixture
def without_chains(copy):
    """As `merge` leaves a fit whose chains are large."""
    work = copy[0] / "results/mine/work/holdout/ben/all"
    shutil.rmtree(work / "design")
    for chain in (1, 2):
        (work / f"chain{chain}.pickle").unlink()
    return copy


def test_deleted_chains_are_not_missed(without_chains):
    folder, config = without_chains
    assert planned(folder, config) == set()
    assert planned(folder, changed(config, "analyses.mine.sampler.keep", 100)) == fitting("ben")


@pytest.mark.parametrize(
    "key",
    [
        "models.ben.lambda1",
        "analyses.mine.filter.top",
        "analyses.mine.split.test_fraction",
        "analyses.mine.seed",
        "analyses.mine.sampler.seed",
        "analyses.mine.sampler.warmup",
        "analyses.mine.sampler.chains",
        "cohorts.mine.transform",
    ],
)
def test_a_change_is_noticed_without_the_chains(without_chains, key):
    (folder, config), (value, expected) = without_chains, CASES[key]
    assert planned(folder, changed(config, key, value)) == expected | DESIGN


def test_a_cohort_that_an_earlier_run_read_again_is_noticed_without_the_chains(without_chains):
    edit_a_value(without_chains[0])
    run(*without_chains, "data")
    assert planned(*without_chains) == SPLIT - {"describe"}


def test_stan_code_is_noticed_without_the_chains(without_chains, sources):
    (sources / "stan/kernel/tiles.hpp").write_text("edited")
    assert planned(*without_chains) == DESIGN | {"compile_model"}


def test_named_targets_build_their_part(small, tmp_path):
    folder, config = small
    shutil.copy(folder / "patients.csv", tmp_path)
    assert planned(tmp_path, config, "data") == {"cohort", "describe", "data"}
    assert not planned(tmp_path, config, "models") & {"predict:ben", "report"}
    assert not planned(tmp_path, config, "tables") & {"figures_of_mine", "report"}
    assert not planned(tmp_path, config, "figures") & {"report"}
