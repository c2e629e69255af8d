"""How well a fit predicts labelled points. A certificate says nothing of this, so reports show it beside."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray


def accuracy_of(
    predictions: NDArray[np.float64], truth: NDArray[Any], output: str, classes: list[object]
) -> dict[str, float]:
    """Empty where the predictions are not of the kind that the labels are."""
    from sklearn import metrics

    if classes:
        places = {label: code for code, label in enumerate(classes)}
        truth = np.array([places.get(label, -1) for label in truth.tolist()])
    if output == "labels" and predictions.ndim == 1:
        return {"accuracy": float((predictions == truth).mean())}
    if output == "probabilities" and predictions.shape[1:] == (len(classes),):
        found = {"accuracy": float((predictions.argmax(axis=1) == truth).mean())}
        if len(classes) == 2 and set(truth.tolist()) == {0, 1}:
            found["ROC AUC"] = float(metrics.roc_auc_score(truth, predictions[:, 1]))
            found["Brier score"] = float(((predictions[:, 1] - truth) ** 2).mean())
        return found
    if output == "values" and predictions.ndim == 1 and not classes and len(truth) > 1:
        truth = truth.astype(np.float64)
        return {
            "R²": float(metrics.r2_score(truth, predictions)),
            "root mean squared error": float(metrics.root_mean_squared_error(truth, predictions)),
            "mean absolute error": float(metrics.mean_absolute_error(truth, predictions)),
        }
    return {}
