"""Walks a program once, on descriptions of values."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from functools import partial
from typing import TypeVar

from attrs import evolve

from bbdsl.checker import program as ir
from bbdsl.diagnostics import Span
from bbdsl.diagnostics.flaws import Reason
from bbdsl.prelude import types
from bbdsl.proof.flow import loops, rules, search, selections, sequences
from bbdsl.proof.flow.events import Branch, Halt, Spend
from bbdsl.proof.flow.footprint import NOTHING, WHOLE_POOL, Footprint
from bbdsl.proof.flow.generalisation import of_constant, unknown
from bbdsl.proof.flow.hoisting import hoisted
from bbdsl.proof.flow.linear import ONE, ZERO, Linear, next_serial
from bbdsl.proof.flow.merging import merged
from bbdsl.proof.flow.premises import premise_of
from bbdsl.proof.flow.values import (
    FitValue,
    Items,
    List,
    Many,
    Number,
    Selection,
    Trigger,
    Value,
    known_number,
    reach,
)
from bbdsl.proof.flow.walk import ObservedTrial, Walk
from bbdsl.proof.idioms import as_assignment, as_extreme, as_reductions
from bbdsl.rows import TableFact

Result = TypeVar("Result")
Side = Callable[[], Value]

_ALWAYS = (Trigger(ZERO),)


class _SurelyEnded(Exception):
    """No run gets past this stop rule."""


class Walker(Walk):
    def decision(self) -> Number:
        """Walks the body, then evaluates the decision on all that the variables may be where a run ends."""
        with suppress(_SurelyEnded):
            self.block(self.program.body)
            self.may_end(Halt(_ALWAYS))
        self.values, self.deciding = self.at_exit, True
        return self.number(self.program.decision)

    # Statements

    def block(self, block: ir.Block) -> None:
        for statement in block.statements:
            self.statement(statement)
        for variable in block.locals:
            self.values.pop(variable, None)

    def statement(self, node: ir.Statement) -> None:
        self.spend_effort(1)
        match node:
            case ir.Assign() if node.value.type == types.BOOL:
                self.values[node.variable] = self._condition(node.value)
            case ir.Assign():
                self.values[node.variable] = self.value(node.value)
            case ir.Observe():
                value = self.value(node.value)
                self._observe(node, value, self.value(node.stake).reach if node.stake else NOTHING)
            case ir.Stop():
                self._stop(self.number(node.condition))
            case ir.If() if assignment := as_assignment(node):
                self.statement(assignment)
            case ir.If() if block := hoisted(node):
                self.block(block)
            case ir.If():
                self._if(node)
            case ir.Repeat():
                count = self.number(node.count) if node.count else None
                loops.repeat(self, node.span, count, node.body.usage, lambda _: self.block(node.body))
            case ir.For():
                self._for(node)

    def _for(self, node: ir.For) -> None:
        source, reduced = self.value(node.source), as_reductions(node)
        if reduced:
            starts_from_0 = all(self.values[variable].known == 0 for variable in reduced.real_sums)
            if starts_from_0 and isinstance(source, Many) and self._is_holdout(source):
                self.values[reduced.items] = source
                self.block(reduced.block)
                return
            # The exact analysis may still reduce this list, and must not take the result for a pair's.
            self.comparisons.other_distance_sites.update(reduced.calls)
        loops.for_each(self, node.span, node.variable, source, node.usage, lambda: self.block(node.body))

    def _stop(self, condition: Number) -> None:
        if condition.known is not False:
            self.may_end(Halt(_ALWAYS if condition.known else condition.triggers))
        is_sure = condition.known or any(trigger.fires for trigger in condition.triggers)
        if is_sure and not self.trials.guards:
            raise _SurelyEnded

    def _observe(self, node: ir.Observe, value: Value, stake: Footprint) -> None:
        tally, is_tight, support = self.tally(node.evidence), False, NOTHING
        self.spend_effort(len(tally.taint.ranges) // 16)
        past = Footprint.union(tally.taint, value.reach, stake, *(taint for taint, _ in self.trials.guards))
        if isinstance(value, Number):
            flaw = self.trials.flaw(node, value, stake, tally)
            if value.share is not None:
                support = value.share.support
                is_tight = value.is_whole_share
        else:
            flaw = search.flaw(self.trials, node, value, tally)
        drawn = Footprint.union(support, *self.summarising.values())
        premises = frozenset(filter(None, self.premises))
        self.taints_at_moment.setdefault(node.evidence, tally.taint)
        ahead, sharing = self._knowing(support, self.taints_at_moment), self._knowing(support, {})
        self.observations.append(ObservedTrial(node, flaw, is_tight, drawn, premises, ahead, sharing))
        if flaw is not None and not self.summarising:
            self.confirmed.add(node.evidence)
        known = None if tally.made.known is None else tally.made.known + 1
        made = Number(form=tally.made.form + ONE, taint=tally.made.taint, known=known)
        self.values[node.evidence.variable] = evolve(tally, made=made, taint=past | support)
        self.events.append(Spend({node.evidence: ONE}))

    def _knowing(
        self, support: Footprint, earlier: Mapping[ir.EvidenceDeclaration, Footprint]
    ) -> frozenset[ir.EvidenceDeclaration]:
        """The wealths that depend on these draws. `earlier` has taints to use for the present ones."""
        wealths = [each for each in self.program.evidence if each.kind.has_wealth]
        drawn = support | WHOLE_POOL
        return frozenset(each for each in wealths if earlier.get(each, self.tally(each).taint).meets(drawn))

    def _if(self, node: ir.If) -> None:
        condition = self._condition(node.condition)
        if condition.known is not None:
            self.block(node.then if condition.known else node.otherwise)
            return
        before = {variable: self.values[variable] for variable in node.usage.writes}

        def side(block: ir.Block) -> dict[ir.Variable, Value]:
            self.values.update(before)
            self.block(block)
            self.new_moment()
            return {variable: self.values[variable] for variable in before}

        self.new_moment()
        sides = partial(side, node.then), partial(side, node.otherwise)
        then, otherwise = self._both(condition, node.condition.span, *sides)
        for name in before:
            self.values[name] = merged(condition, then[name], otherwise[name], name.type, node.span)

    def _both(self, condition: Number, span: Span, *sides: Callable[[], Result]) -> list[Result]:
        outer, results, outlines = self.events, [], []
        self.trials.guards.append((condition.taint, span))
        premises = condition.premise, condition.premise and condition.premise.negated()
        for side, premise in zip(sides, premises, strict=True):
            self.events = []
            self.premises.append(premise)
            results.append(side())
            self.premises.pop()
            outlines.append(self.events)
        self.trials.guards.pop()
        self.events = outer
        if any(outlines):
            outer.append(Branch((outlines[0], outlines[1])))
        for outline, triggers in zip(outlines, (condition.triggers, condition.counter_triggers), strict=True):
            if Halt(_ALWAYS) in outline:
                outer.append(Halt(triggers))
        return results

    # Expressions

    def number(self, node: ir.Expression) -> Number:
        value = self.value(node)
        assert isinstance(value, Number)
        return value

    def _condition(self, node: ir.Expression) -> Number:
        """A bool, with its premise where the script has more than one evidence to share α out among."""
        number = self.number(node)
        if len(self.program.evidence) < 2 or number.known is not None or number.premise:
            return number
        premise = premise_of(node, self.fixed)
        if premise and self.deciding:
            premise = evolve(premise, only_for=self.decided_by)
        return evolve(number, premise=premise)

    def value(self, node: ir.Expression) -> Value:
        value = self._value(node)
        if isinstance(value, Number) and self.is_result.get(node, True):
            share = value.share
            self.is_result[node] = bool(share and share.weight.is_constant and share.weighs_one)
        return value

    def _value(self, node: ir.Expression) -> Value:
        match node:
            case ir.Load():
                return self.values[node.variable]
            case ir.Constant():
                if node not in self.constants:
                    self.constants[node] = of_constant(node.value)
                return self.constants[node]
            case ir.Call():
                return self._paid(rules.apply(self, node, [self.value(part) for part in node.arguments]))
            case ir.Widen():
                return _widened(self.value(node.operand))
            case ir.Round():
                return self._round(node)
            case ir.Choice():
                return self._choice(node)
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
        taint = reach(*map(self.value, node.arguments))
        self.trials.reads.append((taint, node.span))
        if any(
            part.type.holds_rows or part.type.innermost == types.MODEL for part in (node, *node.arguments)
        ):
            taint |= self.learns(tuple(TableFact), node.span)
        return unknown(node.type, taint, node.span)

    def _paid(self, value: Value) -> Value:
        """Charges for a value that is long to walk."""
        nested = value.nested_size if isinstance(value, Items) else 0
        self.spend_effort(len(value.taint.ranges) // 16 + nested)
        return value

    def _choice(self, node: ir.Choice) -> Value:
        if extreme := as_extreme(node):
            sides = [self.number(side) for side in extreme.arguments]
            # Unlike `max`, a branch hands on a prediction of several entries whole, and bounds just one.
            is_plain = all(side.wealth or side.low > -math.inf or side.high < math.inf for side in sides)
            if is_plain and not any(side.seed for side in sides):
                return self._paid(rules.apply(self, extreme, sides))
        condition = self._condition(node.condition)
        then, otherwise = partial(self.value, node.then), partial(self.value, node.otherwise)
        return self._choose(node, condition, then, otherwise)

    def _choose(self, node: ir.Expression, condition: Number, if_true: Side, if_false: Side) -> Value:
        if condition.known is not None:
            return if_true() if condition.known else if_false()
        then, otherwise = self._both(condition, node.span, if_true, if_false)
        self.spend_effort(sum(map(len, condition.alpha_cost)) // 4)
        return merged(condition, then, otherwise, node.type, node.span)

    def _logic(self, node: ir.Logic) -> Value:
        result = self._condition(node.operands[0])
        for operand in node.operands[1:]:
            rest, settled = partial(self._condition, operand), partial(known_number, node.operator == "or")
            if_true, if_false = (settled, rest) if node.operator == "or" else (rest, settled)
            chosen = self._choose(node, result, if_true, if_false)
            assert isinstance(chosen, Number)
            result = chosen
        return result

    def _comprehension(self, node: ir.Comprehension) -> Value:
        source, built = self.value(node.source), ir.Variable("", -1, node.type, node.span)
        if isinstance(source, Many) and self._is_holdout(source) and node.element.usage.is_quiet:
            return self._over_holdout(node, source)
        self.values[built] = Items(items=())

        def add_one() -> None:
            item = Items(items=(self.value(node.element),))
            so_far = self.values[built]
            assert isinstance(so_far, List)
            self.spend_effort(int(so_far.length.low) // 256 if isinstance(so_far, Items) else 0)
            self.values[built] = sequences.joined(so_far, item, node.span)

        usage = node.usage._replace(writes=frozenset([built]))
        loops.for_each(self, node.span, node.variable, source, usage, add_one)
        result = self.values.pop(built)
        # A summary of several verdicts or wealths does not say whose they are.
        reads_evidence = any(each.type.innermost == types.EVIDENCE for each in node.usage.reads)
        self.is_loose |= reads_evidence and isinstance(result, Many)
        return self._paid(result)

    def _is_holdout(self, source: Many) -> bool:
        """Whether the list has an item for each point of a fixed holdout, and can be walked all at once."""
        # In two nested walks, or with two lists of predictions, two points would be taken for the same.
        is_raw = source.probe is not None and source.probe.second is None
        is_simple = source.length.low >= 1 and not (is_raw or self.is_point_by_point)
        return not self.program.claim.scope.draws_rows and source.is_by_point and is_simple

    def _over_holdout(self, node: ir.Comprehension, source: Many) -> Value:
        """Maps the element over the whole list at once, as an operator would be."""
        self.values[node.variable] = sequences.point_by_point(source, node.variable.type, node.span)
        self.is_point_by_point = True
        item = self.value(node.element)
        self.is_point_by_point = False
        if isinstance(item, Number):
            is_own = item.if_moved and source.if_moved and item.if_moved.is_like(source.if_moved)
            item = evolve(item, probe=None, if_moved=item.if_moved if is_own else None)
        return sequences.list_of_each(item, source.length, source.taint, over_holdout=True)

    def _round(self, node: ir.Round) -> Value:
        parts: dict[str, Value] = {}
        for name, part in node.parts.items():
            if name == "stop":
                self._stop(self.number(part))
            else:
                parts[name] = self.value(part)
        data, seed = parts["data"], parts["seed"]
        points = parts.get("eval") or selections.foreign(ZERO, NOTHING, node.span, Reason.NO_ROWS)
        assert isinstance(data, Selection) and isinstance(seed, Number) and isinstance(points, Selection)
        amounts: dict[Hashable, Linear] = {"fits": ONE, "train": data.length, "eval": points.length}
        if data.length.low <= self.program.claim.n <= data.length.high:
            amounts["full_fits"] = ONE
            if seed.seed:
                for draw in seed.seed.draws:
                    draw.counted = True
            elif seed.known is not None:
                self.constant_seeds.add(seed.known)
            else:
                amounts["seeds"] = ONE
        self.may_end(Spend(amounts))
        self.spend_effort(len(data.pieces) + len(points.pieces))
        spans = {name: part.span for name, part in node.parts.items()}
        if isinstance(written := node.parts["seed"], ir.Constant) and written.origin:
            spans["seed origin"] = written.origin
        return FitValue(node=node, identity=next_serial(), data=data, seed=seed, points=points, spans=spans)


def _widened(value: Value) -> Value:
    if isinstance(value, Items):
        return Items(items=tuple(map(_widened, value.items)), taint=value.taint)
    if isinstance(value, Many):
        return evolve(value, known=None, progression=None)
    if isinstance(value, Number) and value.known is not None:
        # An int past the range of a real fails the run.
        with suppress(OverflowError):
            return known_number(float(value.known) if type(value.known) is int else value.known, value.taint)
        return Number(form=Linear.unknown(), taint=value.taint)
    return value
