"""Makes a round again with settings that the user never gave, to see what a fit does with them."""

from __future__ import annotations

from attrs import frozen

from bbdsl.algorithms.checks.fitted import FittedRound
from bbdsl.algorithms.files.confined import confined, was_stopped
from bbdsl.algorithms.kinds import AS_A_ROUND, Experiment
from bbdsl.errors import FitError
from bbdsl.rows import Rows


@frozen(eq=False)
class ConfinedRound(FittedRound):
    """Its fits start no program, connect to nothing, and let no compiled code open a file."""

    # A fitted model is refused if that stops a fit. Any other is judged by how far the fit came.
    is_fitted: bool

    @classmethod
    def of(cls, fitted: FittedRound, is_fitted: bool) -> ConfinedRound:
        made = cls(fitted.learner, fitted.model, fitted.points, fitted.predictions, is_fitted)
        # What is open already cannot be taken away.
        is_connected = fitted.learner.handles or fitted.learner.reach.shares_a_global
        if is_fitted and (is_connected or made.again(AS_A_ROUND) is None):
            raise made._refusal()
        return made

    def again(self, experiment: Experiment, rows: Rows | None = None) -> FittedRound | None:
        try:
            with confined():
                return self.refitted(experiment, rows)
        except FitError as error:
            if self.is_fitted and was_stopped(error):
                raise self._refusal() from error
            return None

    def _refusal(self) -> FitError:
        return FitError(
            f"This {self.learner.name} is fitted, and some of its settings may be results of that fit. bbdsl "
            "cannot safely try others, since its fit could then save a file, run a program or use a "
            "connection. Give it unfitted, with new settings and helpers."
        )
