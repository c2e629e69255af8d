"""Gathers a run's record, in the order of the script and in bounded memory."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from bbdsl import limits
from bbdsl.algorithms.outputs import Predictions
from bbdsl.rows import Rows
from bbdsl.runtime.fits import Fit
from bbdsl.runtime.record import Baseline, Comparisons, Observations, Rounds

if TYPE_CHECKING:
    from bbdsl.algorithms.learner import Learner

# The baseline is summed until it has seen this many sets of points, or this many points.
_BASELINE_ROUNDS = 40
_BASELINE_POINTS = 200


class Recorder:
    def __init__(self, evidence: Iterable[str], learner: Learner | None, details: bool) -> None:
        self.rounds, self.comparisons = Rounds(), Comparisons()
        self.observations = {name: Observations(self.comparisons) for name in evidence}
        self.complete = self.details = details
        self.baseline: Baseline | None = None
        self._learner = learner
        self._baselines_left = 0 if learner is None else _BASELINE_ROUNDS
        self._last_points: Rows | None = None
        self._compared = 0
        # The comparisons that the latest observation took, and who may still share them.
        self._span = (0, 0)
        self._shared_by: set[str] = set()
        self._varies = self._flat_round = self._rounds_differ = False
        self._first_prediction: bytes | None = None
        self._point_sets = 0

    def round(self, fit: Fit, succeeded: bool) -> None:
        self._shared_by.clear()
        if fit.number <= limits.RECORDED_ROUNDS:
            sizes = len(fit.data.index), len(fit.points.index)
            self.rounds.cells.fromlist([fit.span.line, fit.seed, fit.int_seed, *sizes])
            self.rounds.seconds.append(fit.seconds)
        else:
            self.complete = False
        if not succeeded or not len(fit.result):
            return
        if not self._varies:
            self._watch_constancy(fit)
        if fit.points is not self._last_points:
            self._last_points = fit.points
            self._point_sets += 1
            if self._baselines_left:
                self._add_baseline(fit)

    def _watch_constancy(self, fit: Fit) -> None:
        predictions = fit.result
        if len(predictions) > 1:
            self._varies = bool((predictions != predictions[0]).any())
            self._flat_round = self._flat_round or len(set(fit.points.index.tolist())) > 1
        if not self._rounds_differ:
            first = predictions[:1].tobytes()
            self._first_prediction = self._first_prediction or first
            self._rounds_differ = first != self._first_prediction

    @property
    def constant(self) -> bool:
        # With one point a round, only equal predictions in all rounds can show it.
        return not self._varies and (self._flat_round or (self._point_sets > 1 and not self._rounds_differ))

    def _add_baseline(self, fit: Fit) -> None:
        assert self._learner is not None
        self._baselines_left -= 1
        losses = self._learner.baseline_loss(fit.data, fit.points, fit.result)
        if losses is not None:
            old = self.baseline or Baseline(0.0, 0.0, 0)
            points = old.points + len(fit.points)
            self.baseline = Baseline(old.loss + losses[0], old.constant_loss + losses[1], points)
            if points >= _BASELINE_POINTS:
                self._baselines_left = 0

    def comparison(self, first: Fit, second: Fit, distances: Predictions) -> None:
        kept = self.comparisons
        start = len(kept.distances)
        end = start + len(distances)
        is_next = 5 * self._compared == len(kept.cells)
        self._compared += 1
        if is_next and self._compared <= limits.RECORDED_COMPARISONS and end <= limits.RECORDED_DISTANCES:
            kept.cells.fromlist([first.number, second.number, _dropped(first.data, second.data), start, end])
            kept.distances.frombytes(distances.tobytes())
        else:
            self.complete = False

    def observation(self, name: str, value: float, counted: bool) -> None:
        # One result that is observed into several evidence objects belongs to each of them.
        if self._span[1] < self._compared or name in self._shared_by or not self._shared_by:
            self._span = (self._span[1], self._compared)
            self._shared_by.clear()
        self._shared_by.add(name)
        kept = self.observations[name]
        if counted and len(kept.values) < limits.RECORDED_ROUNDS:
            kept.values.append(value)
            kept.spans.extend(self._span)
        elif counted:
            self.complete = False


def _dropped(first: Rows, second: Rows) -> int:
    full, reduced = first.index, second.index
    if len(full) < len(reduced):
        full, reduced = reduced, full
    if len(full) == len(reduced) + 1 and full.tobytes().startswith(reduced.tobytes()):
        return full.item(-1)
    return -1
