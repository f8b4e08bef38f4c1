"""Compare ways to pool real studies: ./run benchmark-studies. See docs/evidence.md."""

import argparse
import tempfile
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from sksurv.util import Surv
from threadpoolctl import threadpool_limits

from bencox import BenCox
from bencox.arrays import Array
from bencox.files import write_tsv
from bencox.prepare.design import Design
from bencox.prepare.ranks import learn_ranks
from bencox.prepare.split import fold_numbers
from bencox.sampling.build import compile_engine
from bencox.sampling.draws import import_arviz
from bencox.survival.concordance import concordance
from bencox.survival.cox import fit_cox
from bencox.survival.outcome import Outcome
from bencox.survival.risk_sets import RiskSets
from contenders import run_glmnet
from environments import glmnet_rscript
from real_methods import cpu_seconds

# Each disease's folder, and its tables' last clinical column. ICGCSEQ repeats ICGCMICRO's patients.
DISEASES, REPEATED, FOLDS = {"pancreas": "N_stage", "ovarian_wide": "pfs_event"}, "ICGCSEQ", 5
Scorer = Callable[["Studies", Array, Array], Array]  # given masks of who trains and who is scored


class Studies:
    def __init__(self, folder: Path) -> None:
        files = {
            file.name.removesuffix(".csv.gz"): file for file in sorted(folder.glob("*.csv.gz"))
        }
        tables = {name: pd.read_csv(file) for name, file in files.items() if name != REPEATED}
        table = pd.concat(tables).dropna(subset=["time", "event"])
        self.study = table.index.get_level_values(0).to_numpy(str)
        self.x = table.iloc[:, table.columns.get_loc(DISEASES[folder.name]) + 1 :].reset_index(
            drop=True
        )
        self.outcome = Outcome(table["time"].clip(0.5).to_numpy(), table["event"].to_numpy() == 1)
        self.y = Surv.from_arrays(self.outcome.event, self.outcome.time)

    def scaled(self, ranks: bool) -> Array:
        """Within each study, as one who pools by hand would. A gap is the study's average."""
        found = np.zeros(self.x.shape, np.float32)
        for rows in self.x.groupby(self.study).indices.values():
            own = self.x.iloc[rows]
            varying = np.flatnonzero((own.count() >= 10) & (own.std() > 0))
            own = own.iloc[:, varying]
            z = (
                learn_ranks(own.to_numpy()).apply(own.to_numpy())
                if ranks
                else (own - own.mean()) / own.std()
            )
            found[np.ix_(rows, varying)] = np.nan_to_num(z)
        return found


load = cache(Studies)
ben_auto = partial(BenCox, time_unit="days", random_state=1, n_jobs=1, verbose=False)


def hierarchical(data: Studies, train: Array, test: Array) -> Array:
    model = ben_auto().fit(data.x[train], data.y[train], study=data.study[train])
    return model.predict(data.x[test], data.study[test])


def _single(x: Array, data: Studies, train: Array, test: Array, by_study: bool) -> Array:
    """The genes are scaled already, so the coefficients apply to them as they are."""
    genes = pd.DataFrame(x[:, x[train].any(axis=0)]).add_prefix("gene")
    frame = genes.assign(study=data.study) if by_study else genes
    model = ben_auto(scaling="standard", strata=["study"] if by_study else None)
    return (genes[test] @ model.fit(frame[train], data.y[train]).coef_).to_numpy()


def pooled(data: Studies, train: Array, test: Array) -> Array:
    """One set of effects, with a baseline for each study."""
    return _single(data.scaled(ranks=True), data, train, test, by_study=True)


def averaged(data: Studies, train: Array, test: Array) -> Array:
    """Each training study's own model, weighted by its events."""
    x, each = (
        data.scaled(ranks=True),
        [train & (data.study == own) for own in np.unique(data.study[train])],
    )
    scores = [_single(x, data, own, test, by_study=False) for own in each]
    return np.average(scores, axis=0, weights=[data.outcome.event[own].sum() for own in each])


def alone(data: Studies, train: Array, test: Array) -> Array:
    """Each study's patients by a model of that study alone."""
    scores = np.zeros(len(test))
    for own in (data.study == name for name in np.unique(data.study)):
        model = ben_auto(standardise="model").fit(data.x[own & train], data.y[own & train])
        scores[own & test] = model.predict(data.x[own & test])
    return scores[test]


def glmnet(ranks: bool, data: Studies, train: Array, test: Array) -> Array:
    x, none = data.scaled(ranks), np.zeros((train.sum(), 0))
    outcome = data.outcome.take(np.flatnonzero(train))
    design = Design(x[train], none, outcome, np.zeros(len(none), int), study=data.study[train])
    with tempfile.TemporaryDirectory() as scratch:
        run_glmnet(design, Path(scratch), alpha=0)
        return x[test] @ np.fromfile(Path(scratch, "beta.f64"))


METHODS: dict[str, Scorer] = {
    "ben_auto": hierarchical,
    "pooled": pooled,
    "glmnet_ranks": partial(glmnet, True),
    "glmnet_z_scores": partial(glmnet, False),
    "averaged": averaged,
    "alone": alone,
}
# By disease and design. A wide fit is dear, so the ovarian studies are only left out.
PLAN = {
    ("ovarian_wide", "left_out"): list(METHODS)[:4],
    ("pancreas", "left_out"): list(METHODS)[:5],
    ("pancreas", "own_patients"): ["ben_auto", "alone"],
}


def _folds(data: Studies, design: str) -> Array:
    if design == "left_out":
        return data.study
    return fold_numbers(data.outcome.event, FOLDS, 1, study=data.study).astype(str)


def run_fold(folder: Path, design: str, method: str, fold: str, file: Path) -> None:
    """Each result is a file of its own, so that an interrupted run goes on where it stopped."""
    if file.exists():
        return
    test = _folds(data := load(folder), design) == fold
    import_arviz()
    started = cpu_seconds()
    with threadpool_limits(1), warnings.catch_warnings(record=True) as said:
        scores = METHODS[method](data, ~test, test)
    about = {
        "cpu_seconds": cpu_seconds() - started,
        "converged": not any("did not converge" in str(own.message) for own in said),
    }
    write_tsv(
        pd.DataFrame({"row": np.flatnonzero(test), "score": scores, "fold": fold, **about}), file
    )
    print(f"{file.stem}: {about['cpu_seconds']:.0f} s", flush=True)


def summarise(data: Studies, rows: pd.DataFrame) -> dict[str, float]:
    """C is from pairs of one study and fold, and weighted by the studies' events. The slope is that
    of one Cox model, with a baseline for each."""
    rows, outcome = rows.sort_values("row"), data.outcome
    score, part = rows["score"].to_numpy(), pd.factorize(data.study + rows["fold"].to_numpy(str))[0]
    each = [data.study == name for name in np.unique(data.study)]
    c = [
        concordance(outcome.time[own], outcome.event[own], score[own], stratum=part[own])[0]
        for own in each
    ]
    folds = rows.drop_duplicates("fold")
    return {
        "c_index": np.average(c, weights=[outcome.event[own].sum() for own in each]),
        "slope": fit_cox(score[:, None], RiskSets(outcome, part, "efron"))[0][0],
        "cpu_seconds": folds["cpu_seconds"].mean(),
        "converged": folds["converged"].mean(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--studies", type=Path, required=True, help=f"holds {' and '.join(DISEASES)}"
    )
    parser.add_argument("--jobs", type=int, default=2, help="fits at a time, on one core each")
    parser.add_argument("--output", type=Path, default=Path("results/benchmark_studies"))
    options = parser.parse_args()
    glmnet_rscript()
    compile_engine("native")
    files = {
        (disease, design, method): {
            fold: options.output / "work" / f"{disease}.{design}.{method}.{fold}.tsv"
            for fold in np.unique(_folds(load(options.studies / disease), design))
        }
        for (disease, design), methods in PLAN.items()
        for method in methods
    }
    with ProcessPoolExecutor(options.jobs) as pool:
        tasks = [
            pool.submit(run_fold, options.studies / disease, design, method, fold, file)
            for (disease, design, method), own in files.items()
            for fold, file in own.items()
        ]
        for task in tasks:
            task.result()
    rows = [
        dict(zip(("disease", "design", "method"), key, strict=True))
        | summarise(
            load(options.studies / key[0]),
            pd.concat(pd.read_csv(file, sep="\t") for file in own.values()),
        )
        for key, own in files.items()
    ]
    write_tsv(table := pd.DataFrame(rows), options.output / "summary.tsv")
    print(table.round(3).to_string(index=False))


if __name__ == "__main__":
    main()
