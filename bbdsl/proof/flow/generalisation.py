"""Forgetting: one description for several values, and a fresh value from such a description."""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import reduce
from typing import Any

from attrs import evolve

from bbdsl.diagnostics import Span
from bbdsl.diagnostics.flaws import Reason
from bbdsl.prelude import types
from bbdsl.prelude.types import Type
from bbdsl.proof.flow import selections
from bbdsl.proof.flow.footprint import Footprint
from bbdsl.proof.flow.linear import Linear
from bbdsl.proof.flow.values import Items, Many, Number, Share, Sketch, Value, depending_on, known_number

# A longer constant list is described by its bounds alone.
_LONGEST_KNOWN_LIST = 20_000


def sketch_of(value: Value) -> Sketch:
    if not isinstance(value, Number):
        return Sketch(value.reach)
    share, opposite = _with_least_weight(value.least_share), _with_least_weight(value.opposite)
    return Sketch(value.taint, value.low, value.high, value.whole, share, opposite, value.flaw)


def _with_least_weight(share: Share | None) -> Share | None:
    if share is None or share.weight.is_constant:
        return share
    return evolve(share, weight=Linear(max(share.weight.low, 0)), tight=False)


def united(left: Sketch | None, right: Sketch | None) -> Sketch | None:
    if left is None or right is None:
        return left or right
    return Sketch(
        left.reach | right.reach,
        min(left.low, right.low),
        max(left.high, right.high),
        left.whole and right.whole,
        _either_share(left.share, right.share),
        _either_share(left.opposite, right.opposite),
        left.flaw or right.flaw,
    )


def _either_share(left: Share | None, right: Share | None) -> Share | None:
    if left is None or right is None:
        return None
    either = left.mixed_with(right, Linear(min(left.weight.offset, right.weight.offset)))
    return either if left.weight == right.weight else evolve(either, tight=False)


def sketch_of_all(values: Iterable[Value]) -> Sketch | None:
    return reduce(united, map(sketch_of, values), None)


def as_many(value: Value) -> Many:
    if isinstance(value, Many):
        return value
    assert isinstance(value, Items)
    return Many(length=value.length, each=sketch_of_all(value.items), taint=value.taint)


def instance(sketch: Sketch | None, type_: Type, span: Span) -> Value:
    """Some value of this type that fits the sketch."""
    sketch = sketch or Sketch()
    if type_ in (types.INT, types.REAL, types.BOOL):
        low, high = (
            (max(sketch.low, 0), min(sketch.high, 1)) if type_ == types.BOOL else (sketch.low, sketch.high)
        )
        form = Linear.unknown(low, high, sketch.whole or type_ != types.REAL)
        share = sketch.share if sketch.share and sketch.share.support.ranges else None
        return Number(form=form, taint=sketch.reach, share=share, opposite=sketch.opposite, flaw=sketch.flaw)
    if type_ in (types.ROWS, types.POINTS):
        return selections.foreign(Linear.count(), sketch.reach, span, Reason.UNKNOWN_ROWS)
    if type_.is_list:
        return Many(length=Linear.count(), each=Sketch(sketch.reach), taint=sketch.reach)
    return Value(taint=sketch.reach)


def unknown(type_: Type, taint: Footprint, span: Span) -> Value:
    return instance(Sketch(taint), type_, span)


def item_of(many: Many, type_: Type, span: Span) -> Value:
    return depending_on(instance(many.each, type_, span), many.taint)


def typical_item(many: Many, type_: Type, span: Span) -> Value:
    """Stands for all the items at once, in a reduction or an operation on the whole list."""
    return depending_on(instance(many.spread or many.each, type_, span), many.taint)


def of_constant(value: Any) -> Value:
    if isinstance(value, bool | int | float):
        return known_number(value)
    if type(value) is not list:
        return Value(known=value)
    if len(value) <= _LONGEST_KNOWN_LIST and not (
        value and type(value[0]) is list and len(value) * len(value[0]) > _LONGEST_KNOWN_LIST
    ):
        return Items(items=tuple(map(of_constant, value)), known=value)
    numeric = all(isinstance(item, int | float) for item in value)
    low, high = (min(value), max(value)) if numeric else (-math.inf, math.inf)
    return Many(length=Linear(len(value)), each=Sketch(low=low, high=high), known=value)
