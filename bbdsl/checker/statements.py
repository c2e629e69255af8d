"""Checks the body's statements."""

from __future__ import annotations

from bbdsl import limits
from bbdsl.checker import branches, calls, names
from bbdsl.checker import program as ir
from bbdsl.checker.context import DEEPEST, Meaning, describe, invalid, is_invalid
from bbdsl.checker.evaluator import too_many_steps
from bbdsl.checker.expressions import Expressions
from bbdsl.diagnostics import Code, Label
from bbdsl.prelude import numbers, types
from bbdsl.syntax import nodes


class Statements:
    def __init__(self, expressions: Expressions) -> None:
        self.expressions = expressions
        self.context = expressions.context

    def check(self, node: nodes.Statement, bound: list[ir.Variable]) -> list[ir.Statement]:
        """What is left of the statement to run. Adds what it binds to `bound`."""
        context = self.context
        if isinstance(node, nodes.If):
            checked = self._if(node, bound)
        else:
            checked = list(filter(None, [self._single(node, bound)]))
        # A statement that vanished unseen would let the analyzer prove some other script.
        assert checked or context.diagnostics or context.widened or isinstance(node, nodes.Binding)
        if any(statement.usage.depth > DEEPEST for statement in checked):
            context.too_deep(node.span)
            return []
        return checked

    def _single(self, node: nodes.Statement, bound: list[ir.Variable]) -> ir.Statement | None:
        context, expressions, span = self.context, self.expressions, node.span
        match node:
            case nodes.Binding():
                return self._binding(node, bound)
            case nodes.Assignment():
                return self._assignment(node)
            case nodes.RoundStatement(name=name):
                value = expressions.check(node.round)
                type_ = value.type
                bound.append(
                    context.bind(name, "round", type_) if name else context.variable("", type_, span)
                )
                return ir.Assign(span, bound[-1], value)
            case nodes.Repeat():
                return self._repeat(node)
            case nodes.For():
                source = expressions.iterable(node.source)
                with context.scope():
                    variable = context.bind(node.name, "loop variable", source.type.element or types.UNKNOWN)
                    return ir.For(span, variable, source, self._block(node.body))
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
                message = "A declaration cannot stand inside a block."
                context.report(Code.STRUCTURE, span, message, "Move it to the top level.")
        return None

    def _block(self, node: nodes.Block) -> ir.Block:
        bound: list[ir.Variable] = []
        checked: list[ir.Statement] = []
        with self.context.scope(), self.context.setting(depth=self.context.depth + 1):
            for statement in node.statements:
                checked += self.check(statement, bound)
        return ir.Block(node.span, tuple(checked), tuple(bound))

    def _if(self, node: nodes.If, bound: list[ir.Variable]) -> list[ir.Statement]:
        span, conditions = node.span, self.expressions.in_turn(node.conditions, "The condition")
        blocks = [self._block(block) for block in (*node.blocks, node.otherwise or nodes.Block(span, ()))]

        def fork(condition: ir.Expression, then: ir.Block, otherwise: ir.Block) -> ir.Block:
            return ir.Block(span, (ir.If(span, condition, then, otherwise),), ())

        bindings, tree = branches.arrange(self.context, span, conditions, blocks, fork)
        bound += [variable for variable, _ in bindings]
        return [*(ir.Assign(span, variable, value) for variable, value in bindings), *tree.statements]

    def _binding(self, node: nodes.Binding, bound: list[ir.Variable]) -> ir.Statement | None:
        context, value = self.context, self.expressions.check(node.value)
        if not node.mutable and isinstance(value, ir.Constant | ir.Invalid):
            context.declare(node.name, Meaning(node.name.span, "let", value))
            return None
        type_ = value.type
        if node.mutable:
            type_ = types.join(type_, context.variable_types.get(node.name.span, type_)) or type_
        bound.append(context.bind(node.name, "var" if node.mutable else "let", type_))
        return ir.Assign(node.span, bound[-1], context.coerce(value, type_, ""))

    def _assignment(self, node: nodes.Assignment) -> ir.Statement | None:
        context, name = self.context, node.name.text
        entry, value = names.lookup(context, node.name), self.expressions.check(node.value)
        if entry is None or entry.what == "broken":
            return None
        if entry.what != "var":
            hint = (
                "Declare it with `var`." if entry.what == "let" else "Copy it into a `var` of another name."
            )
            declared = Label(entry.span, "declared here")
            context.report(Code.NOT_MUTABLE, node.name.span, f"`{name}` cannot change.", hint, declared)
            return None
        if not isinstance(entry.value, ir.Load):
            return None
        variable = entry.value.variable
        if node.operator == "+=":
            value = calls.apply(context, numbers.add, [variable.load(node.name.span), value], node.span)
        if is_invalid(value, entry.value):
            return None
        known = context.variable_types.get(entry.span, variable.type)
        wider = types.join(known, value.type)
        # A list that holds itself would otherwise deepen with every pass.
        deepens = wider and wider.depth > max(known.depth, 4) and variable in value.usage.reads
        if wider and not deepens and not types.fits(value.type, variable.type):
            context.variable_types[entry.span], context.widened = wider, True
            return None
        value = context.coerce(value, variable.type, f"The new value of `{name}`")
        return ir.Assign(node.span, variable, value)

    def _observe(self, node: nodes.Observe) -> ir.Statement | None:
        context, value = self.context, self.expressions.check(node.value)
        entry = names.lookup(context, node.evidence)
        evidence = entry.evidence if entry else None
        stake = self._stake(node, evidence)
        if evidence and evidence.kind.searches:
            wanted = types.ROWS if value.type in (types.ROWS, types.POINTS) else types.list_of(types.BOOL)
            return ir.Observe(node.span, evidence, context.coerce(value, wanted, "What a search observes"))
        if value.type != types.BOOL:
            value = context.coerce(value, types.REAL, "An observation")
        if isinstance(value, ir.Constant) and not 0 <= value.value <= 1:
            message, hint = "An observation is a number from 0 to 1.", "Observe `unstable(full, reduced)`."
            context.out_of_range(value.span, message, hint)
        if evidence:
            return ir.Observe(node.span, evidence, value, stake)
        if entry is not None and (entry.function or not is_invalid(entry.value)):
            found = "a function" if entry.function else describe(entry.value.type)
            if entry.value.type == types.EVIDENCE:
                found = "a copy, which would not change the original"
            message = f"`into` needs the name of declared evidence, but this is {found}."
            hint = "Name what an `evidence` line declares, as in `evidence e = binomial(100, alpha)`."
            context.mismatch(node.evidence.span, message, hint)
        return None

    def _stake(self, node: nodes.Observe, evidence: ir.EvidenceDeclaration | None) -> ir.Expression | None:
        stake = self.expressions.expect(node.stake, types.REAL, "A stake") if node.stake else None
        if evidence is None or evidence.kind.takes_stake == (stake is not None):
            return stake
        name, kind = evidence.variable.name, evidence.kind.word
        if stake is None:
            message = f"`{kind}` evidence needs a stake with each observation."
            hint = f"Write `into {name} stake 1`, or declare `betting`, which chooses its own stakes."
        else:
            message = f"`{kind}` evidence takes no stake."
            hint = f"Declare `evidence {name} = staked(...)`, or leave the stake out."
        declared = Label(evidence.variable.span, "declared here")
        return self.context.mismatch(node.span, message, hint, declared)

    def _repeat(self, node: nodes.Repeat) -> ir.Repeat:
        count = None
        if node.count is not None:
            count = self.expressions.expect(node.count, types.INT, "The number of repeats")
            calls.check_count(self.context, count, "The number of repeats")
        loop = ir.Repeat(node.span, count, self._block(node.body))
        if not loop.usage.may_end_run and _sure_steps(loop) > limits.STEPS_WITHOUT_A_ROUND:
            self.context.report(Code.LIMIT, loop.span, str(too_many_steps()), "Repeat fewer times.")
        return loop

    def _broken(self, node: nodes.Broken) -> None:
        if node.name is not None:
            self.context.names[node.name.text] = Meaning(node.span, "broken", invalid(node.span))
        for part in node.blocks:
            if isinstance(part, nodes.If):
                self._if(part, [])
            else:
                self._block(part)


def _sure_steps(statement: ir.Statement) -> float:
    if not (isinstance(statement, ir.Repeat) and isinstance(statement.count, ir.Constant)):
        return 0
    return min(statement.count.value, 10**30) * (1 + sum(map(_sure_steps, statement.body.statements)))
