"""A round, the one function that runs it, and what every back end offers."""

from __future__ import annotations

from collections.abc import Callable
from time import perf_counter
from typing import TYPE_CHECKING, Any

import numpy as np
from attrs import define

from bbdsl import limits
from bbdsl.algorithms.outputs import Predictions
from bbdsl.diagnostics import Span
from bbdsl.errors import EvaluationError, FitError, RunError
from bbdsl.rows import Rows
from bbdsl.runtime.record import FailedRound, Used

if TYPE_CHECKING:
    from bbdsl.algorithms.learner import Learner

NO_POINTS = Rows(np.zeros(0, np.int64))
_ROWS_NAMED = 8

# The predictions, or the error in their place; the model, where it is kept; the seconds taken.
Outcome = tuple[Predictions | RunError, Any, float]


@define(eq=False)
class Fit:
    """A round as a script holds it. It has been paid for, and has a `result` once it is finished."""

    number: int
    span: Span
    data: Rows
    seed: float
    int_seed: int
    points: Rows
    # The algorithm keeps the seeds that the user gave it. `seed` is then `rows.OWN_SEED`.
    own_seeds: bool = False
    # The model is wanted too. It stays None if a journal answers for the round.
    keep_model: bool = False
    result: Any = None
    model: Any = None
    seconds: float = 0.0
    warnings: tuple[str, ...] = ()

    def failure(self, error: RunError) -> FailedRound:
        rows = tuple(self.data.index[:_ROWS_NAMED].tolist())
        return FailedRound(self.number, self.span.line, self.int_seed, len(self.data), rows, str(error))


class RoundError(FitError):
    """A failed round ended the run."""

    failed: FailedRound

    @classmethod
    def of(cls, failed: FailedRound) -> RoundError:
        error = cls(str(failed))
        error.failed = failed
        return error


class Failures:
    """The rounds that failed. Unless they count as moved, the first ends the run."""

    def __init__(self, moved: bool) -> None:
        self._moved = moved
        self.rounds: list[FailedRound] = []
        self.count = 0

    def permit(self, fit: Fit, error: FitError) -> None:
        if not self._moved:
            ending = RoundError.of(fit.failure(error))
            for note in getattr(error, "__notes__", ()):
                ending.add_note(note)
            raise ending from error.__cause__

    def add(self, fit: Fit, error: FitError) -> None:
        self.permit(fit, error)
        self.count += 1
        if self.count <= limits.RECORDED_FAILURES:
            self.rounds.append(fit.failure(error))


def perform(
    learner: Learner, data: Rows, seed: int, points: Rows, keep_model: bool, own_seeds: bool = False
) -> Outcome:
    """The only call of the algorithm, in whichever process."""
    started = perf_counter()
    try:
        model = learner.fit(data, seed, own_seeds=True) if own_seeds else learner.fit(data, seed)
        return learner.predict(model, points), model if keep_model else None, perf_counter() - started
    except (FitError, EvaluationError) as error:
        return error, None, perf_counter() - started


class Backend:
    """Runs rounds. This one runs each at once, in the calling process."""

    # Whether `submit` may return before the round is finished.
    runs_ahead = False

    def __init__(self, learner: Learner, keep_models: bool) -> None:
        self.learner, self.keep_models = learner, keep_models
        self.on_finish: Callable[[Fit], None] | None = None

    def submit(self, fit: Fit) -> None:
        keep_model = self.keep_models or fit.keep_model
        self.finish(fit, perform(self.learner, fit.data, fit.int_seed, fit.points, keep_model, fit.own_seeds))

    def finish(self, fit: Fit, outcome: Outcome) -> None:
        fit.result, fit.model, fit.seconds = outcome
        if self.on_finish is not None:
            self.on_finish(fit)

    def wait(self, fit: Fit) -> None:
        """Returns once the round is finished."""

    def window(self) -> int:
        """How many rounds may be unsettled at once."""
        return 1

    def settled(self, fit: Fit) -> None:
        """The run has come to this round in order, so it is not wasted."""

    def discarded(self) -> Used:
        """The rounds that were started but never settled."""
        return Used()

    def open(self) -> None:
        """Raises here whatever can be known before the first fit."""

    def close(self, finished: bool) -> None:
        """Ends all work. `finished` is false after an error or an interrupt."""

    def __enter__(self) -> None:
        self.open()

    def __exit__(self, error_type: Any, *_: Any) -> None:
        self.close(finished=error_type is None)
