"""Makes a round again with settings that the user never gave, to see what a fit does with them."""

from __future__ import annotations

import sys
import time
import traceback
from contextlib import AbstractContextManager, nullcontext

from attrs import evolve, frozen

from bbdsl.algorithms.checks.fitted import FittedRound
from bbdsl.algorithms.checks.time_limit import OutOfTime, patience, time_limit
from bbdsl.algorithms.estimators.boosters import steps
from bbdsl.algorithms.estimators.columns import unwrapped
from bbdsl.algorithms.estimators.parts import estimators_in, libraries
from bbdsl.algorithms.files.confined import confined, was_stopped
from bbdsl.algorithms.installed import is_library, package_of
from bbdsl.algorithms.kinds import AS_A_ROUND, Experiment
from bbdsl.errors import FitError
from bbdsl.rows import Rows

_REACHES_OUTSIDE = (
    "bbdsl cannot safely try others, since its fit could then save a file, run a program or use a connection."
)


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
        if is_fitted and (fitted.learner.handles or fitted.learner.reach.shares_a_global):
            raise made._refusal(_REACHES_OUTSIDE)
        began = time.perf_counter()
        made.again(AS_A_ROUND)
        return evolve(made, most_seconds=patience(time.perf_counter() - began))

    def again(self, experiment: Experiment, rows: Rows | None = None) -> FittedRound | None:
        try:
            with _jobs_in_turn(), confined(), time_limit(self.most_seconds):
                return self.refitted(experiment, rows)
        except (FitError, OutOfTime) as error:
            if not self.is_fitted:
                return None
            if isinstance(error, OutOfTime) or isinstance(error.__cause__, OutOfTime):
                raise self._refusal("One of its fits with other settings did not end in time.") from error
            # The round itself did not fail before it was confined, whatever the error says.
            is_stopped = was_stopped(error) or (experiment is AS_A_ROUND and rows is None)
            if is_stopped and not self._came_to_the_last_step(error):
                raise self._refusal(_REACHES_OUTSIDE) from error
            return None

    def _came_to_the_last_step(self, error: FitError) -> bool:
        """CatBoost opens a file in every fit. At the end of a pipeline, the user's steps are done by then."""
        *earlier, last = steps(unwrapped(self.model.fitted)) or [None]
        catboosts = [part for part in estimators_in([earlier, last]) if "catboost" in libraries(part)]
        if len(catboosts) != 1 or catboosts[0] is not last or error.__cause__ is None:
            return False
        frames = traceback.walk_tb(error.__cause__.__traceback__)
        modules = [frame.f_globals.get("__name__") for frame, _ in frames]
        return "catboost" in map(package_of, modules) and all(map(is_library, modules))

    def _refusal(self, cause: str) -> FitError:
        return FitError(
            f"This {self.learner.name} is fitted, and some of its settings may be results of that fit. "
            f"{cause} Give it unfitted, with new settings and helpers."
        )


def _jobs_in_turn() -> AbstractContextManager[object]:
    """Even a pool of threads needs a pipe."""
    joblib = sys.modules.get("joblib")
    return nullcontext() if joblib is None else joblib.parallel_config(backend="sequential")
