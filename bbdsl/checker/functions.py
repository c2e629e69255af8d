"""Expands calls of a script's own functions, whose bodies are typed by their arguments."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable

import attrs

from bbdsl.checker import calls
from bbdsl.checker import program as ir
from bbdsl.checker.context import Context, Meaning, invalid, is_invalid
from bbdsl.diagnostics import Code, Label, Span
from bbdsl.errors import LimitError
from bbdsl.prelude.types import Type
from bbdsl.syntax import nodes

Check = Callable[[nodes.Expression], ir.Expression]

# Functions can call each other with ever more mixes of types, so expansions past the first few are charged.
_FREE_EXPANSIONS = 4
_STEPS_PER_NODE = 100


def expansion(
    context: Context, entry: Meaning, found: tuple[Type, ...], check: Check
) -> tuple[list[ir.Variable], ir.Expression]:
    """The function's parameters and body, checked once for each set of argument types."""
    function = entry.function
    assert isinstance(function, nodes.Function)
    if found in entry.expansions:
        return entry.expansions[found]
    if len(entry.expansions) >= _FREE_EXPANSIONS:
        if context.exhausted:
            return [], invalid(function.span)
        try:
            context.meter.spend(_STEPS_PER_NODE * sum(1 for _ in function.walk()))
        except LimitError as error:
            hint = "Give its parameters types."
            return [], context.report(Code.LIMIT, function.name.span, str(error), hint)
    inside = {"place": "function", "function_name": function.name.text, "guards": 1, "mixed_lists": False}
    with context.setting(names=ChainMap({}, entry.visible), **inside):
        parameters = [
            context.bind(parameter.name, "parameter", type_)
            for parameter, type_ in zip(function.parameters, found, strict=True)
        ]
        entry.expansions[found] = parameters, check(function.body)
    return entry.expansions[found]


def call(
    context: Context, entry: Meaning, arguments: list[ir.Expression], span: Span, check: Check
) -> ir.Expression:
    assert isinstance(entry.function, nodes.Function)
    for position, parameter in enumerate(entry.function.parameters):
        if parameter.type is not None:
            wanted = calls.named_type(context, parameter.type)
            arguments[position] = context.coerce(arguments[position], wanted, f"`{parameter.name.text}`")
    if is_invalid(*arguments):
        return invalid(span)
    reported = len(context.diagnostics)
    parameters, body = expansion(context, entry, tuple(argument.type for argument in arguments), check)
    if len(context.diagnostics) > reported:
        key, last = context.diagnostics.popitem()
        context.diagnostics[key] = attrs.evolve(last, related=last.related or (Label(span, "in this call"),))
    if is_invalid(body):
        return invalid(span)
    # An argument may call this same function, so all are computed before any parameter is set.
    held = [context.variable("", argument.type, span) for argument in arguments]
    loads = [variable.load(argument.span) for variable, argument in zip(held, arguments, strict=True)]
    bindings = (*zip(held, arguments, strict=True), *zip(parameters, loads, strict=True))
    return context.fold(ir.Let(span, body.type, bindings, body))
