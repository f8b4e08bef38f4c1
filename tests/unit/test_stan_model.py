"""The fast model's density and gradient, against the plain reference model and closed forms."""

import json

import numpy as np
import pytest
from scipy import integrate, special, stats

from bencox.project import STAN
from bencox.sampling.build import compile_program
from stan_helpers import Fast, derivative, design_of, log_prob

pytestmark = pytest.mark.xdist_group("stan")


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
def test_density_and_gradient_match_the_reference_model(tmp_path, size):
    design, reference = design_of(45, 3, size=size), compile_program(STAN / "reference.stan")
    plain = {
        "n": 45,
        "p": 3,
        "X": design.features.tolist(),
        "y": design.outcome.time.tolist(),
        "delta": design.outcome.event.astype(int).tolist(),
    }
    (tmp_path / "plain.json").write_text(json.dumps(plain))
    fast, random = Fast(tmp_path, design), np.random.default_rng(0)
    points = [
        np.r_[penalties, 2 * random.standard_normal(3)]
        for penalties in ([0, 0], [2, -3], [3, 4], [7, 0.3], [5, -1])
    ]
    assert size == 1 or np.abs(design.features @ fast.natural(points[0])[2:]).max() > 1000
    values, gradients = fast(points)
    np.testing.assert_allclose(
        np.c_[fast(points, fused=1)], np.c_[values, gradients], rtol=1e-4, atol=1e-4 * size
    )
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
def test_exact_prior_with_covariates_and_strata_matches_quadrature(tmp_path, settings):
    design = design_of(90, 4, covariates=2, strata=3)
    fast, risk_sets = (
        Fast(tmp_path, design, prior="exact", **settings),
        design.risk_sets,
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
            stats.halfcauchy.logpdf(np.exp(logs), scale=fast.settings.hyperprior_scale) + logs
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


@pytest.mark.parametrize(("patients", "genes"), [(333, 33), (301, 450), (150, 900), (77, 1700)])
@pytest.mark.parametrize("fused", [0, 1])
def test_every_tiling_gives_the_same_gradient_on_any_number_of_threads(
    tmp_path, patients, genes, fused
):
    design = design_of(patients, genes, strata=2)
    fast, point = (
        Fast(tmp_path, design, lambda1=1e-9, lambda2=400.0),
        np.random.default_rng(2).standard_normal(genes),
    )
    value, gradient = fast(point, fused=fused)
    beta = fast.natural(point)[2:]  # a pure ridge prior, so beta is proportional to the point
    residuals = design.risk_sets.log_likelihood(design.features @ beta)[1]
    np.testing.assert_allclose(
        gradient[0], (residuals @ design.features - 400 * beta) * beta / point, atol=2e-4
    )
    for threads in (2, 3, 4):
        np.testing.assert_array_equal(
            np.c_[fast(point, threads=threads, fused=fused)], np.c_[value, gradient]
        )


@pytest.mark.parametrize(("patients", "genes"), [(333, 33), (150, 900), (77, 1700)])
@pytest.mark.parametrize("fused", [0, 1])
def test_the_rounded_copy_is_close_to_the_exact_one(tmp_path, patients, genes, fused):
    design = design_of(patients, genes, covariates=2, strata=2)
    design.features[:] *= np.geomspace(0.01, 2, genes)
    design.features[:, 1] = 0
    fast = Fast(tmp_path, design)
    point = np.r_[7, 2, np.random.default_rng(4).standard_normal(genes + 2)]
    exact, rounded = np.c_[fast(point)], np.c_[fast(point, rounded=1, fused=fused)]
    assert 0 < np.abs(rounded - exact).max() < 2e-3
    np.testing.assert_array_equal(np.c_[fast(point, threads=4, rounded=1, fused=fused)], rounded)


@pytest.mark.parametrize("fused", [0, 1])
@pytest.mark.parametrize(("genes", "threads"), [(450, 1), (900, 2), (1700, 4)])
def test_all_gradients_on_several_panels_match_the_plain_model(tmp_path, genes, threads, fused):
    """The exact prior in closed form, with its penalties learned, covariates and strata."""
    design = design_of(70, genes, covariates=2, strata=2)
    fast, random = Fast(tmp_path, design, prior="exact"), np.random.default_rng(5)

    def log_jacobian(point):
        """The map is triangular: the penalties come first, and each score has one coefficient."""
        steps = 1e-4 * np.vstack([np.eye(2, len(point)), np.arange(len(point)) >= 4])
        slopes = [
            (fast.natural(point + step) - fast.natural(point - step)) / 2e-4 for step in steps
        ]
        return np.linalg.slogdet([row[:2] for row in slopes[:2]])[1] + np.log(slopes[2][4:]).sum()

    def density(point):
        logs, gamma, beta = np.split(fast.natural(point), [2, 4])
        lambda1, lambda2 = np.exp(logs)
        constant = np.sqrt(2 * np.pi / lambda2) * special.erfcx(lambda1 / np.sqrt(2 * lambda2))
        return (
            design.risk_sets.log_likelihood(design.predictors @ np.r_[beta, gamma])[0]
            - (lambda1 * np.abs(beta) + lambda2 * beta**2 / 2 + np.log(constant)).sum()
            + stats.norm.logpdf(gamma, scale=2.5).sum()
            + (stats.halfcauchy.logpdf(np.exp(logs), scale=5) + logs).sum()
            + log_jacobian(point)
        )

    points = [
        np.r_[own, random.standard_normal(genes + 2)] for own in ([7, 0.1], [8, -0.3], [6, 2])
    ]
    values, gradients = fast(points, threads=threads, fused=fused)
    expected = np.array([density(point) for point in points])
    np.testing.assert_allclose(values - values[0], expected - expected[0], atol=0.01)
    coordinates = np.r_[0:4, random.integers(4, genes + 4, 20), genes + 3]
    for point, gradient in zip(points, gradients, strict=True):
        steps = 0.01 * np.eye(len(point))[coordinates]
        slopes = [(density(point + step) - density(point - step)) / 0.02 for step in steps]
        np.testing.assert_allclose(gradient[coordinates], slopes, rtol=3e-3, atol=0.02)
