"""The trials that the Binomial test needs, whose power does not rise steadily.

A tooth is a run of trial counts that allow the same number of failures. Power jumps up where a tooth
starts and sinks along it, so whatever is first true of the power is first true at the start of a tooth.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction

from attrs import frozen

from bbdsl.stats.evidence.binomial import Binomial, RandomizedBinomial, binomial_cdf, threshold

MOST_TRIALS = 10**15


def nearest(holds: Callable[[int], bool], good: int, bad: int, within: int = 0) -> int:
    """The number nearest to `bad` that holds, or one `within` so many of it.

    Neither end is tried, and neither may be negative.
    """
    while abs(good - bad) > 1 + within:
        low, high = sorted((good, bad))
        middle = math.isqrt((low + 1) * high) if high > 4 * (low + 1) else (low + high) // 2
        good, bad = (middle, bad) if holds(middle) else (good, middle)
    return good


def next_after(holds: Callable[[int], bool], bad: int) -> int:
    """The first number above `bad` that holds. It is quick where that is near."""
    step = 1
    while not holds(bad + step):
        bad, step = bad + step, 2 * step
    return nearest(holds, bad + step, bad)


@frozen
class Sawtooth:
    """The search for a power of `target`, which is above the level, when δ* is `at`."""

    level: Fraction
    delta: Fraction
    at: float
    target: float

    def reaches(self, trials: int) -> bool:
        return Binomial.power(trials, self.level, self.delta, self.at) >= self.target

    def with_coin(self) -> int | None:
        """The trials that the randomized test needs. Its power rises steadily, and is never the lower."""

        def enough(trials: int) -> bool:
            return RandomizedBinomial.power(trials, self.level, self.delta, self.at) >= self.target

        if self.at >= self.delta:
            return None
        trials = 1
        while not enough(trials):
            if (trials := 4 * trials) > MOST_TRIALS:
                return None
        return nearest(enough, trials, trials // 4)

    def first(self, trials: int) -> int:
        """The first count from `trials` on that reaches the target."""
        while not self.reaches(trials):
            trials = self._next_tooth(trials)
        return trials

    def lasting(self, trials: int) -> int:
        """The first count from `trials` on after which the power never sinks below the target again."""
        found = trials
        while True:
            allowed, trials = threshold(trials, self.level, self.delta)[0], self._next_tooth(trials)
            if binomial_cdf(allowed, trials - 1, self.at) < self.target:
                found = trials
            # The low points rise from tooth to tooth, but for rounding that is worth less than one failure.
            elif binomial_cdf(allowed - 1, trials, self.at) >= self.target:
                return found

    def _next_tooth(self, trials: int) -> int:
        allowed = threshold(trials, self.level, self.delta)[0]
        # Floats come close cheaply, and the test's own threshold has the last word.
        level, delta = float(self.level) * (1 + 1e-9), float(self.delta)
        close = next_after(lambda count: binomial_cdf(allowed + 1, count, delta) <= level, trials)
        return next_after(lambda count: threshold(count, self.level, self.delta)[0] > allowed, close - 1)
