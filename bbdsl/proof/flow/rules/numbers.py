"""Rules for operators and for functions of numbers."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from functools import partial

from attrs import evolve

from bbdsl.checker import program as ir
from bbdsl.prelude import Builtin, lists, numbers, types
from bbdsl.proof.flow import alpha_budget, arithmetic, moves, sequences, wealth
from bbdsl.proof.flow.linear import Linear
from bbdsl.proof.flow.rules import distances
from bbdsl.proof.flow.rules.randomness import rounded_by_draw
from bbdsl.proof.flow.rules.registry import reach, rule
from bbdsl.proof.flow.values import Items, Number, Value
from bbdsl.proof.flow.walk import Walk

_BINARY = {
    numbers.add: arithmetic.add,
    numbers.subtract: arithmetic.subtract,
    numbers.multiply: arithmetic.multiply,
    numbers.divide: arithmetic.divide,
    numbers.remainder: arithmetic.remainder,
    numbers.power: arithmetic.power,
}
# After a move only the bounds matter, and these keep them to the last digit.
_ON_BOUNDS = _BINARY | {
    numbers.add: moves.add,
    numbers.subtract: moves.subtract,
    numbers.multiply: moves.multiply,
    numbers.divide: moves.divide,
}
_UNARY: dict[Builtin, Callable[[Number], Number]] = {
    numbers.negate: arithmetic.negate,
    numbers.invert: arithmetic.invert,
    numbers.absolute: arithmetic.absolute,
    numbers.floor: partial(arithmetic.to_whole, upward=False),
    numbers.ceil: partial(arithmetic.to_whole, upward=True),
    numbers.sqrt: arithmetic.square_root,
    numbers.log: arithmetic.logarithm,
    numbers.exp: arithmetic.exponential,
}


@rule(*_BINARY)
def _binary(walk: Walk, node: ir.Call, a: Value, b: Value) -> Value | None:
    if not (isinstance(a, Number) and isinstance(b, Number)):
        return None
    builtin, real = node.builtin, _on_reals(node)
    result = moves.followed(_BINARY[builtin](a, b, real), partial(_ON_BOUNDS[builtin], real=real), (a, b))
    if builtin in (numbers.power, numbers.multiply):
        is_square = b.known == 2 if builtin is numbers.power else a.form == b.form
        distances.note(
            walk, node, evolve(a.probe, absolute=True) if is_square and a.probe and a.probe.second else None
        )
    if a.wealth or b.wealth:
        return evolve(result, wealth=walk.read_together(wealth.of_operator(builtin, a, b, walk.is_present)))
    return distances.subtracted(walk, node, a, b, result) if builtin is numbers.subtract else result


@rule(*_UNARY)
def _unary(walk: Walk, node: ir.Call, a: Value) -> Value | None:
    builtin = node.builtin
    if not isinstance(a, Number):
        return None
    if builtin in (numbers.floor, numbers.ceil) and not _on_reals(node):
        return a
    result = moves.followed(_UNARY[builtin](a), _UNARY[builtin], (a,))
    if builtin is numbers.absolute:
        is_distance = a.probe and a.probe.second
        result = evolve(result, probe=evolve(a.probe, absolute=True)) if is_distance and a.probe else result
        distances.note(walk, node, result.probe)
    return evolve(result, wealth=wealth.of_function(builtin, a.wealth)) if a.wealth else result


@rule(*numbers.COMPARISONS)
def _compare(walk: Walk, node: ir.Call, a: Value, b: Value) -> Value | None:
    if not (isinstance(a, Number) and isinstance(b, Number)):
        return None
    compare = partial(arithmetic.compare, node.builtin, real=_on_reals(node))
    both_ways = ((a, b, node.builtin), (b, a, numbers.MIRRORED[node.builtin]))
    result = distances.compared(walk, node, both_ways)
    if result is None:
        walk.comparisons.other_sites.add(node)
        result = compare(a, b)
    for subject, other, operator in both_ways:
        if windfall := wealth.reaching(subject, operator, other):
            result = evolve(result, alpha_cost=alpha_budget.both(result.alpha_cost, windfall))
        if windfall := wealth.reaching(subject, numbers.NEGATED[operator], other):
            result = evolve(result, counter_alpha_cost=windfall)
    result = rounded_by_draw(walk, node, result, both_ways)
    return moves.followed(result, compare, (a, b))


@rule(numbers.binomial_cdf)
def _chance(walk: Walk, node: ir.Call, *arguments: Value) -> Value:
    return Number(form=Linear.unknown(0, 1), taint=reach(arguments))


@rule(lists.least, lists.greatest)
def _extreme(walk: Walk, node: ir.Call, first: Value, *more: Value) -> Value:
    items = Items(items=(first, *more)) if more else first
    assert isinstance(items, sequences.List)
    result = sequences.extreme(items, node.builtin is lists.greatest, node.span)
    distances.note(walk, node, None if isinstance(items, Items) else result.probe)
    return result


@rule(lists.total, lists.mean)
def _total(walk: Walk, node: ir.Call, items: sequences.List) -> Value:
    is_mean = node.builtin is lists.mean
    parts = [item for item in items.items if isinstance(item, Number)] if isinstance(items, Items) else []
    walk.spend_effort(len(parts))
    result = (
        sequences.mean(items, node.span) if is_mean else sequences.total(items, _on_reals(node), node.span)
    )
    summed = walk.read_together(wealth.added(parts, walk.is_present))
    return (
        evolve(result, wealth=wealth.scaled(summed, Fraction(1, len(parts) if is_mean else 1)))
        if summed
        else result
    )


@rule(lists.any_true, lists.all_true)
def _quantified(walk: Walk, node: ir.Call, items: sequences.List) -> Value:
    walk.spend_effort(len(items.items) if isinstance(items, Items) else 0)
    return (sequences.any_true if node.builtin is lists.any_true else sequences.all_true)(items, node.span)


def _on_reals(node: ir.Call) -> bool:
    return any(argument.type.innermost == types.REAL for argument in node.arguments)
