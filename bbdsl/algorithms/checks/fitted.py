"""The round that a check looks at."""

from __future__ import annotations

import copy
from contextlib import suppress

from attrs import frozen

from bbdsl.algorithms.files.traceless import traceless
from bbdsl.algorithms.kinds import AS_A_ROUND, Experiment, Model
from bbdsl.algorithms.learner import Learner
from bbdsl.algorithms.outputs import Predictions, differ_beyond_rounding
from bbdsl.errors import FitError
from bbdsl.rows import Rows


@frozen(eq=False)
class FittedRound:
    learner: Learner
    model: Model
    points: Rows
    predictions: Predictions

    def again(self, experiment: Experiment, rows: Rows | None = None) -> FittedRound | None:
        """The same round with something changed. None if that fails."""
        learner, model = self.learner, self.model
        if experiment.kept is not None:
            learner = copy.copy(learner)
            learner.dataset = learner.dataset.keeping(experiment.kept)
        with suppress(FitError):
            other = learner.fit(rows or model.rows, model.seed, model.own_seeds, experiment)
            return FittedRound(learner, other, self.points, learner.predict(other, self.points))
        return None

    def on_other_data(
        self, experiment: Experiment, rows: Rows | None = None, may_connect: bool = False
    ) -> FittedRound | None:
        """As `again`, for a fit on data that no trial would get. None too if it would leave a trace."""
        with traceless(may_connect):
            other = self.again(experiment, rows)
        if self.learner.has_unseen_files:
            # Compiled code may have saved that model all the same, so a true one must come last.
            self.again(AS_A_ROUND)
        return other

    def differs_from(self, other: FittedRound) -> bool:
        return differ_beyond_rounding(other.predictions, self.predictions)
