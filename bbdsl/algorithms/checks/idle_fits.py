"""Tells an algorithm that never moves from one that the tested change never reached.

A fixed formula ignores its rows too, and is truly stable. So an algorithm is refused only where its model
has another source, and is then seen to ignore its rows. Seeing that takes one more fit.
"""

from __future__ import annotations

from contextlib import suppress
from numbers import Integral

import numpy as np

from bbdsl.algorithms import process
from bbdsl.algorithms.checks.fitted import FittedRound
from bbdsl.algorithms.copying.identity import Survey, fingerprint, is_model_class
from bbdsl.algorithms.estimators.cloning import draws_when_made
from bbdsl.algorithms.estimators.parts import Estimator, estimators_in, is_seed_name
from bbdsl.algorithms.kinds import Model
from bbdsl.errors import FitError


def check_uses_rows(fitted: FittedRound) -> None:
    """For a run in which no refit changed any prediction."""
    model = fitted.model
    has_loaded_a_model = model.watch is not None and any(map(is_model_class, model.watch.unpickled()))
    has_a_source = has_loaded_a_model or _library_models(model) or _holds_the_target(fitted)
    if has_a_source and _ignores_its_rows(fitted):
        raise FitError(
            f"{fitted.learner.name} does not train on the rows that it is given: it made the very same model "
            "from other rows and labels, so a certificate would say nothing. It may load a saved model, or "
            "fit a table from outside. Fit the X and y that it is called with."
        )


def check_uses_no_server(fitted: FittedRound) -> None:
    """A new process does not get away from a cache on a server."""
    watch = fitted.model.watch
    if watch is not None and watch.has_connected and _ignores_its_rows(fitted):
        raise FitError(
            f"{fitted.learner.name} connects to a server, and made the very same model from other rows and "
            "labels. The server may hand one fit's model to the next. Turn that cache off."
        )


def _ignores_its_rows(fitted: FittedRound) -> bool:
    learner, model, predictions = fitted.learner, fitted.model, fitted.predictions
    is_constant = len(predictions) > 1 and not np.ptp(predictions, 0).any()
    if len(model.rows) < 2 or is_constant:
        return False
    # As many rows as before, and the same seed, since a cache may go by either.
    places = np.arange(len(model.rows)) // 2 * 2
    labels = model.rows[np.random.default_rng(0).permutation(len(model.rows))]
    with suppress(FitError):
        other = learner.fit(model.rows[places], model.seed, model.own_seeds, labeled_as=labels)
        if np.array_equal(learner.predict(other, fitted.points), predictions):
            return fingerprint(_library_models(other)) == fingerprint(_library_models(model))
    return False


def _holds_the_target(fitted: FittedRound) -> bool:
    """Whether the algorithm refers to an array with all the labels of its rows, as a global table has."""
    dataset, model = fitted.learner.dataset, fitted.model
    if model.code is None or dataset.has_text_target:
        return False
    labels = dataset.label_matrix(model.rows)[:, 0]
    held = [array for array in Survey(model.code.value).arrays if array.dtype.kind in "biuf"]
    return any(np.isin(labels, array).all() for array in held if array.size >= len(labels))


def check_uses_seed(fitted: FittedRound) -> None:
    """For a run in which no new seed changed any prediction."""
    learner, model = fitted.learner, fitted.model
    if learner.holds_network:
        raise FitError(
            f"New seeds changed nothing, but {learner.name} holds a network whose first weights were drawn "
            "before the run, so a certificate would say nothing. Make the network inside the fit, or give "
            "the estimator's class."
        )
    if learner.is_made_once and model.code is not None:
        with process.exclusive, model.code:
            drawn = [type(part).__name__ for part in estimators_in(model.fitted) if draws_when_made(part)]
        if drawn:
            raise FitError(
                f"New seeds changed nothing, but the constructor of {drawn[0]} drew its random numbers "
                "before the run, so a certificate would say nothing. Draw them in `fit`, or give a function "
                "that takes `seed` and makes the estimator."
            )
    if (seeds := _seeds(model)) and seeds == _seeds(learner.fit(model.rows, model.seed ^ 1)):
        raise FitError(
            f"New seeds changed nothing, but they never reach the model, since {learner.name} always sets "
            f"{seeds[0]}. Pass on the seed that the fit is called with, or give the estimator itself."
        )


def _library_models(model: Model) -> list[Estimator]:
    return [] if model.code is None else Survey(model.fitted).library_models()


def _seeds(model: Model) -> list[str]:
    estimators = [held for held in _library_models(model) if hasattr(held, "get_params")]
    settings = [setting for estimator in estimators for setting in estimator.get_params().items()]
    return [f"{name}={seed}" for name, seed in settings if is_seed_name(name) and isinstance(seed, Integral)]
