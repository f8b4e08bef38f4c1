import re

import pytest
import yaml

from bencox.cli import main
from bencox.cli.launch import with_bundled_profile
from bencox.cohort.sources import download_of
from bencox.errors import BencoxError
from bencox.pipeline.resources import Size, chain_threads, memory_mb, minutes
from bencox.settings.files import check_config_file, with_line
from bencox.settings.plan import Plan
from bencox.settings.schema import SCHEMA_FILE, schema_text
from helpers import ROOT, read, table_cohort


def with_model(**model):
    return {"models": {"m": model}, "analyses": {"metabric": {"models": ["m"]}}}


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (
            {"defaults": {"sampler": {"chain": 2}}},
            "defaults.sampler: unknown key 'chain'. Did you mean 'chains'",
        ),
        ({"defaults": {"sampler": {"cores": 2}}}, "unknown key 'cores'. The keys there are"),
        (
            {"defaults": {"models": ["rigde"]}},
            "there is no model 'rigde'. Did you mean 'ridge'?",
        ),
        ({"defaults": {"seed": True}}, "defaults.seed: true is no number"),
        ({"defaults": {"sampler": 3}}, "defaults.sampler: 3 should be a section"),
        (
            {"defaults": {"external": [{"cohort": "a", "years": 3}]}},
            "external.0: unknown key 'years'",
        ),
        (
            {"cohorts": {"metabric": {"genes": {"first": "A"}}}},
            "metabric.genes: `last` is required",
        ),
        (
            {"cohorts": {"metabric": {"covariates": {"age": {"knot": 3}}}}},
            "covariates.age: unknown key 'knot'",
        ),
        (
            with_model(method="cox", causes={"cancer": {"gene": False}}),
            "m.causes.cancer: unknown key 'gene'",
        ),
        (with_model(method="bayes"), "models.m: there is no method 'bayes'"),
        (with_model(method="ben", lambda1=-1), "models.m.lambda1: -1 should be greater than 0"),
        ({"cohort": {}}, "the top level: unknown key 'cohort'"),
        ({"run": ["nope"]}, "there is no analysis 'nope'"),
        ({"analyses": {"a": {"cohort": "nope"}}}, "analyses.a.cohort: there is no cohort 'nope'"),
        ({"analyses": {"../a": {"cohort": "metabric"}}}, "'../a' is no valid name"),
        ({"defaults": {"models": ["nope"]}}, "there is no model 'nope'"),
        ({"defaults": {"split": {"test_fraction": 20}}}, "defaults.split.test_fraction: 20"),
        ({"cohorts": {"metabric": {"table": "x.csv"}}}, "exactly one source"),
        (
            {"cohorts": {"metabric": {"outcome": {"censored": ["1:deceased"]}}}},
            "in both `event` and `censored`",
        ),
        ({"cohorts": {"c": table_cohort("x.csv", genes="all")}}, "say which columns are genes"),
        ({"cohorts": {"a": {"like": "b"}, "b": {"like": "a"}}}, "in a circle"),
        (with_model(method="lasso", strata=["er"]), "lasso cannot fit strata"),
        (with_model(method="ridge", lambda1=3), "ridge does not take 'lambda1'"),
        (with_model(method="ben", genes=False), "needs genes or covariates"),
        (with_model(method="ben", strata=["age"]), "must be categorical"),
        (with_model(method="ben", covariates=["weight"]), "no covariate 'weight'"),
        (with_model(method="cox", causes={"cancer": {}}), "List the same causes"),
        (with_model(method="signature", of="ben"), "add 'ben' to `models`"),
        (with_model(method="signature", of="clinical"), "a model that has genes"),
        (
            {"analyses": {"metabric_clinical": {"external": ["gse7390"], "models": ["clinical"]}}},
            "supports none of its models. For clinical, declare the covariates 'nodes'",
        ),
        (
            {"analyses": {"metabric_clinical": {"cross_validation": {"group": "ER_STATUS"}}}},
            "stratified by the group",
        ),
    ],
)
def test_a_faulty_config_is_refused_by_name(config, message):
    with pytest.raises(BencoxError, match=re.escape(message)):
        Plan(config)


def test_every_shipped_analysis_and_the_starter_resolve():
    plan = Plan(yaml.safe_load((ROOT / "config/starter.yaml").read_text()))
    assert all(plan[name].resolved().models for name in plan.config.analyses)


def test_a_shipped_name_is_amended_and_like_follows_it():
    plan = Plan({"cohorts": {"metabric": {"cbioportal": {"archive": "http://127.0.0.1/a.tar.gz"}}}})
    ours, whole = plan["metabric"].cohort, plan["metabric_transcriptome"].cohort
    assert (ours.cbioportal.study, whole.cbioportal.profile) == (
        "brca_metabric",
        "mrna",
    )
    assert download_of(ours) == download_of(whole)


def test_values_from_the_command_line_get_their_types():
    settings = Plan(
        {
            "run": "demo",
            "defaults": {"seed": "7", "sampler": {"require_convergence": "False", "seed": "9"}},
        }
    )["demo"]
    assert (settings.seed("split"), settings.seed("sampler")) == (7, 9)
    assert settings.settings.sampler.require_convergence is False


def test_folds_always_filter_on_their_training_patients():
    analysis = Plan({})["metabric"]
    assert [
        analysis.filter_settings(split).patients for split in ("holdout", "repeat1_fold2", "group1")
    ] == ["all", "train", "train"]


def test_resources_follow_the_data(monkeypatch):
    analysis, small, wide = Plan({})["metabric"], Size(1903, 489), Size(1980, 20000)
    for kind in ("data", "chain", "merge", "model"):
        assert memory_mb(kind, wide, analysis) > memory_mb(kind, small, analysis)
    assert minutes("chain", wide, analysis) > 5 * minutes("chain", small, analysis)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(8), raising=False)
    assert [chain_threads(wide, analysis, cores) for cores in (2, 8, 64)] == [1, 2, 2]
    assert chain_threads(small, analysis, 8) == 1


def schema_keys(schema):
    for key, value in schema.get("properties", {}).items():
        yield from (key, *schema_keys(value))
    for part in schema.get("$defs", {}).values():
        yield from schema_keys(part)


def test_every_key_is_documented():
    words = set(
        re.findall(
            r"\w+", " ".join(re.findall(r"`[^`\n]+`", (ROOT / "config/README.md").read_text()))
        )
    )
    assert (
        set(schema_keys(yaml.safe_load((ROOT / "workflow/schemas/config.schema.yaml").read_text())))
        <= words
    )


def test_the_conda_environment_has_the_same_pins():
    *conda, pip = yaml.safe_load((ROOT / "envs/bencox.yaml").read_text())["dependencies"]
    assert set(pip["pip"]) <= set((ROOT / "envs/requirements.txt").read_text().split())
    # One file serves every platform, so it names what they share, and CmdStan brings a compiler.
    shared = set.intersection(
        *map(set, yaml.safe_load((ROOT / "envs/cmdstan.yaml").read_text()).values())
    )
    assert {own.replace("==", "=") for own in shared} == set(conda) - {"python=3.12", "pip"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"run: [a]\nanalyses:\n  a: {}\n  a: {}\n", "line 4: the key 'a' is on line 3 too"),
        (b"run: [a]\nnote: Zo\xeb\n", "line 2: this is not UTF-8"),
        (b"run: [a]\nnote: Run 2: again\n", "line 2: this is not valid YAML"),
        (b"", "holds no settings"),
    ],
)
def test_a_faulty_config_file_gets_one_line(tmp_path, capsys, content, message):
    (tmp_path / "c.yaml").write_bytes(content)
    assert main(["run", "--dry-run", "--configfile", str(tmp_path / "c.yaml")]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_merged_yaml_keys_are_no_repeats():
    assert check_config_file(ROOT / "config/studies.yaml") is None


def test_a_folder_is_no_table(tmp_path):
    with pytest.raises(BencoxError, match="cohorts.mine.table: .* is a folder"):
        read(table_cohort(tmp_path))


@pytest.mark.parametrize("spelling", [["--profile=slurm"], ["--profile", "slurm"]])
def test_the_bundled_profile_replaces_only_the_profiles_name(spelling):
    found = with_bundled_profile([*spelling, "--executor", "slurm"])
    assert found == ["--profile", str(ROOT / "workflow/profiles/slurm"), "--executor", "slurm"]


def test_the_schema_is_the_one_that_the_settings_generate():
    assert SCHEMA_FILE.read_text() == schema_text(), "run: python -m bencox.settings.schema"


@pytest.mark.parametrize(
    ("last_line", "message"),
    [
        ("      chain: 2", "line 6, analyses.mine.sampler: unknown key 'chain'"),
        (
            "      draws: many",
            "line 6, analyses.mine.sampler.draws: 'many' should be a valid integer",
        ),
        ("    models: [nope]", "line 6, analyses.mine.models: there is no model 'nope'"),
    ],
)
def test_a_fault_is_given_with_its_line(tmp_path, last_line, message):
    text = (
        f"analyses:\n  mine:\n    cohort: gse7390\n    sampler:\n      warmup: 100\n{last_line}\n"
    )
    (file := tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(BencoxError) as caught:
        Plan(yaml.safe_load(text))
    assert with_line(caught.value, [file]).startswith(f"{file}, {message}")


def test_the_papers_analysis_uses_cmdstan_and_still_takes_a_users_defaults():
    samplers = [Plan({})[name].sampler_settings("ben") for name in ("metabric", "demo")]
    assert [(own.engine, own.draws) for own in samplers] == [("cmdstan", 1000), ("native", 1500)]
    assert (
        Plan({"defaults": {"sampler": {"draws": 70}}})["metabric"].sampler_settings("ben").draws
        == 70
    )
