"""Makes a round again with settings that the user never gave, to see what a fit does with them."""

from __future__ import annotations

import sys
import time
from contextlib import AbstractContextManager, nullcontext

from attrs import evolve, frozen

from bbdsl.algorithms.checks.fitted import FittedRound
from bbdsl.algorithms.checks.time_limit import OutOfTime, patience, time_limit
from bbdsl.algorithms.files.confined import confined
from bbdsl.algorithms.kinds import AS_A_ROUND, Experiment
from bbdsl.errors import FitError
from bbdsl.rows import Rows

_REACHES_OUTSIDE = (
    "bbdsl cannot safely try others, since its fit could then open a file from compiled code, run a program "
    "or use a connection."
)
_NEVER_ENDS = "One of its fits with other settings did not end in time."


@frozen(eq=False)
class ConfinedRound(FittedRound):
    """Its fits start no program, connect to nothing, and let no compiled code open a file."""

    # A fitted model is refused if that stops a fit. Any other is judged by how far the fit came.
    is_fitted: bool
    # None may mean "no limit", as for a count of trials.
    most_seconds: float

    @classmethod
    def of(cls, fitted: FittedRound, is_fitted: bool) -> ConfinedRound:
        made = cls(fitted.learner, fitted.model, fitted.points, fitted.predictions, is_fitted, most_seconds=0)
        # What is open already cannot be taken away.
        if is_fitted and fitted.learner.is_connected:
            raise made._refusal(_REACHES_OUTSIDE)
        began = time.perf_counter()
        # The round did not fail before it was confined, whatever the error says now.
        if made.again(AS_A_ROUND) is None and is_fitted:
            raise made._refusal(_REACHES_OUTSIDE)
        return evolve(made, most_seconds=patience(time.perf_counter() - began))

    def again(self, experiment: Experiment, rows: Rows | None = None) -> FittedRound | None:
        stops: list[BaseException] = []
        made, is_late = None, False
        try:
            with _jobs_in_turn(), confined(stops), time_limit(self.most_seconds):
                made = self.refitted(experiment, rows)
        except (FitError, OutOfTime) as error:
            is_late = isinstance(error.__cause__ if isinstance(error, FitError) else error, OutOfTime)
        if self.is_fitted and (stops or is_late):
            raise self._refusal(_NEVER_ENDS if is_late else _REACHES_OUTSIDE)
        return made

    def _refusal(self, cause: str) -> FitError:
        return FitError(
            f"This {self.learner.name} is fitted, and some of its settings may be results of that fit. "
            f"{cause} Give it unfitted, with new settings and helpers."
        )


def _jobs_in_turn() -> AbstractContextManager[object]:
    """Even a pool of threads needs a pipe."""
    joblib = sys.modules.get("joblib")
    return nullcontext() if joblib is None else joblib.parallel_config(backend="sequential")
