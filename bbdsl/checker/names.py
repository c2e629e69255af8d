"""Resolves names, and says which of them the header and the decision may see."""

from __future__ import annotations

import math
from itertools import chain

import attrs

from bbdsl.checker import calls
from bbdsl.checker import program as ir
from bbdsl.checker.context import CLAIM_FIELDS, POOLS, SECTIONS, Context, Meaning, constant, invalid
from bbdsl.claims.changes import Change, Extent
from bbdsl.claims.scope import Scope
from bbdsl.diagnostics import Code, Label, Span
from bbdsl.prelude import BUILTINS, types
from bbdsl.prelude.changes import TABLE_NAMES
from bbdsl.syntax import nodes

SECTION_EXAMPLES = {"given": "given.labeled", "budget": "budget.train"}


def claim_names(scope: Scope) -> tuple[str, ...]:
    """The built-in names whose values follow from the claim."""
    return ("refit_rows",) if scope.draws_rows else ("refit_rows", *TABLE_NAMES, "change_count")


def is_builtin_function(text: str) -> bool:
    return text in BUILTINS and BUILTINS[text].is_function


def lookup(context: Context, name: nodes.Name) -> Meaning | None:
    """What the script declared under this name. None, with an error, if nothing that can be used here."""
    text, entry = name.text, context.names.get(name.text)
    if entry is None:
        context.report(Code.UNKNOWN_NAME, name.span, f"`{text}` is not defined here.", _advice(context, text))
        return None
    context.refer(name, entry)
    bound = Label(entry.span, "bound here")
    if context.place in ("header", "function") and entry.what in ("let", "var", "round"):
        message = f"The header cannot use `{text}`, which belongs to the body."
        hint = "Make it a `param`, or pass it as an argument."
        context.report(Code.NOT_VISIBLE, name.span, message, hint, bound)
        return None
    if context.place == "decision" and entry in context.hidden_from_decision:
        message = f"`certify` cannot see `{text}`: the test may stop before it is bound."
        hint = "Declare a `var` before the first `take`, `round` or `stop`, and assign to it."
        context.report(Code.NOT_VISIBLE, name.span, message, hint, bound)
    return entry


def _advice(context: Context, text: str) -> str:
    if text == context.function_name:
        return "A function cannot call itself. Use a loop."
    section = next((name for name, fields in SECTIONS.items() if text in fields), None)
    if "." in text or text in CLAIM_FIELDS:
        return f"Move `{section or text.partition('.')[0]}` above this line."
    if section in SECTION_EXAMPLES:
        return f"Did you mean `{section}.{text}`?"
    known = chain(POOLS, filter(is_builtin_function, BUILTINS), *map(reversed, context.names.maps))  # type: ignore[arg-type]
    return context.suggest(text, known, "Declare it above this line, with `let`, `var`, `param` or `fn`.")


def value_of(context: Context, name: nodes.Name) -> ir.Expression:
    text, span = name.text, name.span
    if text == "inf":
        return constant(span, types.INT, math.inf)
    if text in POOLS:
        return calls.whole_pool(context, text, span)
    if text in claim_names(Scope.TABLE) and text not in context.names:
        return _of_the_claim(context, text, span)
    if text in SECTION_EXAMPLES:
        hint = f"Read a field: `{SECTION_EXAMPLES[text]}`."
        return context.mismatch(span, f"`{text}` is not a value.", hint)
    if is_builtin_function(text) and text not in context.names:
        return _not_called(context, text, span)
    entry = lookup(context, name)
    if entry is None:
        return invalid(span)
    if entry.function is not None:
        return _not_called(context, text, span)
    if isinstance(entry.value, ir.Constant):
        return attrs.evolve(entry.value, span=span, origin=entry.value.origin or entry.value.span)
    return attrs.evolve(entry.value, span=span)


def _of_the_claim(context: Context, text: str, span: Span) -> ir.Expression:
    if text not in claim_names(context.scope_of_claim):
        hint = "Declare it above this line, or write `scope = table` in the claim to use the built-in name."
        return context.report(Code.UNKNOWN_NAME, span, f"`{text}` is not defined here.", hint)
    if text in TABLE_NAMES:
        return calls.apply(context, BUILTINS[text], [], span)
    n, groups = value_of(context, nodes.Name(span, "n")), section_field(context, "given", "groups", span)
    change = context.claim_parts.get("claim.change")
    if not (isinstance(n, ir.Constant) and isinstance(groups, ir.Constant) and isinstance(change, Change)):
        return invalid(span)
    extent = Extent(context.scope_of_claim, n.value, groups.value)
    number = change.most_rows(extent) if text == "refit_rows" else change.count(extent)
    return constant(span, types.INT, number)


def section_field(context: Context, section: str, field: str, span: Span) -> ir.Expression:
    """`given.labeled` and its like."""
    if field not in SECTIONS[section]:
        hint = context.suggest_field(field, SECTIONS[section])
        return context.report(Code.BAD_FIELD, span, f"`{section}` has no field `{field}`.", hint)
    return value_of(context, nodes.Name(span, f"{section}.{field}"))


def _not_called(context: Context, text: str, span: Span) -> ir.Expression:
    return context.mismatch(span, f"`{text}` is a function.", f"Call it: `{text}(...)`.")
