"""The trials that the Binomial test needs, whose power does not rise steadily.

A tooth is a run of trial counts that allow the same number of failures. Power jumps up where a tooth
starts and sinks along it, so whatever is first true of the power is first true at the start of a tooth.
"""

from __future__ import annotations

from fractions import Fraction

from attrs import frozen

from bbdsl.planning.solver import CaseScale, next_after
from bbdsl.stats.evidence.binomial import Binomial, RandomizedBinomial, binomial_cdf, threshold

MOST_TRIALS = 10**15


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

        return None if self.at >= self.delta else CaseScale(int, MOST_TRIALS, 0).hardest(enough)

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
