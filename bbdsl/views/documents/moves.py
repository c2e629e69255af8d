"""How far the predictions moved, in the pairs that a run happened to see."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from bbdsl.results.moves import Moves
from bbdsl.views.chart import Axis, Chart, Mark, Rule
from bbdsl.views.document import Section, Tabular

CURVE = "The ε–δ curve"
_NOT_CULPRITS = (
    "These are whichever rows happened to be sampled, not the most influential. `diagnose` searches "
    "for those."
)
_QUANTILES = {"median": 0.5, "p90": 0.9, "p99": 0.99, "max": 1.0}


def three_digits(value: float) -> str:
    """Prices and counts read better with no exponent."""
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if 1_000 <= rounded < 1e12 else f"{value:.3g}".replace("inf", "∞")


def _distance(distance: float, in_percent: bool) -> str:
    return f"{three_digits(100 * distance)}%" if in_percent else three_digits(distance)


def quantiles(moves: Moves, in_percent: bool = False) -> str:
    if not moves.furthest:
        return "No prediction moved at all."
    half, most = (_distance(moves.quantile(share), in_percent) for share in (0.5, 0.9))
    return f"Half of the moves were at most {half}, and 90% were at most {most}."


def largest_lines(moves: Moves, in_percent: bool = False, tried_all: bool = False) -> Iterator[str]:
    largest = [
        f"{_distance(each.distance, in_percent)} (without row {each.dropped_row})" for each in moves.largest
    ]
    # Failed rounds would head the list.
    if largest and moves.furthest < math.inf:
        sentence = f"The largest moves were {', '.join(largest[:3])}, counting rows from 0."
        yield sentence if tried_all else f"{sentence} {_NOT_CULPRITS}"


def largest_section(moves: Moves, in_percent: bool, tried_all: bool) -> Section:
    rows = [
        (str(each.dropped_row), str(each.round), _distance(each.distance, in_percent))
        for each in moves.largest
    ]
    note = "Rows are positions in the table, counted from 0."
    if not tried_all:
        note += f" {_NOT_CULPRITS}"
    if moves.furthest == math.inf:
        note += " A move is ∞ where a round failed, or where it has no finite length."
    return Section(
        "The largest moves", [Tabular(["Dropped row", "Round", "Largest move"], rows, "rrr", note)]
    )


def moves_data(moves: Moves | None) -> dict[str, object] | None:
    if moves is None:
        return None
    return {
        "count": moves.count,
        **{name: moves.quantile(share) for name, share in _QUANTILES.items()},
        "largest": moves.largest,
    }


def curve_chart(caption: str, marks: Sequence[Mark], delta: float, epsilons: Axis, top: float) -> Chart:
    """`top` is the largest chance that must be in view."""
    top = min(1.03, max(4 * delta, top, 0.02))
    chances = Axis("chance of a larger move", -top / 100, top)
    return Chart(CURVE, caption, epsilons, chances, [*marks, Rule(f"δ = {delta:g}", delta)])


def far_move(distances: NDArray[np.float64], delta: float) -> float:
    """A move that few exceed, at which a chart may end."""
    finite = distances[np.isfinite(distances)]
    return float(np.quantile(finite, 1 - delta / 10, method="higher")) if len(finite) else 0.0


def shares_above(trials: Sequence[NDArray[np.float64]], epsilons: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each ε, the mean over the trials of the share of distances above it."""
    within = sum(np.searchsorted(np.sort(trial), epsilons, side="right") / len(trial) for trial in trials)
    return np.maximum(0.0, 1 - np.asarray(within) / len(trials))
