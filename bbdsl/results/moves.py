"""How far predictions moved in a run. These are descriptions of the sample, with no guarantee."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from attrs import field, frozen
from numpy.typing import NDArray

from bbdsl.claims.changes import Change, DropRows
from bbdsl.runtime.record import RunRecord

_LARGEST = 5
_LARGEST_SAMPLE = 500_000


class Move(NamedTuple):
    """`dropped_row` is a position in the user's table, from 0. `distance` is inf where a move has no size."""

    distance: float
    dropped_row: int
    round: int


@frozen(slots=False)
class Moves:
    _of_pairs: list[NDArray[np.float64]] = field(eq=False, repr=False)
    # Of the rows that happened to be dropped alone, those that moved a prediction furthest, largest first.
    largest: tuple[Move, ...]

    @classmethod
    def of(cls, record: RunRecord, change: Change, position_of: Callable[[int], int] = int) -> Moves | None:
        """From every comparison that is one of the claim's pairs. None if there is none."""
        pairs = [found for found in record.comparisons if found.is_pair]
        furthest: dict[int, Move] = {}
        # Under any other change, no one row is behind a move.
        for found in pairs if change == DropRows(1) else []:
            if found.dropped is not None and (distance := float(found.distances.max())) > 0:
                # A table's one full round is in every pair, so there the refit names it.
                number = found.second if record.shipped else found.first
                move = Move(distance, position_of(found.dropped), number)
                furthest[found.dropped] = max(move, furthest.get(found.dropped, move))
        largest = tuple(sorted(furthest.values(), reverse=True)[:_LARGEST])
        return cls([found.distances for found in pairs], largest) if pairs else None

    @property
    def distances(self) -> NDArray[np.float64]:
        return np.concatenate(self._of_pairs)

    @cached_property
    def count(self) -> int:
        return sum(map(len, self._of_pairs))

    @cached_property
    def furthest(self) -> float:
        return max(float(distances.max()) for distances in self._of_pairs)

    @cached_property
    def sample(self) -> NDArray[np.float64]:
        """All the distances or, of very many, evenly spaced ones that differ from pair to pair."""
        step = math.ceil(self.count / _LARGEST_SAMPLE)
        return np.concatenate([each[place % step :: step] for place, each in enumerate(self._of_pairs)])

    def quantile(self, share: float) -> float:
        return self.furthest if share == 1 else float(np.quantile(self.sample, share, method="higher"))
