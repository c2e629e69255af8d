"""Objects with `fit` and `predict`, and the classes and functions that make them."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from bbdsl.algorithms import booster_names, boosters
from bbdsl.algorithms.kinds import EXPECTED, Kind, Model, name_of, parameters
from bbdsl.algorithms.parts import Parts, holds_a_fit, is_estimator, is_seed_name, libraries
from bbdsl.algorithms.process import derive
from bbdsl.data.dataset import Dataset
from bbdsl.errors import AlgorithmError
from bbdsl.rows import Rows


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

        self.has_fitted = False
        self._simple = [type(part).__module__.partition(".")[0] for part in self.parts.estimators] == [
            "sklearn"
        ]
        self._simple = self._simple and not hasattr(self.estimator, "cv") and not self.parts.frozen

    def validation(self) -> AbstractContextManager[Any]:
        """A lone scikit-learn estimator has the same parameters in every fit, so one check is enough."""
        if self._simple and self.has_fitted:
            from sklearn import config_context

            return config_context(skip_parameter_validation=True)
        return nullcontext()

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
        # A stack with the default last step shows `predict` only on its class until it is fitted.
        predicts = hasattr(estimator, "predict") or hasattr(estimator, "predict_proba")
        if not is_estimator(estimator):
            raise AlgorithmError(
                f"{name_of(source)} gives a {type(estimator).__name__}, which has no `fit`. {EXPECTED}"
            )
        if not (predicts or hasattr(estimator, "final_estimator")):
            raise AlgorithmError(
                f"{type(estimator).__name__} has `fit` but no `predict`, so it has no predictions to "
                "compare. If it transforms the table, put it before a model in a pipeline."
            )
        self._template = _Template(estimator, self._params, dataset)
        booster_names.refuse_unknown(self._template.parts.estimators, params)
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
        if hasattr(estimator if hasattr(estimator, "predict") else type(estimator), "predict_proba"):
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
        with template.validation():
            returned = model.fitted.fit(X, y)
        template.has_fitted = True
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
        if holds_a_fit(estimator):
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
