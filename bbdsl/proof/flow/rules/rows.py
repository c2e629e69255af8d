"""Rules for lists and rows."""

from __future__ import annotations

from attrs import evolve

from bbdsl.checker import program as ir
from bbdsl.diagnostics.flaws import Reason
from bbdsl.prelude import data, lists
from bbdsl.proof.flow import search, selections, sequences
from bbdsl.proof.flow.events import Spend
from bbdsl.proof.flow.footprint import NOTHING, Drawn, Footprint
from bbdsl.proof.flow.generalisation import of_constant
from bbdsl.proof.flow.linear import ONE, ZERO, Linear, next_serial
from bbdsl.proof.flow.rules.registry import rule
from bbdsl.proof.flow.values import (
    Items,
    ItemSummary,
    List,
    Many,
    Number,
    RowProblem,
    RowSequence,
    Selection,
    Value,
    known_number,
    reach,
)
from bbdsl.proof.flow.walk import Walk

# No pool is larger, so a take of unknown size gets this many addresses.
_LARGEST_TAKE = 2**62


@rule(lists.length)
def _length(walk: Walk, node: ir.Call, items: List | Selection) -> Value:
    length = items.length
    return of_constant(int(length.offset)) if length.is_constant else Number(form=length, taint=items.taint)


@rule(lists.counting)
def _range(walk: Walk, node: ir.Call, *bounds: Number) -> Value:
    start, end = bounds[:2] if len(bounds) > 1 else (known_number(0), bounds[0])
    return sequences.counting(start, end, bounds[2] if len(bounds) > 2 else known_number(1))


@rule(lists.append)
def _append(walk: Walk, node: ir.Call, items: List, item: Value) -> Value:
    return _joined_lists(walk, node, items, Items(items=(item,)))


@rule(data.concat)
def _concat(walk: Walk, node: ir.Call, a: Value, b: Value) -> Value:
    if isinstance(a, Selection) and isinstance(b, Selection):
        walk.spend_effort((len(a.pieces) + len(b.pieces)) // 4)
        return selections.joined(a, b)
    assert isinstance(a, List) and isinstance(b, List)
    return _joined_lists(walk, node, a, b)


def _joined_lists(walk: Walk, node: ir.Call, a: List, b: List) -> Value:
    walk.spend_effort(sum(len(side.items) for side in (a, b) if isinstance(side, Items)) // 256)
    return sequences.joined(a, b, node.span)


@rule(lists.index)
def _index(walk: Walk, node: ir.Call, items: List | Selection, position: Number) -> Value:
    if isinstance(items, Selection):
        return _cut(walk, node, items, position.form, position.form + ONE, position.taint)
    _check_range(walk, node, items.length, position.form, position.form + ONE)
    return sequences.index(items, position, node.type, node.span)


@rule(lists.part)
def _slice(
    walk: Walk, node: ir.Call, items: List | Selection, start: Number, end: Number | None = None
) -> Value:
    taint = start.taint | end.taint if end else start.taint
    return _cut(walk, node, items, start.form, end.form if end else items.length, taint)


@rule(data.drop)
def _drop(walk: Walk, node: ir.Call, rows: Selection) -> Value:
    return _cut(walk, node, rows, ZERO, rows.length - ONE, NOTHING)


def _cut(
    walk: Walk, node: ir.Call, items: List | Selection, start: Linear, end: Linear, taint: Footprint
) -> Value:
    is_in_range = _check_range(walk, node, items.length, start, end)
    if not isinstance(items, Selection):
        return sequences.part(items, start, end, taint)
    if not is_in_range:
        return selections.foreign(Linear.count(), items.reach | taint, node.span, Reason.OUT_OF_RANGE)
    return selections.sliced(items, start, end, taint)


def _check_range(walk: Walk, node: ir.Call, length: Linear, start: Linear, end: Linear) -> bool:
    if min(start.high, (end - start).high, (length - end).high) >= 0:
        return True
    cause = "This is out of range."
    if min(start.high, end.high) < 0:
        cause += " Positions count from 0, never from the end; `drop` removes the last row."
    walk.fails_if_reached(node, cause)
    return False


@rule(data.take)
def _take(walk: Walk, node: ir.Call, pool: Value, count: Number) -> Value:
    walk.may_end(Spend({str(pool.known): count.form}))
    walk.pools_taken.setdefault(str(pool.known), node.span)
    size = int(min(max(count.high, 0), _LARGEST_TAKE))
    address = walk.addresses.allocate(size, Drawn.ROWS, node.span)
    base = RowSequence(next_serial(), Footprint.of(address, address + size), node.span, address)
    return selections.whole_of(base, count.form, count.taint)


@rule(data.pool)
def _pool(walk: Walk, node: ir.Call, pool: Value) -> Value:
    walk.pools_read.setdefault(str(pool.known), (node.span, walk.deciding))
    size = Linear(getattr(walk.program.resources, str(pool.known)))
    return selections.foreign(size, NOTHING, node.span, Reason.WHOLE_POOL)


@rule(data.shuffle)
def _shuffle(walk: Walk, node: ir.Call, rows: Selection) -> Value:
    (argument,) = node.arguments
    # Fresh rows that nothing else holds are as fresh in any order.
    if isinstance(argument, ir.Call) and argument.builtin is data.take:
        return rows
    role = selections.role_of(rows)
    if not isinstance(role, search.Case) or role.shuffled:
        return selections.drawn_from([rows], rows.length, NOTHING, node.span)
    # The order of a search's case is a draw of its own, which no other pair may share.
    order, shuffled = walk.addresses.one(Drawn.ROWS, node.span), evolve(role, shuffled=True)
    return selections.in_role(shuffled, rows.length, rows.taint, node.span, Reason.FROM_A_SEARCH, order)


@rule(data.sample, data.bootstrap)
def _sample(walk: Walk, node: ir.Call, rows: Selection, count: Number) -> Value:
    if node.builtin is data.sample:
        _check_range(walk, node, rows.length, ZERO, count.form)
    may_repeat = node.builtin is data.bootstrap and count.high > 1
    repeats = RowProblem(node.span, Reason.BOOTSTRAP) if may_repeat else None
    return selections.drawn_from([rows], count.form, count.taint, node.span, repeats)


@rule(data.keep_where, data.sort_by)
def _arrange(walk: Walk, node: ir.Call, rows: Selection, keys: Value) -> Value:
    length = rows.length if node.builtin is data.sort_by else Linear.count(0, rows.length.high)
    return selections.drawn_from([rows], length, keys.reach, node.span)


@rule(data.relabel, data.rows_from)
def _make_rows(walk: Walk, node: ir.Call, points: List | Selection, labels: Value) -> Value:
    return selections.foreign(points.length, reach(points, labels), node.span, Reason.MADE)


@rule(data.point)
def _make_point(walk: Walk, node: ir.Call, x: Value) -> Value:
    return selections.foreign(ONE, x.reach, node.span, Reason.MADE)


@rule(data.labels, data.column, data.text_column)
def _read_column(walk: Walk, node: ir.Call, rows: Selection, *rest: Value) -> Value:
    return Many(length=rows.length, each=ItemSummary(reach(rows, *rest)), taint=rows.taint)
