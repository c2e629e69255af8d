"""Testing by betting: wealth that cannot grow on average while the hypothesis holds.

A stake λ in [0, 1/(1−δ)], chosen before Z is seen, multiplies the wealth by 1 + λ(δ − Z). While Z's
mean is at least δ the wealth is a nonnegative supermartingale, so the chance that it ever reaches
1/level is at most the level (Ville's inequality). That holds for every rule for λ: the constants
below decide only power and speed. benchmarks/certificate_cost.py measures them.
"""

from __future__ import annotations

import math
from fractions import Fraction
from typing import ClassVar, Self

from attrs import frozen

# Stakes, as shares of the one that the worst observation would turn into ruin.
_ALL_IN = 1 - 1e-9
_PRESSED = 0.999
_UNHURRIED = 0.9  # survives a rare Z = 1 among many small ones
_AGAINST = 0.75

# Taken off the log wealth at each step. It exceeds the step's rounding error a thousand times.
_ROUNDING = 1e-12


@frozen
class Betting:
    """Takes observations in [0, 1] and rejects once a test martingale has reached 1/level.

    `.log_wealth` is the martingale's logarithm, which stays put once it has rejected. `.refutes`
    (never reverts) is a second test at the same level, of "the observations' mean is at most δ".
    """

    binary: ClassVar[bool] = False

    trials: int
    goal: float  # log(1/level)
    delta_below: float  # δ, rounded to the safe side for each of the two tests
    delta_above: float
    count: int = 0
    total: float = 0.0
    squares: float = 0.0
    log_wealth: float = 0.0
    log_wealth_against: float = 0.0

    @classmethod
    def start(cls, trials: int, level: Fraction, delta: Fraction, draw: float = 0.0) -> Self:
        """The state before any observation. No coin is flipped, so `draw` is not read."""
        nearest = float(delta)
        return cls(
            trials,
            goal=math.log(level.denominator) * (1 + _ROUNDING) - math.log(level.numerator),
            delta_below=nearest if nearest <= delta else math.nextafter(nearest, 0),
            delta_above=nearest if nearest >= delta else math.nextafter(nearest, 1),
        )

    @classmethod
    def fewest(cls, trials: int, level: Fraction, delta: Fraction) -> int | None:
        """A lower bound, met when `trials` equals it. With more trials it stakes less at first."""
        state = cls.start(trials, level, delta)
        return None if state.decided else math.ceil(state.goal / state._best_gain)

    @property
    def rejects(self) -> bool:
        return self.log_wealth >= self.goal

    @property
    def refutes(self) -> bool:
        return self.log_wealth_against >= self.goal

    @property
    def decided(self) -> bool:
        return self.rejects or self.log_wealth + self._left * self._best_gain < self.goal

    def observe(self, value: float) -> Self:
        if self.count >= self.trials:
            return self
        if not 0 <= value <= 1:
            raise ValueError(f"an observation must lie in [0, 1], not {value}")
        wealth, against = self.log_wealth, self.log_wealth_against
        if wealth < self.goal and self.delta_below > 0:
            wealth = _settle(wealth, self._stake() * (self.delta_below - value))
        if self.delta_above == 0:
            against = math.inf if value > 0 else against
        elif against < self.goal and (stake := self._stake_against()) > 0:
            against = _settle(against, stake * (value - self.delta_above))
        return type(self)(
            self.trials,
            self.goal,
            self.delta_below,
            self.delta_above,
            self.count + 1,
            self.total + value,
            self.squares + value * value,
            wealth,
            against,
        )

    @property
    def _left(self) -> int:
        return min(self.trials - self.count, 10**300)  # stays within a float's range

    @property
    def _best_gain(self) -> float:
        return math.log1p(_ALL_IN / (1 - self.delta_below) * self.delta_below)

    @property
    def _jump(self) -> float:
        """The b for which "Z is 0 or b" has the first two moments seen so far. Stakes suit that model."""
        return self.squares / self.total if self.total else 1.0

    def _stake(self) -> float:
        delta, jump, left = self.delta_below, self._jump, self._left
        gap = self.goal - self.log_wealth
        pace = gap / left
        ruin = 1 / (1 - delta)

        # The mean starts from δ/4, with the weight of the trials in which H0 expects two jumps.
        weight = 2 * max(jump / delta, 1)
        edge = delta - (self.total + weight * delta / 4) / (self.count + weight)

        stake = ruin * _PRESSED
        if edge > 0:
            stake = min(stake, max(ruin * _UNHURRIED, 3 * pace / edge))
        variance = delta * (jump - delta)
        if variance > 0:
            # Enough to arrive by the last trial. With trials to spare, Kelly's stake is faster; it is
            # trimmed where jumps are large, because there a lucky start overstates the edge.
            by_deadline = math.sqrt(1.5 * pace / variance)
            by_kelly = (1 - 0.45 * jump) * edge / variance
            stake = min(stake, max(by_deadline, by_kelly))
        if jump > 0.9:
            stake = min(stake, _stake_that_gains(gap, delta))  # overshooting the goal buys nothing
        # Never so little that a run of zeros would fall short.
        return min(max(stake, _stake_that_gains(pace, delta)), ruin * _ALL_IN)

    def _stake_against(self) -> float:
        """Kelly's stake on Z − δ, with the mean drawn toward δ."""
        delta = self.delta_above
        edge = (self.total - self.count * delta) / (self.count + 2)
        if edge <= 0 or self._jump <= delta:
            return 0.0
        return min(edge / (self._jump - delta), _AGAINST) / max(delta, 1e-300)


def _stake_that_gains(log_gain: float, delta: float) -> float:
    """The stake at which Z = 0 adds `log_gain` to the log wealth, rounding included."""
    return math.expm1(min(log_gain + 1000 * _ROUNDING, 700)) / delta


def _settle(log_wealth: float, profit: float) -> float:
    after = log_wealth + math.log1p(profit)
    return after - _ROUNDING * (1 + abs(after))
