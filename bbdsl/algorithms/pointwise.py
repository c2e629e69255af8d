"""Checks that a prediction does not depend on the other points in its batch.

Stability is about the prediction at one point. A predictor that centres, ranks or smooths its batch can
hide a move that each point would show alone.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from bbdsl.algorithms.outputs import Predictions
from bbdsl.errors import FitError
from bbdsl.rows import Rows

Predict = Callable[[Rows], Predictions]
_PROBES = 8
# A batch and a single point go through different sums, often in float32.
_OF_A_VALUE, _OF_THE_SPREAD = 1e-5, 1e-4


def check(
    name: str, points: Rows, together: Predictions, predict: Predict, refit: Callable[[], Predict]
) -> None:
    """`together` is what `predict` gave for all the points, and `refit` makes the same model again."""
    count = len(points)
    if count < 2:
        return
    tolerance = _OF_THE_SPREAD * float(np.max(np.ptp(together, axis=0))) + 1e-12

    def agree(first: Predictions, second: Predictions) -> bool:
        return first.shape == second.shape and np.allclose(first, second, _OF_A_VALUE, tolerance)

    places = np.unique(np.linspace(0, count - 1, _PROBES).astype(int))
    try:
        if all(agree(predict(points[at : at + 1])[0], together[at]) for at in places):
            return
        # A random predictor gives each place in a batch its own draw, so there the place must be kept.
        if (
            not agree(predict(points), together)
            and agree(refit()(points[:1])[0], together[0])
            and agree(refit()(points[np.full(count, count - 1)])[-1], together[-1])
        ):
            return
        cause = "A point alone gets another prediction than it got among others."
    except FitError as error:
        cause = f"It fails on a point alone: {error}"
    raise FitError(
        f"What {name} predicts at a point depends on the other points in its batch, so no certificate can "
        "speak of one prediction. Learn what is needed (means, ranks, categories) in the fit, and apply it "
        f"to each point by itself. {cause}"
    )
