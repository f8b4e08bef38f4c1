"""What a fit says of its large effects, on every route."""

import numpy as np
import pandas as pd
import pytest
from sksurv.util import Surv

import bencox
from bencox import BenCox, BencoxError
from bencox.fitting.stand_ins import stand_in_groups
from bencox.prepare.design import Design
from bencox.report.methods import describe_model
from bencox.sampling.candidates import Candidates
from bencox.settings.labels import Labels
from bencox.settings.models import Ben
from bencox.settings.plan import Plan
from bencox.survival.outcome import Outcome
from helpers import ROOT
from studies.simulate import simulate_genes, simulate_outcome

pytestmark = pytest.mark.filterwarnings("ignore::bencox.errors.BencoxWarning")
SHORT = {"random_state": 1, "verbose": False, "time_unit": "days", "chains": 2, "draws": 300}
SHORT |= {"continuations": 0, "variance_quantile": 0}


def simulated(gene=0.8, mutation=0.0):
    random = np.random.default_rng(3)
    x = pd.DataFrame(simulate_genes(random, 300, 150)).add_prefix("G")
    x["age"] = random.normal(60, 10, 300)
    for name in ("A_mut", "B_mut", "C_mut"):
        x[name] = (random.random(300) < 0.3).astype(int)
    time, event = simulate_outcome(random, (gene * x["G7"] + mutation * x["B_mut"]).to_numpy())
    return x, Surv.from_arrays(event, time)


def test_features_that_take_turns_form_a_group_and_those_that_add_up_do_not():
    random = np.random.default_rng(0)
    x = random.standard_normal((500, 6))
    x[:, 1:3] = x[:, :1] + 0.3 * x[:, 1:3]
    large = np.full((100, 3), -1)
    large[:50, 0], large[50:90, 0], large[90:, 0] = 0, 1, 3  # 3 takes turns, but is not correlated
    large[:97, 1] = 4
    large[10:50, 2], large[:5, 2] = 2, 5  # 2 is correlated, but comes together with 0
    probability = np.bincount(large[large >= 0]) / 100
    found = [
        (own["features"], own["probability"]) for own in stand_in_groups(large, probability, x)
    ]
    assert found == [([4], 0.97), ([0, 1], 0.9), ([2], 0.4), ([3], 0.1)]


@pytest.mark.parametrize("route", ["plain", "periods", "imputed", "studies", "entry", "horseshoe"])
def test_the_simulated_gene_and_mutation_are_found_with_their_sizes(route, binary, tmp_path):
    (x, y), given = simulated(mutation=-1.2), {}
    options = {"covariates": ["age"], "blocks": {"muts": {"kind": "mutation", "columns": "*_mut"}}}
    if route == "periods":
        options["periods"] = [2000]
    elif route == "imputed":
        x.loc[::4, "age"], options["imputations"] = np.nan, 2
    elif route == "studies":
        given["study"] = np.repeat(["a", "b", "c"], 100)
    elif route == "entry":
        given["entry"] = np.minimum(y["time"] - 1, 30) * (np.arange(300) % 2)
    elif route == "horseshoe":
        options["prior"] = {"muts": "horseshoe"}
    model = BenCox(**options, **SHORT).fit(x, y, **given)
    table = model.summary()
    large = table["probability_large"]
    assert large["G7"] > 0.99 and large.filter(regex=r"^G\d+$").drop("G7").max() < 0.5
    assert large.notna().equals(table["kind"] == "gene")
    assert table.loc["G7", "lower"] < 0.8 < table.loc["G7", "upper"]
    assert table.loc["muts:B", "lower"] < -1.2 < table.loc["muts:B", "upper"]
    assert large["muts:B"] > 2 * large["muts:A"]
    assert model.effect_sd_.loc["expression", "lower"] > 0.5, "it includes the large effect"
    assert model.inference_data_.posterior["large_terms"].shape[2] == 8
    model.save(tmp_path / "m.bencox")
    (kept,), (part,) = bencox.load_model(tmp_path / "m.bencox").components, model.model_.components
    assert kept.details["large_effects"] == part.details["large_effects"] != []


def test_without_them_the_same_effect_is_shrunk_and_has_no_probability(binary):
    x, y = simulated()
    table = BenCox(large_effects=0, **SHORT).fit(x.filter(like="G"), y).summary()
    assert table["probability_large"].isna().all() and table.loc["G7", "upper"] < 0.8


def test_the_default_follows_the_prior():
    most = [
        Ben(**given).large_effects
        for given in ({}, {"hyperprior": "scaled"}, {"prior": "horseshoe"}, {"large_effects": 3})
    ]
    assert most == [0, 8, 0, 3] and Ben(large_effects=3).hyperprior == "scaled"
    with pytest.raises(ValueError, match="need `hyperprior: scaled`"):
        Ben(hyperprior="half_cauchy", large_effects=3)


def test_cmdstan_says_what_to_set_and_that_is_enough():
    analysis = {"models": ["mine"], "sampler": {"engine": "cmdstan"}}
    config = {"models": {"mine": {"like": "ben_auto"}}, "analyses": {"demo": analysis}}
    with pytest.raises(BencoxError, match="`large_effects: 0` on the model mine"):
        Plan(config)["demo"]
    config["models"]["mine"]["large_effects"] = 0
    assert Plan(config)["demo"].model_plan("mine").method.large_effects == 0
    with pytest.raises(BencoxError, match="large_effects"):
        BenCox(engine="cmdstan").fit(*simulated())


def test_a_released_file_is_not_said_to_have_any():
    model = bencox.load_model(ROOT / "tests/compatibility/simulated.format2.bencox")
    assert model.settings["hyperprior"] == "scaled"
    assert "large effects" not in describe_model(model, Labels())


def test_one_outlying_patient_cannot_buy_a_large_effect():
    x = np.random.default_rng(1).uniform(size=(200, 3))
    x[0, 0], x[:, 1] = 50, np.arange(200) < 4
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    outcome = Outcome(np.arange(1.0, 201), np.ones(200, bool))
    slab = Candidates.of(Design(x, x[:, :0], outcome, np.zeros(200, int)), 8).slab
    assert slab == pytest.approx([1 / x[0, 0], 1 / 7, 0.35], rel=0.01)
