"""Compiles a program's statements to closures, and runs them one after another."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable

from attrs import evolve

from bbdsl.checker import program as ir
from bbdsl.checker.evaluator import Compiled, Evaluator, Frame, located
from bbdsl.errors import EvaluationError, FitError
from bbdsl.prelude import types
from bbdsl.prelude.lists import check_count, show
from bbdsl.rows import Rows
from bbdsl.runtime.externs import ExternFunction, Externs
from bbdsl.runtime.fits import NO_POINTS, Fit, RoundError
from bbdsl.runtime.host import RunHost
from bbdsl.runtime.ledger import End
from bbdsl.runtime.predictions import body_for_predictions, on_plain_values

# An average of shares may miss [0, 1] by this much.
_ROUNDING = 1e-9


class Interpreter(Evaluator):
    host: RunHost

    def __init__(self, host: RunHost, externs: Externs) -> None:
        super().__init__(host, host.meter)
        self.program, self._externs = host.program, externs
        parts = self.program.body, self.program.decision
        self._holds_predictions = any(part.usage.holds_predictions for part in parts)

    def run(self, frame: Frame) -> End:
        try:
            self.block(self.program.body)(frame)
        except End as end:
            return end.with_traceback(None)
        return End("end")

    def expression(self, node: ir.Expression) -> Compiled:
        if isinstance(node, ir.Round):
            return self._round(node)
        if isinstance(node, ir.ExternCall):
            extern = ExternFunction(self.program.externs[node.name], self._externs, self.host.reads)
            return _placed(self._apply(node, on_plain_values(extern), *node.arguments), node)
        if not isinstance(node, ir.Call):
            return super().expression(node)
        given = {argument.type.innermost for argument in node.arguments}
        if self._holds_predictions and given & {types.REAL, types.VALUE}:
            node = evolve(node, builtin=evolve(node.builtin, body=body_for_predictions(node.builtin)))
        return _placed(super().expression(node), node) if types.MODEL in given else super().expression(node)

    def _round(self, node: ir.Round) -> Compiled:
        parts = {
            name: self.statement(ir.Stop(part.span, part)) if name == "stop" else self.expression(part)
            for name, part in node.parts.items()
        }

        def run_round(frame: Frame) -> Fit:
            values = {name: part(frame) for name, part in parts.items()}
            points = values.get("eval", NO_POINTS)
            fit = self.host.start(node.span, values["data"], float(values["seed"]), points)
            self.started(fit)
            return fit

        return run_round

    def load(self, variable: ir.Variable) -> Compiled:
        return self.expression(ir.Load(variable.span, variable.type, variable))

    def started(self, fit: Fit) -> None:
        self.host.settle(fit)

    def block(self, node: ir.Block) -> Compiled:
        statements = [self.statement(statement) for statement in node.statements]
        slots = [variable.slot for variable in node.locals]

        def block(frame: Frame) -> None:
            for statement in statements:
                statement(frame)
            for slot in slots:
                frame[slot] = None

        return block

    def statement(self, node: ir.Statement) -> Compiled:
        match node:
            case ir.Assign():
                slot, value = node.variable.slot, self.expression(node.value)

                def assign(frame: Frame) -> None:
                    frame[slot] = value(frame)

                return assign
            case ir.If():
                condition = self.expression(node.condition)
                then, otherwise = self.block(node.then), self.block(node.otherwise)
                return lambda frame: then(frame) if condition(frame) else otherwise(frame)
            case ir.Stop():
                rule = self.expression(node.condition)

                def stop(frame: Frame) -> None:
                    if rule(frame):
                        raise End("stop_rule")

                return stop
            case ir.Repeat():
                count = self.expression(node.count) if node.count else lambda frame: math.inf
                # The frame's last slot belongs to no variable.
                return self._loop(node, -1, lambda frame: _turns(count(frame)))
            case ir.For():
                return self._loop(node, node.variable.slot, self.expression(node.source))
            case ir.Observe():
                return self._observe_in_search(node) if node.evidence.kind.searches else self._observe(node)
        raise TypeError(f"{type(node).__name__} is not a statement")

    def _loop(self, node: ir.Repeat | ir.For, slot: int, source: Compiled) -> Compiled:
        body, steps = self.costed(self.block, node.body)

        def loop(frame: Frame) -> None:
            try:
                for item in source(frame):
                    frame[slot] = item
                    self.meter.spend(steps)
                    body(frame)
            except EvaluationError as error:
                raise located(error, node.span) from error.__cause__
            frame[slot] = None

        return loop

    def _observe_in_search(self, node: ir.Observe) -> Compiled:
        host, evidence, spaces = self.host, node.evidence, self.program.resources
        value, current = self.expression(node.value), self.load(evidence.variable)

        def observe(frame: Frame) -> None:
            observed = value(frame)
            host.catch_up()
            state = current(frame)
            try:
                if isinstance(observed, Rows):
                    state = state.surveyed(host.reads.cells(observed, spaces.x_space, spaces.y_space))
                else:
                    before, state = state, state.observe(observed)
                    if host.details and not before.decided:
                        due = Rows.made(*before.case), Rows.made(before.points)
                        host.monitor.searched(evidence.variable.name, *due, observed, node.span.line)
            except EvaluationError as error:
                raise located(error, node.span) from None
            frame[evidence.variable.slot] = state

        return observe

    def _observe(self, node: ir.Observe) -> Compiled:
        host, evidence, name = self.host, node.evidence, node.evidence.variable.name
        value, current = self.expression(node.value), self.load(evidence.variable)
        staked = None if node.stake is None else self.expression(node.stake)

        def observe(frame: Frame) -> None:
            observed = _checked_observation(float(value(frame)), node)
            stake = None if staked is None else float(staked(frame))
            host.catch_up()
            state = current(frame)
            frame[evidence.variable.slot] = state.observe_staked(observed, stake or 0.0)
            if host.details:
                counted = state.count < evidence.trials
                host.recorder.observation(name, observed, stake, counted)
                if counted:
                    host.monitor.observed(name, observed, node.span.line, evidence.kind.lists_changes)

        return observe


def _turns(count: float) -> Iterable[object]:
    if count == math.inf:
        return itertools.repeat(None)
    check_count(count, "The number of repeats")
    return range(int(count))


def _checked_observation(value: float, node: ir.Observe) -> float:
    if not -_ROUNDING <= value <= 1 + _ROUNDING:
        raise located(EvaluationError(f"An observation must be from 0 to 1, not {show(value)}."), node.span)
    value = min(1.0, max(0.0, value))
    if node.evidence.kind.binary and value not in (0, 1):
        message = f"`{node.evidence.kind.word}` takes only 0 and 1, not {value!r}. Use `betting` for shares."
        raise located(EvaluationError(message), node.span)
    return value


def _placed(call: Compiled, node: ir.Expression) -> Compiled:
    """Gives a model's error the place in the script that asked the model."""

    def placed(frame: Frame) -> object:
        try:
            return call(frame)
        except RoundError:
            raise
        except FitError as error:
            raise located(EvaluationError(str(error)), node.span) from error.__cause__

    return placed
