"""Betting with stakes of its own. The argument is in martingale.py, and holds whatever the stakes are.

The constants below decide only power and speed. benchmarks/certificate_cost.py measures them.
"""

from __future__ import annotations

import math
from typing import Self

from attrs import frozen

from bbdsl.stats.evidence.base import Standing, TwoSided, check_share
from bbdsl.stats.evidence.martingale import ALL_IN, LARGEST_EXPONENT, ROUNDING, Martingale, grown

# Stakes, as shares of the one that the worst observation would turn into ruin.
PRESSED = 0.999
_UNHURRIED = 0.9  # survives a rare Z = 1 among many small ones
_AGAINST = 0.75


@frozen
class Betting(Martingale, TwoSided):
    """Takes observations in [0, 1] and rejects once a test martingale has reached 1/level.

    `.wealth` is the martingale, which stays put once it has rejected. `.refutes`
    (never reverts) is a second test at the same level, of "the observations' mean is at most δ".
    """

    word = "betting"

    log_wealth_against: float = 0.0

    @property
    def rejects(self) -> bool:
        return self.log_wealth >= self.goal

    @property
    def refutes(self) -> bool:
        return self.log_wealth_against >= self.goal

    @property
    def standing(self) -> Standing:
        return Standing(self.log_wealth, self.goal, self.log_wealth_against)

    def observe(self, value: float) -> Self:
        if self.count >= self.trials:
            return self
        check_share(value)
        wealth, against = self.log_wealth, self.log_wealth_against
        if wealth < self.goal and self.delta_below > 0:
            wealth = grown(wealth, math.log1p(self._stake() * (self.delta_below - value)))
        if self.delta_above == 0:
            against = math.inf if value > 0 else against
        elif against < self.goal and (stake := self._stake_against()) > 0:
            against = grown(against, math.log1p(stake * (value - self.delta_above)))
        sums = self.count + 1, self.total + value, self.squares + value * value
        # `evolve` would make planning's simulations a third slower.
        return type(self)(self.trials, self.goal, self.delta_below, self.delta_above, *sums, wealth, against)

    @property
    def _jump(self) -> float:
        """The b for which "Z is 0 or b" has the first two moments seen so far. Stakes suit that model."""
        return self.squares / self.total if self.total else 1.0

    def _stake(self) -> float:
        pace = (self.goal - self.log_wealth) / self._left
        ruin = 1 / (1 - self.delta_below)
        # Never so little that a run of zeros would fall short.
        least = _stake_that_gains(pace, self.delta_below)
        return min(max(self._wanted_stake(pace, ruin), least), ruin * ALL_IN)

    def _wanted_stake(self, pace: float, ruin: float) -> float:
        """`pace` is the log wealth to gain in each trial that is left. Z = 1 loses all of a stake `ruin`."""
        delta, jump, gap = self.delta_below, self._jump, self.goal - self.log_wealth
        # The mean starts from δ/4, with the weight of the trials in which H0 expects two jumps.
        weight = 2 * max(jump / delta, 1)
        edge = delta - (self.total + weight * delta / 4) / (self.count + weight)

        stake = ruin * PRESSED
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
        return stake

    def _stake_against(self) -> float:
        """Kelly's stake on Z − δ, with the mean drawn toward δ."""
        delta = self.delta_above
        edge = (self.total - self.count * delta) / (self.count + 2)
        if edge <= 0 or self._jump <= delta:
            return 0.0
        return min(edge / (self._jump - delta), _AGAINST) / max(delta, 1e-300)


def _stake_that_gains(log_gain: float, delta: float) -> float:
    """The stake at which Z = 0 adds `log_gain` to the log wealth, rounding included."""
    return math.expm1(min(log_gain + 1000 * ROUNDING, LARGEST_EXPONENT)) / delta
