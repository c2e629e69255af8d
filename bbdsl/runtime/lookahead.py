"""The interpreter for parallel runs. It starts rounds early and gives the results of a run in order.

Rounds join a queue as they start. A *quiet* statement (no round, no draw) that needs the result of one
joins the same queue with its inputs, and the variables that it writes become pending. Anything else
that needs a pending value waits for the queue. So the only guess ever made is that a queued stop rule
is false. If it proves true, the run goes back to that rule's state, and all later work is discarded.
"""

from __future__ import annotations

from collections import deque

from attrs import define

from bbdsl.checker import program as ir
from bbdsl.checker.evaluator import Compiled, Frame
from bbdsl.errors import RunError
from bbdsl.prelude import Effect
from bbdsl.runtime.externs import Externs
from bbdsl.runtime.fits import Fit, Used
from bbdsl.runtime.host import RunHost
from bbdsl.runtime.interpreter import Interpreter
from bbdsl.runtime.ledger import End

_LONGEST_QUEUE = 4_096


@define(eq=False)
class _Pending:
    value: object = None
    known: bool = False


@define(eq=False)
class _Deferred:
    statement: Compiled
    inputs: list[tuple[int, object]]
    outputs: list[tuple[int, _Pending]]
    used: Used


class Lookahead(Interpreter):
    def __init__(self, host: RunHost, externs: Externs) -> None:
        super().__init__(host, externs)
        program = host.program
        self._queue: deque[_Deferred | tuple[Fit, Used]] = deque()
        self._unsettled = 0
        self._compiling_quiet = self._behind = False
        self._scratch: Frame = [None] * (program.slots + 1)
        # Queued statements have a step count of their own, which starts anew as the meter does.
        self._steps, self._steps_since = 0, Used()
        self._final_reads = program.decision.usage.reads | {e.variable for e in program.evidence}
        host.catch_up = self._catch_up

    def run(self, frame: Frame) -> End:
        try:
            try:
                end = super().run(frame)
            except RunError:
                # An earlier stop or an earlier error comes first.
                self._catch_up()
                raise
            self._catch_up()
        except End as earlier:
            end = earlier
        return end

    def expression(self, node: ir.Expression) -> Compiled:
        if not isinstance(node, ir.Load):
            return super().expression(node)
        slot = node.variable.slot

        def load(frame: Frame) -> object:
            value = frame[slot]
            if type(value) is _Pending:
                while not value.known:
                    self._advance()
                value = frame[slot] = value.value
            return value

        return load

    def statement(self, node: ir.Statement) -> Compiled:
        usage = node.usage
        if self._compiling_quiet or not usage.is_quiet:
            return super().statement(node)
        self._compiling_quiet = True
        statement = super().statement(node)
        self._compiling_quiet = False
        reads_fits = Effect.INSPECTS in usage.effects and any(
            variable.type.innermost.name in ("round", "model") for variable in usage.reads
        )
        in_order = reads_fits or usage.observes
        # A variable that it may write keeps its value where it does not.
        touched = usage.reads | usage.writes
        needed = [variable.slot for variable in (usage.reads if isinstance(node, ir.Assign) else touched)]
        captured = list({*needed, *(variable.slot for variable in self._final_reads if usage.stops)})
        written, queue = [variable.slot for variable in usage.writes], self._queue

        def quiet(frame: Frame) -> None:
            if not queue or not (in_order or any(_is_unknown(frame[slot]) for slot in needed)):
                statement(frame)
                return
            inputs = [(slot, frame[slot]) for slot in captured]
            outputs = [(slot, _Pending()) for slot in written]
            for slot, pending in outputs:
                frame[slot] = pending
            queue.append(_Deferred(statement, inputs, outputs, self.host.ledger.used()))
            while len(queue) > _LONGEST_QUEUE:
                self._advance()

        return quiet

    def started(self, fit: Fit) -> None:
        self._queue.append((fit, self.host.ledger.used()))
        self._unsettled += 1
        while self._queue:
            head = self._queue[0]
            is_running = isinstance(head, tuple) and head[0].result is None
            if is_running and self._unsettled < self.host.backend.window():
                break
            self._advance()

    def _catch_up(self) -> None:
        while self._queue and not self._behind:
            self._advance()

    def _advance(self) -> None:
        """Settles the oldest entry."""
        entry = self._queue.popleft()
        try:
            if isinstance(entry, _Deferred):
                self._run_deferred(entry)
            else:
                self.host.backend.wait(entry[0])
                self.host.backend.settled(entry[0])
                self._unsettled -= 1
                self.host.settle(*entry)
        except BaseException:
            self._queue.clear()
            raise

    def _run_deferred(self, entry: _Deferred) -> None:
        frame, meter = self._scratch, self.meter
        for slot, value in entry.inputs:
            frame[slot] = value.value if type(value) is _Pending else value
        steps_ahead, meter.steps = meter.steps, self._steps if entry.used == self._steps_since else 0
        self._behind = True
        try:
            entry.statement(frame)
        except End as end:
            end.frame, end.used = frame, entry.used
            raise
        finally:
            self._behind = False
            self._steps, self._steps_since, meter.steps = meter.steps, entry.used, steps_ahead
        for slot, pending in entry.outputs:
            pending.value, pending.known, frame[slot] = frame[slot], True, None
        for slot, _ in entry.inputs:
            frame[slot] = None


def _is_unknown(value: object) -> bool:
    return type(value) is _Pending and not value.known
