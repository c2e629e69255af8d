"""The state of one walk through a program, as the rules for built-ins and for loops share it."""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import NamedTuple

from bbdsl import limits
from bbdsl.checker import program as ir
from bbdsl.diagnostics import Span
from bbdsl.diagnostics.flaws import Fault, Flaw
from bbdsl.proof.flow.alpha_budget import Premise
from bbdsl.proof.flow.arithmetic import flag
from bbdsl.proof.flow.comparisons import Comparisons
from bbdsl.proof.flow.events import Event, Spend
from bbdsl.proof.flow.footprint import NOTHING, WHOLE_POOL, Addresses, Drawn, Footprint
from bbdsl.proof.flow.linear import Linear, Symbol
from bbdsl.proof.flow.merging import merged
from bbdsl.proof.flow.trials import TrialJudge
from bbdsl.proof.flow.values import Draw, Number, Seed, Tally, Value, Wealth, known_number
from bbdsl.rows import TableFact


class TooComplex(Exception):
    pass


class ObservedTrial(NamedTuple):
    node: ir.Observe
    flaw: Flaw | None
    # Whether its mean is exactly δ*.
    is_tight: bool
    # What the trial drew, in this iteration or any other, and the premises under which it is observed.
    drawn: Footprint
    premises: frozenset[Premise]
    # The other wealths that took in some of this trial at an earlier moment.
    ahead: frozenset[ir.EvidenceDeclaration]
    # Those that have taken in some of it by now, at this moment or before.
    sharing: frozenset[ir.EvidenceDeclaration]


class Unrolling(NamedTuple):
    """The longest loops to follow one by one, by whether they observe. The rest are summarised."""

    observing: float
    others: float

    def covers(self, count: int, usage: ir.Usage) -> bool:
        return count <= (self.observing if usage.observes else self.others)


class Walk:
    def __init__(
        self,
        program: ir.Program,
        unrolling: Unrolling,
        facts: Collection[TableFact] = (),
        doubts: Collection[object] = (),
    ) -> None:
        self.program, self.unrolling, self._facts = program, unrolling, facts
        # What an earlier walk could not clear: evidence, and perhaps the class Comparisons.
        self._doubts = doubts
        self.confirmed: set[object] = set()
        self.addresses = Addresses()
        self.trials, self.comparisons = TrialJudge(program.claim, self.addresses), Comparisons()
        # The address of the coin that some kinds of evidence flip at their start.
        self.starts = {each: self.addresses.one(Drawn.SEED, each.variable.span) for each in program.evidence}
        self.values: dict[ir.Variable, Value] = {
            declared.variable: Tally(declaration=declared, made=known_number(0), taint=start)
            for declared, start in self.starts.items()
        }
        self.premises: list[Premise | None] = []
        self.events: list[Event] = []
        self.observations: list[ObservedTrial] = []
        self.failures: list[Flaw] = []
        self.pools_taken: dict[str, Span] = {}
        self.pools_read: dict[str, tuple[Span, bool]] = {}
        self.facts_read: set[TableFact] = set()
        self.measures: dict[object, Linear] = {}
        self.constant_seeds: set[float] = set()
        # Whether following more loops one by one might sharpen the cost or the validity budget.
        self.is_loose = False
        # The counters of the summarised loops around the statement at hand, each with its loop's marker.
        self.summarising: dict[Symbol, Footprint] = {}
        # The values from before the outermost of them.
        self.before_loop: set[Value] = set()
        # For wealths that were observed since the last moment at which they could be read together: their
        # taints at that moment.
        self.taints_at_moment: dict[ir.EvidenceDeclaration, Footprint] = {}
        # Whether an expression is always one trial's result, from which a rewrite can start.
        self.is_result: dict[ir.Expression, bool] = {}
        self.deciding = False
        self.decided_by = [each for each in program.evidence if each.variable in program.decision.usage.reads]
        # The decision's variables that have one value at every end at which its evidence has an observation.
        self._settled: dict[ir.Variable, Value | None] = {}
        self.at_exit: dict[ir.Variable, Value] = {}
        self._last_at_exit: dict[ir.Variable, Value] = {}
        self.constants: dict[ir.Constant, Value] = {}
        # Whether the expression at hand is mapped over the whole holdout.
        self.is_point_by_point = False
        self.steps = 0

    def spend_effort(self, amount: int) -> None:
        self.steps += amount
        if self.steps > limits.FLOW_STEPS:
            raise TooComplex

    @property
    def is_futile(self) -> bool:
        """Whether this closer walk has confirmed every doubt that it set out to clear."""
        confirmed = self.confirmed | {Comparisons} if self.comparisons.flaw else self.confirmed
        return bool(self._doubts) and not self.summarising and confirmed.issuperset(self._doubts)

    def may_end(self, event: Event) -> None:
        self.events.append(event)
        self.new_moment()
        if isinstance(event, Spend):
            self.is_loose |= any(self._varies_with_loop(amount) for amount in event.amounts.values())
        has_observed = any(self.tally(evidence).made.high > 0 for evidence in self.decided_by)
        for variable in self.program.decision.usage.reads:
            value = self.values[variable]
            if has_observed:
                is_same = self._settled.get(variable, value) is self.fixed(variable)
                self._settled[variable] = self.fixed(variable) if is_same else None
            if value is not self._last_at_exit.get(variable):
                self._last_at_exit[variable] = value
                earlier = self.at_exit.get(variable, value)
                self.at_exit[variable] = merged(flag(), earlier, value, variable.type, variable.span)

    def tally(self, evidence: ir.EvidenceDeclaration) -> Tally:
        tally = self.values[evidence.variable]
        assert isinstance(tally, Tally)
        return tally

    def fixed(self, variable: ir.Variable) -> Value | None:
        """The variable's value, if that stands for one value of the run and not for one in each iteration."""
        if self.deciding:
            return self._settled.get(variable)
        value = self.values[variable]
        is_named_condition = isinstance(value, Number) and value.premise is not None
        return value if not self.summarising or value in self.before_loop or is_named_condition else None

    def new_moment(self) -> None:
        """From here on, every wealth must treat all that any of them has observed as the past."""
        self.taints_at_moment.clear()

    def is_present(self, state: Tally) -> bool:
        return self.values.get(state.declaration.variable) is state

    def read_together(self, wealths: Wealth | None) -> Wealth | None:
        if wealths and sum(bool(product) for product, _ in wealths.weights) > 1:
            self.new_moment()
        return wealths

    def _varies_with_loop(self, amount: Linear) -> bool:
        return any(amount.high == math.inf or amount.coefficient(counter) for counter in self.summarising)

    def fails_if_reached(self, node: ir.Node, cause: str) -> None:
        self.failures.append(Flaw.of(Fault.FAILS_IF_REACHED, node.span, cause=cause))

    def fresh_seed(self, address: Footprint) -> Number:
        draw = Draw(address)
        self.events.append(draw)
        return Number(form=Linear.unknown(0, 1), taint=address, seed=Seed((draw,)))

    def learns(self, facts: Collection[TableFact], span: Span) -> Footprint:
        """What a value depends on if it reveals these facts."""
        self.facts_read.update(facts)
        if not any(fact in self._facts for fact in facts):
            return NOTHING
        self.trials.reads.append((WHOLE_POOL, span))
        return WHOLE_POOL
