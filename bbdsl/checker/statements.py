"""Checks the body's statements."""

from __future__ import annotations

from collections.abc import Iterable

from bbdsl import limits
from bbdsl.checker import calls
from bbdsl.checker import program as ir
from bbdsl.checker.context import Entry, describe, invalid, is_invalid
from bbdsl.checker.evaluator import too_many_steps
from bbdsl.checker.expressions import Expressions
from bbdsl.diagnostics import Code, Label
from bbdsl.prelude import types
from bbdsl.syntax import nodes


class Statements:
    def __init__(self, expressions: Expressions) -> None:
        self.expressions = expressions
        self.context = expressions.context

    def check(self, node: nodes.Statement, bound: list[ir.Variable]) -> ir.Statement | None:
        """The typed statement, if anything is left of it to run. Adds what it binds to `bound`."""
        context, expressions, span = self.context, self.expressions, node.span
        match node:
            case nodes.Binding():
                return self._binding(node, bound)
            case nodes.Assignment():
                return self._assignment(node)
            case nodes.RoundStatement():
                value = expressions.check(node.round)
                name = node.name
                bound.append(
                    context.bind(name, "round", value.type)
                    if name
                    else context.variable("", value.type, span)
                )
                return ir.Assign(span, bound[-1], value)
            case nodes.Repeat():
                count = node.count and expressions.expect(node.count, types.INT, "The number of repeats")
                if count:
                    calls.check_count(context, count, "The number of repeats")
                return self._bounded(ir.Repeat(span, count, self.block(node.body)))
            case nodes.For():
                source = expressions.iterable(node.source)
                with context.scope():
                    variable = context.bind(node.name, "loop variable", source.type.element or types.UNKNOWN)
                    return ir.For(span, variable, source, self.block(node.body))
            case nodes.If():
                condition = expressions.expect(node.condition, types.BOOL, "The condition")
                return ir.If(
                    span,
                    condition,
                    self.block(node.then),
                    self.block(node.otherwise or nodes.Block(span, ())),
                )
            case nodes.Observe():
                return self._observe(node)
            case nodes.Stop():
                return ir.Stop(span, expressions.expect(node.condition, types.BOOL, "A stop rule"))
            case nodes.Broken():
                self._broken(node)
            case nodes.Certify():
                message = "`certify` must be the script's last statement, outside every block."
                context.report(Code.STRUCTURE, span, message, "To leave early, write `stop when ...`.")
            case _:
                context.report(
                    Code.STRUCTURE,
                    span,
                    "A declaration cannot stand inside a block.",
                    "Move it to the top level.",
                )
        return None

    def block(self, node: nodes.Block | nodes.If) -> ir.Block:
        bound: list[ir.Variable] = []
        inside: Iterable[nodes.Statement] = node.statements if isinstance(node, nodes.Block) else [node]
        with self.context.scope(), self.context.setting(depth=self.context.depth + 2):
            checked = [self.check(statement, bound) for statement in inside]
        return ir.Block(node.span, tuple(filter(None, checked)), tuple(bound))

    def _binding(self, node: nodes.Binding, bound: list[ir.Variable]) -> ir.Statement | None:
        context, value = self.context, self.expressions.check(node.value)
        if not node.mutable and isinstance(value, ir.Constant | ir.Invalid):
            context.declare(node.name, Entry(node.name.span, "let", value))
            return None
        type_ = value.type
        if node.mutable:
            type_ = types.join(type_, context.variable_types.get(node.name.span, type_)) or type_
        bound.append(context.bind(node.name, "var" if node.mutable else "let", type_))
        return ir.Assign(node.span, bound[-1], context.coerce(value, type_, ""))

    def _assignment(self, node: nodes.Assignment) -> ir.Statement | None:
        context, name = self.context, node.name.text
        entry, value = self.expressions.lookup(node.name), self.expressions.check(node.value)
        if entry is None or entry.what == "broken":
            return None
        if entry.what != "var":
            hint = (
                "Declare it with `var`." if entry.what == "let" else "Copy it into a `var` of another name."
            )
            context.report(
                Code.NOT_MUTABLE,
                node.name.span,
                f"`{name}` cannot change.",
                hint,
                Label(entry.span, "declared here"),
            )
            return None
        if not isinstance(entry.value, ir.Load):
            return None
        variable = entry.value.variable
        if node.operator == "+=":
            value = calls.apply(
                context, "+", [ir.Load(node.name.span, variable.type, variable), value], node.span
            )
        if is_invalid(value, entry.value):
            return None
        known = context.variable_types.get(entry.span, variable.type)
        wider = types.join(known, value.type)
        # A list that holds itself would otherwise deepen with every pass.
        deepens = (
            wider is not None
            and wider.depth > known.depth
            and (variable in value.usage.reads and wider.depth > 4)
        )
        if wider is not None and not deepens and not types.fits(value.type, variable.type):
            context.variable_types[entry.span], context.widened = wider, True
            return None
        return ir.Assign(
            node.span, variable, context.coerce(value, variable.type, f"The new value of `{name}`")
        )

    def _observe(self, node: nodes.Observe) -> ir.Statement | None:
        context, value = self.context, self.expressions.check(node.value)
        if value.type != types.BOOL:
            value = context.coerce(value, types.REAL, "An observation")
        if isinstance(value, ir.Constant) and not 0 <= value.value <= 1:
            context.report(
                Code.OUT_OF_RANGE,
                value.span,
                "An observation is a number from 0 to 1.",
                "Observe `unstable(full, reduced)`.",
            )
        entry = self.expressions.lookup(node.evidence)
        if entry is not None and entry.evidence is not None:
            return ir.Observe(node.span, entry.evidence, value)
        if entry is not None and not is_invalid(entry.value):
            message = f"`into` needs the name of declared evidence, but this is {describe(entry.value.type)}."
            context.report(
                Code.TYPE_MISMATCH,
                node.evidence.span,
                message,
                "Declare it: `evidence e = binomial(100, alpha)`.",
            )
        return None

    def _bounded(self, loop: ir.Repeat) -> ir.Repeat:
        if not loop.usage.may_end_run and _sure_steps(loop) > limits.STEPS_WITHOUT_A_ROUND:
            self.context.report(Code.LIMIT, loop.span, str(too_many_steps()), "Repeat fewer times.")
        return loop

    def _broken(self, node: nodes.Broken) -> None:
        if node.name is not None:
            self.context.names[node.name.text] = Entry(
                node.span, "broken", invalid(node.span), in_header=True
            )
        for block in node.blocks:
            self.block(block)


def _sure_steps(statement: ir.Statement) -> float:
    if not (isinstance(statement, ir.Repeat) and isinstance(statement.count, ir.Constant)):
        return 0
    return min(statement.count.value, 10**30) * (1 + sum(map(_sure_steps, statement.body.statements)))
