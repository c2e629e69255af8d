"""Finds and applies the rule for a call."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from attrs import evolve

from bbdsl.checker import program as ir
from bbdsl.errors import EvaluationError
from bbdsl.prelude import Builtin, Effect, Work, types
from bbdsl.proof.flow import sequences
from bbdsl.proof.flow.footprint import Footprint
from bbdsl.proof.flow.generalisation import of_constant, unknown
from bbdsl.proof.flow.values import Many, Value, depending_on
from bbdsl.proof.flow.walk import Walk

Rule = Callable[..., Value | None]
RULES: dict[Builtin, Rule] = {}


def rule(*builtins: Builtin) -> Callable[[Rule], Rule]:
    def register(body: Rule) -> Rule:
        RULES.update(dict.fromkeys(builtins, body))
        return body

    return register


def apply(walk: Walk, node: ir.Call, arguments: Sequence[Value]) -> Value:
    if node.elementwise:
        kinds = [argument.type for argument in node.arguments]
        fixed = not walk.program.claim.scope.draws_rows
        return sequences.mapped(partial(_apply_once, walk, node), arguments, kinds, node.span, fixed)
    return _apply_once(walk, node, *arguments)


def _apply_once(walk: Walk, node: ir.Call, *arguments: Value) -> Value:
    walk.spend_effort(1)
    builtin, type_ = node.builtin, node.type.element if node.elementwise else node.type
    assert type_ is not None
    if (
        builtin.effect is Effect.NONE
        and all(argument.known is not None for argument in arguments)
        and _is_plain(node)
    ):
        walk.comparisons.other_rounding_sites.add(node)
        if builtin.work is not Work.CONSTANT:
            walk.spend_effort(sum(len(x.known) for x in arguments if type(x.known) is list) // 16)
        try:
            return depending_on(
                of_constant(builtin.body(*(argument.known for argument in arguments))), reach(arguments)
            )
        except (EvaluationError, OverflowError) as error:
            walk.fails_if_reached(node, str(error))
            return unknown(type_, reach(arguments), node.span)
    if builtin.effect is Effect.INSPECTS and type_ != types.MODEL:
        walk.trials.reads.append((reach(arguments), node.span))
    result = RULES[builtin](walk, node, *arguments) if builtin in RULES else None
    learnt = walk.learns(builtin.reveals, node.span)
    if result is None:
        walk.comparisons.other_sites.add(node)
        walk.comparisons.other_rounding_sites.add(node)
        return unknown(type_, reach(arguments) | learnt, node.span)
    return _revealing(result, learnt)


def _revealing(value: Value, taint: Footprint) -> Value:
    """A list's items reveal a fact of the table. Its length, and the points that it is about, do not."""
    if taint.ranges and isinstance(value, Many) and value.each:
        return evolve(value, each=evolve(value.each, reach=value.each.reach | taint))
    return depending_on(value, taint)


def _is_plain(node: ir.Call) -> bool:
    """Whether to compute the call outright where its arguments are known."""
    return not node.builtin.stays_a_call and node.type.innermost not in (types.ROWS, types.POINTS)


def reach(values: Sequence[Value]) -> Footprint:
    return Footprint.union(*(value.reach for value in values))
