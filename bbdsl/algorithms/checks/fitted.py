"""The round that a check looks at."""

from __future__ import annotations

from contextlib import suppress
from itertools import chain
from typing import Self

import numpy as np
from attrs import evolve, frozen

from bbdsl.algorithms.kinds import AS_A_ROUND, Adjustment, Experiment, Model
from bbdsl.algorithms.learner import Learner
from bbdsl.algorithms.outputs import Predictions, differ_beyond_rounding
from bbdsl.errors import FitError
from bbdsl.rows import Rows

_MORE_POINTS = 50
# As a share of a variance, or of another squared error.
CLOSE = 0.25


@frozen(eq=False)
class FittedRound:
    learner: Learner
    model: Model
    points: Rows
    predictions: Predictions

    def again(self, experiment: Experiment, rows: Rows | None = None) -> FittedRound | None:
        """The same round with something changed. None if that fails."""
        with suppress(FitError):
            return self.refitted(experiment, rows)
        return None

    def refitted(self, experiment: Experiment, rows: Rows | None = None) -> Self:
        learner, model = self.learner, self.model
        if experiment.kept is not None:
            learner = learner.keeping(experiment.kept)
        other = learner.fit(rows or model.rows, model.seed, model.own_seeds, experiment)
        return evolve(self, learner=learner, model=other, predictions=learner.predict(other, self.points))

    def at_many_points(self) -> FittedRound:
        """With some of its training rows, if it has few points. A program is not run again for that."""
        if len(self.points) < _MORE_POINTS and self.model.code is not None:
            points = self.points + self.model.rows[:_MORE_POINTS]
            with suppress(FitError):
                return FittedRound(self.learner, self.model, points, self.learner.predict(self.model, points))
        return self

    def differs_from(self, other: FittedRound) -> bool:
        return differ_beyond_rounding(other.predictions, self.predictions)

    def is_same_after(self, experiment: Experiment) -> bool:
        """A fit that fails is not the same."""
        again = self.again(experiment)
        return again is not None and not again.differs_from(self)

    def is_always_same_after(self, adjustments: list[Adjustment], *also_on: Rows) -> bool:
        """On parts of the rows too. On nearly the same rows, a remembered choice is often made again."""
        smaller = [self.model.rows[first::step] for step in (2, 3) for first in range(step)]
        rounds = chain([self], (self.again(AS_A_ROUND, rows) for rows in [*also_on, *smaller]))
        return all(some.is_same_after(Experiment(adjustments)) for some in rounds if some is not None)

    def is_nearly_predicted_by(self, start: Model) -> bool:
        """Whether a model that no fit has trained yet knows these answers."""
        # A model's own vector is the same at every point.
        scale = np.var(self.predictions) if start.vector else np.var(self.predictions, axis=0).mean()
        return self.squared_error_of(start) < CLOSE * float(scale)

    def squared_error_of(self, other: Model) -> float:
        """Infinite if it cannot predict."""
        try:
            return float(np.mean((self.learner.predict(other, self.points) - self.predictions) ** 2))
        except FitError:
            return np.inf
