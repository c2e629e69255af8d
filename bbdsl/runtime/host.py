"""One run as the built-ins see it. Every round is paid for and started here."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bbdsl.checker.evaluator import Meter, located
from bbdsl.diagnostics import Span
from bbdsl.errors import EvaluationError, FitError
from bbdsl.prelude.lists import show
from bbdsl.rows import Rows
from bbdsl.runtime.fits import Backend, Failures, Fit
from bbdsl.runtime.ledger import Ledger
from bbdsl.runtime.predictions import LARGEST_EPSILON, as_numbers, distances, failed_numbers
from bbdsl.runtime.randomness import int_seed, permutation, stream
from bbdsl.runtime.reads import Ask, ModelValue, Reads
from bbdsl.runtime.record import Used
from bbdsl.runtime.recorder import Recorder


class RunHost:
    def __init__(
        self,
        ledger: Ledger,
        backend: Backend,
        recorder: Recorder,
        ask: Ask,
        *,
        seed: int,
        epsilon: float,
        labels: bool,
        failures_move: bool,
        progress: Callable[[Used], None] | None,
    ) -> None:
        self.ledger, self.backend, self.recorder = ledger, backend, recorder
        self.meter = Meter()
        self.random = stream(seed, "body")
        self.progress = progress
        self._epsilon = min(epsilon, LARGEST_EPSILON)
        self._labels = labels
        self.failures = Failures(failures_move)
        self.reads = reads = Reads(backend.learner, ask, labels, self.failures)
        self.labels, self.column, self.text_column = reads.labels, reads.column, reads.text_column
        # Set where the interpreter runs ahead: settles everything before the present statement.
        self.catch_up: Callable[[], None] | None = None

    def start(self, span: Span, data: Rows, xi: float, points: Rows) -> Fit:
        if not 0 <= xi <= 1:
            raise located(EvaluationError(f"A seed must be from 0 to 1, not {show(xi)}."), span)
        number = self.ledger.charge(len(data.index), len(points.index))
        self.meter.steps = 0
        fit = Fit(number, span, data, xi, int_seed(xi), points)
        self.backend.submit(fit)
        return fit

    def settle(self, fit: Fit, used: Used | None = None) -> None:
        """Takes in a finished round. Rounds are settled in the order of their numbers."""
        result = fit.result
        succeeded = type(result) is np.ndarray
        if not succeeded:
            if not isinstance(result, FitError):
                raise located(result, fit.span) if isinstance(result, EvaluationError) else result
            self.failures.add(fit, result)
        if self.recorder.details:
            self.recorder.round(fit, succeeded)
        if self.progress is not None:
            self.progress(used or self.ledger.used())

    def take(self, pool: str, count: int) -> Rows:
        if count:
            self.meter.steps = 0
        return self.ledger.pools[pool].take(count)

    def whole_pool(self, pool: str) -> Rows:
        return self.ledger.pools[pool].whole()

    def uniform(self) -> float:
        return self.random.random_sample()

    def coin(self, chance: float) -> bool:
        return self.uniform() < chance

    def permutation(self, size: int, count: int | None = None) -> NDArray[np.int64]:
        return permutation(self.random, size, size if count is None else count)

    def integers(self, below: int, count: int) -> NDArray[np.int64]:
        return self.random.randint(below, size=count, dtype=np.int64)

    def predictions(self, fitted: Fit) -> list[float]:
        if self.catch_up is not None:
            self.catch_up()
        if isinstance(fitted.result, FitError):
            return failed_numbers(fitted, len(fitted.points))
        return as_numbers(fitted.result, self._labels)

    def unstable(self, first: Fit, second: Fit) -> float:
        if self.catch_up is not None:
            self.catch_up()
        count = len(first.points.index)
        if not count or not len(second.points.index):
            raise EvaluationError("`unstable` needs rounds with at least one evaluation point.")
        if first.points is not second.points and not first.points.same_points(second.points):
            raise EvaluationError("`unstable` needs two rounds with the same points, in the same order.")
        if type(first.result) is np.ndarray is type(second.result):
            apart = distances(first.result, second.result, self._labels)
        else:
            apart = np.full(count, np.inf)
        if self.recorder.details:
            self.recorder.comparison(first, second, apart)
        if count == 1:
            return float(apart.item() > self._epsilon)
        return int(np.count_nonzero(apart > self._epsilon)) / count

    def model(self, fitted: Fit) -> ModelValue:
        if self.catch_up is not None:
            self.catch_up()
        return self.reads.model_of(fitted)

    def predict(self, model: Any, points: Rows) -> list[float]:
        if self.catch_up is not None:
            self.catch_up()
        return self.reads.predict(model, points)

    def attribute(self, model: Any, name: str) -> list[float]:
        return self.reads.attribute(model, name)
