"""Polynomials on [0, 1] in Bernstein form: Σ c[k]·P(Bin(degree, p) = k).

The coefficients are floats, or Fractions in an object array where no rounding may occur.
"""

from __future__ import annotations

import heapq
import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

_MOST_SPLITS = 120


class Supremum(NamedTuple):
    """The polynomial is `reached` at `at`, and nowhere above `bound`."""

    reached: float | Fraction
    at: float
    bound: float | Fraction


def raised(coefficients: np.ndarray) -> np.ndarray:
    """The same polynomials, one to a row, written with one more degree."""
    size = coefficients.shape[-1]
    result = np.zeros((*coefficients.shape[:-1], size + 1), dtype=coefficients.dtype)
    result[..., :-1] = coefficients * np.arange(size, 0, -1)
    result[..., 1:] += coefficients * np.arange(1, size + 1)
    return result / size


def value_at(coefficients: np.ndarray, p: float) -> float:
    degree = len(coefficients) - 1
    if p in (0, 1):
        return float(coefficients[-1 if p else 0])
    log_factorials = np.array([math.lgamma(k + 1) for k in range(degree + 1)])
    k = np.arange(degree + 1)
    chances = np.exp(
        k * math.log(p)
        + (degree - k) * math.log1p(-p)
        - log_factorials
        - log_factorials[::-1]
        + log_factorials[-1]
    )
    return float(chances @ coefficients.astype(float) / chances.sum())


def _split(coefficients: np.ndarray, at: float | Fraction) -> tuple[np.ndarray, np.ndarray]:
    """De Casteljau's algorithm: the coefficients on each side of `at`. It only ever averages."""
    left, right = np.empty_like(coefficients), np.empty_like(coefficients)
    for position in range(len(coefficients)):
        left[position], right[-1 - position] = coefficients[0], coefficients[-1]
        coefficients = coefficients[:-1] * (1 - at) + coefficients[1:] * at
    return left, right


def supremum(
    coefficients: np.ndarray, start: float | Fraction, tolerance: float = 1e-11, splits: int = _MOST_SPLITS
) -> Supremum:
    """The supremum over [start, 1], by branch and bound: no value exceeds the largest coefficient."""
    half = Fraction(1, 2) if isinstance(start, Fraction) else 0.5
    piece = _split(coefficients, start)[1]
    reached, at = max((piece[0], -float(start)), (piece[-1], -1.0))
    pieces = [(-piece.max(), float(start), 1.0, piece)]
    for _ in range(splits):
        if -pieces[0][0] <= reached * (1 + tolerance):
            break
        _, low, high, piece = heapq.heappop(pieces)
        middle = (low + high) / 2
        left, right = _split(piece, half)
        reached, at = max((reached, at), (right[0], -middle))
        heapq.heappush(pieces, (-left.max(), low, middle, left))
        heapq.heappush(pieces, (-right.max(), middle, high, right))
    return Supremum(reached, -at, max(reached, -pieces[0][0]))
