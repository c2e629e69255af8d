"""Planning's one solver: the hardest value of one quantity at which a goal is still met."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Generic, TypeVar

from attrs import evolve, frozen

Case = TypeVar("Case")
_FIRST_GROWTH, _MOST_GROWTH = 1.25, 8


@frozen
class CaseScale(Generic[Case]):
    """Cases that differ in one quantity, by number. `beyond` is the number just past the hardest."""

    case: Callable[[int], Case]
    easiest: int
    beyond: int

    @property
    def harder(self) -> int:
        """The step toward a harder case."""
        return 1 if self.beyond > self.easiest else -1

    def easier_of(self, one: int, other: int) -> int:
        return min(one, other) if self.harder > 0 else max(one, other)

    def starting_at(self, number: int) -> CaseScale[Case]:
        """Without the cases that are harder than this one."""
        return evolve(self, beyond=number + self.harder)

    def hardest(self, goal: Callable[[Case], bool], within: float = 0) -> int | None:
        """The number of the hardest case that meets the goal, given that easier ones then meet it too.

        The answer may lie to the easy side by the share `within`. The search starts from the hard end,
        since a far easier case can be slow to work out, or pass a limit.
        """
        bad, growth = self.beyond, _FIRST_GROWTH
        while bad != self.easiest:
            if self.harder > 0:
                good = max(self.easiest, min(bad - 1, int(bad / growth)))
            else:
                good = min(self.easiest, int(growth * (bad + 1)))
            if goal(self.case(good)):
                return nearest(lambda number: goal(self.case(number)), good, bad, int(within * good))
            bad, growth = good, min(growth**2, _MOST_GROWTH)
        return None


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
