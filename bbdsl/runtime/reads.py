"""Everything besides rounds that a script learns from outside: cells of the table, and models."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from attrs import define
from numpy.typing import NDArray

from bbdsl.algorithms.kinds import Model
from bbdsl.algorithms.learner import Learner
from bbdsl.algorithms.outputs import Predictions
from bbdsl.checker.program import StatedSpace
from bbdsl.errors import FitError
from bbdsl.rows import Rows
from bbdsl.runtime.fits import Backend, Failures, Fit, Question, model_of

# A model, and the learner that can ask it.
Loaded = tuple[Learner, Model]


@define(eq=False)
class ModelValue:
    """A model as a script holds it. `name` stands for it in a journal; `fit` is its round, if it has one."""

    name: Question
    load: Callable[[], Loaded]
    fit: Fit | None = None


class Reads:
    """In a replay there is no learner, and `ask` answers everything."""

    def __init__(self, backend: Backend, failures: Failures) -> None:
        self.learner, self.ask = backend.learner, backend.ask
        self._failures = failures

    def labels(self, rows: Rows) -> list[float]:
        return self.ask(("labels", rows), lambda: self.learner.dataset.label_numbers(rows))

    def column(self, rows: Rows, name: str | int) -> list[float]:
        return self.ask(("column", rows, name), lambda: self.learner.dataset.column(rows, name))

    def text_column(self, rows: Rows, name: str | int) -> list[str]:
        return self.ask(("text_column", rows, name), lambda: self.learner.dataset.text_column(rows, name))

    def cells(self, rows: Rows, xs: StatedSpace, ys: StatedSpace) -> list[int]:
        """How many of the rows fall in each cell of the listed spaces, x by x."""

        def answer() -> list[int]:
            assert isinstance(xs, list) and isinstance(ys, list)
            x, y = (np.array(places, np.int64) for places in self.learner.dataset.positions(rows, xs, ys))
            return np.bincount(x * len(ys) + y, minlength=len(xs) * len(ys)).tolist()

        return self.ask(("cells", rows), answer)

    def groups(self) -> NDArray[np.int64]:
        """Each training row's group, numbered from 0."""
        codes = self.ask(("groups",), lambda: np.asarray(self.learner.dataset.group_codes).tolist())
        return np.array(codes, np.int64)

    def model_of(self, fit: Fit) -> ModelValue:
        return ModelValue(("round", fit.number), lambda: (self.learner, model_of(fit, self.learner)), fit)

    def predict(self, model: ModelValue, points: Rows) -> Predictions | None:
        """None where the model's round, or this prediction, failed and counts as moved."""
        fit = model.fit
        if fit is not None and isinstance(fit.result, FitError):
            return None

        def answer() -> list[object] | str:
            learner, loaded = model.load()
            try:
                return learner.predict(loaded, points).tolist()
            except FitError as error:
                if fit is None:
                    raise
                self._failures.permit(fit, error)
                return str(error)

        found = self.ask(("predict", model, points), answer)
        if fit is None or not isinstance(found, str):
            return np.array(found, np.float64)
        self._failures.add(fit, FitError(found))
        return None

    def attribute(self, model: ModelValue, name: str) -> list[float]:
        def answer() -> list[float]:
            learner, loaded = model.load()
            return learner.attribute(loaded, name)

        return self.ask(("attribute", model, name), answer)
