"""A fitted function, dressed as the estimator that scikit-learn's scorers expect."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from bbdsl.foreign import Estimator, Table


class _Regressor(RegressorMixin, BaseEstimator):
    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function = function

    def predict(self, X: Table) -> Table:
        return self.function(X)


class _Classifier(ClassifierMixin, BaseEstimator):
    def __init__(self, function: Callable[[Any], Any], classes: list[object]) -> None:
        self.function, self.classes = function, classes
        self.classes_ = np.array(classes)

    def predict_proba(self, X: Table) -> NDArray[np.float64]:
        given = np.asarray(self.function(X), np.float64)
        return np.column_stack([1 - given, given]) if given.ndim == 1 else given

    def predict(self, X: Table) -> Table:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


def as_estimator(model: Any, output: str, classes: list[object]) -> Estimator:
    if hasattr(model, "__sklearn_tags__"):
        return model
    if output == "probabilities":
        return _Classifier(getattr(model, "predict_proba", model), classes)
    return _Regressor(getattr(model, "predict", model))
