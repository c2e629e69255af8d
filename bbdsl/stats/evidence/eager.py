"""Betting for runs in which every observation is dear. The argument is in martingale.py."""

from __future__ import annotations

import math

from attrs import frozen

from bbdsl.stats.evidence.betting import PRESSED, Betting

# As a share of the stake that Z = 1 would turn into ruin. At δ = 0.1 and a level of 0.05, it is the least
# with which zeros reject after 29 observations, as soon as any valid test can.
_EAGER = 0.98


@frozen
class EagerBetting(Betting):
    """`betting` with stakes that aim at the fewest observations, not at the most power by the last one.

    It starts with nearly the largest stake, and lowers it only once large observations have come up.
    """

    word = "eager_betting"

    def _wanted_stake(self, pace: float, ruin: float) -> float:
        delta, jump = self.delta_below, self._jump
        # With few trials to spare, a run could not recover from Z = 1 anyway.
        stake = ruin * (PRESSED if pace > self._best_gain / 3 else _EAGER)
        variance = delta * (jump - delta)
        if self.total > 0 and variance > 0:
            # The mean starts from 0.4 δ, with the weight of the trials in which H0 expects ten jumps.
            weight = 10 * jump / delta
            edge = delta - (self.total + weight * 0.4 * delta) / (self.count + weight)
            by_kelly, by_deadline = edge / variance, math.sqrt(1.5 * pace / variance)
            stake = min(stake, max(by_deadline, by_kelly))
        return stake
