"""The round that a check looks at."""

from __future__ import annotations

from attrs import frozen

from bbdsl.algorithms.kinds import Model
from bbdsl.algorithms.learner import Learner
from bbdsl.algorithms.outputs import Predictions
from bbdsl.rows import Rows


@frozen(eq=False)
class FittedRound:
    learner: Learner
    model: Model
    points: Rows
    predictions: Predictions
