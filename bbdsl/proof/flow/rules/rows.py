"""Rules for lists, rows, seeds and coins."""

from __future__ import annotations

from fractions import Fraction
from typing import TYPE_CHECKING, Any

from bbdsl.checker import program as ir
from bbdsl.proof.flow import arithmetic, search, selections, sequences
from bbdsl.proof.flow.alpha_budget import UNBACKED, Toss, backed_by
from bbdsl.proof.flow.events import Spend
from bbdsl.proof.flow.footprint import NOTHING, Footprint
from bbdsl.proof.flow.generalisation import of_constant
from bbdsl.proof.flow.linear import ONE, ZERO, Linear, next_serial
from bbdsl.proof.flow.rules.registry import reach, rule
from bbdsl.proof.flow.values import (
    Base,
    Draw,
    Items,
    Many,
    Number,
    Seed,
    Selection,
    Sketch,
    Value,
)

if TYPE_CHECKING:
    from bbdsl.proof.flow.walker import Walker

# No pool is larger, so a take of unknown size gets this many addresses.
_LARGEST_TAKE = 2**62


@rule("len")
def _length(walker: Walker, node: ir.Call, items: Any) -> Value:
    length = items.length
    return of_constant(int(length.offset)) if length.is_constant else Number(form=length, taint=items.taint)


@rule("range")
def _range(walker: Walker, node: ir.Call, *bounds: Any) -> Value:
    return sequences.counting(*bounds)


@rule("append")
def _append(walker: Walker, node: ir.Call, items: Any, item: Value) -> Value | None:
    return _concat(walker, node, items, Items(items=(item,)))


@rule("concat")
def _concat(walker: Walker, node: ir.Call, a: Any, b: Any) -> Any:
    parts = [getattr(side, "pieces", None) or getattr(side, "items", ()) for side in (a, b)]
    walker.spend_effort(sum(map(len, parts)) // (4 if isinstance(a, Selection) else 256))
    return selections.joined(a, b) if isinstance(a, Selection) else sequences.joined(a, b, node.span)


@rule("[]")
def _index(walker: Walker, node: ir.Call, items: Any, position: Number) -> Value:
    if isinstance(items, Selection):
        return _cut(walker, node, items, position.form, position.form + ONE, position.taint)
    _check_range(walker, node, items.length, position.form, position.form + ONE)
    return sequences.index(items, position, node.type, node.span)


@rule("[:]")
def _slice(walker: Walker, node: ir.Call, items: Any, start: Number, end: Number | None = None) -> Value:
    taint = start.taint | end.taint if end else start.taint
    return _cut(walker, node, items, start.form, end.form if end else items.length, taint)


@rule("drop")
def _drop(walker: Walker, node: ir.Call, rows: Selection) -> Value:
    return _cut(walker, node, rows, ZERO, rows.length - ONE, NOTHING)


def _cut(walker: Walker, node: ir.Call, items: Any, start: Linear, end: Linear, taint: Footprint) -> Value:
    if not _check_range(walker, node, items.length, start, end) and isinstance(items, Selection):
        return selections.foreign(Linear.count(), items.reach | taint, node.span, "this is out of range")
    return (selections.sliced if isinstance(items, Selection) else sequences.part)(items, start, end, taint)


def _check_range(walker: Walker, node: ir.Call, length: Linear, start: Linear, end: Linear) -> bool:
    if min(start.high, (end - start).high, (length - end).high) >= 0:
        return True
    from_the_end = " Positions count from 0, never from the end; `drop` removes the last row."
    walker.fails_if_reached(node, "This is out of range." + from_the_end * (min(start.high, end.high) < 0))
    return False


@rule("take")
def _take(walker: Walker, node: ir.Call, pool: Value, count: Number) -> Value:
    walker.may_end(Spend({pool.known: count.form}))
    walker.pools_taken.setdefault(pool.known, node.span)
    size = int(min(max(count.high, 0), _LARGEST_TAKE))
    address = walker.addresses.allocate(size, "rows", node.span)
    base = Base(next_serial(), Footprint.of(address, address + size), node.span, address)
    return selections.whole_of(base, count.form, count.taint)


@rule("pool")
def _pool(walker: Walker, node: ir.Call, pool: Value) -> Value:
    walker.pools_read.setdefault(pool.known, (node.span, walker.deciding))
    size = Linear(getattr(walker.program.resources, pool.known))
    return selections.foreign(size, NOTHING, node.span, "these are read from the whole pool, not taken")


@rule("shuffle")
def _shuffle(walker: Walker, node: ir.Call, rows: Selection) -> Value:
    (argument,) = node.arguments
    # Fresh rows that nothing else holds are as fresh in any order.
    if isinstance(argument, ir.Call) and argument.builtin.name == "take":
        return rows
    role = search.role_of(rows)
    if role[:1] != ("case",):
        return selections.drawn_from([rows], rows.length, NOTHING, node.span)
    # The order of a search's case is a draw of its own, which no other pair may share.
    address = walker.addresses.allocate(1, "rows", node.span)
    members = Footprint.of(address, address + 1)
    return search.handed_out(("shuffled", *role[1:]), rows.length, rows.taint, node.span, members)


@rule("sample", "bootstrap")
def _sample(walker: Walker, node: ir.Call, rows: Selection, count: Number) -> Value:
    if node.builtin.name == "sample":
        _check_range(walker, node, rows.length, ZERO, count.form)
    may_repeat = node.builtin.name == "bootstrap" and count.high > 1
    repeats = (node.span, "`bootstrap` draws with replacement") if may_repeat else None
    return selections.drawn_from([rows], count.form, count.taint, node.span, repeats)


@rule("filter", "sort_by")
def _arrange(walker: Walker, node: ir.Call, rows: Selection, keys: Value) -> Value:
    length = rows.length if node.builtin.name == "sort_by" else Linear.count(0, rows.length.high)
    return selections.drawn_from([rows], length, keys.reach, node.span)


@rule("relabel", "rows_from", "point")
def _make_rows(walker: Walker, node: ir.Call, *arguments: Any) -> Value:
    length = ONE if node.builtin.name == "point" else arguments[0].length
    return selections.foreign(length, reach(arguments), node.span, f"`{node.builtin.name}` makes new ones")


@rule("labels", "column", "text_column")
def _read_column(walker: Walker, node: ir.Call, rows: Selection, *rest: Value) -> Value:
    return Many(length=rows.length, each=Sketch(reach([rows, *rest])), taint=rows.taint)


@rule("fresh_seed", "uniform")
def _seed(walker: Walker, node: ir.Call) -> Value:
    address = walker.addresses.allocate(1, "seed", node.span)
    draw = Draw(Footprint.of(address, address + 1), [False])
    walker.events.append(draw)
    return Number(form=Linear.unknown(0, 1), taint=draw.address, seed=Seed((draw,)))


@rule("coin")
def _coin(walker: Walker, node: ir.Call, chance: Number) -> Value:
    if chance.known is None or not 0 <= chance.known <= 1:
        return arithmetic.flag(chance)
    # One toss in a summarised loop stands for many, so it cannot be charged as one.
    walker.is_loose |= bool(walker.summarising)
    toss = Toss(exact_chance(node.arguments[0], chance.known))
    return arithmetic.flag(chance, backing=UNBACKED if walker.summarising else backed_by(toss))


def exact_chance(node: ir.Expression, value: float) -> Fraction:
    return Fraction(node.exact) if isinstance(node, ir.Constant) else Fraction(repr(float(value)))
