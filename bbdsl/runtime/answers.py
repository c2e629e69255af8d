"""Holds each model to one answer at each point, as the prover assumes.

A predictor that draws random numbers can answer twice, and a script that holds both answers could keep
the calmer one.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from contextlib import suppress
from weakref import WeakKeyDictionary

import numpy as np
from attrs import evolve

from bbdsl.algorithms.outputs import Predictions
from bbdsl.rows import Rows
from bbdsl.runtime.fits import Fit
from bbdsl.runtime.pairs import Side

Differ = Callable[[Predictions, Predictions], bool]


class _Model:
    """Most models are asked at one batch, so the answers are listed by point only when there is need."""

    def __init__(self) -> None:
        self._first: Side | None = None
        # None stands for a failure.
        self._by_point: dict[Hashable, Predictions | None] = {}

    def first_answers(self, side: Side) -> Predictions | None:
        """Raises `_Mixed` where only some of them were failures."""
        if self._first is None:
            self._first = side
            if _may_repeat_a_point(side.points):
                self._listed(side)
        if not self._by_point:
            if side.points.same_points(self._first.points):
                return self._first.predictions
            self._listed(self._first)
        answers = self._listed(side)
        shapes = {None if answer is None else answer.shape for answer in answers}
        if len(shapes) > 1:
            raise _Mixed
        return None if None in shapes else np.array(answers)

    def _listed(self, side: Side) -> list[Predictions | None]:
        given = [None] * len(side.points) if side.predictions is None else side.predictions
        pairs = zip(_names(side.points), given, strict=True)
        return [self._by_point.setdefault(name, answer) for name, answer in pairs]


class _Mixed(Exception):
    """The first answers at these points cannot be those of one batch."""


class FirstAnswers:
    def __init__(self, differ: Differ, is_the_tables_model: Callable[[Side], bool]) -> None:
        self._differ, self._is_the_tables_model = differ, is_the_tables_model
        # A model is remembered for as long as the script could ask it.
        self._models: WeakKeyDictionary[Fit, _Model] = WeakKeyDictionary()
        # The prover takes all the full rounds of a table for one model.
        self._of_the_table = _Model()
        # The line of the first round whose model gave two answers at one point.
        self.second_answer: int | None = None

    def as_first_given(self, fit: Fit, side: Side) -> Side:
        """The side with its model's first answers, since even rounding can tip a comparison."""
        if self.second_answer is not None or not len(side.points):
            return side
        is_shared = self._is_the_tables_model(side)
        model = self._of_the_table if is_shared else self._models.setdefault(fit, _Model())
        with suppress(_Mixed):
            first = model.first_answers(side)
            if first is side.predictions:
                return side
            if self._agree(first, side.predictions):
                return evolve(side, predictions=first)
        self.second_answer = side.line
        return side

    def _agree(self, first: Predictions | None, second: Predictions | None) -> bool:
        if first is None or second is None or first.shape != second.shape:
            return False
        return not self._differ(first, second)


def _may_repeat_a_point(points: Rows) -> bool:
    return len(points) > 1 and not np.diff(np.sort(points.index)).all()


def _names(points: Rows) -> list[Hashable]:
    positions = points.index.tolist()
    if points.xs is None:
        return positions
    return [position if x is None else repr(x) for position, x in zip(positions, points.xs, strict=True)]
