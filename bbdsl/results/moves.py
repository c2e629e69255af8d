"""How far predictions moved in a run. These are descriptions of the sample, with no guarantee."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from attrs import field, frozen
from numpy.typing import NDArray

from bbdsl.runtime.record import RunRecord

_LARGEST = 5


class Move(NamedTuple):
    """`dropped_row` is a position in the table, from 0. `distance` is inf for a change of label."""

    distance: float
    dropped_row: int
    round: int


@frozen
class Moves:
    distances: NDArray[np.float64] = field(eq=False, repr=False)
    # The dropped rows that moved a prediction furthest, largest first.
    largest: tuple[Move, ...]

    @classmethod
    def of(cls, record: RunRecord, n: int) -> Moves | None:
        """From every comparison of a fit on n rows with one that lacks the last. None if there is none."""
        parts, furthest = [], dict[int, Move]()
        for first, second, dropped, distances in record.comparisons:
            if dropped is None or max(first, second) > len(record.rounds):
                continue
            sides = record.rounds[first - 1], record.rounds[second - 1]
            if max(side.train for side in sides) != n or sides[0].seed != sides[1].seed:
                continue
            parts.append(distances)
            if (move := Move(float(distances.max()), dropped, first)).distance > 0:
                furthest[dropped] = max(move, furthest.get(dropped, move))
        largest = sorted(furthest.values(), reverse=True)[:_LARGEST]
        return cls(np.concatenate(parts), tuple(largest)) if parts else None

    def quantile(self, share: float) -> float:
        return float(np.quantile(self.distances, share, method="higher"))

    def to_dict(self) -> dict[str, Any]:
        shares = {"median": 0.5, "p90": 0.9, "p99": 0.99, "max": 1.0}
        return {
            "count": len(self.distances),
            **{name: finite(self.quantile(share)) for name, share in shares.items()},
            "largest": [move._asdict() | {"distance": finite(move.distance)} for move in self.largest],
        }


def finite(number: float) -> float | None:
    """JSON has no infinity."""
    return number if np.isfinite(number) else None
