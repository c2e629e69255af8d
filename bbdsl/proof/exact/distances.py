"""Distances in the exact analysis. Of each, it is known only whether it is above the script's threshold.

That is enough for the greatest, the least or any other order statistic of a list of them, as long as
the script sets them all against one threshold.
"""

from __future__ import annotations

import operator
from functools import reduce
from typing import Any

import numpy as np

from bbdsl.proof.exact.fits import MIRRORED, MOVED_IF
from bbdsl.proof.exact.states import DATA, Bag, Distance, Distances, NotExact, Sorted
from bbdsl.proof.flow.comparisons import Threshold


def holds_distances(value: Any) -> bool:
    if type(value) is list:
        return bool(value) and all(type(item) is Distance for item in value)
    return type(value) in (Distance, Distances, Sorted)


def of_distances(name: str, arguments: list[Any], thresholds: set[Threshold]) -> Any:
    """A built-in of which some argument holds distances. Adds each threshold that it meets."""
    first, last = arguments[0], arguments[-1]
    if name in MOVED_IF:
        if holds_distances(first):
            return _compared(first, name, last, thresholds)
        return _compared(last, MIRRORED.get(name, name), first, thresholds)
    if name == "abs":
        return first
    if name == "[]" and type(first) is Sorted and type(last) in (int, np.ndarray):
        if not np.all((last >= 0) & (last < first.length)):
            raise NotExact("an index is out of range on some path")
        return Distance(last >= first.length - first.moved)
    parts = list(map(_unordered, arguments))
    if any(part is None for part in parts) or name not in ("append", "concat", "sort", "len", "max", "min"):
        return DATA
    length, moved = (reduce(operator.add, column) for column in zip(*parts, strict=True))
    if name in ("max", "min"):
        if not np.all(length > 0):
            raise NotExact("a list is empty on some path")
        return Distance(moved > 0 if name == "max" else moved == length)
    return length if name == "len" else (Sorted if name == "sort" else Distances)(length, moved)


def _unordered(value: Any) -> tuple[Any, Any] | None:
    """How many distances there are, and how many of them are moves."""
    if type(value) in (Distances, Sorted):
        return value.length, value.moved
    items = value if type(value) is list else [value]
    # A running maximum starts at 0, which is the distance of a point that did not move.
    if not all(type(item) is Distance or (type(item) is float and item == 0) for item in items):
        return None
    return len(items), sum(item.moved * 1 for item in items if type(item) is Distance)


def _compared(subject: Any, name: str, limit: Any, thresholds: set[Threshold]) -> Any:
    strict = name not in (">=", "<")
    if type(limit) is not float or (name in ("==", "!=") and limit) or limit < 0 or not (limit or strict):
        return DATA
    thresholds.add((limit, strict))
    if type(subject) is Distance:
        return subject.moved == MOVED_IF[name]
    if type(subject) is list:
        return [item.moved == MOVED_IF[name] for item in subject]
    return Bag(subject.length, subject.moved if MOVED_IF[name] else subject.length - subject.moved)
