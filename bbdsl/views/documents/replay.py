"""One round of a journal, fitted again."""

from __future__ import annotations

import numpy as np

from bbdsl.phrases import listed
from bbdsl.results.replay import Replay
from bbdsl.views.chart import Axis, Chart, Line, Points
from bbdsl.views.document import Banner, Block, Document, Facts, Text

_SHOWN = 8
_MOST_DOTS = 1_000


def document(replay: Replay) -> Document:
    found = replay.round
    lists = {
        "rows": found.data.index.tolist(),
        "points": found.points.index.tolist(),
        "predictions": found.predictions.tolist(),
        "recorded": None if found.recorded is None else found.recorded.tolist(),
    }
    summary: list[Block] = [
        Text(f"Round {found.number} (script line {found.line}, seed {found.seed}) was fitted again."),
        Facts([(name, listed(items, _SHOWN)) for name, items in lists.items() if items]),
    ]
    data = {"round": found.number, "line": found.line, "seed": found.seed, **lists}
    data |= {"matches": replay.matches, "same_algorithm": replay.same_algorithm}
    title = f"Replay of round {found.number}"
    return Document(title, _banner(replay), summary, lambda: data, lambda: [*summary, _chart(replay)])


def _banner(replay: Replay) -> Banner:
    if replay.matches is None:
        return Banner("plain", "Nothing to compare with", "The journal holds no predictions for this round.")
    if replay.matches:
        return Banner("plain", "The round repeats", "The predictions match the journal's.")
    if replay.same_algorithm:
        finding = "The algorithm is not reproducible: the same rows and seed gave other predictions."
    else:
        finding = "The predictions differ, and this is not the algorithm that the journal recorded."
    return Banner("bad", "The round does not repeat", finding)


def _chart(replay: Replay) -> Chart:
    title, found = "The new predictions against the recorded ones", replay.round
    if found.recorded is None or found.recorded.shape != found.predictions.shape or not found.recorded.size:
        return Chart(title, "The journal holds no predictions of the same shape.")
    recorded, new = (np.ravel(each).astype(float) for each in (found.recorded, found.predictions))
    drawn = np.argsort(-abs(new - recorded))[:_MOST_DOTS]
    ends = [recorded.min(), recorded.max()]
    marks = Line("equal", ends, ends, "aside", "dashed"), Points("predictions", recorded[drawn], new[drawn])
    caption = f"The {_MOST_DOTS:,} that differ most are drawn." if len(new) > _MOST_DOTS else ""
    return Chart(title, caption, Axis("recorded"), Axis("fitted again"), marks)
