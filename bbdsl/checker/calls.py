"""Checks uses of built-ins and externs against their signatures."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache

import attrs

from bbdsl.checker import program as ir
from bbdsl.checker.context import POOLS, Context, constant, describe, invalid, is_invalid, mismatch_hint
from bbdsl.diagnostics import Code, Span
from bbdsl.phrases import counted
from bbdsl.prelude import BUILTINS, Builtin, Effect, data, lists, numbers, rounds, types
from bbdsl.prelude.types import Type
from bbdsl.syntax import nodes

_SPOKEN = {numbers.negate: "`-`", lists.index: "An index", lists.part: "A slice"}


def apply(
    context: Context, builtin: Builtin, arguments: Sequence[ir.Expression], span: Span
) -> ir.Expression:
    if not builtin.effect.is_pure and not allows_effect(context, f"`{builtin.name}`", span, builtin.effect):
        return invalid(span)
    if is_invalid(*arguments):
        return invalid(span)
    elementwise = builtin.elementwise and any(argument.type.is_list for argument in arguments)
    found = [argument.type.item if elementwise else argument.type for argument in arguments]
    if builtin is numbers.power and found[1] == types.INT and _looks_negative(arguments[1]):
        found[1] = types.REAL
    for signature in builtin.signatures:
        if matched := signature.match(*found):
            break
    else:
        return _explain_mismatch(context, builtin, arguments, found, span)
    wanted, result = matched
    widened = tuple(
        context.coerce(argument, types.list_of(type_) if elementwise and argument.type.is_list else type_, "")
        for argument, type_ in zip(arguments, wanted, strict=True)
    )
    if is_invalid(*widened):
        return invalid(span)
    call = ir.Call(span, types.list_of(result) if elementwise else result, builtin, widened, elementwise)
    folded = context.fold(call)
    # The analyzer reads more from `range(k)` than from its items, and need not walk them.
    return call if builtin.stays_a_call and context.place == "body" and not is_invalid(folded) else folded


def _looks_negative(exponent: ir.Expression) -> bool:
    """Such a power of an int is a real: `2^-1`, `2^-k`."""
    if isinstance(exponent, ir.Constant):
        return any(item < 0 for item in (exponent.value if exponent.type.is_list else [exponent.value]))
    return isinstance(exponent, ir.Call) and exponent.builtin is numbers.negate


def _explain_mismatch(
    context: Context, builtin: Builtin, arguments: Sequence[ir.Expression], found: list[Type], span: Span
) -> ir.Expression:
    spoken = _SPOKEN.get(builtin, f"`{builtin.name}`")
    forms = " or ".join(f"`{builtin.name}{signature.text}`" for signature in builtin.signatures)
    candidates = [each.for_count(len(found)) for each in builtin.signatures if each.takes(len(found))]
    if not candidates:
        message = f"{spoken} cannot take {counted(len(found), 'argument')}."
        return context.mismatch(span, message, f"Write {forms}.")

    def misfits(wanted: tuple[Type, ...]) -> list[int]:
        return [position for position, have in enumerate(found) if not _may_fit(have, wanted[position])]

    closest = min(candidates, key=lambda wanted: len(misfits(wanted)))
    position = (misfits(closest) or [len(found) - 1])[0]
    usual = f"Write {forms}." if builtin.is_function else "Give both sides types that go together."
    hint = mismatch_hint(found[position], closest[position]) or usual
    given = " and ".join(describe(argument.type).split(",")[0] for argument in arguments[:4])
    return context.mismatch(arguments[position].span, f"{spoken} cannot take {given}.", hint)


def _may_fit(found: Type, wanted: Type) -> bool:
    if wanted.innermost == types.ANY:
        return found.is_list or not wanted.is_list
    return types.fits(found, wanted)


def allows_effect(context: Context, what: str, span: Span, effect: Effect | None = None) -> bool:
    if context.place == "body" or (context.place == "decision" and effect == Effect.TOSSES_COIN):
        return True
    where = {"header": "the header", "function": "a `fn`", "decision": "`certify`"}[context.place]
    message = f"{what} cannot be used in {where}, which draws no rows, runs no rounds and is not random."
    hint = "Move it into the body, and keep its result in a variable."
    context.report(Code.NOT_CONSTANT, span, message, hint)
    return False


def has_pools(context: Context, span: Span) -> bool:
    if not context.scope_of_claim.draws_rows:
        message = "A claim about this table has no pools of fresh rows."
        hint = "Fit on `table`, evaluate at `holdout`, and draw each trial with `fresh_change(full)`."
        context.report(Code.NOT_VISIBLE, span, message, hint)
    return context.scope_of_claim.draws_rows


def whole_pool(context: Context, name: str, span: Span) -> ir.Expression:
    if not has_pools(context, span):
        return invalid(span)
    return ir.Call(span, POOLS[name], data.pool, (constant(span, types.STRING, name),))


def take(context: Context, pool: str | None, counts: list[ir.Expression], node: nodes.Call) -> ir.Expression:
    if not allows_effect(context, "`take`", node.span) or not has_pools(context, node.span):
        return invalid(node.span)
    if pool is None and counts and is_invalid(counts[0]):
        return invalid(node.span)
    if pool is None or len(counts) != 1:
        hint = (
            "Write `take(labeled, k)` or `take(unlabeled, k)`. For a part of other rows, write `rows[0:k]`."
        )
        return context.mismatch(node.span, "`take` needs the name of a pool and a count.", hint)
    count = context.coerce(counts[0], types.INT, "The number of rows to take")
    check_count(context, count, "The number of rows to take")
    return ir.Call(node.span, POOLS[pool], data.take, (constant(node.span, types.STRING, pool), count))


def check_count(context: Context, count: ir.Expression, what: str) -> None:
    if isinstance(count, ir.Constant) and not 0 <= count.value < float("inf") and not context.guards:
        message = f"{what} must be finite and at least 0."
        context.out_of_range(count.span, message, "Check the values that it is computed from.")


def field(context: Context, owner: ir.Expression, node: nodes.Attribute) -> ir.Expression:
    name = node.name.text
    if is_invalid(owner):
        return invalid(node.span)
    fields = {word: builtin for word, builtin in fields_for(owner.type).items() if _has(context, owner, word)}
    if name not in fields:
        message = f"There is no field `{name}` on {describe(owner.type)}."
        return context.report(Code.BAD_FIELD, node.name.span, message, context.suggest_field(name, fields))
    if fields[name] is rounds.model and not context.transparent:
        message = "Models are black boxes here, so a script cannot reach `.model`."
        hint = "Use `.predictions`, or declare `given { models = transparent }`."
        return context.report(Code.BLACK_BOX, node.span, message, hint)
    checked = apply(context, fields[name], [owner], node.span)
    if fields[name] is rounds.points and owner.type.element:
        return attrs.evolve(checked, type=owner.type.element)
    return checked


@cache
def fields_for(owner: Type) -> Mapping[str, Builtin]:
    return {
        builtin.name.removeprefix("."): builtin
        for builtin in BUILTINS.values()
        if builtin.is_field and any(signature.match(owner) for signature in builtin.signatures)
    }


def _has(context: Context, owner: ir.Expression, field: str) -> bool:
    """Whether the owner has this field, for evidence whose kinds differ in theirs."""
    if owner.type != types.EVIDENCE:
        return True
    named = context.evidence.get(owner.variable) if isinstance(owner, ir.Load) else None
    return all(hasattr(kind, field) for kind in ([named.kind] if named else context.kinds))


def extern(
    context: Context, declared: ir.ExternDeclaration, arguments: list[ir.Expression], span: Span
) -> ir.Expression:
    widened = tuple(
        context.coerce(argument, wanted, f"This argument of `{declared.name}`")
        for argument, wanted in zip(arguments, declared.parameters, strict=True)
    )
    if is_invalid(*widened) or declared.result == types.UNKNOWN:
        return invalid(span)
    return ir.ExternCall(span, declared.result, declared.name, widened)


def named_type(context: Context, node: nodes.TypeName) -> Type:
    name = node.name.text
    if name == "list" and node.element is not None:
        return types.list_of(named_type(context, node.element))
    if name in types.NAMED and node.element is None:
        return types.NAMED[name]
    hint = f"The types are {', '.join(types.NAMED)} and list[T]."
    return context.report(Code.UNKNOWN_NAME, node.span, "This is not a type.", hint).type
