"""Walks a program once, on descriptions of values."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Collection, Hashable
from contextlib import suppress
from functools import partial
from typing import Any

from attrs import evolve

from bbdsl import limits
from bbdsl.checker import program as ir
from bbdsl.checker.evaluator import widened
from bbdsl.diagnostics import Code, Diagnostic, Span
from bbdsl.proof.flow import arithmetic, loops, rules, search, selections, sequences
from bbdsl.proof.flow.comparisons import Comparisons
from bbdsl.proof.flow.events import Branch, Event, Halt, Spend
from bbdsl.proof.flow.footprint import NOTHING, Addresses, Footprint
from bbdsl.proof.flow.generalisation import of_constant, unknown
from bbdsl.proof.flow.hoisting import hoisted
from bbdsl.proof.flow.linear import ONE, ZERO, Linear, Symbol, next_serial
from bbdsl.proof.flow.merging import merged
from bbdsl.proof.flow.trials import FULL_WEIGHT, Guard, Trials
from bbdsl.proof.flow.values import (
    Fit,
    Items,
    Many,
    Number,
    Selection,
    Tally,
    Trigger,
    Value,
    known_number,
)

Unrolling = Callable[[int, ir.Usage], bool]
_ALWAYS = (Trigger(ZERO),)


class TooComplex(Exception):
    pass


class _SurelyEnded(Exception):
    """No run gets past this stop rule."""


class Walker:
    """`unrolls` says which loops of known length to follow one by one. The rest are summarised."""

    def __init__(self, program: ir.Program, unrolls: Unrolling, doubts: Collection[object]) -> None:
        self.program, self.unrolls = program, unrolls
        # What an earlier walk could not clear: evidence, and perhaps the class Comparisons.
        self._doubts = doubts
        self._confirmed: set[object] = set()
        self.addresses = Addresses()
        self.trials, self.comparisons = Trials(self.addresses), Comparisons()
        self.values: dict[ir.Variable, Value] = {
            declared.variable: Tally(declaration=declared, made=known_number(0))
            for declared in program.evidence
        }
        self.guards: list[Guard] = []
        self.events: list[Event] = []
        # Each observation, with its flaw if it has one, and whether its mean is exactly δ*.
        self.observations: list[tuple[ir.Observe, Diagnostic | None, bool]] = []
        self.failures: list[Diagnostic] = []
        self.pools_taken: dict[str, Span] = {}
        self.pools_read: dict[str, tuple[Span, bool]] = {}
        self.measures: dict[frozenset[int], Linear] = {}
        self.constant_seeds: set[float] = set()
        # Whether following more loops one by one might sharpen the cost or the validity budget.
        self.is_loose = False
        # The counters of the summarised loops around the statement at hand.
        self.summarising: list[Symbol] = []
        self.deciding = False
        self._at_exit: dict[ir.Variable, Value] = {}
        self._last_at_exit: dict[ir.Variable, Value] = {}
        self._constants: dict[ir.Constant, Value] = {}
        self._hoisted: dict[ir.If, ir.Block | None] = {}
        self._effort, self._deadline = 0, time.thread_time() + limits.FLOW_SECONDS

    def decision(self) -> Number:
        """Walks the body, then evaluates the decision on all that the variables may be where a run ends."""
        with suppress(_SurelyEnded):
            self.block(self.program.body)
            self.may_end(Halt(_ALWAYS))
        self.values, self.deciding = self._at_exit, True
        return self.number(self.program.decision)

    def spend_effort(self, amount: int) -> None:
        self._effort += amount
        # Steps decide. The clock is a backstop against work that they undercount.
        if self._effort > limits.FLOW_STEPS or time.thread_time() > self._deadline:
            raise TooComplex

    @property
    def is_futile(self) -> bool:
        """Whether this closer walk has confirmed every doubt that it set out to clear."""
        confirmed = self._confirmed | {Comparisons} if self.comparisons.flaw else self._confirmed
        return bool(self._doubts) and not self.summarising and confirmed.issuperset(self._doubts)

    def may_end(self, event: Event) -> None:
        self.events.append(event)
        if isinstance(event, Spend):
            self.is_loose |= any(self._varies_with_loop(amount) for amount in event.amounts.values())
        for variable in self.program.decision.usage.reads:
            value = self.values[variable]
            if value is not self._last_at_exit.get(variable):
                self._last_at_exit[variable] = value
                earlier = self._at_exit.get(variable, value)
                self._at_exit[variable] = merged(
                    arithmetic.flag(), earlier, value, variable.type, variable.span
                )

    def _varies_with_loop(self, amount: Linear) -> bool:
        return any(amount.high == math.inf or amount.coefficient(counter) for counter in self.summarising)

    def fails_if_reached(self, node: ir.Node, cause: str) -> None:
        hint = "A run that gets here ends in an error, and certifies nothing."
        self.failures.append(Diagnostic(Code.FAILS_IF_REACHED, node.span, cause, hint))

    # Statements

    def block(self, block: ir.Block) -> None:
        for statement in block.statements:
            self.statement(statement)
        for variable in block.locals:
            self.values.pop(variable, None)

    def statement(self, node: ir.Statement) -> None:
        self.spend_effort(1)
        match node:
            case ir.Assign():
                self.values[node.variable] = self.value(node.value)
            case ir.Observe():
                self._observe(node, self.value(node.value))
            case ir.Stop():
                self._stop(self.number(node.condition))
            case ir.If():
                self._if(node)
            case ir.Repeat():
                count = self.number(node.count) if node.count else None
                loops.repeat(self, node.span, count, node.body.usage, lambda _: self.block(node.body))
            case ir.For():
                loops.for_each(
                    self,
                    node.span,
                    node.variable,
                    self.value(node.source),
                    node.usage,
                    lambda: self.block(node.body),
                )

    def _stop(self, condition: Number) -> None:
        if condition.known is not False:
            self.may_end(Halt(_ALWAYS if condition.known else condition.triggers))
        if not self.guards and (condition.known or any(trigger.fires for trigger in condition.triggers)):
            raise _SurelyEnded

    def _observe(self, node: ir.Observe, value: Value) -> None:
        tally, is_tight = self.values[node.evidence.variable], False
        assert isinstance(tally, Tally)
        self.spend_effort(len(tally.taint.ranges) // 16)
        past = Footprint.union(tally.taint, value.reach, *(taint for taint, _ in self.guards))
        if isinstance(value, Number):
            flaw = self.trials.flaw(node, value, tally, self.guards)
            if value.share is not None:
                past |= value.share.support
                is_tight = value.share.tight and value.share.weight.high <= 2 - FULL_WEIGHT
        else:
            flaw = search.flaw(self.trials, node, value, tally, self.guards)
        self.observations.append((node, flaw, is_tight))
        if flaw is not None and not self.summarising:
            self._confirmed.add(node.evidence)
        made = tally.made
        made = Number(
            form=made.form + ONE, taint=made.taint, known=None if made.known is None else made.known + 1
        )
        self.values[node.evidence.variable] = evolve(tally, made=made, taint=past)
        self.events.append(Spend({node.evidence: ONE}))

    def _if(self, node: ir.If) -> None:
        if node not in self._hoisted:
            self._hoisted[node] = hoisted(node)
        if (rewritten := self._hoisted[node]) is not None:
            return self.block(rewritten)
        condition = self.number(node.condition)
        before = {variable: self.values[variable] for variable in node.usage.writes}

        def side(block: ir.Block) -> dict[ir.Variable, Value]:
            self.values.update(before)
            self.block(block)
            return {variable: self.values[variable] for variable in before}

        if condition.known is not None:
            self.values.update(side(node.then if condition.known else node.otherwise))
            return None
        then, otherwise = self._both(
            condition, node.condition.span, lambda: side(node.then), lambda: side(node.otherwise)
        )
        for variable in before:
            self.values[variable] = merged(
                condition, then[variable], otherwise[variable], variable.type, node.span
            )
        return None

    def _both(self, condition: Number, span: Span, *sides: Callable[[], Any]) -> list[Any]:
        outer, results, outlines = self.events, [], []
        self.guards.append((condition.taint, span))
        for side in sides:
            self.events = []
            results.append(side())
            outlines.append(self.events)
        self.guards.pop()
        self.events = outer
        if any(outlines):
            outer.append(Branch((outlines[0], outlines[1])))
        for outline, triggers in zip(outlines, (condition.triggers, condition.counter_triggers), strict=True):
            outer += [Halt(triggers)] * (Halt(_ALWAYS) in outline)
        return results

    # Expressions

    def number(self, node: ir.Expression) -> Number:
        value = self.value(node)
        assert isinstance(value, Number)
        return value

    def value(self, node: ir.Expression) -> Value:
        match node:
            case ir.Load():
                return self.values[node.variable]
            case ir.Constant():
                if node not in self._constants:
                    self._constants[node] = of_constant(node.value)
                return self._constants[node]
            case ir.Call():
                return self._paid(rules.apply(self, node, [self.value(part) for part in node.arguments]))
            case ir.Widen():
                return _widened(self.value(node.operand))
            case ir.Round():
                return self._round(node)
            case ir.Choice():
                condition = self.number(node.condition)
                return self._choose(
                    node, condition, lambda: self.value(node.then), lambda: self.value(node.otherwise)
                )
            case ir.Logic():
                return self._logic(node)
            case ir.ListOf():
                return self._paid(Items(items=tuple(self.value(item) for item in node.items)))
            case ir.Comprehension():
                return self._comprehension(node)
            case ir.Let():
                self.spend_effort(1 + len(node.bindings))
                for variable, bound in node.bindings:
                    self.values[variable] = self.value(bound)
                return self.value(node.body)
        assert isinstance(node, ir.ExternCall)
        taint = rules.reach([self.value(argument) for argument in node.arguments])
        self.trials.reads.append((taint, node.span))
        return unknown(node.type, taint, node.span)

    def _paid(self, value: Value) -> Value:
        """Charges for a value that is long to walk."""
        nested = value.nested_size if isinstance(value, Items) else 0
        self.spend_effort(len(value.taint.ranges) // 16 + nested)
        return value

    def _choose(self, node: ir.Expression, condition: Number, *sides: Callable[[], Value]) -> Value:
        if condition.known is not None:
            return sides[not condition.known]()
        then, otherwise = self._both(condition, node.span, *sides)
        self.spend_effort(sum(map(len, condition.backing)) // 4)
        return merged(condition, then, otherwise, node.type, node.span)

    def _logic(self, node: ir.Logic) -> Value:
        result = self.number(node.operands[0])
        for operand in node.operands[1:]:
            rest, settled = partial(self.value, operand), known_number(node.operator == "or")
            sides = (lambda settled=settled: settled, rest)
            chosen = self._choose(node, result, *(sides if node.operator == "or" else sides[::-1]))
            assert isinstance(chosen, Number)
            result = chosen
        return result

    def _comprehension(self, node: ir.Comprehension) -> Value:
        source, built = self.value(node.source), ir.Variable("", -1, node.type, node.span)
        self.values[built] = Items(items=())

        def add_one() -> None:
            item = Items(items=(self.value(node.element),))
            so_far: Any = self.values[built]
            self.spend_effort(int(so_far.length.low) // 256 if isinstance(so_far, Items) else 0)
            self.values[built] = sequences.joined(so_far, item, node.span)

        loops.for_each(
            self, node.span, node.variable, source, evolve(node.usage, writes=frozenset([built])), add_one
        )
        return self._paid(self.values.pop(built))

    def _round(self, node: ir.Round) -> Value:
        parts: dict[str, Any] = {}
        for name, part in node.parts.items():
            parts[name] = self.value(part)
            if name == "stop":
                self._stop(parts[name])
        data: Selection = parts["data"]
        seed: Number = parts["seed"]
        points: Selection = parts.get("eval") or selections.foreign(
            ZERO, NOTHING, node.span, "there are none"
        )
        amounts: dict[Hashable, Linear] = {"fits": ONE, "train": data.length, "eval": points.length}
        if data.length.low <= self.program.claim.n <= data.length.high:
            amounts["full_fits"] = ONE
            if seed.seed:
                for draw in seed.seed.draws:
                    draw.counted[0] = True
            elif seed.known is not None:
                self.constant_seeds.add(seed.known)
            else:
                amounts["seeds"] = ONE
        self.may_end(Spend(amounts))
        self.spend_effort(len(data.pieces) + len(points.pieces))
        spans = {name: part.span for name, part in node.parts.items()}
        if isinstance(written := node.parts["seed"], ir.Constant) and written.origin:
            spans["seed origin"] = written.origin
        return Fit(identity=next_serial(), data=data, seed=seed, points=points, spans=spans)


def _widened(value: Value) -> Value:
    if isinstance(value, Items):
        return Items(items=tuple(map(_widened, value.items)), taint=value.taint)
    if isinstance(value, Many):
        return evolve(value, known=None, progression=None)
    if isinstance(value, Number) and value.known is not None:
        # An int past the range of a real fails the run.
        with suppress(OverflowError):
            return known_number(widened(value.known), value.taint)
        return Number(form=Linear.unknown(), taint=value.taint)
    return value
