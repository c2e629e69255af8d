"""Runs a program's statements on all its states, and adds up the paths that certify."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from fractions import Fraction
from functools import partial
from typing import TypeVar, cast

import numpy as np
from attrs import evolve, frozen

from bbdsl import limits
from bbdsl.checker import program as ir
from bbdsl.checker.evaluator import Meter
from bbdsl.diagnostics.flaws import Obstacle
from bbdsl.errors import EvaluationError, LimitError
from bbdsl.proof.exact.expressions import (
    Disagree,
    Ended,
    Evaluation,
    ExactSetup,
    NeedsOutcome,
    needed,
    unknowable,
)
from bbdsl.proof.exact.operations import as_real, is_number
from bbdsl.proof.exact.states import (
    Distances,
    Hidden,
    NotExact,
    PairOutputs,
    States,
    TooManyStates,
    merged,
    split,
)
from bbdsl.proof.flow.comparisons import Comparisons, Design
from bbdsl.proof.flow.moves import largest_still
from bbdsl.proof.idioms import Reductions, as_assignment, as_reductions
from bbdsl.stats import bernstein
from bbdsl.stats.evidence import Evidence

Result = TypeVar("Result")

LEDGER = ("fits", "train", "eval", "labeled", "unlabeled")
# Sets are merged at the end of each iteration, and sooner once there are this many.
_CROWD = 8
_BLUR_FROM = 10
_STATEMENT_STEPS = 6


@frozen(eq=False)
class Behaviour:
    """The chance to certify and the expected fits, as Bernstein polynomials in the coins' rate.

    With `rate_is_instability` that rate is δ*. Otherwise it is only known to be at least δ*.
    """

    certifies: np.ndarray
    fits: np.ndarray
    most: dict[str, int]
    rate_is_instability: bool


def behaviour(program: ir.Program, comparisons: Comparisons, rational: bool = False) -> Behaviour:
    """Raises NotExact where the script is out of reach. With `rational`, nothing is rounded."""
    others = comparisons.other_rounding_sites
    rounding_sites = {node: if_up for node, if_up in comparisons.rounding_sites.items() if node not in others}
    try:
        return _of_pairs(program, comparisons, rational)
    except NotExact:
        if not rounding_sites:
            raise
    # A pair and the coin that rounds its share are not independent, so no pair is followed here.
    setup = ExactSetup(program, rounding_sites=rounding_sites)
    return Behaviour(*_followed(setup, rational), rate_is_instability=True)


def _of_pairs(program: ir.Program, comparisons: Comparisons, rational: bool) -> Behaviour:
    if comparisons.flaw is not None:
        raise NotExact(Obstacle.UNCLEAN_TRIALS)
    _check_one_rate(program, comparisons.designs)
    single = all(points == 1 for points, _ in comparisons.designs)
    sites = frozenset(comparisons.sites - comparisons.other_sites)
    distance_sites = frozenset(comparisons.distance_sites - comparisons.other_distance_sites)
    setup = ExactSetup(program, sites, distance_sites, _coin_rounds(program, comparisons), single)
    certifies, fits, most = _followed(setup, rational)
    designs = comparisons.designs | set(itertools.product(comparisons.distance_points, setup.thresholds))
    _check_one_rate(program, designs)
    return Behaviour(certifies, fits, most, designs <= {(1, (program.claim.epsilon, True))})


def _followed(setup: ExactSetup, rational: bool) -> tuple[np.ndarray, np.ndarray, dict[str, int]]:
    try:
        try:
            return _Programme(setup, rational).run()
        except TooManyStates:
            if not setup.appends:
                raise
            return _Programme(evolve(setup, bags=True, meter=Meter()), rational).run()
    except LimitError:
        raise TooManyStates(Obstacle.MANY_STEPS) from None
    except (EvaluationError, ArithmeticError):
        raise NotExact(Obstacle.ERROR_ON_A_PATH) from None


def _check_one_rate(program: ir.Program, designs: set[Design]) -> None:
    if len(designs) > 1 or any(None in design for design in designs):
        raise NotExact(Obstacle.SEVERAL_RATES)
    if any(threshold and threshold[0] > largest_still(program.claim) for _, threshold in designs):
        raise NotExact(Obstacle.THRESHOLD_ABOVE_EPSILON)


def _coin_rounds(program: ir.Program, comparisons: Comparisons) -> frozenset[ir.Round] | None:
    """The rounds that carry a pair's coin. None where these are the rounds of n rows."""
    claim = program.claim
    if claim.scope.draws_rows and claim.refit_rows < claim.n:
        return None
    if comparisons.fulls & comparisons.refits:
        raise NotExact(Obstacle.ONE_ROUND_FOR_BOTH)
    return frozenset(comparisons.refits)


class _Programme:
    def __init__(self, setup: ExactSetup, rational: bool) -> None:
        self.setup, self.program, self.rational = setup, setup.program, rational
        # By the number of coins: the ended states' moves, certifying weight, and weight times fits.
        self.ends: dict[int, list[tuple[np.ndarray, np.ndarray, np.ndarray]]] = defaultdict(list)
        self.most = dict.fromkeys(LEDGER, 0)
        self.visits = 0
        # Set once the states grow many: a running sum of reals differs by rounding from path to path.
        self.blur = False

    def run(self) -> tuple[np.ndarray, np.ndarray, dict[str, int]]:
        for states in self._block(self.program.body, self._start()):
            self._decide(states)
        totals = np.array([[self._number(0)]] * 2)
        for coins in range(max(self.ends) + 1):
            totals = bernstein.raised(totals) if coins else totals
            for moved, *weights in self.ends.pop(coins, ()):
                for row, weight in zip(totals, weights, strict=True):
                    np.add.at(row, moved, weight)
        return totals[0], totals[1], self.most

    def _number(self, value: int | Fraction) -> float | Fraction:
        return Fraction(value) if self.rational else float(value)

    def _start(self) -> list[States]:
        values: dict[Hashable, object] = dict.fromkeys(LEDGER, 0)
        sets = [States(values, np.array([self._number(1)]), np.zeros(1, dtype=np.int64), 0)]
        for evidence in self.program.evidence:
            kind = evidence.kind
            hidden = Hidden(Obstacle.READS_WEALTH if kind.has_wealth else Obstacle.NOT_A_COUNTER)
            counted = kind.counted_starts(evidence.trials, evidence.level, self.program.claim.delta)
            starts: list[tuple[object, Fraction]] = [*counted] if counted else [(hidden, Fraction(1))]
            started = []
            for states, (state, chance) in itertools.product(sets, starts):
                if chance:
                    tossed = states.after_toss(self._number(chance))
                    started.append(evolve(tossed, values={**states.values, evidence.variable: state}))
            sets = self._merged(started)
        return sets

    def _merged(self, sets: list[States]) -> list[States]:
        sets = merged(sets, self.blur)
        size = sum(map(len, sets))
        self.blur |= size > _BLUR_FROM * (1 + max((states.coins for states in sets), default=0))
        self.visits += size * (200 if self.rational else 1)
        if size > limits.EXACT_STATES or self.visits > limits.EXACT_STATE_VISITS:
            raise TooManyStates(
                Obstacle.MANY_STATES, states=limits.EXACT_STATES, visits=limits.EXACT_STATE_VISITS
            )
        return sets

    def _each(
        self, sets: Iterable[States], action: Callable[[Evaluation], Result]
    ) -> Iterator[tuple[States, Result]]:
        """Runs the action on every part of the sets that takes one path through it."""
        pending: list[tuple[States, tuple[bool, ...]]] = [(states, ()) for states in sets]
        while pending:
            states, outcomes = pending.pop()
            self.setup.meter.spend(_STATEMENT_STEPS)
            evaluation = Evaluation(self.setup, dict(states.values), outcomes)
            after = States(evaluation.values, states.weight, states.moved, states.coins)
            try:
                result = action(evaluation)
            except Disagree as disagreement:
                pending += [(part, outcomes) for part, _ in split(states, disagreement.condition)]
            except NeedsOutcome as toss:
                for outcome in (False, True):
                    pending.append((self._after(states, toss.chance, outcome), (*outcomes, outcome)))
            except Ended:
                self._decide(after)
            else:
                yield after, result

    def _after(self, states: States, chance: Fraction | None, outcome: bool) -> States:
        if chance is not None:
            return states.after_toss(self._number(chance if outcome else 1 - chance))
        if states.coins >= limits.EXACT_TRIALS:
            raise TooManyStates(Obstacle.MANY_TRIALS, trials=limits.EXACT_TRIALS)
        return states.after_pair(outcome)

    def _decide(self, ended: States) -> None:
        for states, certifies in self._each([ended], lambda each: each.number(self.program.decision)):
            fits = needed(states.values["fits"])
            self.ends[states.coins].append((states.moved, states.weight * certifies, states.weight * fits))
        for name in LEDGER:
            used = needed(ended.values[name])
            self.most[name] = max(self.most[name], int(used.max() if isinstance(used, np.ndarray) else used))

    def _sides(self, sets: list[States], condition: ir.Expression) -> dict[bool, list[States]]:
        sides: dict[bool, list[States]] = {True: [], False: []}
        for states, holds in self._each(sets, lambda evaluation: evaluation.number(condition)):
            for part, truth in split(states, holds):
                sides[truth].append(part)
        return sides

    def _block(self, block: ir.Block, sets: list[States]) -> list[States]:
        for statement in block.statements:
            sets = self._statement(statement, self._merged(sets) if len(sets) > _CROWD else sets)
        _forget(sets, block.locals)
        return sets

    def _statement(self, node: ir.Statement, sets: list[States]) -> list[States]:
        match node:
            case ir.Stop():
                sides = self._sides(sets, node.condition)
                for states in sides[True]:
                    self._decide(states)
                return sides[False]
            case ir.If() if assignment := as_assignment(node):
                return self._statement(assignment, sets)
            case ir.If():
                sides = self._sides(sets, node.condition)
                return self._block(node.then, sides[True]) + self._block(node.otherwise, sides[False])
            case ir.For() if (reduced := as_reductions(node)) and not reduced.real_sums:
                return self._reduction(node, reduced, sets)
            case ir.Repeat() | ir.For():
                return self._loop(node, sets)
        assert isinstance(node, ir.Assign | ir.Observe)
        return [states for states, _ in self._each(sets, partial(_assign, node))]

    def _reduction(self, node: ir.For, reduced: Reductions, sets: list[States]) -> list[States]:
        """A list of distances is not kept in order, so it can be reduced but not walked."""
        unordered: list[States] = []
        ordered: list[States] = []
        for states in self._statement(ir.Assign(node.span, reduced.items, node.source), sets):
            is_unordered = isinstance(states.values[reduced.items], Distances | PairOutputs)
            (unordered if is_unordered else ordered).append(states)
        results = self._block(reduced.block, unordered) + self._loop(reduced.as_written, ordered)
        _forget(results, [reduced.items])
        return results

    def _loop(self, node: ir.Repeat | ir.For, sets: list[States]) -> list[States]:
        by_length: dict[float, list[States]] = defaultdict(list)
        for states, count in self._each(sets, partial(_length, node)):
            if count < 0:
                raise NotExact(Obstacle.NEGATIVE_COUNT)
            by_length[count].append(states)
        results = []
        for count, inside in by_length.items():
            position = 0
            while inside and position < count:
                self.setup.meter.spend(_STATEMENT_STEPS)
                if isinstance(node, ir.For):
                    for states in inside:
                        items = states.values[node]
                        assert isinstance(items, list | _Plain)
                        states.values = {**states.values, node.variable: items[position]}
                inside = self._merged(self._block(node.body, inside))
                position += 1
            results += inside
        if isinstance(node, ir.For):
            _forget(results, [node, node.variable])
        return results


def _assign(node: ir.Assign | ir.Observe, evaluation: Evaluation) -> None:
    value, values = evaluation.value(node.value), evaluation.values
    if isinstance(node, ir.Assign):
        values[node.variable] = value
        return
    if node.stake is not None:
        # It may take rows or run a round, and so end the run.
        evaluation.value(node.stake)
    values[node.evidence.variable] = _observed(values[node.evidence.variable], value)


def _length(loop: ir.Repeat | ir.For, evaluation: Evaluation) -> float:
    if isinstance(loop, ir.Repeat):
        return evaluation.common(evaluation.value(loop.count)) if loop.count else np.inf
    items = evaluation.value(loop.source)
    if type(items) is not list:
        raise unknowable(items)
    # The list is kept in the state, since states may differ in it.
    is_plain = all(type(item) in (bool, int, float, str) for item in items)
    evaluation.values[loop] = _Plain(tuple(items)) if is_plain else items
    return len(items)


def _forget(sets: list[States], names: Iterable[Hashable]) -> None:
    for states, name in itertools.product(sets, names):
        states.values.pop(name, None)


@frozen(cache_hash=True)
class _Plain:
    """A list of plain values, wrapped so that it is not walked each time states are split or merged."""

    items: tuple[object, ...]

    def __getitem__(self, position: int) -> object:
        return self.items[position]


def _observed(evidence: object, value: object) -> object:
    if not isinstance(evidence, Evidence):
        return evidence
    if not is_number(value):
        return value if type(value) is Hidden else Hidden(Obstacle.NOT_ONE_PAIR)
    if not np.all((value == 0) | (value == 1)):
        raise NotExact(Obstacle.NOT_0_OR_1)
    return evidence.observe(cast(float, as_real(value)))
