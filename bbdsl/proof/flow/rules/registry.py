"""Finds and applies the rule for a call."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from bbdsl.checker import program as ir
from bbdsl.errors import EvaluationError
from bbdsl.prelude import Effect, types
from bbdsl.proof.flow import sequences
from bbdsl.proof.flow.footprint import Footprint
from bbdsl.proof.flow.generalisation import of_constant, unknown
from bbdsl.proof.flow.values import (
    Value,
    depending_on,
)

if TYPE_CHECKING:
    from bbdsl.proof.flow.walker import Walker

Rule = Callable[..., Value | None]
RULES: dict[str, Rule] = {}


def rule(*names: str) -> Callable[[Rule], Rule]:
    def register(body: Rule) -> Rule:
        RULES.update(dict.fromkeys(names, body))
        return body

    return register


def apply(walker: Walker, node: ir.Call, arguments: Sequence[Value]) -> Value:
    if node.elementwise:
        kinds = [argument.type for argument in node.arguments]
        return sequences.mapped(partial(_apply_once, walker, node), arguments, kinds, node.span)
    return _apply_once(walker, node, *arguments)


def _apply_once(walker: Walker, node: ir.Call, *arguments: Value) -> Value:
    walker.spend_effort(1)
    builtin, type_ = node.builtin, node.type.element if node.elementwise else node.type
    assert type_ is not None
    if (
        builtin.effect is Effect.NONE
        and all(argument.known is not None for argument in arguments)
        and _is_plain(node)
    ):
        if builtin.name not in ("[]", "len"):
            walker.spend_effort(sum(len(x.known) for x in arguments if type(x.known) is list) // 16)
        try:
            return depending_on(
                of_constant(builtin.body(*(argument.known for argument in arguments))), reach(arguments)
            )
        except (EvaluationError, OverflowError) as error:
            walker.fails_if_reached(node, str(error))
            return unknown(type_, reach(arguments), node.span)
    if builtin.effect is Effect.INSPECTS and builtin.name != ".model":
        walker.trials.reads.append((reach(arguments), node.span))
    result = RULES[builtin.name](walker, node, *arguments) if builtin.name in RULES else None
    if result is None:
        walker.comparisons.other_sites.add(node)
        return unknown(type_, reach(arguments), node.span)
    return result


def _is_plain(node: ir.Call) -> bool:
    """Whether to compute the call outright where its arguments are known."""
    return node.builtin.name != "range" and node.type.innermost not in (types.ROWS, types.POINTS)


def reach(values: Sequence[Value]) -> Footprint:
    return Footprint.union(*(value.reach for value in values))
