"""An XGBoost classifier that takes any labels, as other classifiers do."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from xgboost import XGBClassifier

from bbdsl.foreign import Estimator, Table


class AnyLabelsXGBClassifier(XGBClassifier):
    """Fits the positions of the sorted labels, and answers with the labels."""

    _labels: Any = None

    def fit(self, X: Table, y: Table, *, sample_weight: Any = None, **options: Any) -> Estimator:
        labels, codes = np.unique(np.ravel(y), return_inverse=True)
        self._labels = None
        super().fit(X, codes, sample_weight=sample_weight, **options)
        self._labels = labels
        return self

    @property
    def classes_(self) -> Any:
        return super().classes_ if self._labels is None else self._labels

    def predict(self, X: Table, *, output_margin: bool = False, **options: object) -> Table:
        codes = super().predict(X, output_margin=output_margin, **options)
        if output_margin:
            return codes
        # Given two classes and a multi-class objective, XGBoost marks the label in a row of zeros.
        return self._labels[codes.argmax(1) if codes.ndim == 2 else codes.astype(int)]


def accept_any_labels(booster: Estimator) -> None:
    if not isinstance(booster, AnyLabelsXGBClassifier):
        booster.__class__ = _with_any_labels(booster.__class__)


@functools.lru_cache(maxsize=8)
def _with_any_labels(kind: Any) -> type:
    """A subclass's own methods come first, and so still see the labels as they are."""
    if kind is XGBClassifier:
        return AnyLabelsXGBClassifier
    return type(kind.__name__, (kind, AnyLabelsXGBClassifier), {"__module__": kind.__module__})
