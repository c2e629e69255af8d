"""What every kind of algorithm gives the learner."""

from __future__ import annotations

import inspect
from abc import ABC, abstractmethod
from typing import Any

from attrs import define, field

from bbdsl.rows import Rows


@define(eq=False)
class Model:
    """One fit. `fitted` is the estimator, or whatever the user's function returned."""

    fitted: Any
    seed: int
    rows: Rows
    # The training labels in sorted order, where the algorithm was given their positions instead.
    recoded: Any = None
    state: dict[Any, Any] = field(factory=dict)


class Kind(ABC):
    name: str
    # What `fingerprint` reads: everything that decides what a fit does.
    identity: Any
    seeds: tuple[str, ...] = ("seed",)
    frozen_parts: tuple[str, ...] = ()
    in_process = True
    # Seeding the other libraries' generators would cost more than a small numpy fit does.
    only_numpy = False
    names_probabilities = False

    @abstractmethod
    def fit(self, X: Any, y: Any, rows: Rows, seed: int) -> Model: ...

    @abstractmethod
    def predict(self, model: Model, X: Any, probabilities: bool) -> Any: ...

    def outputs(self) -> tuple[str, ...] | None:
        """The outputs on offer, the default first; None where only the predictions can tell."""
        return None

    def owner(self, model: Model) -> Any:
        """The object that holds the fitted attributes."""
        return model.fitted


OUTPUTS = ("auto", "probabilities", "labels", "values")
EXPECTED = (
    "An algorithm is an estimator with `fit` and `predict`, a class or function that makes one, a function "
    "fit(X, y, seed) that returns a function predict(X), or a bbdsl.Command."
)


def parameters(function: Any) -> dict[str, inspect.Parameter]:
    try:
        return dict(inspect.signature(function).parameters)
    except (TypeError, ValueError):
        return {}


def name_of(source: Any) -> str:
    source = getattr(source, "func", source)
    return str(getattr(source, "__name__", type(source).__name__))
