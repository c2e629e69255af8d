"""Checks the scope, the change and the measure that a claim names."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import cast

import attrs

from bbdsl.checker import program as ir
from bbdsl.checker.context import Context
from bbdsl.claims.changes import CHANGES, Change
from bbdsl.claims.measures import MEASURES, Measure
from bbdsl.claims.scope import Scope
from bbdsl.diagnostics import Code
from bbdsl.prelude import types
from bbdsl.syntax import nodes

Part = Scope | Change | Measure
Choice = Scope | type[Change] | type[Measure]

CHOICES: Mapping[str, Mapping[str, Choice]] = {
    "claim.scope": {str(scope): scope for scope in Scope},
    "claim.change": CHANGES,
    "claim.measure": MEASURES,
}
_ARGUMENT_TYPES = {"int": types.INT, "float": types.REAL}
PARTS = tuple(CHOICES)


def read_part(
    context: Context, name: str, node: nodes.Expression, constant: Callable[[nodes.Expression], ir.Expression]
) -> Part | None:
    """What a word such as `table` or `drop(10)` stands for. None, with an error, if nothing."""
    choices, field = CHOICES[name], name.removeprefix("claim.")
    word = node.function if isinstance(node, nodes.Call) else node
    forms = ", ".join(f"`{form(text, choice)}`" for text, choice in choices.items())
    if not isinstance(word, nodes.Name) or word.text not in choices:
        hint = f"The {field}s are {forms}."
        if isinstance(word, nodes.Name):
            hint = context.suggest(word.text, choices, hint)
        context.report(Code.UNKNOWN_NAME, node.span, f"This is not a {field}.", hint)
        return None
    choice = choices[word.text]
    wanted = _arguments(choice)
    written = node.arguments if isinstance(node, nodes.Call) else ()
    if len(written) != len(wanted):
        message = f"`{word.text}` takes {len(wanted) or 'no'} argument{'' if len(wanted) == 1 else 's'}."
        context.mismatch(node.span, message, f"Write `{form(word.text, choice)}`.")
        return None
    values = []
    for argument, attribute in zip(written, wanted, strict=True):
        what = f"The argument of `{word.text}`"
        checked = context.coerce(constant(argument), _ARGUMENT_TYPES[str(attribute.type)], what)
        if not isinstance(checked, ir.Constant):
            return None
        values.append(checked.value)
    return choice if isinstance(choice, Scope) else choice(*values)


def _arguments(choice: Choice) -> tuple[attrs.Attribute[object], ...]:
    return () if isinstance(choice, Scope) else attrs.fields(cast(type[attrs.AttrsInstance], choice))


def form(word: str, choice: Choice) -> str:
    names = ", ".join(attribute.name for attribute in _arguments(choice))
    return f"{word}({names})" if names else word
