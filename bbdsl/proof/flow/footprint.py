"""Sets of rows and seeds. Each drawn row, seed or change has an address, and a set is a union of ranges."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from enum import Enum, auto
from operator import itemgetter
from typing import NamedTuple

from attrs import Factory, define, frozen

from bbdsl.diagnostics import Span


@frozen
class Footprint:
    """Sorted, separate, half-open ranges."""

    ranges: tuple[tuple[int, int], ...] = ()

    @classmethod
    def of(cls, start: int, end: int) -> Footprint:
        return cls(((start, end),)) if start < end else NOTHING

    @classmethod
    def union(cls, *parts: Footprint) -> Footprint:
        distinct = {id(part): part for part in parts if part.ranges}
        if len(distinct) < 2:
            return next(iter(distinct.values()), NOTHING)
        # The past of a long script is long, and grows at its end. What lies before the news is not walked.
        longest = max(distinct.values(), key=lambda part: len(part.ranges))
        others = (part.ranges for part in distinct.values() if part is not longest)
        if not (added := set().union(*others).difference(longest.ranges)):
            return longest
        untouched = bisect_left(longest.ranges, min(added)[0], key=itemgetter(1))
        ranges = sorted([*longest.ranges[untouched:], *added])
        merged = ranges[:1]
        for found in ranges:
            if found[0] > merged[-1][1]:
                merged.append(found)
            elif found[1] > merged[-1][1]:
                merged[-1] = (merged[-1][0], found[1])
        return cls((*longest.ranges[:untouched], *merged))

    def __or__(self, other: Footprint) -> Footprint:
        return Footprint.union(self, other) if other.ranges else self

    def shared(self, other: Footprint) -> int | None:
        """An address that is in both, if there is one."""
        few, many = sorted((self.ranges, other.ranges), key=len)
        for start, end in few:
            position = bisect_right(many, start, key=itemgetter(1))
            if position < len(many) and many[position][0] < end:
                return max(start, many[position][0])
        return None

    def meets(self, other: Footprint) -> bool:
        return self.shared(other) is not None

    def without_whole_pool(self) -> Footprint:
        return Footprint(tuple((max(start, 1), end) for start, end in self.ranges if end > 1))

    def folded_into(self, marker: int) -> Footprint:
        """The set with every address above `marker` replaced by `marker`."""
        if not self.ranges or self.ranges[-1][1] <= marker + 1:
            return self
        below = bisect_right(self.ranges, marker, key=itemgetter(1))
        start = min(self.ranges[below][0], marker)
        return Footprint(self.ranges[:below]) | Footprint.of(start, marker + 1)


NOTHING = Footprint()
# Stands for every row of the pools, taken or not.
WHOLE_POOL = Footprint.of(0, 1)


class Drawn(Enum):
    ROWS = auto()
    SEED = auto()
    CHANGE = auto()
    # All that the earlier iterations of a summarised loop drew.
    LOOP = auto()


class DrawSite(NamedTuple):
    """Where a range of addresses was drawn."""

    start: int
    what: Drawn
    span: Span


@define
class Addresses:
    sources: list[DrawSite] = Factory(list)
    _next: int = 1

    def allocate(self, size: int, what: Drawn, span: Span) -> int:
        self.sources.append(DrawSite(self._next, what, span))
        self._next += size
        return self._next - size

    def one(self, what: Drawn, span: Span) -> Footprint:
        address = self.allocate(1, what, span)
        return Footprint.of(address, address + 1)

    def source_of(self, address: int) -> DrawSite:
        return self.sources[bisect_right(self.sources, address, key=lambda source: source.start) - 1]
