"""Predictions as a script sees them, and the distance between two of them."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from bbdsl.algorithms.outputs import Predictions
from bbdsl.errors import EvaluationError
from bbdsl.runtime.fits import Fit

# Larger than any ε, and small enough that a script can square it.
LARGEST_EPSILON = 1e100
_APART = 1e150
_FAILED = 1e120


class Vector(float):
    """An output of several numbers. Its value is the last; two differ by their largest component."""

    __slots__ = ("parts",)
    parts: list[float]

    def __sub__(self, other: Any) -> float:
        if not isinstance(other, Vector):
            return float(self) - other
        if len(self.parts) != len(other.parts):
            raise _different_widths()
        return self._difference(other)

    def _difference(self, other: Vector) -> float:
        return max(map(operator.sub, reversed(self.parts), reversed(other.parts)), key=abs)

    def __eq__(self, other: object) -> bool:
        return self.parts == other.parts if isinstance(other, Vector) else float(self) == other

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = float.__hash__


class Label(Vector):
    """A class, or one for each target. Two are equal, or further apart than any ε."""

    __slots__ = ()

    def _difference(self, other: Vector) -> float:
        return 0.0 if self.parts == other.parts else _APART if self.parts > other.parts else -_APART


def as_numbers(predictions: Predictions, labels: bool) -> list[float]:
    if not len(predictions) or (predictions.ndim == 1 and not labels):
        return predictions.tolist()
    kind, numbers = Label if labels else Vector, list[float]()
    for parts in predictions.reshape(len(predictions), -1).tolist():
        number = kind(parts[-1])
        number.parts = parts
        numbers.append(number)
    return numbers


def failed_numbers(fit: Fit, count: int) -> list[float]:
    """Far from every real prediction, and from those of the pair's other round if that failed too.

    They depend on the round's own inputs alone, as the prover assumes of any prediction.
    """
    return [_FAILED * (1 + len(fit.data) + fit.seed)] * count


def distances(first: Predictions, second: Predictions, labels: bool) -> Predictions:
    if first.shape != second.shape:
        raise _different_widths()
    apart = np.where(first == second, 0.0, np.inf) if labels else abs(first - second)
    return apart if apart.ndim == 1 else apart.max(axis=1)


def _different_widths() -> EvaluationError:
    return EvaluationError(
        "These two fits gave different numbers of values a point, so they cannot be compared. If the values "
        'are class probabilities, use --output probabilities (output="probabilities" in Python).'
    )
