"""Forgetting: one description for several values, and a fresh value from such a description."""

from __future__ import annotations

import math
from functools import reduce

from attrs import evolve

from bbdsl.diagnostics import Span
from bbdsl.diagnostics.flaws import Reason
from bbdsl.prelude import types
from bbdsl.prelude.types import Type
from bbdsl.proof.flow import selections
from bbdsl.proof.flow.footprint import NOTHING, Footprint
from bbdsl.proof.flow.linear import Linear
from bbdsl.proof.flow.values import Items, ItemSummary, List, Many, Number, Share, Value, known_number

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


def as_many(value: List) -> Many:
    if isinstance(value, Many):
        return value
    each = reduce(united, map(summary_of, value.items), None)
    return Many(length=value.length, each=each, taint=value.taint)


def number_within(summary: ItemSummary | None, type_: Type) -> Number:
    summary = summary or ItemSummary()
    low, high = summary.low, summary.high
    if type_ == types.BOOL:
        low, high = max(low, 0), min(high, 1)
    form = Linear.unknown(low, high, summary.whole or type_ != types.REAL)
    share = summary.share if summary.share and summary.share.support.ranges else None
    return Number(form=form, taint=summary.reach, share=share, opposite=summary.opposite, flaw=summary.flaw)


def instance(summary: ItemSummary | None, type_: Type, span: Span) -> Value:
    """Some value of this type that fits the summary."""
    if type_ in types.NUMBERS:
        return number_within(summary, type_)
    return unknown(type_, summary.reach if summary else NOTHING, span)


def unknown(type_: Type, taint: Footprint, span: Span) -> Value:
    if type_ in types.NUMBERS:
        return number_within(ItemSummary(taint), type_)
    if type_ in (types.ROWS, types.POINTS):
        return selections.foreign(Linear.count(), taint, span, Reason.UNKNOWN_ROWS)
    if type_.is_list:
        return Many(length=Linear.count(), each=ItemSummary(taint), taint=taint)
    return Value(taint=taint)


def of_constant(value: object) -> Value:
    if isinstance(value, bool | int | float):
        return known_number(value)
    if type(value) is not list:
        return Value(known=value)
    width = len(value[0]) if value and type(value[0]) is list else 1
    if len(value) * max(width, 1) <= _LONGEST_KNOWN_LIST:
        return Items(items=tuple(map(of_constant, value)), known=value)
    numeric = all(isinstance(item, int | float) for item in value)
    low, high = (min(value), max(value)) if numeric else (-math.inf, math.inf)
    return Many(length=Linear(len(value)), each=ItemSummary(low=low, high=high), known=value)
