"""The kinds of algorithm that run in Python: estimators, their factories, and plain functions."""

from __future__ import annotations

import copy
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from attrs import define, field

from bbdsl.adapters import boosters
from bbdsl.adapters.dataset import Dataset
from bbdsl.adapters.fingerprint import reachable
from bbdsl.adapters.parts import Parts, is_estimator, is_seed_name, libraries, looks_fitted
from bbdsl.adapters.process import derive
from bbdsl.errors import AlgorithmError, FitError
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
    # torch can be seeded only once it is imported, so an import inside the fit comes too late.
    imports_torch = False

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


class _Template:
    """An unfitted estimator from which seeded copies come faster than from `clone`."""

    def __init__(self, estimator: Any, params: dict[str, Any], dataset: Dataset) -> None:
        self.estimator = _unfitted(estimator)
        if params:
            _set_parameters(self.estimator, params)
            self.estimator = _unfitted(self.estimator)
        self.parts = Parts(self.estimator)
        boosters.configure(self.estimator, self.parts.estimators, dataset.x)
        self.text = boosters.text_columns(dataset.x) if boosters.wants_categories(self.estimator) else []
        # XGBoost accepts only the labels 0, 1, ... with no gap.
        self.recode = len(dataset.target_columns) == 1 and any(
            "xgboost" in libraries(part) and hasattr(part, "predict_proba") for part in self.parts.estimators
        )

    def new(self, seed: int) -> Any:
        shared = {id(p): p for p in self.parts.frozen.values() if type(p).__name__ == "FrozenEstimator"}
        # Copied together, the holders point into the new estimator.
        estimator, holders = copy.deepcopy((self.estimator, self.parts.holders), shared)
        for slot, holder in zip(self.parts.slots, holders, strict=True):
            slot.fill(holder, seed)
        return estimator


class EstimatorKind(Kind):
    def __init__(self, source: Any, params: dict[str, Any], dataset: Dataset) -> None:
        self._dataset, self._params = dataset, params
        self._factory: Callable[..., Any] | None = None
        self._arguments: dict[str, Any] = {}
        self._seed_arguments: list[str] = []
        estimator = source
        if not is_estimator(source):
            estimator = self._first_product(source, params)
        if not is_estimator(estimator) or not any(
            hasattr(estimator, m) for m in ("predict", "predict_proba")
        ):
            raise AlgorithmError(
                f"{_name(source)} gives a {type(estimator).__name__}, which has no `fit` and `predict`. "
                f"{EXPECTED}"
            )
        self._template = _Template(estimator, self._params, dataset)
        self.name = type(estimator).__name__
        self.seeds = tuple(
            dict.fromkeys([*self._seed_arguments, *(s.path for s in self._template.parts.slots)])
        )
        self.frozen_parts = tuple(self._template.parts.frozen)
        self.identity = (self._factory, self._template.new(0))

    def _first_product(self, source: Any, params: dict[str, Any]) -> Any:
        accepted = parameters(source)
        takes_any = any(p.kind is p.VAR_KEYWORD for p in accepted.values())
        self._arguments = {k: v for k, v in params.items() if k in accepted or (takes_any and "__" not in k)}
        self._params = {key: value for key, value in params.items() if key not in self._arguments}
        if inspect.isclass(source) and hasattr(source, "get_params"):
            return source(**self._arguments)
        # A factory may itself draw random numbers, so it runs for every fit.
        self._factory = source
        self._seed_arguments = [name for name in accepted if is_seed_name(name)]
        return self._produce(source, 0)

    def _produce(self, factory: Callable[..., Any], seed: int) -> Any:
        seeds = {name: derive(seed, name) for name in self._seed_arguments}
        return factory(**copy.deepcopy(self._arguments) | seeds)

    def outputs(self) -> tuple[str, ...] | None:
        estimator = self._template.estimator
        if hasattr(estimator, "predict_proba"):
            return ("probabilities", "labels", "values")
        role = getattr(estimator, "_estimator_type", None)
        if hasattr(estimator, "__sklearn_tags__") and "sklearn" in libraries(estimator):
            role = estimator.__sklearn_tags__().estimator_type or role
        if role in ("classifier", "clusterer", "outlier_detector"):
            return ("labels", "values")
        return ("values", "labels") if role == "regressor" else None

    def fit(self, X: Any, y: Any, rows: Rows, seed: int) -> Model:
        template = self._template
        if self._factory is not None:
            template = _Template(self._produce(self._factory, seed), self._params, self._dataset)
        model = Model(template.new(seed), seed, rows)
        if template.text:
            X = boosters.as_categories(X, template.text, model.state)
        if template.recode:
            model.recoded, y = np.unique(self._dataset.y.column(y, 0), return_inverse=True)
        returned = model.fitted.fit(X, y)
        if hasattr(returned, "predict"):
            model.fitted = returned
        return model

    def predict(self, model: Model, X: Any, probabilities: bool) -> Any:
        if model.state:
            X = boosters.as_categories(X, list(model.state), model.state)
        if probabilities:
            return model.fitted.predict_proba(X)
        predictions = model.fitted.predict(X)
        if model.recoded is None:
            return predictions
        # Given two classes and a multi-class objective, XGBoost marks the label in a row of zeros.
        return model.recoded[predictions.argmax(1) if np.ndim(predictions) == 2 else predictions.astype(int)]


class FunctionKind(Kind):
    """`fit(X, y, seed)`, which returns `predict(X)` or an object that has `predict`."""

    def __init__(self, function: Callable[..., Any], params: dict[str, Any]) -> None:
        self._function, self._params = function, params
        self.name = _name(function)
        self.identity = (function, params)
        seed = parameters(function).get("seed")
        self._by_name = seed is not None and seed.kind is seed.KEYWORD_ONLY
        try:
            arguments, keywords = ((0, 0), {"seed": 0}) if self._by_name else ((0, 0, 0), {})
            inspect.signature(function).bind(*arguments, **keywords, **params)
        except TypeError as error:
            raise AlgorithmError(f"{self.name} cannot be called: {error}. {EXPECTED}") from None
        outside = reachable(function) | params
        shared = {name: value for name, value in outside.items() if _is_shared_estimator(value)}
        self._shared = list({id(value): value for value in shared.values()}.values())
        self.frozen_parts = tuple(name for name, value in shared.items() if _holds_a_fit(value))
        self.imports_torch = outside.get("import torch") is True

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


def is_factory(source: Any, params: dict[str, Any]) -> bool:
    """Whether `source` is called without data."""
    if inspect.isclass(source) and hasattr(source, "fit"):
        return True
    accepted = parameters(source)
    if any(p.kind is p.VAR_POSITIONAL for p in accepted.values()) or [*accepted][:2] == ["X", "y"]:
        return False
    needed = [p for p in accepted.values() if p.default is p.empty and p.kind is not p.VAR_KEYWORD]
    return all(p.name in params or is_seed_name(p.name) for p in needed)


def _unfitted(estimator: Any) -> Any:
    if not hasattr(estimator, "get_params"):
        return copy.deepcopy(estimator)
    from sklearn.base import clone

    # `clone` keeps a frozen part by reference, and we must not touch the caller's.
    try:
        return copy.deepcopy(clone(estimator))
    except (TypeError, RuntimeError):
        # Its constructor changes its arguments. A copy is as good, unless it carries a fit along.
        if _holds_a_fit(estimator):
            raise
        return copy.deepcopy(estimator)


def _set_parameters(estimator: Any, params: dict[str, Any]) -> None:
    if hasattr(estimator, "set_params"):
        estimator.set_params(**params)
        return
    for name, value in params.items():
        if not hasattr(estimator, name):
            raise AlgorithmError(f"{type(estimator).__name__} has no parameter {name!r}.")
        setattr(estimator, name, value)


def _is_shared_estimator(value: Any) -> bool:
    return is_estimator(value) and hasattr(value, "__dict__") and "scipy" not in libraries(value)


def _holds_a_fit(estimator: Any) -> bool:
    steps = [step[1] for step in getattr(estimator, "steps", [])]
    return any(map(looks_fitted, [estimator, *steps])) or type(estimator).__name__ == "FrozenEstimator"


def _name(source: Any) -> str:
    source = getattr(source, "func", source)
    return str(getattr(source, "__name__", type(source).__name__))
