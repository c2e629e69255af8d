"""Recognises a condition that has one value throughout a run, however often it is evaluated.

Two conditions are the same if they apply the same pure built-ins to the very same values.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable

from bbdsl.checker import program as ir
from bbdsl.prelude import Effect, numbers
from bbdsl.proof.flow.alpha_budget import Premise
from bbdsl.proof.flow.values import Number, Value, reach

# Gives a variable's value if that is the same throughout the run.
Lookup = Callable[[ir.Variable], Value | None]


class _Varies(Exception):
    pass


def premise_of(node: ir.Expression, fixed: Lookup) -> Premise | None:
    if isinstance(node, ir.Call) and node.builtin is numbers.invert:
        inner = premise_of(node.arguments[0], fixed)
        return inner and inner.negated()
    if isinstance(node, ir.Load) and isinstance(named := fixed(node.variable), Number) and named.premise:
        return named.premise
    read: list[Value] = []
    try:
        if isinstance(node, ir.Call) and node.builtin in numbers.COMPARISONS:
            # No run holds a NaN, so each is `<` or `==`: perhaps negated, perhaps with its sides swapped.
            holds = node.builtin in (numbers.less, numbers.greater, numbers.equal)
            operator = node.builtin if holds else numbers.NEGATED[node.builtin]
            left, right = (_outline(side, fixed, read) for side in node.arguments)
            if operator is numbers.greater:
                operator, left, right = numbers.less, right, left
            condition: Hashable = operator, left, right
        else:
            condition, holds = _outline(node, fixed, read), True
    except _Varies:
        return None
    return Premise(condition, holds, reach(*read))


def _outline(node: ir.Expression, fixed: Lookup, read: list[Value]) -> Hashable:
    match node:
        case ir.Constant() if not node.type.is_list:
            return node.type, node.value
        case ir.Load() if (value := fixed(node.variable)) is not None:
            read.append(value)
            return node.type, value
        case ir.Widen():
            return node.type, _outline(node.operand, fixed, read)
        case ir.Call() if node.builtin.effect is Effect.NONE:
            return node.builtin, *(_outline(argument, fixed, read) for argument in node.arguments)
        case ir.Logic():
            return node.operator, *(_outline(operand, fixed, read) for operand in node.operands)
    raise _Varies
