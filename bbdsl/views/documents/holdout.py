"""The points, segments and groups that moved most, and the accuracy on the holdout."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from bbdsl.claims.changes import DropGroup
from bbdsl.phrases import counted
from bbdsl.results.run import RunResult
from bbdsl.results.table import TableFindings
from bbdsl.stats.bounds import shares
from bbdsl.views.document import KeyFigures, Section, Table, Text, Verbatim
from bbdsl.views.documents.holdout_charts import score_name

if TYPE_CHECKING:
    import pandas as pd

_SHOWN = 10
_LONGEST_CELL = 80
_HEADINGS = {
    "points": "Points",
    "prediction": "Full fit",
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
        note = f"The figures are the {score_name(table)}, in the full fit and over the refits. {note}"
    return Section("The points that move most", [_table(["Point"], top, note)], estimate=True)


def segments_section(table: TableFindings) -> Section:
    note = (
        "The holdout is cut by each of its columns, numbers at their quartiles, and small segments are left "
        "out. The claim is about the whole holdout, so a segment may move more often than δ. `result.by` "
        "takes segments of your own."
    )
    top = _top_segments(table)
    blocks = (
        [] if top is None else [_table(["Column", "Segment"], top, note, {"prediction": "Mean prediction"})]
    )
    return Section("The segments that move most", blocks, estimate=True)


def groups_section(result: RunResult) -> Section:
    rows = [(_cell(name), f"{share:.1%}") for name, share in _top_groups(result)]
    note = "Each figure is the share of the holdout that moved without that group."
    if result.exact_instability is None:
        note += " Only the groups that were sampled appear. `bbdsl.diagnose` searches among all of them."
    return Section("The groups that move most", [Table(["Dropped group", "Moved"], rows, "lr", note)])


def accuracy_section(table: TableFindings) -> Section:
    if not table.accuracy:
        return Section("", [])
    note = f"Of the full fit, at {counted(table.facts.points, 'point')}. The claim says nothing of these."
    figures = KeyFigures([(_figure(score), name) for name, score in table.accuracy.items()])
    return Section("Accuracy on the holdout", [figures, Text(note, aside=True)], estimate=True)


def accuracy_lines(table: TableFindings) -> Iterator[str]:
    if table.accuracy:
        scores = ", ".join(f"{name} {_figure(score)}" for name, score in table.accuracy.items())
        yield f"On the holdout, the full fit has {scores}."


def holdout_data(result: RunResult, table: TableFindings) -> dict[str, object]:
    segments = _top_segments(table)
    return {
        "points": table.facts.points,
        "set_aside": table.set_aside,
        "reproduces": table.reproduces and table.reproduces._asdict(),
        "accuracy": table.accuracy,
        "points_that_move_most": [
            {"point": point, **row.to_dict()} for point, row in _top_points(table).astype(object).iterrows()
        ],
        "segments_that_move_most": [] if segments is None else segments.reset_index().to_dict("records"),
        "groups_that_move_most": [{"group": name, "moved": share} for name, share in _top_groups(result)],
    }


def _top_points(table: TableFindings) -> pd.DataFrame:
    return _moving_most(table.points.iloc[: 0 if table.facts.output == "vector" else None], "largest_move")


def _top_segments(table: TableFindings) -> pd.DataFrame | None:
    if table.facts.output == "vector" or table.segments is None:
        return None
    return _moving_most(table.segments, "mean_move")


def _moving_most(frame: pd.DataFrame, tie_breaker: str) -> pd.DataFrame:
    order = [name for name in ("moved", tie_breaker) if name in frame]
    moving = frame[(frame[order] > 0).any(axis=1).to_numpy()]
    return moving.sort_values(order, ascending=False, kind="stable").head(_SHOWN)


def _top_groups(result: RunResult) -> list[tuple[object, float]]:
    if result.holdout is None or result.epsilon is None or not isinstance(result.claim.change, DropGroup):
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


def _table(keys: list[str], frame: pd.DataFrame, note: str, headings: dict[str, str] | None = None) -> Table:
    frame, named = frame.dropna(axis=1, how="all"), _HEADINGS | (headings or {})
    rows = [
        [
            *map(_cell, key if len(keys) > 1 else [key]),
            *(
                f"{value:.1%}" if name == "moved" else _value(value)
                for name, value in zip(frame, values, strict=True)
            ),
        ]
        for key, *values in frame.itertuples(name=None)
    ]
    return Table(
        [*keys, *(named[name] for name in frame)], rows, "l" * len(keys) + "r" * frame.shape[1], note
    )


def _value(value: object) -> str:
    if isinstance(value, float | np.floating):
        return _figure(float(value))
    return f"{value:,}" if type(value) is int else _cell(value)


def _figure(value: float) -> str:
    if math.isinf(value):
        return "∞"
    return f"{value:,.0f}" if 1_000 <= abs(value) < 1e12 else f"{value:#.4g}".removesuffix(".")


def _cell(value: object) -> Verbatim:
    text = str(value)
    return Verbatim(text if len(text) <= _LONGEST_CELL else f"{text[: _LONGEST_CELL - 1]}…")
