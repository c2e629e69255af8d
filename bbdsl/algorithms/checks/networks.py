"""Checks that a network which lies outside the fit has not been trained on the table already."""

from __future__ import annotations

from contextlib import nullcontext
from typing import Any

import numpy as np

from bbdsl.algorithms import process
from bbdsl.algorithms.checks.fitted import CLOSE, FittedRound
from bbdsl.algorithms.copying.identity import Survey
from bbdsl.algorithms.kinds import Experiment
from bbdsl.errors import FitError

# A tensor of torch, or a variable of Keras.
Weights = Any


def check_network_is_untrained(fitted: FittedRound) -> None:
    learner = fitted.learner
    seems_trained = learner.holds_trained_network or (learner.holds_network and _starts_at_the_answer(fitted))
    if seems_trained and not fitted.is_same_after(Experiment(change_copy=_shift)):
        raise FitError(
            f"{learner.name} holds a network that seems trained already, and each fit goes on from there, so "
            "it may still know the rows that are dropped. Make the network inside the fit. If it is "
            "pretrained on other rows, load its weights there."
        )


def _starts_at_the_answer(fitted: FittedRound) -> bool:
    """Whether the model predicts about the same with its first weights. Gradients may have been cleared."""
    if (undone := _with_first_weights(fitted)) is None:
        # The fit left the weights alone. It never trains them, or they met its stopping rule at once.
        return _with_first_weights(fitted, is_shifted=True) is not None
    if not undone.is_nearly_predicted_by(undone.model):
        return False
    # Where other parts of the model give most of the answer, any weights come close.
    with_first_weights = undone.squared_error_of(undone.model)
    with process.exclusive, undone.model.code or nullcontext():
        _shift(undone.model.fitted)
    return with_first_weights < CLOSE * undone.squared_error_of(undone.model)


def _with_first_weights(fitted: FittedRound, is_shifted: bool = False) -> FittedRound | None:
    """The round again, with its model's training then undone. None if no weights were trained."""
    held: list[Weights] = []
    first: list[Any] = []

    def note(value: object) -> None:
        if is_shifted:
            _shift(value)
        held.extend(Survey(value).weights)
        first.extend(map(_read, held))

    if (again := fitted.again(Experiment(change_copy=note))) is None:
        return None
    with process.exclusive, again.model.code or nullcontext():
        # The fit may have trained a copy of the network.
        copies = [w for w in Survey(again.model.fitted).weights if not any(w is other for other in held)]
        for network in (held, copies):
            now = list(map(_read, network))
            is_alike = [values.shape for values in now] == [values.shape for values in first]
            if is_alike and not all(map(np.array_equal, now, first)):
                for weights, values in zip(network, first, strict=True):
                    _write(weights, values)
                return again
    return None


def _shift(value: object) -> None:
    """Far enough to spoil whatever the network has learned."""
    for weights in Survey(value).weights:
        _write(weights, _read(weights) / 4 + 0.1)


def _read(weights: Weights) -> Any:
    is_torch = hasattr(weights, "detach")
    return np.array(weights.detach().cpu().double().numpy() if is_torch else weights.numpy())


def _write(weights: Weights, values: Any) -> None:
    if hasattr(weights, "detach"):
        weights.detach().copy_(weights.new_tensor(values))
    else:
        weights.assign(values)
