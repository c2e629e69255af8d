"""Checks expressions."""

from __future__ import annotations

from bbdsl import limits
from bbdsl.checker import branches, calls, functions, names
from bbdsl.checker import program as ir
from bbdsl.checker.context import POOLS, Context, constant, describe, invalid, is_invalid
from bbdsl.checker.literals import element_type, literal
from bbdsl.checker.records import fields_of
from bbdsl.diagnostics import Code
from bbdsl.phrases import counted
from bbdsl.prelude import BUILTINS, data, lists, numbers, types
from bbdsl.prelude.types import Type
from bbdsl.syntax import nodes

# A longer chain of operators is cut into pieces, so that the typed tree stays shallow.
_CHAIN_PIECE = 16
ROUND_FIELDS = {"data": types.ROWS, "seed": types.REAL, "eval": types.POINTS}


class Expressions:
    def __init__(self, context: Context) -> None:
        self.context = context

    def expect(self, node: nodes.Expression, wanted: Type, what: str) -> ir.Expression:
        return self.context.coerce(self.check(node), wanted, what)

    def check(self, node: nodes.Expression) -> ir.Expression:
        context, span = self.context, node.span
        if context.depth > 2 * limits.NESTING:
            return context.too_deep(span)
        context.depth += 1
        match node:
            case nodes.Literal():
                checked = literal(context, node)
            case nodes.Name():
                checked = names.value_of(context, node)
            case nodes.Group():
                checked = self.check(node.inner)
            case nodes.Unary():
                operator = numbers.negate if node.operator == "-" else numbers.invert
                checked = calls.apply(context, operator, [self.check(node.operand)], span)
            case nodes.Chain():
                checked = self._logic(node) if node.operators[0] in ("and", "or") else self._chain(node)
            case nodes.Conditional():
                checked = self._conditional(node)
            case nodes.Call():
                checked = self._call(node)
            case nodes.Attribute(owner=nodes.Name(text="given" | "budget" as section)):
                checked = names.section_field(context, section, node.name.text, span)
            case nodes.Attribute():
                checked = calls.field(context, self.check(node.owner), node)
            case nodes.Index():
                sequence, position = self.check(node.sequence), self.check(node.position)
                checked = calls.apply(context, lists.index, [sequence, position], span)
            case nodes.Slice():
                parts = [node.sequence, node.start or nodes.Literal(span, "0"), *filter(None, [node.end])]
                checked = calls.apply(context, lists.part, [self.check(part) for part in parts], span)
            case nodes.ListDisplay():
                checked = self._list(node)
            case nodes.Comprehension():
                checked = self._comprehension(node)
            case _:
                assert isinstance(node, nodes.Round)
                checked = self._round(node)
        context.depth -= 1
        return checked

    def iterable(self, node: nodes.Expression) -> ir.Expression:
        source = self.check(node)
        if source.type.is_list or is_invalid(source):
            return source
        message = f"`for` walks a list, but this is {describe(source.type)}."
        hint = "Write `range(k)` to count, or `range(len(rows))` to walk rows by position."
        return self.context.mismatch(node.span, message, hint)

    def in_turn(self, written: tuple[nodes.Expression, ...], what: str) -> list[ir.Expression]:
        """Conditions of which only the first is sure to be evaluated."""
        first = self.expect(written[0], types.BOOL, what)
        with self.context.guarded():
            return [first, *[self.expect(node, types.BOOL, what) for node in written[1:]]]

    def _chain(self, node: nodes.Chain) -> ir.Expression:
        context = self.context
        result = self.check(node.operands[0])
        pieces: list[tuple[ir.Variable, ir.Expression]] = []
        for position, operand in enumerate(node.operands[1:], 1):
            span = node.operands[0].span.to(operand.span)
            operator = BUILTINS[node.operators[position - 1]]
            result = calls.apply(context, operator, [result, self.check(operand)], span)
            if position % _CHAIN_PIECE == 0 and not isinstance(result, ir.Constant | ir.Invalid):
                pieces.append((context.variable("", result.type, span), result))
                result = pieces[-1][0].load()
        if not pieces or is_invalid(result):
            return result
        return context.fold(ir.Let(node.span, result.type, tuple(pieces), result))

    def _logic(self, node: nodes.Chain) -> ir.Expression:
        operator = node.operators[0]
        operands = self.in_turn(node.operands, f"Each side of `{operator}`")
        if is_invalid(*operands):
            return invalid(node.span)
        # What a constant rules out is dropped, so that a parallel run never waits for it.
        deciding = next((operand for operand in operands if not _is(operand, operator == "and")), operands[0])
        if _is(deciding, operator == "or") and all(operand.usage.is_quiet for operand in operands):
            return constant(node.span, types.BOOL, operator == "or")
        return self.context.fold(ir.Logic(node.span, types.BOOL, operator, tuple(operands)))

    def _conditional(self, node: nodes.Conditional) -> ir.Expression:
        context, span = self.context, node.span
        conditions = self.in_turn(node.conditions, "The condition")
        with context.guarded():
            values = [self.check(value) for value in (*node.values, node.otherwise)]
            joined = element_type([value.type for value in values], mixed=False) or values[0].type
            values = [context.coerce(value, joined, "Like the first branch, each one") for value in values]
        if is_invalid(*conditions, *values):
            return invalid(span)

        def fork(condition: ir.Expression, then: ir.Expression, otherwise: ir.Expression) -> ir.Expression:
            # As in `_logic`, what a constant rules out is dropped.
            chosen = (then if condition.value else otherwise) if isinstance(condition, ir.Constant) else None
            if chosen and chosen.type == joined and then.usage.is_quiet and otherwise.usage.is_quiet:
                return chosen
            return ir.Choice(span, joined, condition, then, otherwise)

        bindings, tree = branches.arrange(context, span, conditions, values, fork)
        return context.fold(ir.Let(span, joined, bindings, tree) if bindings else tree)

    def _list(self, node: nodes.ListDisplay) -> ir.Expression:
        context = self.context
        items = [self.check(item) for item in node.items]
        element = element_type([item.type for item in items], context.mixed_lists) or items[0].type
        items = [context.coerce(item, element, "Like the list's first item, each one") for item in items]
        if is_invalid(*items):
            return invalid(node.span)
        return context.fold(ir.ListOf(node.span, types.list_of(element), tuple(items)))

    def _comprehension(self, node: nodes.Comprehension) -> ir.Expression:
        context, source = self.context, self.iterable(node.source)
        with context.scope():
            variable = context.bind(node.name, "loop variable", source.type.element or types.UNKNOWN)
            element = self.check(node.element)
        if is_invalid(source, element):
            return invalid(node.span)
        type_ = types.list_of(element.type)
        return context.fold(ir.Comprehension(node.span, type_, variable, source, element))

    def _call(self, node: nodes.Call) -> ir.Expression:
        context, name = self.context, node.function.text
        first = node.arguments[0] if node.arguments else None
        pool = first.text if isinstance(first, nodes.Name) and first.text in POOLS else None
        own = context.names.get(name)
        builtin = BUILTINS[name] if names.is_builtin_function(name) and not (own and own.function) else None
        if builtin is data.take:
            counts = [self.check(argument) for argument in (node.arguments[1:] if pool else node.arguments)]
            return calls.take(context, pool, counts, node)
        if builtin is lists.length and pool and len(node.arguments) == 1:
            return names.section_field(context, "given", pool, node.span)
        with context.setting(mixed_lists=context.mixed_lists or builtin in (data.point, data.rows_from)):
            arguments = [self.check(argument) for argument in node.arguments]
        if builtin is not None:
            return calls.apply(context, builtin, arguments, node.span)
        entry = names.lookup(context, node.function)
        if entry is None or entry.what == "broken":
            return invalid(node.span)
        if entry.function is None:
            hint = "To pick an item of a list, write `xs[i]`."
            return context.mismatch(node.function.span, f"`{name}` is not a function.", hint)
        if (wanted := len(entry.function.parameters)) != len(arguments):
            message = f"`{name}` takes {counted(wanted, 'argument')}, not {len(arguments)}."
            return context.mismatch(node.span, message, "Give one argument for each parameter.")
        if isinstance(entry.function, ir.ExternDeclaration):
            return calls.extern(context, entry.function, arguments, node.span)
        return functions.call(context, entry, arguments, node.span, self.check)

    def _round(self, node: nodes.Round) -> ir.Expression:
        context = self.context
        allowed = calls.allows_effect(context, "A round", node.span)
        parts: dict[str, ir.Expression] = {}
        for name, entry in fields_of(context, node.record, "round", [*ROUND_FIELDS, "stop"]).items():
            if isinstance(entry, nodes.Stop):
                parts[name] = self.expect(entry.condition, types.BOOL, "A stop rule")
            elif entry.value is None:
                hint = f"Write `{name} = ...`."
                parts[name] = context.report(Code.BAD_FIELD, entry.span, f"`{name}` has no value.", hint)
            else:
                parts[name] = self.expect(entry.value, ROUND_FIELDS[name], f"A round's `{name}`")
        needed = ["data", "seed"] if context.transparent else ROUND_FIELDS
        missing = " and ".join(f"`{name}`" for name in needed if name not in parts)
        if missing and len(parts) == len(node.record.entries):
            hint = "The form is `round NAME { data = ROWS, seed = SEED, eval = POINTS }`."
            context.report(Code.BAD_FIELD, node.span, f"This round lacks {missing}.", hint)
        seed = parts.get("seed")
        if isinstance(seed, ir.Constant) and not 0 <= seed.value <= 1:
            context.out_of_range(seed.span, "A seed is a number from 0 to 1.", "Use `fresh_seed()`.")
        points = types.ROWS if "eval" in parts and parts["eval"].type == types.ROWS else types.POINTS
        return ir.Round(node.span, types.round_at(points), parts) if allowed else invalid(node.span)


def _is(node: ir.Expression, truth: bool) -> bool:
    return isinstance(node, ir.Constant) and node.value is truth
