"""Gathers a run's record, in the order of the script and in bounded memory."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

import numpy as np

from bbdsl import limits
from bbdsl.algorithms.learner import Learner
from bbdsl.algorithms.outputs import Predictions
from bbdsl.algorithms.skill import Skill
from bbdsl.rows import Rows
from bbdsl.runtime.fits import Fit
from bbdsl.runtime.record import Baseline, ComparedRounds, Observation, RoundRecord, Shipped

# However large the holdout, this many comparisons are kept, since a found ε rests on them.
_ALWAYS_KEPT = 256
# Predictions whose relative difference is below this are one constant, computed in different orders.
_NOISE = 1e-13


class Recorder:
    def __init__(self, evidence: Iterable[str], learner: Learner | None) -> None:
        self.rounds: list[RoundRecord] = []
        self.comparisons: list[ComparedRounds] = []
        self.observations: dict[str, list[Observation]] = {name: [] for name in evidence}
        self.complete, self.refits_differ = True, False
        self.constancy = Constancy()
        self.score_range: tuple[float, float] | None = None
        self.shipped: Shipped | None = None
        self.warnings = Counter[str]()
        self._skill = None if learner is None else Skill(learner.dataset)
        self._last_points: Rows | None = None
        self._compared = self._distances = 0
        # The comparisons that the latest observation took, and who has shared them.
        self._span = (0, 0)
        self._shared_by: set[str] = set()

    def round(self, fit: Fit, predictions: Predictions | None, output: str, is_shipped: bool) -> None:
        self._shared_by.clear()
        self.warnings.update(fit.warnings)
        if fit.number <= limits.RECORDED_ROUNDS:
            sizes = len(fit.data), len(fit.points)
            self.rounds.append(
                RoundRecord(fit.number, fit.span.line, fit.seed, fit.int_seed, *sizes, fit.seconds)
            )
        else:
            self.complete = False
        if predictions is None or not len(predictions):
            return
        scores = predictions[:, -1] if output == "probabilities" and predictions.ndim > 1 else predictions
        low, high = self.score_range or (np.inf, -np.inf)
        self.score_range = min(low, float(scores.min())), max(high, float(scores.max()))
        if is_shipped:
            self.shipped = Shipped(fit.number, predictions, predictions.copy(), predictions.copy())
            # The claim is about this model, whatever its refits do.
            self.constancy = Constancy()
        if is_shipped or self.shipped is None:
            self.constancy.see(fit.points, predictions)
        if fit.points is not self._last_points:
            self._last_points = fit.points
            if self._skill is not None and not self._skill.has_enough:
                self._skill.add(output, fit.data, fit.points, predictions)

    @property
    def baseline(self) -> Baseline | None:
        found = None if self._skill is None else self._skill.baseline()
        return None if found is None else Baseline(*found)

    def comparison(self, first: Fit, second: Fit, distances: Predictions, is_pair: bool) -> None:
        shipped = self.shipped
        for side in (first, second):
            if is_pair and shipped is not None and isinstance(side.result, np.ndarray):
                np.minimum(shipped.low, side.result, out=shipped.low)
                np.maximum(shipped.high, side.result, out=shipped.high)
        self.refits_differ = self.refits_differ or not _agree(first, second)
        self._compared += 1
        self._distances += len(distances)
        has_room = self._compared <= limits.RECORDED_COMPARISONS and (
            self._distances <= limits.RECORDED_DISTANCES or (shipped and self._compared <= _ALWAYS_KEPT)
        )
        if has_room:
            dropped = _first_dropped(first.data, second.data) if is_pair else None
            self.comparisons.append(ComparedRounds(first.number, second.number, is_pair, dropped, distances))
        else:
            self.complete = False

    def observation(self, name: str, value: float, stake: float | None, counted: bool) -> None:
        # One result that is observed into several evidence objects belongs to each of them.
        if self._span[1] < self._compared or name in self._shared_by or not self._shared_by:
            self._span = (self._span[1], self._compared)
            self._shared_by.clear()
        self._shared_by.add(name)
        if not self.observations[name]:
            self.observations[name] = self.observations.pop(name)
        kept, (start, end) = self.observations[name], self._span
        if counted and len(kept) < limits.RECORDED_ROUNDS:
            comparisons = tuple(self.comparisons[start:end]) if end <= len(self.comparisons) else None
            kept.append(Observation(value, stake, comparisons))
        elif counted:
            self.complete = False


class Constancy:
    """Watches whether a fit's predictions depend on the point."""

    def __init__(self) -> None:
        self._varies = self._flat_round = self._rounds_differ = False
        self._first: tuple[Rows, Predictions] | None = None
        self._several_point_sets = False

    def see(self, points: Rows, predictions: Predictions) -> None:
        if self._varies:
            return
        if len(predictions) > 1:
            self._varies = bool((abs(predictions - predictions[0]) > _NOISE * abs(predictions)).any())
            self._flat_round = self._flat_round or bool((points.index != points.index[0]).any())
        self._first = self._first or (points, predictions[0])
        if not self._rounds_differ:
            self._rounds_differ = not np.array_equal(predictions[0], self._first[1])
            self._several_point_sets = self._several_point_sets or points is not self._first[0]

    @property
    def constant(self) -> bool | None:
        if self._varies:
            return False
        # With one point a round, only equal predictions in all rounds can show it.
        return True if self._flat_round or (self._several_point_sets and not self._rounds_differ) else None


def _agree(first: Fit, second: Fit) -> bool:
    one, other = first.result, second.result
    return isinstance(one, np.ndarray) and isinstance(other, np.ndarray) and np.array_equal(one, other)


def _first_dropped(first: Rows, second: Rows) -> int | None:
    reduced, full = sorted((first.index, second.index), key=len)
    if len(full) == len(reduced):
        return None
    (differing,) = (full[: len(reduced)] != reduced).nonzero()
    return int(full[differing[0] if len(differing) else len(reduced)])
