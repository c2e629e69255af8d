"""A plain function as the algorithm."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from bbdsl.algorithms import user_code
from bbdsl.algorithms.kinds import EXPECTED, Kind, Model, name_of, parameters
from bbdsl.algorithms.parts import holds_a_fit, is_estimator, is_seed_name, libraries
from bbdsl.data.dataset import Dataset
from bbdsl.errors import AlgorithmError, FitError
from bbdsl.rows import Rows

_ADD_SEED = "Add a third parameter for the seed, even if it goes unused: fit(X, y, seed)."


class FunctionKind(Kind):
    """`fit(X, y, seed)`, which returns `predict(X)` or an object that has `predict`."""

    def __init__(self, function: Callable[..., Any], params: dict[str, Any], dataset: Dataset) -> None:
        self._function, self._params = function, params
        self.name = name_of(function)
        self.identity = (function, params)
        seed = parameters(function).get("seed")
        self._by_name = seed is not None and seed.kind is seed.KEYWORD_ONLY
        try:
            arguments, keywords = ((0, 0), {"seed": 0}) if self._by_name else ((0, 0, 0), {})
            inspect.signature(function).bind(*arguments, **keywords, **params)
        except TypeError as error:
            lacks_seed = len(parameters(function).keys() - params.keys()) == 2 and seed is None
            fix = _ADD_SEED if lacks_seed else EXPECTED
            raise AlgorithmError(f"{self.name} cannot be called: {error}. {fix}") from None
        outside = user_code.reachable(function) | params
        shared = {name: value for name, value in outside.items() if _is_shared_estimator(value)}
        self._shared = list({id(value): value for value in shared.values()}.values())
        self.frozen_parts = tuple(name for name, value in shared.items() if holds_a_fit(value))
        arrays = all(t.kind == "numpy array" and not t.data.dtype.hasobject for t in (dataset.x, dataset.y))
        self.only_numpy = (
            arrays and user_code.uses_only_numpy(function) and not any(map(callable, params.values()))
        )

        # Only the predictions can tell for certain, but a function that names this almost always returns it.
        self.names_probabilities = inspect.isfunction(function) and "predict_proba" in user_code.names(
            function
        )

    def fit(self, X: Any, y: Any, rows: Rows, seed: int) -> Model:
        if not self._shared:
            return Model(self._call(X, y, seed), seed, rows)
        # The function refers to estimators that outlive it. Each fit gets its own copy of their state.
        same = {id(estimator): estimator for estimator in self._shared}
        state = dict(enumerate(copy.deepcopy([vars(estimator) for estimator in self._shared], same)))
        with self._wearing(state):
            return Model(self._call(X, y, seed), seed, rows, state=state)

    def _call(self, X: Any, y: Any, seed: int) -> Any:
        if self._by_name:
            fitted = self._function(X, y, seed=seed, **self._params)
        else:
            fitted = self._function(X, y, seed, **self._params)
        if not callable(fitted) and not hasattr(fitted, "predict"):
            raise FitError(f"{self.name} returned a {type(fitted).__name__}, not a function predict(X).")
        return fitted

    def predict(self, model: Model, X: Any, probabilities: bool) -> Any:
        fitted = model.fitted
        if probabilities and hasattr(fitted, "predict_proba"):
            predict = fitted.predict_proba
        else:
            predict = getattr(fitted, "predict", fitted)
        if not model.state:
            return predict(X)
        with self._wearing(model.state):
            return predict(X)

    @contextmanager
    def _wearing(self, state: dict[int, Any]) -> Iterator[None]:
        own = [vars(estimator) for estimator in self._shared]
        for place, estimator in enumerate(self._shared):
            estimator.__dict__ = state[place]
        try:
            yield
        finally:
            for estimator, attributes in zip(self._shared, own, strict=True):
                estimator.__dict__ = attributes

    def owner(self, model: Model) -> Any:
        owner = getattr(model.fitted, "__self__", model.fitted)
        if not any(owner is estimator for estimator in self._shared):
            return owner
        with self._wearing(model.state):
            return copy.copy(owner)


def refuse_misplaced_seed(function: Callable[..., Any]) -> None:
    """An estimator's `fit` would take the seed for its sample weights, and so be another algorithm."""
    accepted = list(parameters(function).values())
    if any(p.name == "seed" and p.kind is p.KEYWORD_ONLY for p in accepted):
        return
    third = next((p for p in accepted[2:3] if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)), None)
    takes_seed = third is not None and (is_seed_name(third.name) or third.default is third.empty)
    owner = getattr(getattr(function, "func", function), "__self__", None)
    predicts = any(hasattr(owner, name) for name in ("predict", "predict_proba", "get_params"))
    fits = "fit" in name_of(function).split("_")
    if is_estimator(owner) and predicts and fits and not takes_seed:
        raise AlgorithmError(
            f"This is the method {type(owner).__name__}.{name_of(function)}, which takes no seed. "
            f"Give the estimator itself, without `.{name_of(function)}`."
        )
    if third is not None and third.name.startswith("sample_weight"):
        raise AlgorithmError(
            f"{name_of(function)} would get the seed as its {third.name}. "
            "Make the seed its third parameter: fit(X, y, seed)."
        )


def _is_shared_estimator(value: Any) -> bool:
    return is_estimator(value) and hasattr(value, "__dict__") and "scipy" not in libraries(value)
