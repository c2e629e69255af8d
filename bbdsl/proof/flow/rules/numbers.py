"""Rules for operators and for functions of numbers."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from attrs import evolve

from bbdsl.checker import program as ir
from bbdsl.diagnostics import Code, Diagnostic
from bbdsl.prelude import BUILTINS, types
from bbdsl.proof.flow import arithmetic, pairs, sequences
from bbdsl.proof.flow.footprint import Footprint
from bbdsl.proof.flow.linear import Linear
from bbdsl.proof.flow.rules.fits import measured
from bbdsl.proof.flow.rules.registry import reach, rule
from bbdsl.proof.flow.values import (
    Items,
    Number,
    Probe,
    Value,
    depending_on,
    known_number,
)

if TYPE_CHECKING:
    from bbdsl.proof.flow.walker import Walker


_BINARY = {
    "+": arithmetic.add,
    "-": arithmetic.subtract,
    "*": arithmetic.multiply,
    "/": arithmetic.divide,
    "%": arithmetic.remainder,
    "^": arithmetic.power,
}
_UNARY: dict[str, Callable[[Number], Number]] = {
    "negate": arithmetic.negate,
    "not": arithmetic.invert,
    "abs": arithmetic.absolute,
    "floor": partial(arithmetic.to_whole, upward=False),
    "ceil": partial(arithmetic.to_whole, upward=True),
    "sqrt": arithmetic.square_root,
    "log": partial(arithmetic.increasing, function=BUILTINS["log"].body, least=0.0),
    "exp": partial(arithmetic.increasing, function=BUILTINS["exp"].body, least=-math.inf),
}


@rule(*_BINARY)
def _binary(walker: Walker, node: ir.Call, a: Any, b: Any) -> Value | None:
    if not _all_numbers([a, b]):
        return None
    result = _BINARY[node.builtin.name](a, b, _on_reals(node))
    if node.builtin.name != "-" or not (a.probe and b.probe):
        return result
    if difference := _difference(a, b):
        return evolve(result, probe=difference)
    return evolve(result, flaw=pairs.different_points(*(argument.span for argument in node.arguments)))


def _difference(a: Number, b: Number) -> Probe | None:
    """The two as a pair's outputs, if each is a prediction and both are at the same points."""
    left, right = a.probe, b.probe
    if not (left and right) or left.second or right.second or left.points.pieces != right.points.pieces:
        return None
    return Probe(left.first, depending_on(left.points, right.points.taint), right.first)


@rule(*_UNARY)
def _unary(walker: Walker, node: ir.Call, a: Any) -> Value | None:
    if not isinstance(a, Number):
        return None
    if node.builtin.name in ("floor", "ceil") and not _on_reals(node):
        return a
    result = _UNARY[node.builtin.name](a)
    is_distance = node.builtin.name == "abs" and a.probe and a.probe.second
    return evolve(result, probe=evolve(a.probe, absolute=True)) if is_distance and a.probe else result


@rule("==", "!=", "<", "<=", ">", ">=")
def _compare(walker: Walker, node: ir.Call, a: Any, b: Any) -> Value | None:
    name = node.builtin.name
    if not _all_numbers([a, b]):
        return None
    for distance, limit, operator in ((a, b, name), (b, a, name.translate(str.maketrans("<>", "><")))):
        probe = distance.probe
        if probe and probe.absolute and operator != "==" and (operator != "!=" or limit.known == 0):
            return _moved(walker, node, probe, limit, operator, distance.taint)
    if name in ("==", "!=") and (difference := _difference(a, b)):
        return _moved(
            walker, node, difference, known_number(0), "!=" if name == "!=" else "<=", a.taint | b.taint
        )
    walker.comparisons.other_sites.add(node)
    return arithmetic.compare(name, a, b, _on_reals(node))


def _moved(
    walker: Walker, node: ir.Call, probe: Probe, limit: Number, operator: str, taint: Footprint
) -> Number:
    """A distance set against a threshold. One that is at most ε is never smaller than `unstable`."""
    assert probe.second is not None
    epsilon, strict = walker.program.claim.epsilon, operator in (">", "<=", "!=")
    moved = measured(walker, probe.first, probe.second, probe.points, Linear.count(0, 1))
    is_exact = strict and limit.known == epsilon and not (probe.loosened or probe.pooled)
    moved = evolve(
        moved,
        taint=moved.taint | limit.taint | taint,
        share=moved.share and evolve(moved.share, tight=is_exact),
    )
    if limit.high > epsilon:
        message = "This threshold may be above epsilon, so it misses moves that the claim counts."
        flaw = Diagnostic(Code.OBSERVED_VALUE, node.span, message, "Compare with `epsilon`, or with less.")
        moved = evolve(moved, share=None, flaw=flaw)
    elif node.elementwise:
        moved = evolve(moved, probe=evolve(probe, absolute=False, thresholded=True))
    threshold = None if probe.loosened or limit.known is None else (limit.known, strict)
    walker.comparisons.record(
        node, (probe.first, probe.second), probe.points, threshold, moved, walker.trials
    )
    return arithmetic.invert(moved) if operator in ("<", "<=") else moved


@rule("binomial_cdf")
def _chance(walker: Walker, node: ir.Call, *arguments: Value) -> Value:
    return Number(form=Linear.unknown(0, 1), taint=reach(arguments))


@rule("min", "max")
def _extreme(walker: Walker, node: ir.Call, *arguments: Any) -> Value | None:
    largest = node.builtin.name == "max"
    items = arguments[0] if len(arguments) == 1 else Items(items=arguments)
    return sequences.extreme(items, largest, node.span)


def _on_reals(node: ir.Call) -> bool:
    return any(argument.type.innermost == types.REAL for argument in node.arguments)


def _all_numbers(values: Sequence[Value]) -> bool:
    return all(isinstance(value, Number) for value in values)


@rule("sum", "mean", "any", "all")
def _reduce(walker: Walker, node: ir.Call, items: Any) -> Value:
    walker.spend_effort(len(items.items) if isinstance(items, Items) else 0)
    if node.builtin.name == "sum":
        return sequences.total(items, _on_reals(node), node.span)
    return {"mean": sequences.mean, "any": sequences.any_true, "all": sequences.all_true}[node.builtin.name](
        items, node.span
    )
