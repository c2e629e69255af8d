"""Distances in the exact analysis. Of each, it is known only whether it is above the script's threshold.

That is enough for the greatest, the least or any other order statistic of a list of them, as long as
the script sets them all against one threshold.
"""

from __future__ import annotations

import math
import operator
import sys
from bisect import bisect_left
from functools import lru_cache, reduce
from typing import Any

import numpy as np

from bbdsl.diagnostics.flaws import Obstacle
from bbdsl.prelude import BUILTINS
from bbdsl.proof.exact.fits import MIRRORED, MOVED_IF
from bbdsl.proof.exact.states import DATA, DISTANCES, Bag, Distance, Distances, NotExact, Scale, Sorted
from bbdsl.proof.flow.comparisons import Threshold

SQUARED = Scale((("^", (2.0,)),))
_ON_LISTS = ("append", "concat", "sort", "len", "max", "min")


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
    if name in _ON_LISTS:
        return _of_all(name, arguments)
    if name == "[]" and type(first) is Sorted and type(last) in (int, np.ndarray):
        if not np.all((last >= 0) & (last < first.length)):
            raise NotExact(Obstacle.BAD_INDEX)
        return Distance(last >= first.length - first.moved, first.scale)
    if name == "*" and holds_distances(last):
        first, last = last, first
    # Each of these is rounded correctly, and so is nondecreasing in floats too.
    if name in ("abs", "sqrt"):
        return _rescaled(first, name)
    if type(last) is float and ((name in ("*", "/") and 0 < last < math.inf) or (name, last) == ("^", 2)):
        return _rescaled(first, name, last)
    return DATA if type(first) is Distance else DISTANCES


def _rescaled(value: Any, name: str, *constants: float) -> Any:
    if type(value) is list:
        return [_rescaled(item, name, *constants) for item in value]
    return value._replace(scale=Scale((*value.scale.steps, (name, constants))))


def _of_all(name: str, arguments: list[Any]) -> Any:
    items = [item for argument in arguments for item in (argument if type(argument) is list else [argument])]
    if name == "max":
        # No distance is below 0, so a start below 0 is never the greatest.
        items = [item for item in items if not (type(item) is float and item < 0)]
    scales = {item.scale for item in items if holds_distances(item)}
    # A running maximum starts at 0, which is the distance of a point that did not move.
    if len(scales) > 1 or not all(
        holds_distances(item) or (type(item) is float and not item) for item in items
    ):
        return DATA
    length = reduce(operator.add, (getattr(item, "length", 1) for item in items))
    moved = reduce(operator.add, (getattr(item, "moved", 0) * 1 for item in items))
    if name in ("max", "min"):
        if not np.all(length > 0):
            raise NotExact(Obstacle.EMPTY_LIST)
        return Distance(moved > 0 if name == "max" else moved == length, *scales)
    return length if name == "len" else (Sorted if name == "sort" else Distances)(length, moved, *scales)


def _compared(subject: Any, name: str, limit: Any, thresholds: set[Threshold]) -> Any:
    if type(subject) is list:
        marks = [_compared(item, name, limit, thresholds) for item in subject]
        return DATA if any(mark is DATA for mark in marks) else marks
    strict = name not in (">=", "<")
    if type(limit) is not float or (name in ("==", "!=") and limit) or limit < 0 or not (limit or strict):
        return DATA
    thresholds.add(_unscaled(subject.scale, limit, strict) if subject.scale.steps else (limit, strict))
    if type(subject) is Distance:
        return subject.moved == MOVED_IF[name]
    return Bag(subject.length, subject.moved if MOVED_IF[name] else subject.length - subject.moved)


@lru_cache(maxsize=64)
def _unscaled(scale: Scale, limit: float, strict: bool) -> Threshold:
    """The largest distance that does not pass the limit. Floats are ordered as their bits are."""

    def distance(bits: int) -> float:
        return float(np.int64(bits).view(np.float64))

    def passes(bits: int) -> bool:
        value = distance(bits)
        try:
            for name, constants in scale.steps:
                value = BUILTINS[name].body(value, *constants)
        except OverflowError:
            return True
        return value > limit if strict else value >= limit

    every_float = range(int(np.float64(sys.float_info.max).view(np.int64)))
    return distance(bisect_left(every_float, True, key=passes) - 1), True
