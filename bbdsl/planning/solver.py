"""Planning's one solver: the hardest value of one quantity at which a goal is still met."""

from __future__ import annotations

from collections.abc import Callable
from typing import Generic, TypeVar

from attrs import evolve, frozen

from bbdsl.stats.sawtooth import nearest

Case = TypeVar("Case")
_FIRST_GROWTH, _MOST_GROWTH = 1.25, 8


@frozen
class Scale(Generic[Case]):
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

    def starting_at(self, number: int) -> Scale[Case]:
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
