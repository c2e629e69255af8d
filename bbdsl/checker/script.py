"""Checks a whole script."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

from attrs import frozen

from bbdsl.checker import program as ir
from bbdsl.checker.context import SECTIONS, Context, Reference, invalid
from bbdsl.checker.expressions import Expressions
from bbdsl.checker.header import Header
from bbdsl.checker.statements import Statements
from bbdsl.claims.claim import Claim
from bbdsl.diagnostics import Code, Diagnostic, Span
from bbdsl.diagnostics.model import START
from bbdsl.prelude import types
from bbdsl.prelude.types import Type
from bbdsl.stats.evidence import KINDS
from bbdsl.syntax import nodes

# Each pass may widen some `var`s, which can widen others in the next.
_PASSES = 32


@frozen
class Checked:
    """`program` is None where there are errors. `values` holds the header values that could be computed."""

    program: ir.Program | None
    diagnostics: tuple[Diagnostic, ...]
    references: Mapping[Span, Reference]
    values: Mapping[str, Any]
    # The header values that the script leaves to its caller, and that were not supplied.
    missing: tuple[str, ...] = ()

    @property
    def mistakes(self) -> tuple[Diagnostic, ...]:
        """The errors that no caller could mend by supplying a value."""
        return tuple(found for found in self.diagnostics if found.code != Code.MISSING_VALUE)


def check_script(script: nodes.Script, overrides: Mapping[str, object]) -> Checked:
    if not script.readable:
        return Checked(None, script.diagnostics, {}, {})
    variable_types: dict[Span, Type] = {}
    for _ in range(_PASSES):
        attempt = _Pass(script, overrides, variable_types)
        attempt.run()
        if attempt.context.exhausted or not attempt.context.widened:
            break
    else:
        message = "The type of a `var` keeps growing."
        hint = "Give each `var` a first value of its final type, such as 0.0 for a real."
        attempt.context.mismatch(next(reversed(variable_types)), message, hint)
    return attempt.result()


class _Pass:
    def __init__(
        self, script: nodes.Script, overrides: Mapping[str, object], variable_types: dict[Span, Type]
    ) -> None:
        self.script = script
        self.context = Context(variable_types)
        self.context.diagnostics = {(found.span, found.message): found for found in script.diagnostics}
        declared = {node.kind.text for node in script.statements if isinstance(node, nodes.Evidence)}
        self.context.kinds = {KINDS[name] for name in declared & KINDS.keys()}
        self.expressions = Expressions(self.context)
        self.header = Header(self.expressions, overrides)
        self.statements = Statements(self.expressions)
        self.body: list[ir.Statement] = []
        self.decision = invalid(START)

    def run(self) -> None:
        context, top = self.context, self.script.statements
        self.header.settle_scope(self.script)
        self._check_outline()
        may_have_ended = False
        for node in top:
            if isinstance(node, nodes.Declaration):
                self.header.declare(node)
            elif isinstance(node, nodes.Certify):
                with context.setting(place="decision"):
                    what = "The condition of `certify`"
                    self.decision = self.expressions.expect(node.condition, types.BOOL, what)
            elif isinstance(node, nodes.Broken) and node.keyword in SECTIONS:
                self.header.assume_broken(node.keyword, node.span)
            else:
                checked = self.statements.check(node, [])
                self.body += checked
                may_have_ended |= any(statement.usage.may_end_run for statement in checked)
                name = node.name if isinstance(node, nodes.Binding | nodes.RoundStatement) else None
                if may_have_ended and name is not None and name.text in context.names:
                    context.hidden_from_decision.add(context.names[name.text])

    def _check_outline(self) -> None:
        """Reports what is missing or out of place, and gives absent sections their defaults."""
        top, report = self.script.statements, partial(self.context.report, Code.STRUCTURE)
        present = {node.keyword for node in top if isinstance(node, nodes.HeaderSection | nodes.Broken)}
        first, last = (top[0].span, top[-1].span) if top else (START, START)
        for section in SECTIONS:
            if section in present:
                continue
            if section == "claim" or (self.script.diagnostics and section == "given"):
                self.header.assume_broken(section, first)
            else:
                self.header.declare(nodes.HeaderSection(first, section, nodes.Record(first, ())))
        if self.script.diagnostics:
            return
        if not top or not isinstance(top[0], nodes.Title):
            report(first, "A script starts with `test NAME`.", "Add a line such as `test my_test`.")
        if "claim" not in present:
            hint = "Add `claim { n = 200, epsilon = 0.5, delta = 0.1, alpha = 0.05 }`."
            report(first._replace(end_column=first.column), "The script makes no claim.", hint)
        if not any(isinstance(node, nodes.Certify) for node in top):
            end = Span(last.end_line, last.end_column, last.end_line, last.end_column)
            report(end, "The script has no decision.", "End it with `certify when e.rejects`.")
        for position, node in enumerate(top):
            if isinstance(node, nodes.Title) and position > 0:
                report(node.span, "`test` comes first, and once.", "One file is one test.")
            if isinstance(node, nodes.Certify) and position < len(top) - 1:
                hint = "Join several conditions with `or` or `and`."
                report(node.span, "`certify` comes last, and once.", hint)

    def result(self) -> Checked:
        context, header = self.context, self.header
        claim = None if context.diagnostics else header.claim()
        diagnostics = sorted(context.diagnostics.values(), key=lambda found: found.span)
        values = {name: found.value for name, found in header.values.items()}
        program = None if claim is None else self._program(claim, values)
        return Checked(program, tuple(diagnostics), context.references, values, tuple(header.missing))

    def _program(self, claim: Claim, values: dict[str, Any]) -> ir.Program:
        header, title = self.header, self.script.statements[0]
        assert isinstance(title, nodes.Title)
        pools = ("given.labeled", "given.unlabeled") if claim.scope.draws_rows else ("n", "given.holdout")
        others = ("given.x_space", "given.y_space", "given.models", "budget.train", "budget.eval")
        return ir.Program(
            name=title.name.text,
            claim=claim,
            resources=ir.Resources(*(values[name] for name in (*pools, *others))),
            values=values,
            evidence=tuple(self.context.evidence.values()),
            expectations=tuple(header.expectations),
            externs=header.externs,
            body=ir.Block(title.span, tuple(self.body), ()),
            decision=self.decision,
            slots=self.context.slots,
            lines=self.script.lines,
        )
