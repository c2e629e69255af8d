"""Tells an algorithm that never moves from one that the tested change never reached.

These checks are for a run in which no refit changed any prediction. Each takes one more fit, and only if
the model holds a library's estimator or network.
"""

from __future__ import annotations

from contextlib import suppress
from numbers import Integral
from typing import Any, Protocol

import numpy as np

from bbdsl.algorithms import process
from bbdsl.algorithms.copying.identity import Survey, fingerprint
from bbdsl.algorithms.estimators.cloning import draws_when_made
from bbdsl.algorithms.estimators.parts import estimators_in, is_seed_name
from bbdsl.algorithms.kinds import Model
from bbdsl.algorithms.outputs import Predictions
from bbdsl.errors import FitError
from bbdsl.rows import Rows


class Fitter(Protocol):
    name: str
    # Whether the algorithm holds a network that was made before the run.
    holds_network: bool
    # Whether every fit starts from an estimator that was constructed before the run.
    is_made_once: bool

    def fit(self, rows: Rows, seed: int, own_seeds: bool = False) -> Model: ...

    def predict(self, model: Model, points: Rows) -> Predictions: ...


def check_uses_rows(fitter: Fitter, model: Model, points: Rows, predictions: Predictions) -> None:
    is_constant = len(points) > 1 and not np.ptp(predictions, 0).any()
    if len(model.rows) < 2 or is_constant or not (held := _library_models(model)):
        return
    is_the_same = False
    with suppress(FitError):
        other = fitter.fit(model.rows[::2], model.seed, model.own_seeds)
        if np.array_equal(fitter.predict(other, points), predictions):
            is_the_same = fingerprint(_library_models(other)) == fingerprint(held)
    if is_the_same:
        raise FitError(
            f"{fitter.name} does not train on the rows that it is given: it made the very same model from "
            "half of them, so a certificate would say nothing. It may load a saved model, or fit a table "
            "from outside. Fit the X and y that it is called with."
        )


def check_uses_seed(fitter: Fitter, model: Model) -> None:
    if fitter.holds_network:
        raise FitError(
            f"New seeds changed nothing, but {fitter.name} holds a network whose first weights were drawn "
            "before the run, so a certificate would say nothing. Make the network inside the fit, or give "
            "the estimator's class."
        )
    if fitter.is_made_once and model.code is not None:
        with process.exclusive, model.code:
            drawn = [type(part).__name__ for part in estimators_in(model.fitted) if draws_when_made(part)]
        if drawn:
            raise FitError(
                f"New seeds changed nothing, but the constructor of {drawn[0]} drew its random numbers "
                "before the run, so a certificate would say nothing. Draw them in `fit`, or give a function "
                "that takes `seed` and makes the estimator."
            )
    if (seeds := _seeds(model)) and seeds == _seeds(fitter.fit(model.rows, model.seed ^ 1)):
        raise FitError(
            f"New seeds changed nothing, but they never reach the model, since {fitter.name} always sets "
            f"{seeds[0]}. Pass on the seed that the fit is called with, or give the estimator itself."
        )


def _library_models(model: Model) -> list[Any]:
    return [] if model.code is None else Survey(model.fitted).library_models()


def _seeds(model: Model) -> list[str]:
    estimators = [held for held in _library_models(model) if hasattr(held, "get_params")]
    settings = [setting for estimator in estimators for setting in estimator.get_params().items()]
    return [f"{name}={seed}" for name, seed in settings if is_seed_name(name) and isinstance(seed, Integral)]
