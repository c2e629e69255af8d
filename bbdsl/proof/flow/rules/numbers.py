"""Rules for operators and for functions of numbers."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from attrs import evolve

from bbdsl.checker import program as ir
from bbdsl.claims.claim import Claim
from bbdsl.diagnostics.flaws import Fault, Flaw
from bbdsl.prelude import BUILTINS, types
from bbdsl.proof.flow import arithmetic, sequences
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
from bbdsl.proof.flow.walk import Walk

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
def _binary(walk: Walk, node: ir.Call, a: Any, b: Any) -> Value | None:
    if not _all_numbers([a, b]):
        return None
    result = _BINARY[node.builtin.name](a, b, _on_reals(node))
    if node.builtin.name != "-" or not (a.probe and b.probe):
        return result
    difference = _difference(walk, node, a, b)
    if isinstance(difference, Probe):
        return evolve(result, probe=difference, taint=_taint_of_difference(difference, a, b))
    return evolve(result, flaw=difference or result.flaw)


def _difference(walk: Walk, node: ir.Call, a: Number, b: Number) -> Probe | Flaw | None:
    """The two as a pair's outputs, if each is a prediction and their difference is the claim's distance."""
    left, right, measure = a.probe, b.probe, walk.program.claim.measure
    if not (left and right) or left.second or right.second:
        return None
    if not measure.is_difference:
        return Flaw.of(Fault.NOT_THE_MEASURE, node.span, measure=str(measure))
    if left.points.pieces != right.points.pieces:
        return Flaw.of(Fault.DIFFERENT_POINTS, node.arguments[1].span, other=node.arguments[0].span)
    return Probe(left.first, depending_on(left.points, right.points.taint), right.first)


def _taint_of_difference(difference: Probe, a: Number, b: Number) -> Footprint:
    """A prediction may tell which classes the whole table holds. The difference of two does not."""
    assert difference.second is not None
    own = reach([difference.first, difference.second, difference.points])
    return own | (a.taint | b.taint).without_whole_pool()


@rule(*_UNARY)
def _unary(walk: Walk, node: ir.Call, a: Any) -> Value | None:
    if not isinstance(a, Number):
        return None
    if node.builtin.name in ("floor", "ceil") and not _on_reals(node):
        return a
    result = _UNARY[node.builtin.name](a)
    is_distance = node.builtin.name == "abs" and a.probe and a.probe.second
    return evolve(result, probe=evolve(a.probe, absolute=True)) if is_distance and a.probe else result


@rule("==", "!=", "<", "<=", ">", ">=")
def _compare(walk: Walk, node: ir.Call, a: Any, b: Any) -> Value | None:
    name = node.builtin.name
    if not _all_numbers([a, b]):
        return None
    for distance, limit, operator in ((a, b, name), (b, a, name.translate(str.maketrans("<>", "><")))):
        probe = distance.probe
        if probe and probe.absolute and operator != "==" and (operator != "!=" or limit.known == 0):
            return _moved(walk, node, probe, limit, operator, distance.taint)
    difference = _difference(walk, node, a, b) if name in ("==", "!=") else None
    if isinstance(difference, Probe):
        operator = "!=" if name == "!=" else "<="
        return _moved(
            walk, node, difference, known_number(0), operator, _taint_of_difference(difference, a, b)
        )
    walk.comparisons.other_sites.add(node)
    return arithmetic.compare(name, a, b, _on_reals(node))


def _moved(walk: Walk, node: ir.Call, probe: Probe, limit: Number, operator: str, taint: Footprint) -> Number:
    """A distance set against a threshold. One that is at most ε is never smaller than `unstable`."""
    assert probe.second is not None
    epsilon, strict = walk.program.claim.epsilon, operator in (">", "<=", "!=")
    moved = measured(walk, node, probe, Linear.count(0, 1))
    is_exact = strict and limit.known == epsilon and not (probe.loosened or probe.pooled)
    moved = evolve(
        moved,
        taint=moved.taint | limit.taint | taint,
        share=moved.share and evolve(moved.share, tight=is_exact),
    )
    if limit.high > least_move(walk.program.claim):
        moved = evolve(moved, share=None, flaw=Flaw(Fault.HIGH_THRESHOLD, node.span))
    elif node.elementwise:
        moved = evolve(moved, probe=evolve(probe, absolute=False, thresholded=True))
    threshold = None if probe.loosened or limit.known is None else (limit.known, strict)
    walk.comparisons.record(node, (probe.first, probe.second), probe.points, threshold, moved, walk.trials)
    return arithmetic.invert(moved) if operator in ("<", "<=") else moved


def least_move(claim: Claim) -> float:
    """A distance above this is a move. A measure without an ε gives 0 or far more."""
    return claim.epsilon if claim.measure.has_epsilon else max(claim.epsilon, 1e50)


@rule("binomial_cdf")
def _chance(walk: Walk, node: ir.Call, *arguments: Value) -> Value:
    return Number(form=Linear.unknown(0, 1), taint=reach(arguments))


@rule("min", "max")
def _extreme(walk: Walk, node: ir.Call, *arguments: Any) -> Value | None:
    largest = node.builtin.name == "max"
    items = arguments[0] if len(arguments) == 1 else Items(items=arguments)
    return sequences.extreme(items, largest, node.span)


def _on_reals(node: ir.Call) -> bool:
    return any(argument.type.innermost == types.REAL for argument in node.arguments)


def _all_numbers(values: Sequence[Value]) -> bool:
    return all(isinstance(value, Number) for value in values)


@rule("sum", "mean", "any", "all")
def _reduce(walk: Walk, node: ir.Call, items: Any) -> Value:
    walk.spend_effort(len(items.items) if isinstance(items, Items) else 0)
    if node.builtin.name == "sum":
        return sequences.total(items, _on_reals(node), node.span)
    return {"mean": sequences.mean, "any": sequences.any_true, "all": sequences.all_true}[node.builtin.name](
        items, node.span
    )
