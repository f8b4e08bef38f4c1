"""The compiled model's density, and its change of coordinates written out again."""

import json
import os
import subprocess

import numpy as np
import pandas as pd
from scipy import special

from bencox.fitting.likelihood import Design
from bencox.sampling import prior
from bencox.sampling.data_file import write_data_file
from bencox.sampling.design_file import write_matrix
from bencox.sampling.stan_data import stan_data
from bencox.studies.small_fits import spline_of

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
        self.matrix = folder / "design.bin"
        write_matrix(design, self.matrix)

    def __call__(self, points, threads=1, rounded=0):
        write_data_file(self.data | {"rounded": rounded}, self.matrix, self.file)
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
            logs, gamma, np.exp(-total / 2) * quantiles(self.spline, spread * genes, shape)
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
