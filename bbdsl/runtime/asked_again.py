"""Confirms, before a certificate, that `predict` gave the answers that a round would have given.

The prover takes the two for the same. They differ if a model changes as it is asked, or if an answer
depends on its batch, and the confirmation of a round need not show either.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence

from attrs import evolve

from bbdsl.algorithms.checks.pointwise import check_pointwise
from bbdsl.algorithms.learner import Learner
from bbdsl.algorithms.outputs import Predictions
from bbdsl.errors import RunError
from bbdsl.rows import Rows
from bbdsl.runtime.backends.confirming import UnconfirmedError, agree
from bbdsl.runtime.fits import Fit, RoundError


class LatestCalls:
    """The last two calls at one point and the last two at several, so as to hold both sides of a pair."""

    def __init__(self) -> None:
        self._single, self._batches = deque[Fit](maxlen=2), deque[Fit](maxlen=2)

    def add(self, fit: Fit, points: Rows, predictions: Predictions) -> None:
        if len(points):
            as_round = evolve(fit.unfitted(), points=points, result=predictions, keep_model=False)
            (self._batches if len(points) > 1 else self._single).append(as_round)

    def as_rounds(self) -> tuple[Fit, ...]:
        return *self._batches, *self._single


def confirm_calls(calls: Sequence[Fit], learner: Learner, epsilon: float, timeout: float | None) -> None:
    from bbdsl.runtime.backends.processes import Processes

    with Processes(learner, False, 1, timeout) as apart:
        for call in calls:
            again = apart.refit(call, checks=(check_pointwise,))
            if isinstance(again.result, RunError):
                raise RoundError.of(call.failure(again.result))
            if not agree(call.result, again.result, epsilon):
                raise UnconfirmedError(
                    f"{learner.name} cannot be certified: the model of round {call.number} gave `predict` "
                    "other answers than it gives when it is newly fitted. A model must not change when it "
                    "is asked. Draw its randomness in the fit, or ask it only in the round's `eval`."
                )
