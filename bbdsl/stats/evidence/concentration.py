"""Two classical bounds, each as the supermartingale from which it is proved.

In that form they need no independence and no fixed number of observations.
"""

from __future__ import annotations

import math
from typing import Self

from attrs import frozen

from bbdsl.stats.evidence.base import check_share
from bbdsl.stats.evidence.staked import Unfrozen

# The penalty for variance grows without limit as the rate nears 1.
_HIGHEST_RATE = 0.75


@frozen
class Hoeffding(Unfrozen):
    """Takes observations in [0, 1]. Rejects if their mean + sqrt(log(1/level) / (2 · trials)) is below δ.

    That is Hoeffding's bound after all the trials. It rejects sooner if the observations are already so
    far below δ that the same martingale has reached 1/level.
    """

    word = "hoeffding"

    def observe(self, value: float) -> Self:
        check_share(value)
        return self._after(value, self._gain(value))

    def _gain(self, value: float) -> float:
        # Hoeffding's lemma: E exp(rate · (mean − Z)) ≤ exp(rate² / 8).
        rate = math.sqrt(8 * self.goal * (1 / self.trials))
        return rate * (self.delta_below - value) - rate**2 / 8

    @property
    def _best_gain(self) -> float:
        return self._gain(0.0)


@frozen
class EmpiricalBernstein(Unfrozen):
    """Takes observations in [0, 1]. Like `hoeffding`, but the less they vary, the sooner it rejects.

    This is the predictable plug-in bound of Waudby-Smith and Ramdas (2024), tuned for `trials` observations.
    """

    word = "empirical_bernstein"

    def observe(self, value: float) -> Self:
        check_share(value)
        # One made-up observation at δ, with the largest variance, starts the estimates.
        delta, weight = self.delta_below, self.count + 1
        mean = (self.total + delta) / weight
        variance = (self.squares + delta) / weight - mean**2
        rate = _HIGHEST_RATE
        if variance > 0:
            rate = min(rate, math.sqrt(2 * self.goal * (1 / self.trials) / variance))
        # Fan's inequality: exp(rate · x − penalty · x²) ≤ 1 + rate · x for x ≥ −1. Here x = mean − Z.
        penalty = -math.log1p(-rate) - rate
        return self._after(value, rate * (delta - value) - penalty * (value - mean) ** 2)

    @property
    def _best_gain(self) -> float:
        return _HIGHEST_RATE * self.delta_below
