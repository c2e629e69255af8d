"""What a run leaves behind. Two records are equal when all but their timings and waste are."""

from __future__ import annotations

from array import array
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from attrs import define, field, frozen
from numpy.typing import NDArray

from bbdsl.stats.evidence import Evidence


@frozen
class Used:
    """`labeled` and `unlabeled` are the rows taken, or the whole pool if it was read as a value."""

    fits: int = 0
    train: int = 0
    eval: int = 0
    labeled: int = 0
    unlabeled: int = 0


@frozen
class FailedRound:
    """`seed` is the int that the algorithm got. `rows` are the positions of the first training rows."""

    number: int
    line: int
    seed: int
    train: int
    rows: tuple[int, ...]
    message: str

    def __str__(self) -> str:
        rows = ", ".join("made" if row < 0 else str(row) for row in self.rows)
        more = ", ..." if self.train > len(self.rows) else ""
        return (
            f"{self.message}\nRound {self.number} (script line {self.line}, seed {self.seed}, "
            f"{self.train:,} training rows: {rows}{more}) failed."
        )


class RoundRecord(NamedTuple):
    number: int
    line: int
    xi: float
    seed: int
    train: int
    eval: int
    seconds: float


@define
class Rounds:
    """The first `limits.RECORDED_ROUNDS` rounds, numbered from 1."""

    # For each round: line, ξ, seed, training rows, evaluation points.
    cells: array[float] = field(factory=lambda: array("d"), repr=False)
    seconds: array[float] = field(factory=lambda: array("d"), eq=False, repr=False)

    def __len__(self) -> int:
        return len(self.seconds)

    def __getitem__(self, position: int) -> RoundRecord:
        position = range(len(self))[position]
        line, xi, seed, train, points = self.cells[5 * position : 5 * position + 5]
        return RoundRecord(
            position + 1, int(line), xi, int(seed), int(train), int(points), self.seconds[position]
        )

    def __iter__(self) -> Iterator[RoundRecord]:
        return map(self.__getitem__, range(len(self)))


class Comparison(NamedTuple):
    """One call of `unstable`, on the rounds with these numbers.

    `dropped` is the position of the last training row of one round, where the other trained on
    exactly the rest. A distance is `inf` where class labels differ or a round failed.
    """

    first: int
    second: int
    dropped: int | None
    distances: NDArray[np.float64]


@define
class Comparisons:
    """The calls of `unstable` in order, until `limits.RECORDED_COMPARISONS` or `RECORDED_DISTANCES`."""

    # For each call: the two rounds, the dropped row or -1, and where its distances start and end.
    cells: array[int] = field(factory=lambda: array("q"), repr=False)
    distances: array[float] = field(factory=lambda: array("d"), repr=False)

    def __len__(self) -> int:
        return len(self.cells) // 5

    def __getitem__(self, position: int) -> Comparison:
        position = range(len(self))[position]
        first, second, dropped, start, end = self.cells[5 * position : 5 * position + 5]
        return Comparison(
            first, second, None if dropped < 0 else dropped, np.array(self.distances[start:end])
        )

    def __iter__(self) -> Iterator[Comparison]:
        return map(self.__getitem__, range(len(self)))


class Observation(NamedTuple):
    """`comparisons` are those since the observation before, or None where they were not kept."""

    value: float
    comparisons: tuple[Comparison, ...] | None


@define
class Observations:
    """What one evidence object took in: at most its `trials`, and at most `limits.RECORDED_ROUNDS`."""

    comparisons: Comparisons = field(repr=False)
    values: array[float] = field(factory=lambda: array("d"), repr=False)
    # For each observation: where its comparisons start and end.
    spans: array[int] = field(factory=lambda: array("q"), repr=False)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, position: int) -> Observation:
        position = range(len(self))[position]
        start, end = self.spans[2 * position : 2 * position + 2]
        if end > len(self.comparisons):
            return Observation(self.values[position], None)
        return Observation(self.values[position], tuple(self.comparisons[i] for i in range(start, end)))

    def __iter__(self) -> Iterator[Observation]:
        return map(self.__getitem__, range(len(self)))


@frozen
class Baseline:
    """The summed loss of some rounds' predictions at labelled points, and that of the best constant."""

    loss: float
    constant_loss: float
    points: int


@frozen
class RunRecord:
    decision: bool
    # "end", "stop_rule", "train_budget", "eval_budget" or "data".
    ended_by: str
    used: Used
    # The first `limits.RECORDED_FAILURES` of the `failed_count` rounds that counted as moved.
    failed: tuple[FailedRound, ...]
    failed_count: int
    evidence: Mapping[str, Evidence]
    rounds: Rounds
    comparisons: Comparisons
    observations: Mapping[str, Observations]
    # Whether every round, comparison and observation is in this record.
    complete: bool
    # Whether the predictions were seen not to depend on the point.
    constant: bool
    baseline: Baseline | None
    # Fits that were started ahead of the stop. `used` and these together are within the budgets.
    discarded: Used = field(default=Used(), eq=False)
    # The number of rounds that were read from the journal, and the journal, if one was kept.
    resumed: int = field(default=0, eq=False)
    journal: Path | None = field(default=None, eq=False)
