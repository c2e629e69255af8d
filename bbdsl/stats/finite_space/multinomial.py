"""Multinomial chances over a box of distributions."""

from __future__ import annotations

import heapq
import itertools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv, gammaln, xlogy

Reals = NDArray[np.float64]
Counts = NDArray[np.int64]

# Covers the rounding of sums of logarithms, and of the beta quantiles.
_SLACK = 1e-9
# The terms that one supremum may evaluate before it is given up.
_EFFORT = 600_000
_MOST_BOXES = 2_000


class ChanceBox(NamedTuple):
    """The distributions whose chance of each cell lies between these."""

    low: Reals
    high: Reals

    @classmethod
    def around(cls, counts: Counts, level: float) -> ChanceBox:
        """Holds the true distribution except with chance `level`: exact intervals, shared out equally."""
        rows, tail = counts.sum(), level / (2 * len(counts))
        low = np.where(counts > 0, betaincinv(np.maximum(counts, 1), rows - counts + 1, tail), 0.0)
        high = 1 - np.where(counts < rows, betaincinv(np.maximum(rows - counts, 1), counts + 1, tail), 0.0)
        return cls(np.maximum(low - _SLACK, 0), np.minimum(high + _SLACK, 1))

    @property
    def centre(self) -> Reals:
        """A distribution inside."""
        width = self.high - self.low
        return self.low + width * (1 - self.low.sum()) / width.sum()

    def halves(self) -> list[ChanceBox]:
        widest = int(np.argmax(self.high - self.low))
        low, high = self.low.copy(), self.high.copy()
        low[widest] = high[widest] = (self.low[widest] + self.high[widest]) / 2
        parts = [ChanceBox(self.low, high), ChanceBox(low, self.high)]
        return [
            part._tightened() for part in parts if part.low.sum() - _SLACK <= 1 <= part.high.sum() + _SLACK
        ]

    def _tightened(self) -> ChanceBox:
        low = np.maximum(self.low, 1 - (self.high.sum() - self.high) - _SLACK)
        high = np.minimum(self.high, 1 - (self.low.sum() - self.low) + _SLACK)
        return ChanceBox(np.minimum(low, high), np.maximum(low, high))


def compositions(total: int, cells: int) -> Counts:
    """Every way to count `total` rows into the cells, one to a row."""
    places = total + cells - 1
    bars = np.array(list(itertools.combinations(range(places), cells - 1)), dtype=np.int64)
    return np.diff(bars.reshape(len(bars), cells - 1), axis=1, prepend=-1, append=places) - 1


def chances(counts: Counts, distribution: Reals) -> Reals:
    return np.exp(_log_ways(counts) + xlogy(counts, distribution).sum(axis=1))


def largest_chances(counts: Counts, box: ChanceBox) -> Reals:
    """For each row of counts, a bound on its chance anywhere in the box.

    For any price λ, λ + Σ max(c·log p − λ·p) over each cell's interval bounds the log-likelihood on the
    simplex. The search only looks for a good price, so the bound holds however it goes.
    """
    low, high = np.full(len(counts), -5.0), np.full(len(counts), 25.0)
    for _ in range(16):
        middle = (low + high) / 2
        price = np.exp(middle)
        best = np.clip(counts / price[:, None], box.low, box.high)
        too_cheap = best.sum(axis=1) > 1
        low, high = np.where(too_cheap, middle, low), np.where(too_cheap, high, middle)
    bound = _log_ways(counts) + xlogy(counts, best).sum(axis=1) + price * (1 - best.sum(axis=1))
    return np.exp(np.minimum(bound + _SLACK + price * 1e-15, 0))


def stays_below(counts: Counts, coefficients: Reals, box: ChanceBox, limit: float) -> bool:
    """True only if Σ coefficient × chance is at most `limit` throughout the box. Branch and bound."""
    serials = itertools.count()
    pending = [(-np.inf, next(serials), box)]
    for _ in range(min(_MOST_BOXES, 1 + _EFFORT // (1 + len(counts)))):
        if not pending:
            break
        _, _, part = heapq.heappop(pending)
        bound = float(coefficients @ largest_chances(counts, part))
        if bound > limit:
            if coefficients @ chances(counts, part.centre) > limit:
                return False
            for half in part.halves():
                heapq.heappush(pending, (-bound, next(serials), half))
    return not pending


def _log_ways(counts: Counts) -> Reals:
    return gammaln(counts.sum(axis=1) + 1) - gammaln(counts + 1).sum(axis=1)
