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
from bbdsl.proof.flow.rules.registry import rule
from bbdsl.proof.flow.values import Items, List, Number, Probe, Value, reach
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


@rule(*_BINARY, on=Number)
def _binary(walk: Walk, node: ir.Call, a: Number, b: Number) -> Value:
    builtin, real = node.builtin, _on_reals(node)
    result = moves.followed(_BINARY[builtin](a, b, real), partial(_ON_BOUNDS[builtin], real=real), (a, b))
    if builtin in (numbers.power, numbers.multiply):
        is_square = b.known == 2 if builtin is numbers.power else a.form == b.form
        distances.note(walk, node, _sizes(a.probe) if is_square else None)
    if a.wealth or b.wealth:
        return evolve(result, wealth=walk.read_together(wealth.of_operator(builtin, a, b, walk.is_present)))
    return distances.subtracted(walk, node, a, b, result) if builtin is numbers.subtract else result


@rule(*_UNARY, on=Number)
def _unary(walk: Walk, node: ir.Call, a: Number) -> Value:
    builtin = node.builtin
    if builtin in (numbers.floor, numbers.ceil) and not _on_reals(node):
        return a
    result = moves.followed(_UNARY[builtin](a), _UNARY[builtin], (a,))
    if builtin is numbers.absolute:
        result = evolve(result, probe=sizes) if (sizes := _sizes(a.probe)) else result
        distances.note(walk, node, result.probe)
    return evolve(result, wealth=wealth.of_function(builtin, a.wealth)) if a.wealth else result


@rule(*numbers.COMPARISONS, on=Number)
def _compare(walk: Walk, node: ir.Call, a: Number, b: Number) -> Value:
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
    return Number(form=Linear.unknown(0, 1), taint=reach(*arguments))


@rule(lists.least, lists.greatest)
def _extreme(walk: Walk, node: ir.Call, first: Value, *more: Value) -> Value:
    items = Items(items=(first, *more)) if more else first
    assert isinstance(items, List)
    result = sequences.extreme(items, node.builtin is lists.greatest)
    distances.note(walk, node, None if isinstance(items, Items) else result.probe)
    return result


@rule(lists.total, lists.mean)
def _total(walk: Walk, node: ir.Call, items: List) -> Value:
    parts = sequences.numbers_in(items) if isinstance(items, Items) else []
    walk.spend_effort(len(parts))
    if node.builtin is lists.mean:
        result, weight = sequences.mean(items), Fraction(1, len(parts) or 1)
    else:
        result, weight = sequences.total(items, _on_reals(node)), Fraction(1)
    summed = walk.read_together(wealth.added(parts, walk.is_present))
    return evolve(result, wealth=wealth.scaled(summed, weight))


@rule(lists.any_true, lists.all_true)
def _quantified(walk: Walk, node: ir.Call, items: List) -> Value:
    walk.spend_effort(len(items.items) if isinstance(items, Items) else 0)
    return (sequences.any_true if node.builtin is lists.any_true else sequences.all_true)(items)


def _sizes(differences: Probe | None) -> Probe | None:
    return evolve(differences, absolute=True) if differences and differences.second else None


def _on_reals(node: ir.Call) -> bool:
    return any(argument.type.innermost == types.REAL for argument in node.arguments)
