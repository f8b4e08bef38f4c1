"""The compiled model's density, and its change of coordinates written out again."""

import json
import subprocess

import numpy as np
import pandas as pd
from scipy import special, stats

from bencox.prepare.design import Design
from bencox.sampling import prior_table as prior
from bencox.sampling.build import compile_engine
from bencox.sampling.chain import run_chain
from bencox.sampling.draws import merge_chains
from bencox.sampling.mixing import median_rhat_and_ess
from bencox.sampling.problem import make_problem
from bencox.settings.analyses import ChainSettings
from bencox.settings.models import Ben
from bencox.survival.outcome import Outcome

TO_POWERS = np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]]) / 6


def quantiles(spline, scores, shape):
    """The prior's quantiles at scale 1, from its spline."""
    position = min(max((shape - prior.SHAPE_START) / prior.SHAPE_STEP, 0), prior.SHAPE_CELLS)
    cell = min(int(position), prior.SHAPE_CELLS - 1)
    curve = spline[:, cell : cell + 4] @ ((position - cell) ** np.arange(4) @ TO_POWERS)
    a, b, c, d = TO_POWERS @ np.array([curve[k : k + prior.SCORE_CELLS] for k in range(4)])
    shifted = np.abs(scores) + prior.SCORE_PIVOT
    along = (1 - prior.SCORE_PIVOT / shifted) / prior.SCORE_STEP
    piece = np.minimum(along.astype(int), prior.SCORE_CELLS - 1)
    t = along - piece
    height = a[piece] + t * (b[piece] + t * (c[piece] + t * d[piece]))
    return np.copysign(height * shifted**2, scores)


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
        Outcome(tied_times, random.random(patients) < 0.6),
        random.integers(strata, size=patients),
    )


def log_prob(binary, data_file, points):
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
    )
    found = pd.read_csv(folder / "lp.csv", comment="#").to_numpy()
    return found[:, 0], found[:, 1:]


class Fast:
    """The fast model, with its change of coordinates written out again."""

    def __init__(self, folder, design, **settings):
        self.settings, self.file = Ben(**settings), folder / "fast.json"
        self.spline, terms = (
            prior.tabulate(self.settings.prior_of("expression")),
            [""] * len(design.penalised),
        )
        self.problem = make_problem(design, terms, self.settings, folder / "design.bin")
        self.data = self.problem.data

    def __call__(self, points, **changes):
        self.file.write_text(json.dumps(self.problem.stan_data() | changes))
        return log_prob(compile_engine("cmdstan"), self.file, points)

    def natural(self, point):
        """(log lambda1, log lambda2, gamma, beta)."""
        data, free = self.data, sum(self.data["learned"])

        def excess(shape):
            return np.log1p(data["peak_excess"] / np.cosh(shape / 2))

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
            logs, gamma, np.exp(-total / 2) * quantiles(self.spline, spread * genes, shape)
        ]

    def jacobian(self, point, step=1e-4):
        sampled = np.r_[
            np.array(self.data["learned"], bool), np.ones(len(self.natural(point)) - 2, bool)
        ]
        return derivative(lambda at: self.natural(at)[sampled], point, step)

    def log_jacobian(self, point):
        return np.linalg.slogdet(self.jacobian(point))[1]


def sample(problem, chains=2, **settings):
    settings = ChainSettings(**{"warmup": 200, "draws": 500, "seed": 1, **settings})
    return merge_chains(
        [run_chain(problem, settings, "all", k + 1) for k in range(chains)], problem
    )


def derivative(function, point, step=1e-3):
    return np.array(
        [
            (function(point + e) - function(point - e)) / (2 * step)
            for e in step * np.eye(len(point))
        ]
    )


def assert_same_posterior(ours, theirs):
    """Two sets of draws (chains x draws x parameters) differ by no more than Monte Carlo error,
    in every parameter's mean and in its mean distance from that."""
    centre = np.concatenate([own.mean(axis=1) for own in (ours, theirs)]).mean(axis=0)
    for first, second in ((ours, theirs), (np.abs(ours - centre), np.abs(theirs - centre))):
        variance = sum(
            own.var(axis=(0, 1)) / median_rhat_and_ess(own.transpose(2, 0, 1))[:, 2]
            for own in (first, second)
        )
        z = (first.mean(axis=(0, 1)) - second.mean(axis=(0, 1))) / np.sqrt(variance)
        assert np.abs(z).max() < stats.norm.isf(1e-4 / len(z))
        assert len(z) < 100 or np.sqrt((z**2).mean()) < 1.25
