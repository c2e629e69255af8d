"""Exact intervals for the chance of an event, from independent runs."""

from __future__ import annotations

import math
from collections.abc import Callable

from attrs import frozen


def clopper_pearson(hits: int, runs: int, error: float) -> tuple[float, float]:
    """For a number of runs that was fixed beforehand."""
    from scipy.special import betaincinv

    low = betaincinv(hits, runs - hits + 1, error / 2) if hits else 0.0
    high = betaincinv(hits + 1, runs - hits, 1 - error / 2) if hits < runs else 1.0
    return float(low), float(high)


@frozen
class ConfidenceSequence:
    """Intervals that hold after every run at once, except with chance `error`.

    The likelihood of the runs, averaged over a prior and divided by that under the true chance, is a
    martingale. By Ville's inequality it ever reaches 1/error with chance at most `error`. The prior is half
    uniform and half near `focus`, where the intervals are then narrowest.
    """

    error: float
    focus: float

    def excess(self, hits: float, runs: float, chance: float) -> float:
        """The log of the martingale for this chance, less that of 1/error. From 0 on, it is ruled out."""
        misses = runs - hits
        priors = ((1.0, 1.0), (2.0, 2 * (1 - self.focus) / self.focus))
        less, more = sorted(_log_beta(a + hits, b + misses) - _log_beta(a, b) for a, b in priors)
        mixed = more + math.log((1 + math.exp(less - more)) / 2)
        return mixed - hits * math.log(chance) - misses * math.log1p(-chance) + math.log(self.error)

    def exceeds(self, hits: float, runs: float, chance: float) -> bool:
        """Whether the whole interval lies above this chance."""
        return hits > chance * runs and self.excess(hits, runs, chance) > 0

    def interval(self, hits: int, runs: int) -> tuple[float, float]:
        def outside(chance: float) -> bool:
            return self.excess(hits, runs, chance) > 0

        rate = hits / runs
        return _edge(outside, rate, 0.0), _edge(outside, rate, 1.0)


def _log_beta(a: float, b: float) -> float:
    return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)


def _edge(outside: Callable[[float], bool], inner: float, outer: float) -> float:
    """Bisects, and ends on the outer side."""
    while (middle := (inner + outer) / 2) not in (inner, outer):
        inner, outer = (inner, middle) if outside(middle) else (middle, outer)
    return outer
