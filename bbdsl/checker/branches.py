"""Turns an `if ... else if ...` chain into two-way branches that stay shallow, however long it is."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

from bbdsl.checker import program as ir
from bbdsl.checker.context import Context, constant
from bbdsl.diagnostics import Span
from bbdsl.prelude import numbers, types

Branch = TypeVar("Branch")
Fork = Callable[[ir.Expression, Branch, Branch], Branch]

# Up to here a chain is nested as it was written, which is the form that the analyzer follows best.
_LONGEST_NESTED = 16


def arrange(
    context: Context,
    span: Span,
    conditions: Sequence[ir.Expression],
    branches: Sequence[Branch],
    fork: Fork[Branch],
) -> tuple[tuple[tuple[ir.Variable, ir.Expression], ...], Branch]:
    """The bindings to make first, and the tree of forks. `branches` ends with the final `else`."""
    if len(conditions) <= _LONGEST_NESTED:
        tree = branches[-1]
        for condition, branch in zip(reversed(conditions), reversed(branches[:-1]), strict=True):
            tree = fork(condition, branch, tree)
        return (), tree

    def number(value: int) -> ir.Expression:
        return constant(span, types.INT, value)

    def is_below(position: ir.Expression, bound: int) -> ir.Expression:
        return ir.Call(span, types.BOOL, numbers.less, (position, number(bound)))

    # Count the conditions that fail before one holds, then find that branch by halving.
    steps: list[tuple[ir.Variable, ir.Expression]] = []
    failed = number(0)
    for position, condition in enumerate(conditions):
        settled = ir.Logic(span, types.BOOL, "or", (is_below(failed, position), condition))
        variable = context.variable("", types.INT, span)
        steps.append((variable, ir.Choice(span, types.INT, settled, failed, number(position + 1))))
        failed = variable.load()
    chosen = context.variable("", types.INT, span)

    def halve(start: int, end: int) -> Branch:
        middle = (start + end) // 2
        if middle == start:
            return branches[start]
        return fork(is_below(chosen.load(), middle), halve(start, middle), halve(middle, end))

    return ((chosen, ir.Let(span, types.INT, tuple(steps), failed)),), halve(0, len(branches))
