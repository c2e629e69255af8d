"""Averages the models' outputs in whole numbers, so that no rounding can add to a move."""

from __future__ import annotations

import math
from fractions import Fraction

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from bbdsl.certificates.by_construction import USED_SHARE, StabilizeError

Numbers = NDArray[np.float64]
Ticks = NDArray[np.int64]

_FEWEST_TICKS = 2**16


@frozen
class TickScale:
    """Each model adds from 0 to `ticks` ticks, and a prediction is `origin` plus their sum, times `tick`.

    `tick` is a power of 2 and every count is below 2^53. So predictions, and their differences, are exact.
    """

    low: float
    high: float
    tick: float
    origin: int
    ticks: int

    @classmethod
    def of(cls, low: float, high: float, models: int) -> TickScale:
        tick = math.ulp(max(abs(low), abs(high), high - low))
        origin, end = math.ceil(low / tick), math.floor(high / tick)
        ticks = math.floor((end - origin) * Fraction(USED_SHARE) / models)
        if ticks < _FEWEST_TICKS:
            raise StabilizeError(
                f"The bounds {low!r} and {high!r} are too close together for numbers of their size. "
                "Subtract a fixed number from the target and from the bounds."
            )
        return cls(low, high, tick, origin, ticks)

    def of_values(self, values: Numbers) -> Ticks:
        shares = (np.clip(values, self.low, self.high) - self.low) / (self.high - self.low)
        return np.rint(shares * self.ticks).astype(np.int64)

    def of_probabilities(self, probabilities: Numbers) -> Ticks:
        """For rows of numbers that are not negative, and not all 0.

        Each row gets exactly `ticks` in all, so the moves of two classes are exactly opposite.
        """
        running = np.cumsum(probabilities / probabilities.max(axis=1, keepdims=True), axis=1)
        edges = np.rint(running / running[:, -1:] * self.ticks).astype(np.int64)
        return np.diff(edges, axis=1, prepend=0)

    def predictions(self, total: Ticks) -> Numbers:
        return (self.origin + total).astype(np.float64) * self.tick
