"""Testing by betting: wealth that cannot grow on average while the hypothesis holds.

A stake λ in [0, 1/(1−δ)], chosen before Z is seen, multiplies the wealth by 1 + λ(δ − Z). While Z's
mean is at least δ the wealth is a nonnegative supermartingale, so the chance that it ever reaches
1/level is at most the level (Ville's inequality). That holds for every rule for λ.
"""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Self

from attrs import frozen

from bbdsl.stats.evidence.base import Evidence, Standing

# The largest stake, as a share of the one that Z = 1 would turn into ruin.
ALL_IN = 1 - 1e-9
# Taken off the log wealth at each step. It exceeds the step's rounding error a thousand times.
ROUNDING = 1e-12
LARGEST_EXPONENT = 700


@frozen
class Martingale(Evidence):
    """Evidence whose `wealth` is a nonnegative supermartingale under H0, and starts at 1.

    The wealth is the present one, never the highest so far, so a fixed weighted average of several is
    such a supermartingale too, provided that all are read after the same trial.
    """

    has_wealth = True
    rule = "bets on stability, and rejects “not stable” once its wealth reaches 1/level."

    trials: int
    goal: float  # log(1/level)
    delta_below: float  # δ, rounded down and up, so that each use can take the safe side
    delta_above: float
    count: int = 0
    total: float = 0.0
    squares: float = 0.0
    log_wealth: float = 0.0

    @classmethod
    def start(cls, trials: int, level: Fraction, delta: Fraction, draw: float = 0.0) -> Self:
        nearest = float(delta)
        return cls(
            trials,
            goal=math.log(level.denominator) * (1 + ROUNDING) - math.log(level.numerator),
            delta_below=nearest if nearest <= delta else math.nextafter(nearest, 0),
            delta_above=nearest if nearest >= delta else math.nextafter(nearest, 1),
        )

    @classmethod
    def fewest(cls, trials: int, level: Fraction, delta: Fraction) -> int | None:
        state = cls.start(trials, level, delta)
        return None if state.decided else math.ceil(state.goal / state._best_gain)

    @property
    def wealth(self) -> float:
        return math.exp(min(self.log_wealth, LARGEST_EXPONENT))

    @property
    def standing(self) -> Standing:
        return Standing(self.log_wealth, self.goal)

    @property
    def decided(self) -> bool:
        return self.rejects or self.log_wealth + self._left * self._best_gain < self.goal

    @property
    def _left(self) -> int:
        return min(self.trials - self.count, 10**300)  # stays within a float's range

    @property
    def _best_gain(self) -> float:
        """The most that one observation can add to the log wealth."""
        return math.log1p(ALL_IN / (1 - self.delta_below) * self.delta_below)


def grown(log_wealth: float, log_gain: float) -> float:
    """The sum, lowered by more than any rounding error."""
    after = log_wealth + log_gain
    return after - ROUNDING * (1 + abs(after))
