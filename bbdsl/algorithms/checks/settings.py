"""Checks that fits start from the estimator that the user means: with all its settings, and untrained."""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from bbdsl.algorithms.checks.fitted import FittedRound
from bbdsl.algorithms.copying.identity import fingerprint
from bbdsl.algorithms.estimators.cloning import constructed_anew
from bbdsl.algorithms.outputs import differ_beyond_rounding
from bbdsl.errors import FitError

# As a share of the variance of the predictions.
_CLOSE = 0.25


def check_settings(fitted: FittedRound) -> None:
    """Raises if the user's estimator had a setting that these predictions should have followed."""
    learner, model = fitted.learner, fitted.model
    settings = learner.lost_settings(model)
    if not settings:
        return
    with suppress(FitError):
        as_set = learner.fit(model.rows, model.seed, model.own_seeds, [lost.put_back for lost in settings])
        if not differ_beyond_rounding(learner.predict(as_set, fitted.points), fitted.predictions):
            return
    names = ", ".join(f"{lost.path}.{lost.name}".lstrip(".") for lost in settings)
    raise FitError(
        f"This {learner.name} had to be made anew, and so lost what get_params does not list ({names}), "
        "which changes its predictions. Give it unfitted, with all its parameters already set."
    )


def check_starts_untrained(fitted: FittedRound) -> None:
    """Raises if each fit goes on from an earlier one, which no attribute's name gave away."""
    learner, model = fitted.learner, fitted.model
    if not _knew_the_answers(fitted):
        return
    with suppress(FitError):
        anew = learner.fit(model.rows, model.seed, model.own_seeds, [_construct_anew])
        if not differ_beyond_rounding(learner.predict(anew, fitted.points), fitted.predictions):
            return
    raise FitError(
        f"This {learner.name} is trained already, and each fit goes on from there, so it still knows the "
        "rows that are dropped. Give it unfitted. If it starts from pretrained weights on purpose, give a "
        "function that makes it and loads them."
    )


def _knew_the_answers(fitted: FittedRound) -> bool:
    """Whether the estimator predicted about the same before its fit, although the fit changed it."""
    start, after = fitted.learner.starting_model(fitted.model.rows), fitted.predictions
    if start is None:
        return False
    try:
        before = fitted.learner.predict(start, fitted.points)
    except FitError:
        return False
    # A model's own vector is the same at every point.
    scale = np.var(after) if start.vector else np.var(after, axis=0).mean()
    is_close = np.mean((before - after) ** 2) < _CLOSE * scale
    return bool(is_close) and fingerprint(start.fitted) != fingerprint(fitted.model.fitted)


def _construct_anew(estimator: object) -> None:
    new = vars(constructed_anew(estimator))
    vars(estimator).clear()
    vars(estimator).update(new)
