"""Testing by betting: wealth that cannot grow on average while the algorithm is unstable."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import ClassVar, Self

from attrs import evolve, frozen


@frozen
class Betting:
    """Takes observations in [0, 1] and rejects once a test martingale has reached 1/level."""

    binary: ClassVar[bool] = False

    trials: int
    delta: float
    goal: float
    count: int = 0
    total: float = 0.0
    squares: float = 0.0
    log_wealth: float = 0.0
    rejects: bool = False
    refutes: bool = False

    @classmethod
    def start(cls, trials: int, level: Fraction, delta: Fraction, draw: float = 0.0) -> Self:
        return cls(trials, float(delta), -math.log(level) + 1e-9)

    @classmethod
    def fewest(cls, trials: int, level: Fraction, delta: Fraction) -> int | None:
        if delta == 0:
            return None
        needed = math.ceil(math.log(level) / math.log1p(-delta))
        return needed if needed <= trials else None

    def observe(self, value: float) -> Self:
        if self.count >= self.trials:
            return self
        gap = max(0.0, self.goal - self.log_wealth)
        size = self.squares / self.total if self.total else 1.0
        variance = self.delta * (size - self.delta)
        stake = 0.999 / (1 - self.delta)
        if variance > 0:
            stake = min(stake, math.sqrt(2 * gap / ((self.trials - self.count) * variance)))
        log_wealth = self.log_wealth + math.log1p(stake * (self.delta - value))
        return evolve(
            self,
            count=self.count + 1,
            total=self.total + value,
            squares=self.squares + value * value,
            log_wealth=log_wealth,
            rejects=self.rejects or log_wealth >= self.goal,
        )

    @property
    def decided(self) -> bool:
        best = self.log_wealth - (self.trials - self.count) * math.log1p(-self.delta)
        return self.rejects or self.count >= self.trials or best < self.goal - 1e-9
