"""The points, segments and groups that moved most, and the accuracy on the holdout."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from bbdsl.phrases import counted
from bbdsl.results.run import RunResult
from bbdsl.results.table import TableFindings
from bbdsl.stats.bounds import shares
from bbdsl.views.document import Block, KeyFigures, Section, Tabular, Text, Verbatim, cut
from bbdsl.views.documents.holdout_charts import score_name, vector_ranges

if TYPE_CHECKING:
    import pandas as pd

_SHOWN = 10
_MOST_OWN_SEGMENTS = 100
_LONGEST_CELL = 80
_HEADINGS = {
    "points": "Points",
    "class": "Class",
    "low": "Least",
    "high": "Greatest",
    "mean_move": "Mean move",
    "largest_move": "Largest move",
    "moved": "Moved",
}


def points_section(table: TableFindings) -> Section:
    top = _top_points(table)
    note = (
        f"“Moved” is the share of the {counted(len(table.distances), 'refit')} in which the point moved, as "
        "the claim counts moves. `result.points` has every point."
    )
    if table.facts.output != "labels":
        note = f"The first figures are the {score_name(table)}: in the full fit, and over all fits. {note}"
    return Section("The points that move most", [_table(["Point"], top, note, "Full fit")], estimate=True)


def entries_section(table: TableFindings) -> Section:
    """For a model's own vector, which has entries in place of points."""
    import pandas as pd

    full, low, high = vector_ranges(table)
    entries = pd.DataFrame({"prediction": full, "low": low, "high": high})
    entries["largest_move"] = np.maximum(high - full, full - low)
    note = "Entries are counted from 0. The least and the greatest are over all fits."
    shown = _table(["Entry"], _moving_most(entries, "largest_move"), note, "Full fit")
    return Section("The entries that move most", [shown], estimate=True)


def segments_section(table: TableFindings) -> Section:
    """The segments that the user asked for or, if none, those of the holdout's columns that move most."""
    segments, is_own = _segments(table), has_own_segments(table)
    if segments is None:
        return Section("", [])
    note = "The claim is about the whole holdout, so a segment may move more often than δ."
    if not is_own:
        how = "The holdout is cut by each of its columns, numbers at their quartiles, without small segments."
        note = f"{how} {note} `result.by` takes segments of your own."
    elif len(segments) > _MOST_OWN_SEGMENTS:
        note += f" These are the {_MOST_OWN_SEGMENTS} of {len(segments):,} that move most. The JSON has all."
    shown = _table(["Column", "Segment"], segments.head(_MOST_OWN_SEGMENTS), note, "Mean prediction")
    return Section("By segment" if is_own else "The segments that move most", [shown], estimate=True)


def has_own_segments(table: TableFindings) -> bool:
    return table.holdout is not None and bool(table.holdout.segments)


def groups_section(result: RunResult) -> Section:
    rows = [(_cell(name), f"{share:.1%}") for name, share in _top_groups(result)]
    note = "Each figure is the share of the holdout that moved without that group."
    if result.exact_instability is None:
        note += " Only the groups that were sampled appear. `bbdsl.diagnose` searches among all of them."
    return Section("The groups that move most", [Tabular(["Dropped group", "Moved"], rows, "lr", note)])


def accuracy_section(table: TableFindings) -> Section:
    note = f"Of the full fit, at {counted(table.facts.points, 'point')}. The claim says nothing of these."
    blocks: list[Block] = [KeyFigures(_scores(table)), Text(note, aside=True)]
    return Section("Accuracy on the holdout", blocks if table.accuracy else [], estimate=True)


def accuracy_lines(table: TableFindings) -> Iterator[str]:
    if scores := ", ".join(f"{name} {score}" for score, name in _scores(table)):
        yield f"On the holdout, the full fit has {scores}."


def _scores(table: TableFindings) -> list[tuple[str, str]]:
    return [(_figure(score, abs(score)), name) for name, score in table.accuracy.items()]


def holdout_data(result: RunResult, table: TableFindings) -> dict[str, object]:
    segments = _segments(table)
    return {
        "points": table.facts.points,
        "set_aside": table.facts.set_aside is not None,
        "reproduces": table.reproduces,
        "accuracy": table.accuracy,
        "points_moving_most": [
            {"point": point, **row.to_dict()} for point, row in _top_points(table).astype(object).iterrows()
        ],
        "segments": [] if segments is None else segments.reset_index().to_dict("records"),
        "groups_moving_most": [{"group": name, "moved": share} for name, share in _top_groups(result)],
    }


def _top_points(table: TableFindings) -> pd.DataFrame:
    points = table.points.head(0) if table.facts.output == "vector" else table.points
    return _moving_most(points, "largest_move")


def _segments(table: TableFindings) -> pd.DataFrame | None:
    if table.facts.output == "vector" or table.segments is None:
        return None
    return table.segments if has_own_segments(table) else _moving_most(table.segments, "mean_move")


def _moving_most(frame: pd.DataFrame, tie_breaker: str) -> pd.DataFrame:
    order = [name for name in ("moved", tie_breaker) if name in frame]
    moving = frame[(frame[order] > 0).any(axis=1).to_numpy()]
    return moving.sort_values(order, ascending=False, kind="stable").head(_SHOWN)


def _top_groups(result: RunResult) -> list[tuple[object, float]]:
    if result.holdout is None or result.epsilon is None or result.claim.change.drops != "group":
        return []
    dataset = result.holdout.dataset
    assert dataset.group_codes is not None
    moved = {
        int(dataset.group_codes[found.dropped]): shares([found.distances], result.epsilon)[0]
        for found in result.record.comparisons
        if found.is_pair and found.dropped is not None
    }
    most = sorted(moved, key=moved.__getitem__, reverse=True)[:_SHOWN]
    return [(dataset.group_names[code], moved[code]) for code in most if moved[code]]


def _table(keys: list[str], frame: pd.DataFrame, note: str, prediction: str) -> Tabular:
    """`keys` head the frame's index, and `prediction` its column of that name."""
    frame, headings = frame.dropna(axis=1, how="all"), _HEADINGS | {"prediction": prediction}
    names = [list(map(_cell, key if len(keys) > 1 else [key])) for key in frame.index]
    columns = [_column(frame, name) for name in frame]
    rows = [[*key, *cells] for key, *cells in zip(names, *columns, strict=True)]
    return Tabular(
        [*keys, *(headings[name] for name in frame)], rows, "l" * len(keys) + "r" * len(columns), note
    )


def _column(frame: pd.DataFrame, name: str) -> list[str]:
    values = frame[name]
    if name == "moved":
        return ["" if math.isnan(share) else f"{share:.1%}" for share in values]
    if name == "points":
        return [f"{count:,}" for count in values]
    if name == "class" or "largest_move" not in frame:
        return list(map(_cell, values))
    # A point's three values get the digits that it takes to tell them apart.
    is_range = name in ("prediction", "low", "high") and "low" in frame
    spans = (frame["high"] - frame["low"] if is_range else abs(values)).to_numpy(float)
    scale = float(spans[np.isfinite(spans)].max(initial=0))
    return [_figure(value, scale) for value in values]


def _figure(value: float, scale: float) -> str:
    """With as many decimals as give `scale` three digits."""
    if not math.isfinite(value):
        return "" if math.isnan(value) else "∞"
    if abs(value) > 1e15 or not scale > 1e-9:
        return f"{value:.4g}"
    return f"{value:,.{max(0, 2 - math.floor(math.log10(scale)))}f}"


def _cell(value: object) -> Verbatim:
    return cut(str(value), _LONGEST_CELL)
