"""Forgetting: one description for several values, and a fresh value from such a description."""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import reduce

from attrs import evolve

from bbdsl.diagnostics import Span
from bbdsl.diagnostics.flaws import Reason
from bbdsl.prelude import types
from bbdsl.prelude.types import Type
from bbdsl.proof.flow import selections
from bbdsl.proof.flow.footprint import Footprint
from bbdsl.proof.flow.linear import Linear
from bbdsl.proof.flow.values import Items, ItemSummary, Many, Number, Share, Value, depending_on, known_number

# A longer constant list is described by its bounds alone.
_LONGEST_KNOWN_LIST = 20_000


def summary_of(value: Value) -> ItemSummary:
    if not isinstance(value, Number):
        return ItemSummary(value.reach)
    share, opposite = _with_least_weight(value.least_share), _with_least_weight(value.opposite)
    return ItemSummary(value.taint, value.low, value.high, value.whole, share, opposite, value.flaw)


def _with_least_weight(share: Share | None) -> Share | None:
    if share is None or share.weight.is_constant:
        return share
    return evolve(share, weight=Linear(max(share.weight.low, 0)), tight=False)


def united(left: ItemSummary | None, right: ItemSummary | None) -> ItemSummary | None:
    if left is None or right is None:
        return left or right
    return ItemSummary(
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


def summary_of_all(values: Iterable[Value]) -> ItemSummary | None:
    return reduce(united, map(summary_of, values), None)


def as_many(value: Value) -> Many:
    if isinstance(value, Many):
        return value
    assert isinstance(value, Items)
    return Many(length=value.length, each=summary_of_all(value.items), taint=value.taint)


def instance(summary: ItemSummary | None, type_: Type, span: Span) -> Value:
    """Some value of this type that fits the summary."""
    summary = summary or ItemSummary()
    if type_ in (types.INT, types.REAL, types.BOOL):
        low, high = (
            (max(summary.low, 0), min(summary.high, 1))
            if type_ == types.BOOL
            else (summary.low, summary.high)
        )
        form = Linear.unknown(low, high, summary.whole or type_ != types.REAL)
        share = summary.share if summary.share and summary.share.support.ranges else None
        return Number(
            form=form, taint=summary.reach, share=share, opposite=summary.opposite, flaw=summary.flaw
        )
    if type_ in (types.ROWS, types.POINTS):
        return selections.foreign(Linear.count(), summary.reach, span, Reason.UNKNOWN_ROWS)
    if type_.is_list:
        return Many(length=Linear.count(), each=ItemSummary(summary.reach), taint=summary.reach)
    return Value(taint=summary.reach)


def unknown(type_: Type, taint: Footprint, span: Span) -> Value:
    return instance(ItemSummary(taint), type_, span)


def item_of(many: Many, type_: Type, span: Span) -> Value:
    return depending_on(instance(many.each, type_, span), many.taint)


def typical_item(many: Many, type_: Type, span: Span) -> Value:
    """Stands for all the items at once, in a reduction or an operation on the whole list."""
    return depending_on(instance(many.spread or many.each, type_, span), many.taint)


def of_constant(value: object) -> Value:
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
    return Many(length=Linear(len(value)), each=ItemSummary(low=low, high=high), known=value)
