"""Betting with the script's own stakes. The argument is in martingale.py."""

from __future__ import annotations

import math
from typing import Self

from attrs import evolve, frozen

from bbdsl.stats.evidence.base import check_share
from bbdsl.stats.evidence.martingale import ALL_IN, Martingale, grown


@frozen
class Unfrozen(Martingale):
    """A martingale that goes on after it has reached 1/level, and remembers that it did."""

    rejects: bool = False

    def _after(self, value: float, log_gain: float) -> Self:
        if self.count >= self.trials:
            return self
        log_wealth = grown(self.log_wealth, log_gain)
        return evolve(
            self,
            count=self.count + 1,
            total=self.total + value,
            squares=self.squares + value * value,
            log_wealth=log_wealth,
            rejects=self.rejects or log_wealth >= self.goal,
        )


@frozen
class Staked(Unfrozen):
    """Takes observations in [0, 1], each with the script's stake, and rejects once its wealth is 1/level.

    An observation Z multiplies `.wealth`, which starts at 1, by 1 + stake · (δ − Z). A stake is kept
    between 0 and just under 1/(1 − δ). The wealth goes on changing after `.rejects` has become true.
    """

    word = "staked"
    takes_stake = True

    def observe(self, value: float, stake: float = 0.0) -> Self:
        check_share(value)
        # NaN fails the comparison too, and so stakes nothing.
        kept = min(stake, ALL_IN / (1 - self.delta_below)) if stake > 0 else 0.0
        return self._after(value, math.log1p(kept * (self.delta_below - value)))

    observe_staked = observe
