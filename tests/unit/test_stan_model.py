"""The fast model's density and gradient, against the plain reference model and closed forms."""

import json
import os
import subprocess

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, special, stats

from bencox.fitting.likelihood import Design, RiskSets
from bencox.project import STAN
from bencox.sampling import prior
from bencox.sampling.build import compile_program
from bencox.sampling.stan_data import stan_data, write_data_file, write_matrix
from bencox.studies.small_fits import sample, spline_of

pytestmark = pytest.mark.xdist_group("stan")


def design_of(patients, genes, covariates=0, strata=1, size=1.0):
    random = np.random.default_rng(genes)
    x = (
        (size * random.standard_normal((patients, genes + covariates)))
        .astype(np.float32)
        .astype(float)
    )
    tied_times = random.integers(1, patients // 3, patients).astype(float)
    return Design(
        x[:, :genes],
        x[:, genes:],
        tied_times,
        random.random(patients) < 0.6,
        random.integers(strata, size=patients),
    )


def log_prob(binary, data_file, points, threads=1):
    """The log density and its gradient at each unconstrained point."""
    folder = data_file.parent
    (folder / "points.json").write_text(json.dumps({"params_r": np.atleast_2d(points).tolist()}))
    arguments = (
        f"log_prob unconstrained_params={folder}/points.json data file={data_file} output"
        f" file={folder}/lp.csv sig_figs=17"
    )
    subprocess.run(
        [binary, *arguments.split()],
        check=True,
        capture_output=True,
        env=os.environ | {"BENCOX_CHAIN_THREADS": str(threads)},
    )
    found = pd.read_csv(folder / "lp.csv", comment="#").to_numpy()
    return found[:, 0], found[:, 1:]


class Fast:
    """The fast model, with its change of coordinates written out again."""

    def __init__(self, binary, folder, design, **settings):
        self.settings = {"prior": "mixture", "hyperprior_scale": 5, **settings}
        self.binary, self.file, self.spline = (
            binary,
            folder / "fast.json",
            spline_of(self.settings["prior"]),
        )
        self.data = stan_data(design, self.settings, self.spline)
        write_matrix(design, folder / "design.bin")
        write_data_file(self.data, folder / "design.bin", self.file)

    def __call__(self, points, threads=1):
        return log_prob(self.binary, self.file, points, threads)

    def natural(self, point):
        """(log lambda1, log lambda2, gamma, beta)."""
        data, free = self.data, sum(self.data["learned"])

        def excess(shape):
            return np.log1p(data["precision_bump"] / np.cosh(shape / 2))

        logs = np.where(data["learned"], point[0], np.log(data["fixed_penalties"]))
        if free == 2:
            shape = point[1] + np.logaddexp(0, point[0] - 4) * np.tanh(point[1])
            total = point[0] - excess(shape)
            logs = np.array(
                [
                    (np.log(2) + total + special.log_expit(shape)) / 2,
                    total + special.log_expit(-shape),
                ]
            )
        lasso = 2 * logs[0] - np.log(2)
        shape, total, (each, share) = (
            lasso - logs[1],
            np.logaddexp(lasso, logs[1]),
            data["information"],
        )
        spread = np.sqrt(1 - share + share**2 / (share + each * np.exp(-total - excess(shape))))
        clinical, genes = np.split(point[free:], [data["covariates"]])
        gamma = (
            data["covariate_centre"]
            + np.reshape(data["covariate_whitening"], (len(clinical),) * 2) @ clinical
        )
        return np.r_[
            logs, gamma, np.exp(-total / 2) * prior.quantiles(self.spline, spread * genes, shape)
        ]

    def jacobian(self, point, step=1e-4):
        sampled = np.r_[
            np.array(self.data["learned"], bool), np.ones(len(self.natural(point)) - 2, bool)
        ]
        return derivative(lambda at: self.natural(at)[sampled], point, step)

    def log_jacobian(self, point):
        return np.linalg.slogdet(self.jacobian(point))[1]


def derivative(function, point, step=1e-3):
    return np.array(
        [
            (function(point + e) - function(point - e)) / (2 * step)
            for e in step * np.eye(len(point))
        ]
    )


def marginal_reference(binary, data_file, natural):
    """The reference's log density and gradient with z integrated out, one factor at a time."""
    logs, beta = natural[:2], natural[2:]
    genes, grid = len(beta), np.arange(-25, 12, 0.1)
    centre = np.log(np.abs(beta)) - logs[0]
    points = [
        np.r_[beta, centre + shift * np.eye(genes)[j], logs] for j in range(genes) for shift in grid
    ]
    values, gradients = log_prob(binary, data_file, [np.r_[beta, centre, logs], *points])
    changes = (values[1:] - values[0]).reshape(genes, -1)
    weights = special.softmax(changes, axis=1).ravel()
    gradient = gradients[0] + weights @ (gradients[1:] - gradients[0])
    return (
        values[0] + special.logsumexp(changes, axis=1).sum(),
        np.r_[gradient[-2:], gradient[:genes]],
    )


@pytest.mark.parametrize("size", [1, 2000], ids=["ordinary", "extreme linear predictors"])
def test_density_and_gradient_match_the_reference_model(binary, tmp_path, size):
    design, reference = design_of(45, 3, size=size), compile_program(STAN / "reference.stan")
    plain = {
        "n": 45,
        "p": 3,
        "X": design.genes.tolist(),
        "y": design.time.tolist(),
        "delta": design.event.astype(int).tolist(),
    }
    (tmp_path / "plain.json").write_text(json.dumps(plain))
    fast, random = Fast(binary, tmp_path, design), np.random.default_rng(0)
    points = [
        np.r_[penalties, 2 * random.standard_normal(3)]
        for penalties in ([0, 0], [2, -3], [3, 4], [7, 0.3], [5, -1])
    ]
    assert size == 1 or np.abs(design.genes @ fast.natural(points[0])[2:]).max() > 1000
    values, gradients = fast(points)
    expected = []
    for point, gradient in zip(points, gradients, strict=True):
        value, by_natural = marginal_reference(
            reference, tmp_path / "plain.json", fast.natural(point)
        )
        expected.append(value + fast.log_jacobian(point))
        wanted = fast.jacobian(point) @ by_natural + derivative(fast.log_jacobian, point)
        np.testing.assert_allclose(gradient, wanted, rtol=1e-3, atol=1e-3 * size)
    np.testing.assert_allclose(
        values - values[-1], np.array(expected) - expected[-1], rtol=1e-6, atol=2e-4 * size**0.5
    )


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"lambda1": 3.0},
        {"lambda2": 40.0},
        {"lambda1": 3.08, "lambda2": 0.84},
        {"hyperprior_scale": 50},
    ],
    ids=str,
)
def test_exact_prior_with_covariates_and_strata_matches_quadrature(binary, tmp_path, settings):
    design = design_of(90, 4, covariates=2, strata=3)
    fast, risk_sets = (
        Fast(binary, tmp_path, design, prior="exact", **settings),
        RiskSets(design.time, design.event, design.stratum),
    )

    def density(point):
        logs, gamma, beta = np.split(fast.natural(point), [2, 4])
        lambda1, lambda2 = np.exp(logs)
        constant = (
            2
            * integrate.quad(
                lambda b: np.exp(-lambda1 * b - lambda2 * b**2 / 2), 0, np.inf, epsabs=1e-13
            )[0]
        )
        hyperprior = (
            stats.halfcauchy.logpdf(np.exp(logs), scale=fast.settings["hyperprior_scale"]) + logs
        )
        priors = (
            -lambda1 * np.abs(beta) - lambda2 * beta**2 / 2 - np.log(constant)
        ).sum() + stats.norm.logpdf(gamma, scale=2.5).sum()
        return (
            risk_sets.log_likelihood(design.predictors @ np.r_[beta, gamma])[0]
            + priors
            + hyperprior @ fast.data["learned"]
            + fast.log_jacobian(point)
        )

    points = (
        1.5 * np.random.default_rng(1).standard_normal((4, sum(fast.data["learned"]) + 6)) + 0.5
    )
    (values, gradients), expected = fast(points), np.array([density(point) for point in points])
    np.testing.assert_allclose(values - values[0], expected - expected[0], rtol=1e-6, atol=3e-4)
    np.testing.assert_allclose(gradients[0], derivative(density, points[0]), rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize(("patients", "genes"), [(333, 33), (301, 450), (77, 1700)])
def test_every_tiling_gives_the_same_gradient_on_any_number_of_threads(
    binary, tmp_path, patients, genes
):
    design = design_of(patients, genes, strata=2)
    fast, point = (
        Fast(binary, tmp_path, design, lambda1=1e-9, lambda2=400.0),
        np.random.default_rng(2).standard_normal(genes),
    )
    value, gradient = fast(point)
    beta = fast.natural(point)[2:]  # a pure ridge prior, so beta is proportional to the point
    residuals = RiskSets(design.time, design.event, design.stratum).log_likelihood(
        design.genes @ beta
    )[1]
    np.testing.assert_allclose(
        gradient[0], (residuals @ design.genes - 400 * beta) * beta / point, atol=2e-4
    )
    for threads in (2, 3, 4):
        np.testing.assert_array_equal(np.c_[fast(point, threads)], np.c_[value, gradient])


@pytest.mark.parametrize("shape", [-50, -8.1, -1.3, 0.1, 2.9, 11.1, 50])
def test_mixture_quantiles_match_adaptive_quadrature(shape):
    for score in (0.01, 0.7, 2.3, 6.1):
        size = prior.quantiles(spline_of("mixture"), np.array([score]), shape)[0]

        def tail(e, size=size):
            return np.exp(-e) * stats.norm.sf(
                size * np.sqrt(special.expit(shape) / e + special.expit(-shape))
            )

        found = integrate.quad(tail, 0, 200, points=[1e-4, 0.01, 1, 20], epsabs=0, limit=200)[0]
        assert stats.norm.isf(found) == pytest.approx(score, abs=1e-5)


@pytest.mark.parametrize("name", ["mixture", "exact"])
def test_quantiles_rise_with_the_score_and_reach_both_limits(name):
    scores = np.linspace(-59, 59, 2001)
    for shape in np.random.default_rng(3).uniform(-40, 40, 30):
        assert (np.diff(prior.quantiles(spline_of(name), scores, shape)) > 0).all()
    laplace = -np.sign(scores) * (np.log(2) + special.log_ndtr(-np.abs(scores))) / np.sqrt(2)
    np.testing.assert_allclose(
        prior.quantiles(spline_of(name), scores, -99), scores, rtol=1e-5, atol=1e-6
    )
    np.testing.assert_allclose(
        prior.quantiles(spline_of(name), scores, 99), laplace, rtol=1e-5, atol=1e-6
    )


def test_draws_match_a_posterior_integrated_on_a_grid(binary):
    design, grid = design_of(60, 1), np.linspace(-1.5, 1.5, 601)
    risk_sets = RiskSets(design.time, design.event)
    weights = special.softmax(
        [
            risk_sets.log_likelihood(design.genes[:, 0] * b)[0] - 4 * abs(b) - 9 * b**2 / 2
            for b in grid
        ]
    )
    draws = sample(binary, design, 1, {"prior": "exact", "lambda1": 4, "lambda2": 9}, draws=5000)
    assert draws.beta.mean() == pytest.approx(weights @ grid, abs=0.008)
    assert draws.beta.std() == pytest.approx(
        np.sqrt(weights @ grid**2 - (weights @ grid) ** 2), rel=0.05
    )
    assert not draws.statistics["diverging"].any()
    assert not np.array_equal(*draws.beta)


def test_a_running_chain_reports_its_progress(binary, monkeypatch, capsys):
    monkeypatch.setattr("bencox.sampling.progress.SECONDS_BETWEEN_REPORTS", 0.005)
    sample(binary, design_of(301, 450), 1, chains=1)
    printed = capsys.readouterr()
    assert " of 700 (" in printed.err and printed.err.endswith(" left\n")
    assert printed.out == ""
