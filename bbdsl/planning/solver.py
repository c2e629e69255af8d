"""Planning's one solver: the hardest value of one quantity at which a goal is still met."""

from __future__ import annotations

from collections.abc import Callable
from typing import Generic, TypeVar

from attrs import frozen

from bbdsl.stats.sawtooth import nearest

Case = TypeVar("Case")
_GROWTH = 4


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

    def hardest(self, goal: Callable[[Case], bool]) -> int | None:
        """The number of the hardest case that meets the goal, given that easier ones then meet it too.

        It starts from the hard end, since a far easier case can be slow to work out, or pass a limit.
        """
        bad = self.beyond
        while bad != self.easiest:
            if self.harder > 0:
                good = max(self.easiest, bad // _GROWTH)
            else:
                good = min(self.easiest, _GROWTH * (bad + 1))
            if goal(self.case(good)):
                return nearest(lambda number: goal(self.case(number)), good, bad)
            bad = good
        return None
