"""Everything besides rounds that a script learns from outside: cells of the table, and models."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from attrs import define

from bbdsl.errors import FitError
from bbdsl.rows import Rows
from bbdsl.runtime.fits import Failures, Fit, RoundError, perform
from bbdsl.runtime.predictions import as_numbers, failed_numbers

if TYPE_CHECKING:
    from bbdsl.algorithms.kinds import Model
    from bbdsl.algorithms.learner import Learner

# A model, and the learner that can ask it.
Loaded = tuple["Learner", "Model"]
# Answers a question, from a journal or by calling the function. The answer can be written as JSON.
Ask = Callable[[tuple[Any, ...], Callable[[], Any]], Any]


def ask_directly(question: tuple[Any, ...], answer: Callable[[], Any]) -> Any:
    return answer()


@define(eq=False)
class ModelValue:
    """A model as a script holds it. `name` stands for it in a journal; `fit` is its round, if it has one."""

    name: tuple[Any, ...]
    load: Callable[[], Loaded]
    fit: Fit | None = None


class Reads:
    """In a replay there is no learner, and `ask` answers everything."""

    def __init__(self, learner: Learner, ask: Ask, labels: bool, failures: Failures) -> None:
        self.learner, self.ask = learner, ask
        self._labels, self._failures = labels, failures

    def labels(self, rows: Rows) -> list[float]:
        return self.ask(("labels", rows), lambda: self.learner.dataset.label_numbers(rows))

    def column(self, rows: Rows, name: str | int) -> list[float]:
        return self.ask(("column", rows, name), lambda: self.learner.dataset.column(rows, name))

    def text_column(self, rows: Rows, name: str | int) -> list[str]:
        return self.ask(("text_column", rows, name), lambda: self.learner.dataset.text_column(rows, name))

    def cells(self, rows: Rows, xs: Any, ys: Any) -> list[int]:
        """How many of the rows fall in each cell of the listed spaces, x by x."""

        def answer() -> list[int]:
            x, y = (np.array(places, np.int64) for places in self.learner.dataset.positions(rows, xs, ys))
            return np.bincount(x * len(ys) + y, minlength=len(xs) * len(ys)).tolist()

        return self.ask(("cells", rows), answer)

    def model_of(self, fit: Fit) -> ModelValue:
        return ModelValue(("round", fit.number), lambda: self._load(fit), fit)

    def _load(self, fit: Fit) -> Loaded:
        if fit.model is None and not isinstance(fit.result, FitError):
            # A journal holds no models. A resumed run refits those that it has new questions for.
            result, fit.model, _ = perform(self.learner, fit.data, fit.int_seed, fit.points[:0], True)
            if isinstance(result, Exception):
                raise RoundError.of(fit.failure(result)) from result.__cause__
        if fit.model is None:
            raise RoundError.of(fit.failure(FitError(f"{fit.result} The script needs its model.")))
        if type(fit.model) is not tuple:
            packed = hasattr(fit.model, "unpack")
            fit.model = fit.model.unpack(self.learner) if packed else (self.learner, fit.model)
        return fit.model

    def predict(self, model: ModelValue, points: Rows) -> list[float]:
        fit = model.fit
        if fit is not None and isinstance(fit.result, FitError):
            return failed_numbers(fit, len(points))

        def answer() -> Any:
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
            return as_numbers(np.array(found, np.float64), self._labels)
        self._failures.add(fit, FitError(found))
        return failed_numbers(fit, len(points))

    def attribute(self, model: ModelValue, name: str) -> list[float]:
        def answer() -> list[float]:
            learner, loaded = model.load()
            return learner.attribute(loaded, name)

        return self.ask(("attribute", model, name), answer)
