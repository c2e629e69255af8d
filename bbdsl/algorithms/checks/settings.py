"""Checks that an estimator which was made anew has lost nothing that matters."""

from __future__ import annotations

from contextlib import suppress

from bbdsl.algorithms.checks.fitted import FittedRound
from bbdsl.algorithms.outputs import differ_beyond_rounding
from bbdsl.errors import FitError


def check_settings(fitted: FittedRound) -> None:
    """Raises if the user's estimator had a setting that these predictions should have followed."""
    learner, model = fitted.learner, fitted.model
    settings = learner.lost_settings(model)
    if not settings:
        return
    with suppress(FitError):
        as_set = learner.fit(model.rows, model.seed, model.own_seeds, put_back=settings)
        if not differ_beyond_rounding(learner.predict(as_set, fitted.points), fitted.predictions):
            return
    names = ", ".join(f"{lost.path}.{lost.name}".lstrip(".") for lost in settings)
    raise FitError(
        f"This {learner.name} had to be made anew, and so lost what get_params does not list ({names}), "
        "which changes its predictions. Give it unfitted, with all its parameters already set."
    )
