"""Choose a penalty by cross-validation within the training patients."""

from collections.abc import Sequence

import numpy as np

from bencox.arrays import Array
from bencox.model.fitted import Details
from bencox.prepare.design import Design
from bencox.prepare.split import fold_numbers
from bencox.settings.models import TUNING_FOLDS, Criterion
from bencox.survival.concordance import concordance
from bencox.survival.risk_sets import RiskSets


class Tuning:
    """Scores penalties, from the largest down."""

    def __init__(self, design: Design, seed: int, criterion: Criterion) -> None:
        patient = np.arange(len(design.outcome)) if design.patient is None else design.patient
        had_event = np.bincount(patient, design.outcome.event) > 0
        numbers = fold_numbers(had_event, TUNING_FOLDS, seed, repeat=0)[patient]
        self.design, self.criterion, self._everyone = design, criterion, design.risk_sets
        self.held_out = [numbers == fold for fold in range(1, TUNING_FOLDS + 1)]
        self.risk_sets = [  # of each fold's training patients
            RiskSets(design.outcome.take(~fold), design.baseline[~fold], design.ties)
            for fold in self.held_out
        ]
        self.scores: dict[str, list[float]] = {"penalty": [], "c_index": [], "deviance": []}

    def _c_index(self, etas: Sequence[Array]) -> float:
        """The mean over the folds where it is defined. Pairs are compared within a stratum."""
        values = []
        for fold, eta in zip(self.held_out, etas, strict=True):
            own, stratum = self.design.outcome.take(fold), self.design.baseline[fold]
            found = concordance(own.time, own.event, eta[fold], stratum=stratum, entry=own.entry)
            values.append(found[0])
        defined = [value for value in values if not np.isnan(value)]
        return float(np.mean(defined)) if defined else 0.5

    def _deviance(self, etas: Sequence[Array]) -> float:
        """What the held-out patients add to the partial likelihood (Verweij and van Houwelingen
        1993), times -2, per event. Their own risk sets would be too small to judge them by."""
        added = sum(
            self._everyone.log_likelihood(eta)[0] - training.log_likelihood(eta[~fold])[0]
            for fold, training, eta in zip(self.held_out, self.risk_sets, etas, strict=True)
        )
        return -2 * added / self.design.outcome.events

    def add(self, penalty: float, etas: Sequence[Array]) -> None:
        """`etas` holds, for each fold's fit, the linear predictors of all the patients."""
        self.scores["penalty"].append(float(penalty))
        self.scores["c_index"].append(self._c_index(etas))
        self.scores["deviance"].append(self._deviance(etas))

    @property
    def best(self) -> int:
        """The position of the best penalty so far. The larger one wins a tie."""
        if self.criterion == "deviance":
            return int(np.argmin(self.scores["deviance"]))
        return int(np.argmax(self.scores["c_index"]))

    def details(self) -> Details:
        penalty, warnings = self.scores["penalty"][self.best], []
        if self.best in (0, len(self.scores["penalty"]) - 1):
            edge = "largest" if self.best == 0 else "smallest"
            warnings.append(f"cross-validation chose the {edge} penalty tried, {penalty:.3g}")
        return Details(penalty=penalty, tuning=self.scores, warnings=warnings)
