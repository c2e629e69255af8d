"""Checks expressions."""

from __future__ import annotations

from collections import ChainMap

import attrs

from bbdsl import limits
from bbdsl.checker import calls
from bbdsl.checker import program as ir
from bbdsl.checker.context import POOLS, Context, Entry, constant, describe, invalid, is_invalid
from bbdsl.checker.literals import element_type, literal
from bbdsl.checker.records import fields_of
from bbdsl.diagnostics import Code, Label, Span
from bbdsl.prelude import BUILTINS, types
from bbdsl.prelude.types import Type
from bbdsl.syntax import nodes

# A longer chain of operators is cut into pieces, so that the typed tree stays shallow.
_CHAIN_PIECE = 16
_ROUND_FIELDS = {"data": types.ROWS, "seed": types.REAL, "eval": types.POINTS}


class Expressions:
    def __init__(self, context: Context) -> None:
        self.context = context
        self._mixed_lists = False

    def expect(self, node: nodes.Expression, wanted: Type, what: str) -> ir.Expression:
        return self.context.coerce(self.check(node), wanted, what)

    def check_values(self, node: nodes.Expression) -> ir.Expression:
        """Checks an x or a list of them, where one list may hold both numbers and strings."""
        before, self._mixed_lists = self._mixed_lists, True
        checked = self.check(node)
        self._mixed_lists = before
        return checked

    def check(self, node: nodes.Expression) -> ir.Expression:
        context = self.context
        if context.depth > 2 * limits.NESTING:
            return context.too_deep(node.span)
        context.depth += 1
        checked = self._check(node)
        context.depth -= 1
        return checked

    def _check(self, node: nodes.Expression) -> ir.Expression:
        context, span = self.context, node.span
        match node:
            case nodes.Literal():
                return literal(context, node)
            case nodes.Name():
                return self._name(node)
            case nodes.Group():
                return self.check(node.inner)
            case nodes.Unary():
                name = "negate" if node.operator == "-" else "not"
                return calls.apply(context, name, [self.check(node.operand)], span)
            case nodes.Chain():
                return self._logic(node) if node.operators[0] in ("and", "or") else self._chain(node)
            case nodes.Conditional():
                return self._conditional(node)
            case nodes.Call():
                return self._call(node)
            case nodes.Attribute():
                return self._attribute(node)
            case nodes.Index():
                return calls.apply(
                    context, "[]", [self.check(node.sequence), self.check(node.position)], span
                )
            case nodes.Slice():
                parts = [node.sequence, node.start or nodes.Literal(span, "0"), *filter(None, [node.end])]
                return calls.apply(context, "[:]", [self.check(part) for part in parts], span)
            case nodes.ListDisplay():
                return self._list(node)
            case nodes.Comprehension():
                source = self.iterable(node.source)
                with context.scope():
                    variable = context.bind(node.name, "loop variable", source.type.element or types.UNKNOWN)
                    element = self.check(node.element)
                if is_invalid(source, element):
                    return invalid(span)
                return context.fold(
                    ir.Comprehension(span, types.list_of(element.type), variable, source, element)
                )
        assert isinstance(node, nodes.Round)
        return self._round(node)

    def iterable(self, node: nodes.Expression) -> ir.Expression:
        source = self.check(node)
        if source.type.is_list or is_invalid(source):
            return source
        message = f"`for` walks a list, but this is {describe(source.type)}."
        hint = "Write `range(k)` to count, or `range(len(rows))` to walk rows by position."
        return self.context.report(Code.TYPE_MISMATCH, node.span, message, hint)

    def lookup(self, name: nodes.Name) -> Entry | None:
        context, text = self.context, name.text
        entry = context.names.get(text)
        if entry is None:
            known = [*context.names, *POOLS, *(name for name, found in BUILTINS.items() if found.is_function)]
            hint = context.suggest(
                text, known, "Declare it above this line, with `let`, `var`, `param` or `fn`."
            )
            if text.startswith("given."):
                hint = "Move `given` above this line."
            context.report(Code.UNKNOWN_NAME, name.span, f"`{text}` is not defined here.", hint)
            return None
        context.refer(name, entry)
        declared = Label(entry.span, "bound here")
        if (
            context.place in ("header", "function")
            and not entry.in_header
            and entry.what in ("let", "var", "round")
        ):
            message = f"The header cannot use `{text}`, which belongs to the body."
            context.report(
                Code.NOT_VISIBLE,
                name.span,
                message,
                "Make it a `param`, or pass it as an argument.",
                declared,
            )
            return None
        if context.place == "decision" and entry in context.hidden_from_decision:
            message = f"`certify` cannot see `{text}`: the test may stop before it is bound."
            hint = "Declare a `var` before the first `take`, `round` or `stop`, and assign to it."
            context.report(Code.NOT_VISIBLE, name.span, message, hint, declared)
        return entry

    def _name(self, node: nodes.Name) -> ir.Expression:
        context, text, span = self.context, node.text, node.span
        if text == "inf":
            return constant(span, types.INT, float("inf"))
        if text in POOLS:
            return calls.whole_pool(context, text, span)
        if text in ("given", "budget"):
            example = "given.labeled" if text == "given" else "budget.train"
            return context.report(
                Code.TYPE_MISMATCH, span, f"`{text}` is not a value.", f"Read a field: `{example}`."
            )
        entry = (
            None
            if text in BUILTINS and BUILTINS[text].is_function and text not in context.names
            else self.lookup(node)
        )
        if entry is None and (Code.UNKNOWN_NAME, span) in context.diagnostics:
            return invalid(span)
        if (entry is None and text not in context.names) or (entry and entry.function):
            return context.report(
                Code.TYPE_MISMATCH, span, f"`{text}` is a function.", f"Call it: `{text}(...)`."
            )
        if entry is None:
            return invalid(span)
        if isinstance(entry.value, ir.Constant):
            return attrs.evolve(entry.value, span=span, origin=entry.value.origin or entry.value.span)
        return attrs.evolve(entry.value, span=span)

    def _attribute(self, node: nodes.Attribute) -> ir.Expression:
        owner = node.owner
        if not (isinstance(owner, nodes.Name) and owner.text in ("given", "budget")):
            return calls.field(self.context, self.check(owner), node)
        text = f"{owner.text}.{node.name.text}"
        if text not in self.context.names and any(
            name.startswith(f"{owner.text}.") for name in self.context.names
        ):
            fields = [name for name in self.context.names if name.startswith(f"{owner.text}.")]
            hint = self.context.suggest(text, fields, f"Declared above this line: {', '.join(fields)}.")
            return self.context.report(Code.BAD_FIELD, node.span, f"There is no `{text}` here.", hint)
        return self._name(nodes.Name(node.span, text))

    def _chain(self, node: nodes.Chain) -> ir.Expression:
        context = self.context
        result = self.check(node.operands[0])
        pieces: list[tuple[ir.Variable, ir.Expression]] = []
        for position, (operator, operand) in enumerate(
            zip(node.operators, node.operands[1:], strict=True), 1
        ):
            span = node.operands[0].span.to(operand.span)
            result = calls.apply(context, operator, [result, self.check(operand)], span)
            if position % _CHAIN_PIECE == 0 and not isinstance(result, ir.Constant | ir.Invalid):
                pieces.append((context.variable("", result.type, span), result))
                result = ir.Load(span, result.type, pieces[-1][0])
        return (
            ir.Let(node.span, result.type, tuple(pieces), result)
            if pieces and not is_invalid(result)
            else result
        )

    def _logic(self, node: nodes.Chain) -> ir.Expression:
        operator = node.operators[0]
        what = f"Each side of `{operator}`"
        operands = [self.expect(node.operands[0], types.BOOL, what)]
        with self.context.setting(guards=self.context.guards + 1):
            operands += [self.expect(operand, types.BOOL, what) for operand in node.operands[1:]]
        if is_invalid(*operands):
            return invalid(node.span)
        return self.context.fold(ir.Logic(node.span, types.BOOL, operator, tuple(operands)))

    def _conditional(self, node: nodes.Conditional) -> ir.Expression:
        context = self.context
        condition = self.expect(node.condition, types.BOOL, "The condition")
        with context.setting(guards=context.guards + 1):
            then, otherwise = self.check(node.then), self.check(node.otherwise)
        joined = types.join(then.type, otherwise.type) or then.type
        then, otherwise = (
            context.coerce(side, joined, "Like the first branch, the second") for side in (then, otherwise)
        )
        if is_invalid(condition, then, otherwise):
            return invalid(node.span)
        return context.fold(ir.Choice(node.span, joined, condition, then, otherwise))

    def _list(self, node: nodes.ListDisplay) -> ir.Expression:
        items = [self.check(item) for item in node.items]
        element = element_type([item.type for item in items], self._mixed_lists) or items[0].type
        items = [self.context.coerce(item, element, "Like the list's first item, each one") for item in items]
        if is_invalid(*items):
            return invalid(node.span)
        return self.context.fold(ir.ListOf(node.span, types.list_of(element), tuple(items)))

    def _call(self, node: nodes.Call) -> ir.Expression:
        context, name = self.context, node.function.text
        pool = node.arguments[0] if node.arguments else None
        pool_name = pool.text if isinstance(pool, nodes.Name) and pool.text in POOLS else None
        if name == "take":
            counts = [self.check(argument) for argument in node.arguments[pool_name is not None :]]
            return calls.take(context, pool_name, counts, node)
        if name == "len" and pool_name and len(node.arguments) == 1:
            return self._name(nodes.Name(node.span, f"given.{pool_name}"))
        check = self.check_values if name in ("point", "rows_from") else self.check
        arguments = [check(argument) for argument in node.arguments]
        own = context.names.get(name)
        if name in BUILTINS and BUILTINS[name].is_function and not (own and own.function):
            return calls.apply(context, name, arguments, node.span)
        entry = self.lookup(node.function)
        if entry is None or entry.what == "broken":
            return invalid(node.span)
        if entry.function is None:
            hint = "To pick an item of a list, write `xs[i]`."
            return context.report(
                Code.TYPE_MISMATCH, node.function.span, f"`{name}` is not a function.", hint
            )
        if not calls.has_arity(context, name, len(entry.function.parameters), len(arguments), node.span):
            return invalid(node.span)
        if isinstance(entry.function, ir.ExternDeclaration):
            return calls.extern(context, entry.function, arguments, node.span)
        return self._expand(entry, arguments, node.span)

    def expansion(self, entry: Entry, found: tuple[Type, ...]) -> tuple[list[ir.Variable], ir.Expression]:
        """The function's parameters and body, checked once for each set of argument types."""
        context, function = self.context, entry.function
        assert isinstance(function, nodes.Function)
        if found not in entry.expansions:
            with context.setting(names=ChainMap({}, entry.visible), place="function", guards=1):
                parameters = [
                    context.bind(parameter.name, "parameter", type_)
                    for parameter, type_ in zip(function.parameters, found, strict=True)
                ]
                entry.expansions[found] = parameters, self.check(function.body)
        return entry.expansions[found]

    def _expand(self, entry: Entry, arguments: list[ir.Expression], span: Span) -> ir.Expression:
        context = self.context
        assert isinstance(entry.function, nodes.Function)
        for position, parameter in enumerate(entry.function.parameters):
            if parameter.type is not None:
                wanted = calls.named_type(context, parameter.type)
                arguments[position] = context.coerce(arguments[position], wanted, f"`{parameter.name.text}`")
        if is_invalid(*arguments):
            return invalid(span)
        parameters, body = self.expansion(entry, tuple(argument.type for argument in arguments))
        if is_invalid(body):
            return invalid(span)
        # An argument may call this same function, so all are computed before any parameter is set.
        held = [context.variable("", argument.type, span) for argument in arguments]
        loads = [
            ir.Load(argument.span, argument.type, name)
            for name, argument in zip(held, arguments, strict=True)
        ]
        bindings = (*zip(held, arguments, strict=True), *zip(parameters, loads, strict=True))
        return context.fold(ir.Let(span, body.type, bindings, body))

    def _round(self, node: nodes.Round) -> ir.Expression:
        context = self.context
        allowed = calls.allows_effect(context, "A round", node.span)
        parts: dict[str, ir.Expression] = {}
        for name, entry in fields_of(context, node.record, "round", [*_ROUND_FIELDS, "stop"]).items():
            if isinstance(entry, nodes.Stop):
                parts[name] = self.expect(entry.condition, types.BOOL, "A stop rule")
            elif entry.value is None:
                parts[name] = context.report(
                    Code.BAD_FIELD, entry.span, f"`{name}` has no value.", f"Write `{name} = ...`."
                )
            else:
                parts[name] = self.expect(entry.value, _ROUND_FIELDS[name], f"A round's `{name}`")
        needed = ["data", "seed"] if calls.is_transparent(context) else _ROUND_FIELDS
        missing = " and ".join(f"`{name}`" for name in needed if name not in parts)
        if missing and len(parts) == len(node.record.entries):
            hint = "The form is `round NAME { data = ROWS, seed = SEED, eval = POINTS }`."
            context.report(Code.BAD_FIELD, node.span, f"This round lacks {missing}.", hint)
        seed = parts.get("seed")
        if isinstance(seed, ir.Constant) and not 0 <= seed.value <= 1:
            context.report(
                Code.OUT_OF_RANGE, seed.span, "A seed is a number from 0 to 1.", "Use `fresh_seed()`."
            )
        points = types.ROWS if "eval" in parts and parts["eval"].type == types.ROWS else types.POINTS
        return ir.Round(node.span, types.round_at(points), parts) if allowed else invalid(node.span)
