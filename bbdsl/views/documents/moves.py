"""The sizes of the moves that a run happened to see."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from bbdsl.results.moves import Moves
from bbdsl.views.document import Section, Table, Text

_NOT_CULPRITS = (
    "These are whichever rows happened to be sampled, not the most influential. `diagnose` searches "
    "for those."
)
_QUANTILES = {"median": 0.5, "p90": 0.9, "p99": 0.99, "max": 1.0}


def three_digits(size: float) -> str:
    """Prices and counts read better with no exponent."""
    rounded = float(f"{size:.3g}")
    return f"{rounded:,.0f}" if 1_000 <= rounded < 1e12 else f"{size:.3g}".replace("inf", "∞")


def _distance(distance: float, in_percent: bool) -> str:
    return f"{three_digits(100 * distance)}%" if in_percent else three_digits(distance)


def quantile_lines(moves: Moves | None, has_sizes: bool, in_percent: bool = False) -> Iterator[str]:
    if moves is not None and has_sizes and moves.furthest:
        half, most = (_distance(moves.quantile(share), in_percent) for share in (0.5, 0.9))
        yield f"Half of the moves were at most {half}; 90%, at most {most}."


def largest_lines(moves: Moves | None, has_sizes: bool, in_percent: bool = False) -> Iterator[str]:
    if moves is not None and has_sizes and moves.largest:
        largest = (
            f"{_distance(move.distance, in_percent)} (without row {move.dropped_row})"
            for move in moves.largest[:3]
        )
        yield f"The largest moves were {', '.join(largest)}, counting rows from 0. {_NOT_CULPRITS}"


def largest_section(moves: Moves | None, has_sizes: bool, in_percent: bool) -> Section:
    title = "The largest moves among the sampled rows"
    if moves is None:
        return Section(title, [Text("The run recorded no sizes of moves.")])
    if not moves.furthest:
        return Section(title, [Text("No prediction moved.")])
    rows = [
        (str(move.dropped_row), str(move.round), _distance(move.distance, in_percent))
        for move in moves.largest
        if has_sizes
    ]
    note = f"{_NOT_CULPRITS} Rows are positions in the table, counted from 0."
    if any(move.distance == math.inf for move in moves.largest):
        note += " A move is ∞ where a round failed or the move has no finite size."
    return Section(title, [Table(["Dropped row", "Round", "Largest move"], rows, "rrr", note)])


def moves_data(moves: Moves | None) -> dict[str, object] | None:
    if moves is None:
        return None
    return {
        "count": moves.count,
        **{name: moves.quantile(share) for name, share in _QUANTILES.items()},
        "largest": [move._asdict() for move in moves.largest],
    }


def far_move(distances: NDArray[np.float64], delta: float) -> float:
    """A move that few exceed, at which a chart may end."""
    finite = distances[np.isfinite(distances)]
    return float(np.quantile(finite, 1 - delta / 10, method="higher")) if len(finite) else 0.0


def shares_above(trials: Sequence[NDArray[np.float64]], epsilons: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each ε, the mean over the trials of the share of distances above it."""
    within = sum(np.searchsorted(np.sort(trial), epsilons, side="right") / len(trial) for trial in trials)
    return np.maximum(0.0, 1 - np.asarray(within) / len(trials))
