"""Rules for lists and rows."""

from __future__ import annotations

from typing import Any

from attrs import evolve

from bbdsl.checker import program as ir
from bbdsl.diagnostics.flaws import Reason
from bbdsl.proof.flow import search, selections, sequences
from bbdsl.proof.flow.events import Spend
from bbdsl.proof.flow.footprint import NOTHING, Drawn, Footprint
from bbdsl.proof.flow.generalisation import of_constant
from bbdsl.proof.flow.linear import ONE, ZERO, Linear, next_serial
from bbdsl.proof.flow.rules.registry import reach, rule
from bbdsl.proof.flow.values import (
    Base,
    Items,
    Many,
    Number,
    Remark,
    Selection,
    Sketch,
    Value,
)
from bbdsl.proof.flow.walk import Walk

# No pool is larger, so a take of unknown size gets this many addresses.
_LARGEST_TAKE = 2**62


@rule("len")
def _length(walk: Walk, node: ir.Call, items: Any) -> Value:
    length = items.length
    return of_constant(int(length.offset)) if length.is_constant else Number(form=length, taint=items.taint)


@rule("range")
def _range(walk: Walk, node: ir.Call, *bounds: Any) -> Value:
    return sequences.counting(*bounds)


@rule("append")
def _append(walk: Walk, node: ir.Call, items: Any, item: Value) -> Value | None:
    return _concat(walk, node, items, Items(items=(item,)))


@rule("concat")
def _concat(walk: Walk, node: ir.Call, a: Any, b: Any) -> Any:
    parts = [getattr(side, "pieces", None) or getattr(side, "items", ()) for side in (a, b)]
    walk.spend_effort(sum(map(len, parts)) // (4 if isinstance(a, Selection) else 256))
    return selections.joined(a, b) if isinstance(a, Selection) else sequences.joined(a, b, node.span)


@rule("[]")
def _index(walk: Walk, node: ir.Call, items: Any, position: Number) -> Value:
    if isinstance(items, Selection):
        return _cut(walk, node, items, position.form, position.form + ONE, position.taint)
    _check_range(walk, node, items.length, position.form, position.form + ONE)
    return sequences.index(items, position, node.type, node.span)


@rule("[:]")
def _slice(walk: Walk, node: ir.Call, items: Any, start: Number, end: Number | None = None) -> Value:
    taint = start.taint | end.taint if end else start.taint
    return _cut(walk, node, items, start.form, end.form if end else items.length, taint)


@rule("drop")
def _drop(walk: Walk, node: ir.Call, rows: Selection) -> Value:
    return _cut(walk, node, rows, ZERO, rows.length - ONE, NOTHING)


def _cut(walk: Walk, node: ir.Call, items: Any, start: Linear, end: Linear, taint: Footprint) -> Value:
    if not _check_range(walk, node, items.length, start, end) and isinstance(items, Selection):
        return selections.foreign(Linear.count(), items.reach | taint, node.span, Reason.OUT_OF_RANGE)
    return (selections.sliced if isinstance(items, Selection) else sequences.part)(items, start, end, taint)


def _check_range(walk: Walk, node: ir.Call, length: Linear, start: Linear, end: Linear) -> bool:
    if min(start.high, (end - start).high, (length - end).high) >= 0:
        return True
    cause = "This is out of range."
    if min(start.high, end.high) < 0:
        cause += " Positions count from 0, never from the end; `drop` removes the last row."
    walk.fails_if_reached(node, cause)
    return False


@rule("take")
def _take(walk: Walk, node: ir.Call, pool: Value, count: Number) -> Value:
    walk.may_end(Spend({pool.known: count.form}))
    walk.pools_taken.setdefault(pool.known, node.span)
    size = int(min(max(count.high, 0), _LARGEST_TAKE))
    address = walk.addresses.allocate(size, Drawn.ROWS, node.span)
    base = Base(next_serial(), Footprint.of(address, address + size), node.span, address)
    return selections.whole_of(base, count.form, count.taint)


@rule("pool")
def _pool(walk: Walk, node: ir.Call, pool: Value) -> Value:
    walk.pools_read.setdefault(pool.known, (node.span, walk.deciding))
    size = Linear(getattr(walk.program.resources, pool.known))
    return selections.foreign(size, NOTHING, node.span, Reason.WHOLE_POOL)


@rule("shuffle")
def _shuffle(walk: Walk, node: ir.Call, rows: Selection) -> Value:
    (argument,) = node.arguments
    # Fresh rows that nothing else holds are as fresh in any order.
    if isinstance(argument, ir.Call) and argument.builtin.name == "take":
        return rows
    role = selections.role_of(rows)
    if not isinstance(role, search.Case) or role.shuffled:
        return selections.drawn_from([rows], rows.length, NOTHING, node.span)
    # The order of a search's case is a draw of its own, which no other pair may share.
    order, remark = walk.addresses.one(Drawn.ROWS, node.span), Remark(node.span, Reason.FROM_A_SEARCH)
    return selections.in_role(evolve(role, shuffled=True), rows.length, rows.taint, remark, order)


@rule("sample", "bootstrap")
def _sample(walk: Walk, node: ir.Call, rows: Selection, count: Number) -> Value:
    if node.builtin.name == "sample":
        _check_range(walk, node, rows.length, ZERO, count.form)
    may_repeat = node.builtin.name == "bootstrap" and count.high > 1
    repeats = Remark(node.span, Reason.BOOTSTRAP) if may_repeat else None
    return selections.drawn_from([rows], count.form, count.taint, node.span, repeats)


@rule("filter", "sort_by")
def _arrange(walk: Walk, node: ir.Call, rows: Selection, keys: Value) -> Value:
    length = rows.length if node.builtin.name == "sort_by" else Linear.count(0, rows.length.high)
    return selections.drawn_from([rows], length, keys.reach, node.span)


@rule("relabel", "rows_from", "point")
def _make_rows(walk: Walk, node: ir.Call, *arguments: Any) -> Value:
    length = ONE if node.builtin.name == "point" else arguments[0].length
    return selections.foreign(length, reach(arguments), node.span, Reason.MADE)


@rule("labels", "column", "text_column")
def _read_column(walk: Walk, node: ir.Call, rows: Selection, *rest: Value) -> Value:
    return Many(length=rows.length, each=Sketch(reach([rows, *rest])), taint=rows.taint)
