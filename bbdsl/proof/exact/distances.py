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
from typing import TypeGuard

import numpy as np

from bbdsl.diagnostics.flaws import Obstacle
from bbdsl.prelude import Builtin, data, lists, numbers
from bbdsl.proof.exact.fits import MOVED_IF
from bbdsl.proof.exact.states import DATA, DISTANCES, Bag, Distance, Distances, NotExact, Rescaling, Sorted
from bbdsl.proof.flow.comparisons import Threshold

SQUARED = Rescaling(((numbers.power, (2.0,)),))
_ON_LISTS = (lists.append, data.concat, lists.ascending, lists.length, lists.greatest, lists.least)


Measured = Distance | Distances | list[Distance]


def holds_distances(value: object) -> TypeGuard[Measured]:
    if type(value) is list:
        return bool(value) and all(type(item) is Distance for item in value)
    return isinstance(value, (Distance, Distances))


def of_distances(builtin: Builtin, arguments: list[object], thresholds: set[Threshold]) -> object:
    """A built-in of which some argument holds distances. Adds each threshold that it meets."""
    first, last = arguments[0], arguments[-1]
    if builtin in MOVED_IF and holds_distances(first):
        return _compared(first, builtin, last, thresholds)
    if builtin in MOVED_IF and holds_distances(last):
        return _compared(last, numbers.MIRRORED[builtin], first, thresholds)
    if builtin in _ON_LISTS:
        return _of_all(builtin, arguments)
    if builtin is lists.index and type(first) is Sorted and (type(last) is int or type(last) is np.ndarray):
        if not np.all((last >= 0) & (last < first.length)):
            raise NotExact(Obstacle.BAD_INDEX)
        return Distance(last >= first.length - first.moved, first.scale)
    if builtin is numbers.multiply and holds_distances(last):
        first, last = last, first
    if not holds_distances(first):
        return DISTANCES
    # Each of these is rounded correctly, and so is nondecreasing in floats too.
    if builtin in (numbers.absolute, numbers.sqrt):
        return _rescaled(first, builtin)
    if type(last) is float and builtin in (numbers.multiply, numbers.divide) and 0 < last < math.inf:
        return _rescaled(first, builtin, last)
    if type(last) is float and builtin is numbers.power and last == 2:
        return _rescaled(first, builtin, last)
    return DATA if type(first) is Distance else DISTANCES


def _rescaled(value: Measured, builtin: Builtin, *constants: float) -> object:
    if isinstance(value, list):
        return [_rescaled(item, builtin, *constants) for item in value]
    return value._replace(scale=Rescaling((*value.scale.steps, (builtin, constants))))


def _of_all(builtin: Builtin, arguments: list[object]) -> object:
    items = [item for argument in arguments for item in (argument if type(argument) is list else [argument])]
    if builtin is lists.greatest:
        # No distance is below 0, so a start below 0 is never the greatest.
        items = [item for item in items if not (type(item) is float and item < 0)]
    scales = {item.scale for item in items if isinstance(item, (Distance, Distances))}
    # A running maximum starts at 0, which is the distance of a point that did not move.
    is_followed = all(holds_distances(item) or (type(item) is float and not item) for item in items)
    if len(scales) > 1 or not is_followed:
        return DATA
    length = reduce(operator.add, (getattr(item, "length", 1) for item in items))
    moved = reduce(operator.add, (getattr(item, "moved", 0) * 1 for item in items))
    if builtin in (lists.greatest, lists.least):
        if not np.all(length > 0):
            raise NotExact(Obstacle.EMPTY_LIST)
        return Distance(moved > 0 if builtin is lists.greatest else moved == length, *scales)
    if builtin is lists.length:
        return length
    return (Sorted if builtin is lists.ascending else Distances)(length, moved, *scales)


def _compared(subject: Measured, builtin: Builtin, limit: object, thresholds: set[Threshold]) -> object:
    if isinstance(subject, list):
        marks = [_compared(item, builtin, limit, thresholds) for item in subject]
        return DATA if any(mark is DATA for mark in marks) else marks
    strict = builtin not in (numbers.at_least, numbers.less)
    if type(limit) is not float or limit < 0 or (limit == 0 and not strict):
        return DATA
    if limit > 0 and builtin in (numbers.equal, numbers.unequal):
        return DATA
    thresholds.add(_unscaled(subject.scale, limit, strict) if subject.scale.steps else (limit, strict))
    if isinstance(subject, Distance):
        return subject.moved == MOVED_IF[builtin]
    return Bag(subject.length, subject.moved if MOVED_IF[builtin] else subject.length - subject.moved)


@lru_cache(maxsize=64)
def _unscaled(scale: Rescaling, limit: float, strict: bool) -> Threshold:
    """The largest distance that does not pass the limit. Floats are ordered as their bits are."""

    def distance(bits: int) -> float:
        return float(np.int64(bits).view(np.float64))

    def passes(bits: int) -> bool:
        value = distance(bits)
        try:
            for builtin, constants in scale.steps:
                value = builtin.body(value, *constants)
        except OverflowError:
            return True
        return value > limit if strict else value >= limit

    every_float = range(int(np.float64(sys.float_info.max).view(np.int64)))
    return distance(bisect_left(every_float, True, key=passes) - 1), True
