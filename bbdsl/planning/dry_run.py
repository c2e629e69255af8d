"""Estimates a script's power by running its rules with no rows and no fits.

Whatever handles rows or rounds is left out, and each comparison gives a share that is chosen here. The
evidence, the stakes, the stop rules and the decision are the script's own.
"""

from __future__ import annotations

import itertools
import math
import random
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import suppress
from statistics import fmean
from typing import NamedTuple

from attrs import frozen

from bbdsl.checker import program as ir
from bbdsl.checker.evaluator import Compiled, Evaluator, Frame, Meter
from bbdsl.errors import EvaluationError
from bbdsl.prelude import Effect, rounds, types
from bbdsl.stats.design import all_or_nothing_runs, margin_of

_OF_FITS = {kind.name for kind in (types.ROWS, types.POINTS, types.ROUND, types.CHANGE, types.MODEL)}
# Work is counted in the meter's steps, of under a microsecond each.
_STEPS_AN_OBSERVATION = 10
_USUAL_STEPS, _MOST_STEPS = 180_000, 1_000_000
_FEWEST_RUNS, _MOST_RUNS = 25, 400
_LONGEST_RUN = 20_000


@frozen
class PowerRange:
    """The chance to certify, for the two kinds of algorithm that have the same δ* and differ most.

    For one, every trial shows exactly δ*. For the other, each block of rows or each change is wholly stable
    or wholly unstable. `margin` is two standard errors of the simulation.
    """

    steady: float
    all_or_nothing: float
    margin: float
    # The mean number of blocks, or of changes, that a run uses.
    steady_blocks: float = 0.0
    all_or_nothing_blocks: float = 0.0

    @property
    def best(self) -> float:
        return max(self.steady, self.all_or_nothing)

    @property
    def worst(self) -> float:
        return min(self.steady, self.all_or_nothing)


class _Outcome(NamedTuple):
    certified: bool
    blocks: int
    steps: int


class _NeedsFits(Exception):
    """This part of the script has no value without rows or rounds."""


class _Ended(Exception):
    pass


def estimate_power(
    program: ir.Program, most: Mapping[Hashable, float], at: float, effort: float = 1
) -> PowerRange | None:
    """`most` is the prover's bound on the fits and on each evidence's observations.

    An `effort` of 1 takes about a tenth of a second. The answer is
    None where a stake, the decision or the choice of evidence looks at more than the shares that moved, or
    where a run is too long to follow.
    """
    observed = (declared for declared in program.evidence if most[declared])
    fewest = [each.kind.fewest(each.trials, each.level, program.claim.delta) or 0 for each in observed]
    if min(fewest, default=0) > _LONGEST_RUN:
        return None
    try:
        return _estimate(_DryRun(program, most, at), at, effort)
    except (_NeedsFits, EvaluationError):
        return None


def certifies_if_steady(program: ir.Program, most: Mapping[Hashable, float], at: float) -> bool:
    """Whether the script is known to certify where every trial shows exactly δ*."""
    try:
        return _DryRun(program, most, at).run(itertools.repeat(at)).certified
    except (_NeedsFits, EvaluationError):
        return False


def _estimate(script: _DryRun, at: float, effort: float) -> PowerRange:
    def erratic_runs(runs: int, seed: int) -> list[_Outcome]:
        return [script.run(blocks) for blocks in all_or_nothing_runs(script.most_blocks, at, runs, seed)]

    steady = [script.run(itertools.repeat(at))]
    if at == 0 and not script.has_tossed:
        power, blocks = float(steady[0].certified), steady[0].blocks
        return PowerRange(power, power, 0.0, blocks, blocks)
    erratic = erratic_runs(min(_FEWEST_RUNS, 2 + _MOST_STEPS // (1 + steady[0].steps)), 0)
    affordable = int(effort * _USUAL_STEPS / (1 + fmean(outcome.steps for outcome in erratic)))
    if (more := min(affordable, _MOST_RUNS) - len(erratic)) >= _FEWEST_RUNS / 2:
        erratic += erratic_runs(more, 1)
    # Once its shares are rounded, a steady algorithm looks like any other.
    if script.rounds_shares:
        steady = erratic
    return PowerRange(
        steady=fmean(outcome.certified for outcome in steady),
        all_or_nothing=fmean(outcome.certified for outcome in erratic),
        margin=margin_of([outcome.certified for outcome in erratic]),
        steady_blocks=fmean(outcome.blocks for outcome in steady),
        all_or_nothing_blocks=fmean(outcome.blocks for outcome in erratic),
    )


class _DryRun(Evaluator):
    """It is its own host, which offers coins and seeds alone."""

    def __init__(self, program: ir.Program, most: Mapping[Hashable, float], at: float) -> None:
        super().__init__(self, Meter())
        self._program, self._most, self._at = program, most, at
        self._random = random.Random(0)
        self._starts_block = Effect.DRAWS_ROWS if program.claim.scope.draws_rows else Effect.DRAWS_CHANGE
        planned = max((most[declared] for declared in program.evidence), default=most["fits"] / 2)
        self.most_blocks = int(min(planned, _LONGEST_RUN))
        # A table's trials share one full fit. For the population, each has its own.
        self._most_comparisons = most["fits"] / 2 if program.claim.scope.draws_rows else most["fits"] - 1
        self.has_tossed = any(each.kind is not each.kind.without_coin() for each in program.evidence)
        self._has_observed_a_share = False
        self._shares: Iterator[float] = iter(())
        self._share: float | None = None
        self._blocks = 0
        # Variables that have no value here, and those that stand for the share because they are observed.
        self._left_out: set[ir.Variable] = set()
        self._observed: set[ir.Variable] = set()
        self._body = self._compile_body()
        self._decision = self.expression(program.decision)

    def run(self, shares: Iterator[float]) -> _Outcome:
        self._shares, self._share, self._blocks, self.meter.steps = shares, None, 0, 0
        frame: Frame = [None] * (self._program.slots + 1)
        for declared in self._program.evidence:
            frame[declared.variable.slot] = declared.kind.start(
                declared.trials, declared.level, self._program.claim.delta, self._random.random()
            )
        with suppress(_Ended):
            self._body(frame)
        return _Outcome(bool(self._decision(frame)), self._blocks, self.meter.steps)

    @property
    def rounds_shares(self) -> bool:
        """Whether, in the runs so far, coins have turned every share into 0 or 1."""
        return self.has_tossed and not self._has_observed_a_share

    def uniform(self) -> float:
        return self._random.random()

    def coin(self, chance: float) -> bool:
        self.has_tossed = True
        return self._random.random() < chance

    def expression(self, node: ir.Expression) -> Compiled:
        if isinstance(node, ir.Call) and node.builtin is rounds.unstable:
            return self._current_share
        is_left_out = isinstance(node, ir.Load) and node.variable in self._left_out
        if is_left_out or node.type.innermost.name in _OF_FITS or isinstance(node, ir.ExternCall):
            raise _NeedsFits
        return super().expression(node)

    def _compile_body(self) -> Compiled:
        """Again and again, since what is left out late in a loop is missing early in its next turn."""
        while True:
            before = (set(self._left_out), set(self._observed))
            try:
                body = self._block(self._program.body)
            except _NeedsFits:
                if self._observed == before[1]:
                    raise
            else:
                if (self._left_out, self._observed) == before:
                    return body
            if self._observed != before[1]:
                self._left_out.clear()

    def _block(self, node: ir.Block) -> Compiled:
        steps = [step for statement in node.statements for step in self._steps(statement)]

        def block(frame: Frame) -> None:
            for step in steps:
                step(frame)

        return block

    def _steps(self, node: ir.Statement) -> list[Compiled]:
        steps: list[Compiled] = []
        try:
            steps.append(self._statement(node))
        except _NeedsFits:
            if node.usage.observes:
                raise
            self._left_out |= node.usage.writes
            if isinstance(node, ir.Assign) and isinstance(node.value, ir.Round) and node.usage.stops:
                rule = node.value.parts.get("stop")
                steps += self._steps(ir.Stop(rule.span, rule)) if rule else []
        if isinstance(node, ir.Assign | ir.Observe):
            if self._starts_block in node.usage.effects:
                steps.insert(0, self._start_block)
            elif Effect.TAKES_CHANGE in node.usage.effects:
                steps.insert(0, self._take_change)
        return steps

    def _statement(self, node: ir.Statement) -> Compiled:
        match node:
            case ir.Assign():
                slot = node.variable.slot
                stands_for_share = node.variable in self._observed
                value = self._or_share(node.value) if stands_for_share else self.expression(node.value)
                return lambda frame: frame.__setitem__(slot, value(frame))
            case ir.If():
                condition = self.expression(node.condition)
                then, otherwise = self._block(node.then), self._block(node.otherwise)
                return lambda frame: then(frame) if condition(frame) else otherwise(frame)
            case ir.Stop():
                rule = self.expression(node.condition)
                return lambda frame: _end() if rule(frame) else None
            case ir.Repeat():
                count = self.expression(node.count) if node.count else lambda frame: math.inf
                # The frame's last slot belongs to no variable.
                return self._loop(-1, lambda frame: _turns(count(frame)), node.body)
            case ir.For():
                return self._loop(node.variable.slot, self.expression(node.source), node.body)
            case ir.Observe():
                return self._observe(node)
        raise _NeedsFits

    def _loop(self, slot: int, source: Compiled, block: ir.Block) -> Compiled:
        (body, steps), spend = self.costed(self._block, block), self.meter.spend

        def loop(frame: Frame) -> None:
            for item in source(frame):
                frame[slot] = item
                spend(steps)
                body(frame)

        return loop

    def _observe(self, node: ir.Observe) -> Compiled:
        evidence, spend = node.evidence, self.meter.spend
        if evidence.kind.searches:
            raise _NeedsFits
        if isinstance(node.value, ir.Load) and node.value.variable in self._left_out:
            self._observed.add(node.value.variable)
        slot, value = evidence.variable.slot, self._or_share(node.value)
        stake = self.expression(node.stake) if node.stake else lambda frame: 0.0
        # The pools and budgets are not followed here, so this is where they end the run.
        last = self._most[evidence] if self._most[evidence] < evidence.trials else math.inf
        is_binary = evidence.kind.binary

        def observe(frame: Frame) -> None:
            spend(_STEPS_AN_OBSERVATION)
            share, state = min(1.0, max(0.0, float(value(frame)))), frame[slot]
            if state.count >= last:
                _end()
            if is_binary and 0 < share < 1:
                share = float(self.coin(share))
            self._has_observed_a_share |= 0 < share < 1
            frame[slot] = state.observe_staked(share, stake(frame))

        return observe

    def _or_share(self, node: ir.Expression) -> Compiled:
        """An observation that the script works out from predictions is taken to be the share that moved."""
        try:
            return self.expression(node)
        except _NeedsFits:
            return self._current_share

    def _start_block(self, frame: Frame) -> None:
        self._share = None

    def _take_change(self, frame: Frame) -> None:
        """A census sees every change once, so its mean is δ* itself."""
        self._count_block()
        self._share = self._at

    def _current_share(self, frame: Frame) -> float:
        if self._share is None:
            self._count_block()
            self._share = next(self._shares)
        return self._share

    def _count_block(self) -> None:
        if self._blocks >= self._most_comparisons:
            _end()
        self._blocks += 1


def _end() -> None:
    raise _Ended


def _turns(count: float) -> Iterable[None]:
    return itertools.repeat(None) if count > 10**18 else itertools.repeat(None, int(count))
