"""Turns whatever an algorithm returns into checked float64 predictions."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bbdsl.data.containers import NUMERIC
from bbdsl.data.dataset import Dataset
from bbdsl.data.target import TargetColumn, stray_code
from bbdsl.errors import FitError

Predictions = NDArray[np.float64]
ROUNDING = 1e-9


def as_array(raw: Any, count: int) -> NDArray[Any]:
    """One row per point: shape (count,) or (count, k) with k > 1."""
    if type(raw) is not np.ndarray:
        if hasattr(raw, "detach"):
            raw = raw.detach().cpu()
        elif hasattr(raw, "toarray"):
            raw = raw.toarray()
        elif np.ma.is_masked(raw):
            raise FitError("A prediction is masked, so it has no value.")
        raw = np.asarray(raw, dtype=object if isinstance(raw, list | tuple) else None)
    if raw.shape == (count,):
        return raw
    if (raw.ndim == 0 and count != 1) or (raw.ndim and len(raw) != count) or not raw.size:
        what = "None" if raw.ndim == 0 and raw.item() is None else f"an array of shape {raw.shape}"
        raise FitError(f"For {count:,} points the algorithm returned {what}. It must give one row per point.")
    return raw.reshape(count) if raw.size == count else raw.reshape(count, -1)


def holds_text(array: NDArray[Any]) -> bool:
    return array.dtype.kind in "UT" or (array.dtype == object and any(isinstance(x, str) for x in array.flat))


def numbers(array: NDArray[Any]) -> Predictions:
    if array.dtype.kind not in NUMERIC:
        for cell in array.flat:
            if isinstance(cell, str):
                raise FitError(
                    f"The algorithm predicted the text {str(cell)!r} where a number was expected. For class "
                    'labels use --output labels (output="labels" in Python).'
                )
            if array.dtype != object or not hasattr(cell, "__float__") or np.size(cell) != 1:
                raise FitError(f"The algorithm predicted {cell!r}, which is not a real number.")
    # Always a copy: the algorithm may write its next predictions into the same buffer.
    result = array.astype(np.float64)
    if np.count_nonzero(np.isfinite(result)) != result.size:
        bad = ~np.isfinite(result)
        raise FitError(
            f"{bad.sum():,} of {bad.size:,} predictions are not finite ({result[bad][0]}). Such a "
            "prediction cannot be compared, so it never counts as stable. Make the algorithm give a "
            "number at every point."
        )
    return result


def labels(array: NDArray[Any], targets: list[TargetColumn]) -> Predictions:
    if array.ndim == 2 and array.shape[1] == len(targets):
        return np.column_stack([labels(array[:, i], [target]) for i, target in enumerate(targets)])
    if array.ndim == 1 and targets[0].text and holds_text(array):
        if not all(isinstance(cell, str) for cell in array.tolist()):
            raise FitError("Some of the predicted labels are missing, or are not texts as the others are.")
        return targets[0].numbers(array)
    if holds_text(array):
        return numbers(np.frompyfunc(lambda x: stray_code(x) if isinstance(x, str) else x, 1, 1)(array))
    result = numbers(array)
    if array.dtype.kind != "f" and np.abs(result).max() >= 2**53:
        raise FitError("Labels of 2^53 or more cannot be told apart as numbers. Give the target as text.")
    return result


def probabilities(raw: Any, classes: Any, targets: list[TargetColumn], count: int) -> Predictions:
    """One column per class of the table, whichever classes this fit saw."""
    if len(targets) > 1:
        if not isinstance(raw, list):
            return numbers(as_array(raw, count))
        parts = zip(raw, classes, targets, strict=True)
        return np.column_stack([probabilities(part, own, [target], count) for part, own, target in parts])
    given = numbers(as_array(raw, count)).reshape(count, -1)
    codes, seen = targets[0].codes, np.asarray(classes).tolist()
    if len(seen) == 1 and given.shape[1] == 2:
        # Boosters return a second column for a class that they never saw.
        given = np.ones((count, 1))
    if given.shape[1] != len(seen):
        raise FitError(
            f"The algorithm saw {len(seen)} classes but gave {given.shape[1]} probabilities a point."
        )
    if strays := [label for label in seen if label not in codes]:
        raise FitError(
            f"The algorithm gave a probability for the class {strays[0]!r}, which the target does not "
            "hold. List every class in given.y_space, or use --output labels."
        )
    aligned = np.zeros((count, len(codes)))
    aligned[:, [codes[label] for label in seen]] = given
    return aligned[:, 0] if len(codes) == 1 else aligned


def losses(
    output: str, dataset: Dataset, train: Predictions, truth: Predictions, predictions: Predictions
) -> tuple[float, float] | None:
    """The summed loss of the predictions, and of the constant that is best on the training labels."""
    given = predictions.reshape(len(truth), -1)
    targets = dataset.target_columns
    if output == "probabilities" and (len(targets) == 1 or given.shape != truth.shape):
        train, truth = _indicators(train, targets), _indicators(truth, targets)
    elif output == "values" and any(target.text for target in targets):
        return None
    if given.shape != truth.shape:
        return None
    if output == "labels":
        tallies = [np.unique(column, return_counts=True) for column in train.T]
        commonest = np.array([values[counts.argmax()] for values, counts in tallies])
        return float((given != truth).sum()), float((commonest != truth).sum())
    return float(((given - truth) ** 2).sum()), float(((train.mean(axis=0) - truth) ** 2).sum())


def _indicators(numbers: Predictions, targets: list[TargetColumn]) -> Predictions:
    classes = [np.arange(len(t.classes)) if t.text else np.array(t.classes, np.float64) for t in targets]
    return np.column_stack([numbers[:, [i]] == own for i, own in enumerate(classes)]).astype(np.float64)


def differ_beyond_rounding(first: Predictions, second: Predictions) -> bool:
    """Whether two fits on the same rows and seed show randomness that the seed does not control."""
    return first.shape != second.shape or not np.allclose(first, second, rtol=ROUNDING, atol=ROUNDING)
