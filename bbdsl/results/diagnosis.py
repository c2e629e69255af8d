"""Why a model moves: which rows, and what retraining alone does. None of it is a guarantee."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from attrs import field, frozen
from numpy.typing import NDArray

from bbdsl.claims.measures import Measure
from bbdsl.results.provenance import Provenance
from bbdsl.runtime.record import Used


@frozen
class Influence:
    """What a refit without one row alone, or one group alone, did to the holdout's predictions."""

    # The position in the user's table of the row, or of the group's first row.
    row: int
    # The group's name, or None where rows are dropped one by one.
    group: object
    # The root mean square of the moves, and the largest. A change of label counts as 1.
    move: float
    largest_move: float
    # The share of the holdout that moved by more than the diagnosis's ε.
    moved: float
    # How far the prediction at the row's own x moved. None where that was not asked.
    own_move: float | None
    # Its move as a multiple of an ordinary row's or group's, and whether that marks it as a culprit.
    times_typical: float
    stands_out: bool
    # The row's cells that lie far outside the rest of their columns, by the column's name.
    odd_cells: Mapping[str, float] = field(factory=dict)


@frozen
class Cause:
    """What one kind of change did to the holdout's predictions, over a few refits."""

    refits: int
    # The root mean square of the moves, and the move that a share δ of predictions exceeded.
    move: float
    epsilon_at_delta: float
    # The share that moved by more than the diagnosis's ε.
    moved: float
    distances: NDArray[np.float64] = field(eq=False, repr=False)


@frozen(repr=False)
class Findings:
    # The most influential rows or groups that were found, largest first. Finding none proves nothing.
    rows: tuple[Influence, ...]
    # By "drop" (a random row or group), "seed", "order" (the same rows, shuffled) and "repeat" (no change).
    causes: Mapping[str, Cause]
    # Where none was given, the move that a share δ exceeded when a random row or group was dropped.
    epsilon: float
    epsilon_given: bool
    delta: float
    measure: Measure
    # The number of groups among the training rows, or 0.
    groups: int
    # Refits of the search that failed, as when a part held all of one class.
    failed: int
    # How many of the fits gave each of the algorithm's warnings.
    warnings: Mapping[str, int]


@frozen(repr=False)
class Diagnosis(Findings):
    used: Used
    facts: Provenance

    @property
    def culprits(self) -> tuple[Influence, ...]:
        return tuple(found for found in self.rows if found.stands_out)
