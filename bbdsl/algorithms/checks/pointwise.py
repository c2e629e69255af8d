"""Checks that a prediction does not depend on the other points in its batch.

Stability is about the prediction at one point. A predictor that centres, ranks or smooths its batch can
hide a move that each point would show alone.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from attrs import evolve, frozen

from bbdsl.algorithms.checks.fitted import FittedRound
from bbdsl.algorithms.kinds import AS_A_ROUND
from bbdsl.algorithms.outputs import ROUNDING, Predictions, differ_beyond_rounding
from bbdsl.errors import FitError
from bbdsl.rows import Rows

Predict = Callable[[Rows], Predictions]
# A batch and a single point go through different sums, often in float32.
_OF_A_VALUE, _OF_THE_SPREAD = 1e-5, 1e-4
# Rounding moves a value by a few steps of its number format, or else by little of the spread.
_STEPS, _MOST_OF_THE_SPREAD = 16, 0.05
_ENOUGH_POINTS = 50
_POINTS_ALONE = 8
_NEW_CODES = (
    " Categories that the fit never saw are numbered within their batch, so before you read `cat.codes`, "
    "give the points the fit's own list with `cat.set_categories`."
)


def check_pointwise(fitted: FittedRound) -> None:
    """Raises if these predictions, made together, are not those of each point alone."""
    fitted = _as_a_batch(fitted)
    learner, model = fitted.learner, fitted.model

    def repeat(some: Rows) -> Predictions:
        if np.array_equal(learner.predict(model, fitted.points), fitted.predictions):
            return learner.predict(model, some)
        # It has a generator of its own, which has moved on.
        return learner.predict(learner.fit(model.rows, model.seed, model.own_seeds), some)

    def predict(some: Rows) -> Predictions:
        # Another seed for the global generators shows whether the predictor is random.
        return learner.predict(evolve(model, seed=model.seed ^ 1) if model.code else model, some)

    if learner.output != "vector":
        # A program must be run again for each prediction.
        probes = _POINTS_ALONE if model.code else 1
        negligible = 0.0 if learner.output == "labels" else learner.negligible
        batch = _Batch(fitted.points, fitted.predictions, model.rows, negligible)
        if cause := batch.dependence(probes, predict, repeat):
            has_new_codes = learner.dataset.x.has_categories and not learner.dataset.is_table
            raise FitError(
                f"What {learner.name} predicts at a point depends on the other points in its batch, so no "
                "certificate can speak of one prediction. Learn what is needed (means, ranks, categories) in "
                f"the fit, and apply it to each point by itself. {cause}{_NEW_CODES if has_new_codes else ''}"
            )


def _as_a_batch(fitted: FittedRound) -> FittedRound:
    """A round may ask at one point, but the user will ask at many."""
    batch = fitted.at_many_points() if len(fitted.points) == 1 else fitted
    if batch is fitted or not differ_beyond_rounding(batch.predictions[:1], fitted.predictions):
        return batch
    # It may have a generator of its own, of which only a first answer can be repeated.
    return batch.again(AS_A_ROUND) or fitted


@frozen
class _Batch:
    """Some points, and what one model predicted for them together."""

    points: Rows
    together: Predictions
    # Any other rows that it can predict.
    company: Rows
    negligible: float

    def dependence(self, probes: int, predict: Predict, repeat: Predict) -> str | None:
        """`predict` is that model's with new random draws, and `repeat` is with those of its first answer."""
        try:
            if (
                len(self.points) < 2
                or self._is_same_apart(probes, predict)
                or self._is_only_random(predict, repeat)
            ):
                return None
        except FitError as error:
            return f"It fails on fewer points: {error}"
        return "A point gets another prediction apart than it got among the others."

    def _is_same_apart(self, probes: int, predict: Predict) -> bool:
        count = len(self.points)
        places = np.unique(np.linspace(count - 1, 0, probes).astype(int))
        halves = [slice(count // 2), slice(count // 2, None)]
        # The halves take in every point, of which only a few may depend on the others.
        parts = [slice(at, at + 1) for at in places] + (halves if 1 < probes < count else [])
        # Every other point breaks up any run of points that belong together.
        parts += [slice(0, None, 2)] if count > 2 else []
        try:
            return all(self._agree(predict(self.points[part]), self.together[part]) for part in parts)
        except FitError:
            # Much code fails on a table of a few rows, and such a failure hides no move.
            return all(self._is_same_in_company(half, predict) for half in halves)

    def _is_same_in_company(self, part: slice, predict: Predict) -> bool:
        points = self.points[part]
        if len(points) < _ENOUGH_POINTS:
            points += self.company[:_ENOUGH_POINTS]
        return self._agree(predict(points)[: len(self.together[part])], self.together[part])

    def _is_only_random(self, predict: Predict, repeat: Predict) -> bool:
        """A random predictor gives each place in a batch its own draw, so the points here keep theirs."""
        if self._agree(predict(self.points), self.together):
            return False
        places = np.arange(len(self.points))
        is_kept = places % 2 == places[-1] % 2
        among_others = repeat(self.points[np.where(is_kept, places, places[-1])])
        return self._agree(among_others[is_kept], self.together[is_kept])

    def _agree(self, first: Predictions, second: Predictions) -> bool:
        if first.shape != second.shape:
            return False
        spread, magnitude = float(np.max(np.ptp(self.together, axis=0))), np.abs(second)
        # No step is larger than the least gap between two of the predictions.
        gaps = np.diff(np.sort(self.together, axis=0), axis=0)
        step = gaps.min(axis=0, where=gaps > 0, initial=np.inf)
        # Predictions that lie close together, far from zero, would otherwise all agree.
        most = np.maximum(_STEPS * step, _MOST_OF_THE_SPREAD * spread) + ROUNDING * magnitude
        tolerance = np.minimum(_OF_A_VALUE * magnitude, most) + _OF_THE_SPREAD * spread
        tolerance += 1e-12 * min(1.0, np.abs(self.together).max())
        return bool(np.all(np.abs(first - second) <= np.maximum(tolerance, self.negligible)))
