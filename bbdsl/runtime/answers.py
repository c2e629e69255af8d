"""Checks what the prover assumes of a prediction: that the rows, the seed and the point give one answer.

A predictor that draws random numbers can answer twice, and a script that holds both answers could keep
the calmer one.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable

import numpy as np

from bbdsl.algorithms.outputs import Predictions
from bbdsl.rows import Rows
from bbdsl.runtime.pairs import Side

# The oldest models are forgotten past this many answers. Each model counts as some, for its own memory.
_REMEMBERED = 4_000_000
_LEAST_OF_A_MODEL = 200

Differ = Callable[[Predictions, Predictions], bool]


class _Model:
    """Most models are asked once, so the answers are listed by point only when a point may come again."""

    def __init__(self, points: Rows, predictions: Predictions) -> None:
        self._points, self._predictions = points, predictions
        self._by_point: dict[Hashable, Predictions] = {}

    @property
    def weight(self) -> int:
        return _LEAST_OF_A_MODEL + self._predictions.size + len(self._by_point)

    def has_said(self, predictions: Predictions) -> bool:
        return predictions is self._predictions

    def contradicts(self, points: Rows, predictions: Predictions, differ: Differ) -> bool:
        if not self._by_point:
            self._first_answers(self._points, self._predictions)
        return differ(self._first_answers(points, predictions), predictions)

    def _first_answers(self, points: Rows, predictions: Predictions) -> Predictions:
        pairs = zip(_names(points), predictions, strict=True)
        return np.array([self._by_point.setdefault(name, answer) for name, answer in pairs])


class Answers:
    def __init__(self, differ: Differ) -> None:
        self._differ = differ
        self._models: dict[Hashable, _Model] = {}
        self._weight = 0

    def is_contradicted_by(self, side: Side) -> bool:
        """Takes in these predictions, and tells whether one is a second, different answer at its point."""
        points, predictions = side.points, side.predictions
        if predictions is None or not len(points):
            return False
        key = _identity(side)
        model = self._models.pop(key, None)
        if model is None:
            model, may_repeat = _Model(points, predictions), _may_repeat_a_point(points)
        else:
            self._weight -= model.weight
            may_repeat = not model.has_said(predictions)
        found = may_repeat and model.contradicts(points, predictions, self._differ)
        while self._weight > _REMEMBERED:
            self._weight -= self._models.pop(next(iter(self._models))).weight
        self._models[key] = model
        self._weight += model.weight
        return found


def _identity(side: Side) -> Hashable:
    """Two rounds on the same rows with the same seed are one model."""
    rows = side.data
    made = None if rows.xs is None and rows.ys is None else side.number
    return side.seed, hash(rows.index.tobytes()), made


def _may_repeat_a_point(points: Rows) -> bool:
    return len(points) > 1 and len(np.unique(points.index)) < len(points)


def _names(points: Rows) -> list[Hashable]:
    if points.xs is None:
        return list(points.index.tolist())
    return [
        index if x is None else repr(x) for index, x in zip(points.index.tolist(), points.xs, strict=True)
    ]
