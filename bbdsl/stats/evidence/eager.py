"""Betting for runs in which every observation is dear. The argument is in martingale.py."""

from __future__ import annotations

from typing import ClassVar

from attrs import frozen

from bbdsl.stats.evidence.betting import Betting, stake_that_gains
from bbdsl.stats.evidence.martingale import ALL_IN


@frozen
class EagerBetting(Betting):
    """`betting` with stakes that aim at the fewest observations, not at the most power by the last one.

    It starts with nearly the largest stake, and lowers it only once large observations have come up.
    """

    word: ClassVar[str] = "eager_betting"

    def _stake(self) -> float:
        delta = self.delta_below
        ruin = 1 / (1 - delta)
        stake = 0.98 * ruin
        if self.total and self._jump > delta:
            edge = delta - (self.total + 5) / (self.count + 10 / delta)
            stake = min(stake, edge / (delta * (self._jump - delta)))
        pace = (self.goal - self.log_wealth) / self._left
        return min(max(stake, stake_that_gains(pace, delta)), ruin * ALL_IN)
