"""Finds and applies the rule for a call."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from types import UnionType

from attrs import evolve

from bbdsl.checker import program as ir
from bbdsl.errors import EvaluationError
from bbdsl.prelude import Builtin, Effect, Work, types
from bbdsl.proof.flow import sequences
from bbdsl.proof.flow.footprint import Footprint
from bbdsl.proof.flow.generalisation import of_constant, unknown
from bbdsl.proof.flow.values import Many, Value, depending_on, reach
from bbdsl.proof.flow.walk import Walk

Rule = Callable[..., Value]
RULES: dict[Builtin, tuple[Rule, type | UnionType]] = {}


def rule(*builtins: Builtin, on: type | UnionType = Value) -> Callable[[Rule], Rule]:
    """The rule holds only where every argument is an instance of `on`."""

    def register(body: Rule) -> Rule:
        RULES.update(dict.fromkeys(builtins, (body, on)))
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
    builtin, type_ = node.builtin, node.type.item if node.elementwise else node.type
    is_plain = builtin.effect is Effect.NONE and not builtin.stays_a_call and not node.type.holds_rows
    if is_plain and all(argument.known is not None for argument in arguments):
        walk.comparisons.other_rounding_sites.add(node)
        if builtin.work is not Work.CONSTANT:
            walk.spend_effort(sum(len(x.known) for x in arguments if type(x.known) is list) // 16)
        try:
            return depending_on(of_constant(builtin.body(*(x.known for x in arguments))), reach(*arguments))
        except (EvaluationError, OverflowError) as error:
            walk.fails_if_reached(node, str(error))
            return unknown(type_, reach(*arguments), node.span)
    if builtin.effect is Effect.INSPECTS and type_ != types.MODEL:
        walk.trials.reads.append((reach(*arguments), node.span))
    body, followed = RULES.get(builtin, (None, Value))
    if body and all(isinstance(argument, followed) for argument in arguments):
        return _revealing(body(walk, node, *arguments), walk.learns(builtin.reveals, node.span))
    walk.comparisons.other_sites.add(node)
    walk.comparisons.other_rounding_sites.add(node)
    return unknown(type_, reach(*arguments) | walk.learns(builtin.reveals, node.span), node.span)


def _revealing(value: Value, taint: Footprint) -> Value:
    """A list's items reveal a fact of the table. Its length, and the points that it is about, do not."""
    if taint.ranges and isinstance(value, Many) and value.each:
        return evolve(value, each=evolve(value.each, reach=value.each.reach | taint))
    return depending_on(value, taint)
