"""Checks that a network which lies outside the fit has not been trained on the table already."""

from __future__ import annotations

from contextlib import nullcontext
from typing import Any

import numpy as np

from bbdsl.algorithms import process
from bbdsl.algorithms.checks.fitted import FittedRound
from bbdsl.algorithms.copying.identity import Survey
from bbdsl.algorithms.kinds import Experiment
from bbdsl.errors import FitError

# A tensor of torch, or a variable of Keras.
Weights = Any


def check_network_is_untrained(fitted: FittedRound) -> None:
    learner = fitted.learner
    if learner.holds_trained_network or (learner.holds_network and _starts_at_the_answer(fitted)):
        check_needs_no_weights(fitted)


def check_needs_no_weights(fitted: FittedRound) -> None:
    """Also for a run that never moved, as where a trained network meets its stopping rule at once."""

    def shift(value: object) -> None:
        for weights in Survey(value).weights:
            _write(weights, _read(weights) + 0.1)

    if fitted.learner.holds_network and not fitted.is_same_after(Experiment(change_copy=shift)):
        raise FitError(
            f"{fitted.learner.name} holds a network that seems trained already, and each fit goes on from "
            "there, so it may still know the rows that are dropped. Make the network inside the fit. If it "
            "is pretrained on other rows, load its weights there."
        )


def _starts_at_the_answer(fitted: FittedRound) -> bool:
    """Whether the model predicts about the same with its first weights put back. Gradients may be gone."""
    held: list[Weights] = []
    first: list[Any] = []

    def note(value: object) -> None:
        held.extend(Survey(value).weights)
        first.extend(map(_read, held))

    trained = fitted.at_several_points().again(Experiment(change_copy=note))
    if trained is None:
        return False
    with process.exclusive, trained.model.code or nullcontext():
        # The fit may have trained a copy of the network.
        copies = [w for w in Survey(trained.model.fitted).weights if not any(w is other for other in held)]
        for network in (held, copies):
            now = list(map(_read, network))
            is_alike = [values.shape for values in now] == [values.shape for values in first]
            if is_alike and not all(map(np.array_equal, now, first)):
                for weights, values in zip(network, first, strict=True):
                    _write(weights, values)
                break
        else:
            return False
    return trained.is_nearly_predicted_by(trained.model)


def _read(weights: Weights) -> Any:
    is_torch = hasattr(weights, "detach")
    return np.array(weights.detach().cpu().double().numpy() if is_torch else weights.numpy())


def _write(weights: Weights, values: Any) -> None:
    if hasattr(weights, "detach"):
        weights.detach().copy_(weights.new_tensor(values))
    else:
        weights.assign(values)
