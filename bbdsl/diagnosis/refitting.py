"""Refits of this table's model, each compared with the full fit."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from bbdsl.algorithms.learner import Learner
from bbdsl.algorithms.outputs import Predictions
from bbdsl.claims.measures import Absolute, Measure
from bbdsl.rows import Rows
from bbdsl.runtime.refits import Refit, Refits

Positions = NDArray[np.int64]
Numbers = NDArray[np.float64]


@frozen(eq=False)
class Shift:
    """How one refit differs from the full fit."""

    # At the holdout: under the diagnosis's measure, and in the prediction's own units.
    distances: Numbers
    moves: Numbers
    # At the training rows that are watched, by their position.
    own_moves: dict[int, float]

    @property
    def root_mean_square(self) -> float:
        return root_mean_square(self.moves)


def root_mean_square(moves: Numbers) -> float:
    largest = float(moves.max())
    return largest and largest * float(np.sqrt(np.mean((moves / largest) ** 2)))


class Refitting:
    """A *unit* is what can be dropped: a row or, where the table has groups, a group."""

    def __init__(self, refits: Refits, learner: Learner, measure: Measure, watched: Sequence[int]) -> None:
        dataset = learner.dataset
        self.refits, self._measure, self._watched = refits, measure, list(watched)
        self._holdout = dataset.unlabeled
        self.table = Rows.between(0, dataset.labeled)
        self.unit_of_row = self.table.index if dataset.group_codes is None else dataset.group_codes
        self.units = dataset.groups or dataset.labeled
        self.failed = 0
        holdout = Rows.between(dataset.labeled, dataset.labeled + dataset.unlabeled)
        self.points = holdout + Rows(np.array(self._watched, np.int64))
        (self._full,) = refits.predict([Refit(self.table, self.points)])
        self._output = learner.output

    def without(self, parts: Sequence[Positions]) -> list[Shift | None]:
        """One refit for each part, which lacks those units. None where it failed."""
        return self._attempt([Refit(self._lacking(part), self.points) for part in parts])

    def shifts(self, refits: Sequence[Refit]) -> list[Shift]:
        """Of those that did not fail."""
        return [shift for shift in self._attempt(refits) if shift is not None]

    def _attempt(self, refits: Sequence[Refit]) -> list[Shift | None]:
        results = [fit.result for fit in self.refits.attempt(refits)]
        found = [self._shift(result) if isinstance(result, np.ndarray) else None for result in results]
        self.failed += found.count(None)
        return found

    def _lacking(self, part: Positions) -> Rows:
        kept = np.ones(self.units, bool)
        kept[part] = False
        return self.table[kept[self.unit_of_row]]

    def _shift(self, predictions: Predictions) -> Shift:
        holdout = self._holdout
        moves = np.nan_to_num(Absolute().distances(self._full, predictions, self._output), posinf=1.0)
        distances = self._measure.distances(self._full[:holdout], predictions[:holdout], self._output)
        own_moves = dict(zip(self._watched, moves[holdout:].tolist(), strict=True))
        return Shift(distances, moves[:holdout], own_moves)
