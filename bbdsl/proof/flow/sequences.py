"""Lists that are only partly known: indexing, building and reducing them."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce

from attrs import evolve

from bbdsl.diagnostics import Span
from bbdsl.prelude import types
from bbdsl.prelude.numbers import greater
from bbdsl.prelude.types import Type
from bbdsl.proof.flow import arithmetic, moves, selections, wealth
from bbdsl.proof.flow.footprint import NOTHING, Footprint
from bbdsl.proof.flow.generalisation import as_many, instance, number_within, summary_of, united
from bbdsl.proof.flow.linear import ONE, Linear, times
from bbdsl.proof.flow.merging import merged, merged_numbers
from bbdsl.proof.flow.values import (
    IfMoved,
    Items,
    ItemSummary,
    List,
    Many,
    Number,
    Probe,
    Value,
    depending_on,
    known_number,
    taint_of,
)

# Picking from at most this many items keeps what each of them is; from more, only a summary.
_FEW = 16


def index(items: List, position: Number, type_: Type, span: Span) -> Value:
    taint = items.taint | position.taint
    if isinstance(items, Items):
        first, last = max(position.low, 0), min(max(position.high, -1), len(items.items))
        options = items.items[int(first) : int(last) + 1]
        if 0 < len(options) <= _FEW:
            picked = reduce(lambda a, b: merged(arithmetic.flag(), a, b, type_, span), options)
            return depending_on(picked, taint)
    many = as_many(items)
    if many.progression:
        start, step = many.progression
        return Number(form=start + position.form.scaled(step), taint=taint)
    item = depending_on(instance(many.each, type_, span), many.taint)
    if isinstance(item, Number) and (many.probe or many.if_moved):
        probe, if_moved = _narrowed(many, position.form, position.form + ONE)
        item = evolve(item, probe=probe, if_moved=if_moved)
    return depending_on(item, taint)


def part(items: List, start: Linear, end: Linear, taint: Footprint) -> Value:
    is_fixed = start.is_constant and end.is_constant
    if is_fixed and isinstance(items, Items) and 0 <= start.offset <= end.offset <= len(items.items):
        return Items(items=items.items[int(start.offset) : int(end.offset)], taint=items.taint | taint)
    many = as_many(items)
    probe, if_moved = _narrowed(many, start, end)
    cut = Many(length=end - start, each=many.each, taint=many.taint, probe=probe, if_moved=if_moved)
    return depending_on(cut, taint)


def _narrowed(many: Many, start: Linear, end: Linear) -> tuple[Probe | None, IfMoved | None]:
    probe, if_moved = many.probe, many.if_moved
    if if_moved and len(if_moved.probe.points.pieces) > 1:
        # One point may then stand at two positions, whose items have the same bounds but need not be equal.
        cases = tuple(Number(form=Linear.unknown(case.low, case.high, case.whole)) for case in if_moved.cases)
        if_moved = evolve(if_moved, cases=cases)
    return (
        probe and evolve(probe, points=selections.sliced(probe.points, start, end)),
        if_moved and if_moved.at(selections.sliced(if_moved.probe.points, start, end)),
    )


def _itemised(items: List, span: Span) -> List:
    """A few predictions or distances one by one, so that each keeps its point in a longer list."""
    is_short = items.length.is_constant and items.length.offset <= _FEW
    if isinstance(items, Items) or not items.probe or not is_short:
        return items
    element = types.BOOL if items.probe.thresholded else types.REAL
    picked = (index(items, known_number(at), element, span) for at in range(int(items.length.offset)))
    return Items(items=tuple(picked), taint=items.taint)


def joined(left: List, right: List, span: Span) -> Value:
    left, right = _itemised(left, span), _itemised(right, span)
    taint = left.taint | right.taint
    if isinstance(left, Items) and isinstance(right, Items):
        return Items(items=left.items + right.items, taint=taint)
    each = united(as_many(left).each, as_many(right).each)
    return Many(length=left.length + right.length, each=each, taint=taint)


def counting(start: Number, end: Number, step: Number) -> Value:
    taint = taint_of(start, end, step)
    if not step.known or not step.form.is_constant:
        return Many(length=Linear.count(), each=ItemSummary(taint), taint=taint)
    distance = (end.form - start.form).scaled(1 if step.known > 0 else -1)
    length = distance
    if abs(step.known) != 1 or distance.low < 0:
        ends, stride = (distance.low, distance.high), abs(step.known)
        length = Linear.count(*(max(0, far if abs(far) == math.inf else -(-far // stride)) for far in ends))
    low, high = (start.low, end.high - 1) if step.known > 0 else (end.low + 1, start.high)
    each = ItemSummary(taint, low, max(low, high), whole=True)
    return Many(length=length, each=each, taint=taint, progression=(start.form, step.known))


def mapped(
    rule: Callable[..., Value], arguments: Sequence[Value], kinds: Sequence[Type], span: Span, fixed: bool
) -> Value:
    """Applies a rule for numbers to each item of the arguments that are lists.

    `fixed` says that the points of a pair are a fixed holdout.
    """
    lists = [argument for argument in arguments if isinstance(argument, List)]
    taint = taint_of(*lists)
    # One prediction or distance set against a whole list is not a comparison point by point.
    arguments = [evolve(x, probe=None, if_moved=None) if isinstance(x, Number) else x for x in arguments]
    if all(isinstance(found, Items) and found.length == lists[0].length for found in lists):
        size = int(lists[0].length.offset)
        columns = [x.items if isinstance(x, Items) else [x] * size for x in arguments]
        return Items(items=tuple(map(rule, *columns)), taint=taint)

    def typical(argument: Value, type_: Type) -> Value:
        if not isinstance(argument, List):
            return argument
        return point_by_point(as_many(argument), type_.element or types.VALUE, span)

    result = rule(*map(typical, arguments, kinds))
    by_point = any(isinstance(found, Many) and found.is_by_point for found in lists)
    return list_of_each(result, lists[0].length, taint, fixed and by_point)


def point_by_point(many: Many, type_: Type, span: Span) -> Value:
    """Stands for each item in turn. Only `list_of_each` may take in what is computed from it."""
    item = depending_on(instance(many.spread or many.each, type_, span), many.taint)
    return evolve(item, probe=many.probe, if_moved=many.if_moved) if isinstance(item, Number) else item


def list_of_each(item: Value, length: Linear, taint: Footprint, over_holdout: bool) -> Many:
    each = summary_of(item)
    many = Many(length=length, each=each, taint=taint)
    if isinstance(item, Number):
        many = evolve(many, probe=item.probe, if_moved=item.if_moved)
    return evolve(many, each=evolve(each, share=None, opposite=None), spread=each) if over_holdout else many


def numbers_in(items: Items) -> list[Number]:
    return [item for item in items.items if isinstance(item, Number)]


def _typical(many: Many, type_: Type = types.REAL) -> Number:
    """Stands for all the items at once, in a reduction of the whole list."""
    return depending_on(number_within(many.spread or many.each, type_), many.taint)


def total(items: List, real: bool) -> Number:
    if isinstance(items, Items):
        start = known_number(0.0 if real else 0)
        return depending_on(reduce(partial(arithmetic.add, real=real), numbers_in(items), start), items.taint)
    item, length = _typical(items), items.length
    sizes = max(length.low, 0), length.high
    corners = [times(bound, size) for bound in (item.low, item.high) for size in sizes]
    if item.low < 0 and not item.whole:
        corners = [-math.inf, math.inf]
    form = Linear.unknown(min(corners), max(corners), item.whole)
    share = arithmetic.scaled(item.share, length, NOTHING)
    result = arithmetic.derived(form, item, rounded=not item.whole, share=share)
    # An empty list has a sum, but no point that could have moved.
    if items.if_moved and item.low >= 0 and length.low >= 1:
        return moves.at_least_each(result, items.if_moved)
    return result


def mean(items: List) -> Number:
    count = Number(form=items.length, taint=items.taint)
    result = arithmetic.divide(total(items, True), count, True)
    many = as_many(items)
    each = many.spread or many.each
    # 1 minus a mean is the mean of 1 minus each item.
    opposite = each.opposite.depending_on(items.taint) if each and each.opposite else None
    return evolve(result, opposite=opposite)


def _plain(number: Number) -> Number:
    """As `min` and `max` give it back: a prediction is then only a number."""
    return evolve(number, probe=number.probe if number.probe and number.probe.absolute else None)


def _extreme_of_two(a: Number, b: Number, largest: bool) -> Number:
    pick = arithmetic.greatest if largest else arithmetic.least
    return moves.followed(evolve(pick(a, b), wealth=wealth.either(a, b)), pick, (a, b))


def extreme(items: List, largest: bool) -> Number:
    if isinstance(items, Items) and items.items:
        numbers = map(_plain, numbers_in(items))
        return depending_on(reduce(partial(_extreme_of_two, largest=largest), numbers), items.taint)
    many = as_many(items)
    item = _typical(many)
    is_single = many.length == ONE
    # Of a raw prediction, `min` and `max` keep only the number, and not a vector's other components.
    probe = many.probe if many.probe and many.probe.absolute and (is_single or largest) else None
    if is_single:
        return evolve(item, probe=probe, if_moved=many.if_moved)
    share = evolve(item.share, tight=False) if largest and item.share else None
    result = arithmetic.derived(item.form, item, share=share, probe=probe and evolve(probe, pooled=True))
    return moves.at_least_each(result, many.if_moved) if largest and many.if_moved else result


def any_true(items: List) -> Number:
    if isinstance(items, Many):
        return arithmetic.compare(greater, total(items, False), known_number(0), False)
    result = arithmetic.FALSE
    for item in reversed(numbers_in(items)):
        result = _chosen(item, arithmetic.TRUE, result)
    return depending_on(result, items.taint)


def all_true(items: List) -> Number:
    if isinstance(items, Many):
        opposite = summary_of(arithmetic.invert(_typical(items, types.BOOL)))
        return arithmetic.invert(any_true(Many(length=items.length, each=opposite, taint=items.taint)))
    result = arithmetic.TRUE
    for item in reversed(numbers_in(items)):
        result = _chosen(item, result, arithmetic.FALSE)
    return depending_on(result, items.taint)


def _chosen(condition: Number, a: Number, b: Number) -> Number:
    if condition.known is None:
        return merged_numbers(condition, a, b, types.BOOL)
    return depending_on(a if condition.known else b, condition.taint)
