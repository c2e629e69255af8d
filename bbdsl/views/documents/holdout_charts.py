"""Each holdout point under the refits. A chart stays small however many points there are."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from bbdsl.phrases import counted, number
from bbdsl.results.table import TableFindings
from bbdsl.views.chart import Axis, Chart, Line, Mark, Points, Ranges, Rule

Numbers = NDArray[np.float64]

_MOST_STROKES = 2_500
# About as many as a printed chart can tell apart.
_COLUMNS, _DOT_COLUMNS, _DOT_ROWS = 400, 120, 40
_AVERAGES = 50


def score_name(table: TableFindings) -> str:
    """What `table.scores` holds."""
    output, shape = table.facts.output, table.shipped.predictions.shape
    if len(shape) == 1:
        return "prediction"
    if output != "probabilities":
        return "entry that varied most"
    if shape[1] != 2:
        return "probability of the likeliest class"
    return f"probability of {table.facts.scored_class}"


def vector_ranges(table: TableFindings) -> tuple[Numbers, Numbers, Numbers]:
    """Each entry of a model's own vector in the full fit, and its least and greatest over all fits."""
    shipped = table.shipped
    return np.ravel(shipped.predictions[0]), np.ravel(shipped.low[0]), np.ravel(shipped.high[0])


def ranges_chart(table: TableFindings) -> Chart:
    title, measure = "The range of each prediction", table.claim.measure
    if table.facts.output == "vector":
        title, thing, name = "The range of each entry", "entry", "entry"
        full, low, high = vector_ranges(table)
    else:
        thing, name = "holdout point", score_name(table)
        full, low, high = table.scores
    with np.errstate(all="ignore"):
        unit = abs(full) if measure.in_percent else 1.0
        below, above = (low - full) / unit, (high - full) / unit
    drawn = np.isfinite(below) & np.isfinite(above)
    if not drawn.any():
        return Chart(title, "There is no range to draw.")
    full, below, above = full[drawn], below[drawn], above[drawn]

    refits = counted(len(table.distances), "refit")
    caption = f"A stroke runs from the least to the greatest value of one {thing} in the {refits}."
    if len(full) > _MOST_STROKES:
        caption = (
            f"A stroke covers all the {thing}s with about that value: it runs from their least change to "
            f"their greatest in the {refits}."
        )
        full, below, above = _merged(full, below, above)
    caption += " More refits would widen it."
    if not drawn.all():
        caption += f" {np.count_nonzero(~drawn):,} with no finite change are left out."
    reach = 1.08 * float(max(abs(below).max(), abs(above).max()))
    marks: list[Mark] = [Ranges("range over the refits", full, below, above)]
    if measure.has_epsilon and table.epsilon and table.epsilon <= 3 * reach:
        marks += [Rule(f"± ε = {number(table.epsilon)}", table.epsilon), Rule("", -table.epsilon)]
        reach = max(reach, 1.15 * table.epsilon)
        caption += " A stroke beyond ε is no breach of the claim, which allows a share δ of such moves."
    elif (cutoff := measure.crossed_at) is not None and reach:
        ends = np.clip([cutoff - reach, cutoff + reach], full.min(), full.max())
        marks.append(Line("change that reaches the threshold", ends, cutoff - ends, "target", "dashed"))
    if not reach:
        return Chart(title, f"No {thing} changed at all in the {refits}.")
    change = Axis("change under a refit", -reach, reach, percent=measure.in_percent)
    return Chart(title, caption, Axis(f"the full fit's {name}"), change, marks, estimate=True)


def _merged(x: Numbers, low: Numbers, high: Numbers) -> tuple[Numbers, Numbers, Numbers]:
    """One stroke for each narrow column of the chart, which hides no extreme."""
    order = np.argsort(x)
    _, starts = np.unique(_cells(x[order], _COLUMNS), return_index=True)
    return x[order][starts], np.minimum.reduceat(low[order], starts), np.maximum.reduceat(high[order], starts)


def flips_chart(table: TableFindings) -> Chart:
    """For a measure with no ε."""
    title, measure = "The chance of a flip against the score", table.claim.measure
    moved = table.points["moved"].to_numpy(float)
    seen = ~np.isnan(moved)
    if not seen.any():
        return Chart(title, "The run recorded no refit.")
    score, moved = table.scores[0][seen], moved[seen]
    # Dots that would cover each other are drawn once.
    cells = _cells(score, _DOT_COLUMNS) * (_DOT_ROWS + 1) + _cells(moved, _DOT_ROWS)
    dots = np.unique(cells, return_index=True)[1]
    _, column, counts = np.unique(_cells(score, _AVERAGES), return_inverse=True, return_counts=True)
    mean_score, mean_moved = (np.bincount(column, values) / counts for values in (score, moved))
    marks: list[Mark] = [
        Points("holdout points", score[dots], moved[dots], "aside"),
        Line("mean of nearby points", mean_score, mean_moved),
    ]
    if (cutoff := measure.crossed_at) is not None:
        marks.append(Rule(f"threshold {number(cutoff)}", cutoff, upright=True))
    caption = (
        f"The share of the {counted(len(table.distances), 'refit')} in which each point flipped. "
        f"{np.count_nonzero(moved):,} of {counted(len(moved), 'point')} flipped at least once. "
        "The claim limits the mean over all of them, not each one."
    )
    chance = Axis("chance of a flip", 0, min(1.02, max(0.1, 1.1 * moved.max())), percent=True)
    return Chart(title, caption, Axis(f"the full fit's {score_name(table)}"), chance, marks, estimate=True)


def _cells(values: Numbers, count: int) -> NDArray[np.intp]:
    """Which of `count` equal parts of their range the values fall in."""
    return np.searchsorted(np.linspace(values.min(), values.max(), count + 1)[1:-1], values)
