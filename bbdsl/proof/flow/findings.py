"""Runs the flow analysis, with more and more loops followed one by one, until it has what it can get."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Hashable, Mapping, Sequence
from fractions import Fraction

from attrs import Factory, evolve, frozen

from bbdsl import limits
from bbdsl.checker import program as ir
from bbdsl.diagnostics import Span
from bbdsl.diagnostics.flaws import Fault, Flaw
from bbdsl.proof.flow import alpha_budget
from bbdsl.proof.flow.alpha_budget import AlphaCost, Chance, Rejection, Windfall
from bbdsl.proof.flow.comparisons import Comparisons
from bbdsl.proof.flow.cost import caps_of, worst_case
from bbdsl.proof.flow.footprint import WHOLE_POOL, Footprint
from bbdsl.proof.flow.walk import TooComplex, Unrolling
from bbdsl.proof.flow.walker import Walker
from bbdsl.rows import TableFact

# The lengths of the loops that every walk follows one by one, and that a closer walk may.
_SHORT, _LONG = 2, 20_000


@frozen
class FlowFindings:
    """Every attempt's findings are sound, so any one that proves the test is a proof."""

    comparisons: Comparisons
    # The most that a run can use of each resource, and the most observations that each evidence can get.
    most: Mapping[Hashable, float]
    steps: int
    alpha_cost: AlphaCost = alpha_budget.UNBOUNDED
    flaws: Mapping[ir.EvidenceDeclaration, tuple[Flaw, ...]] = Factory(dict)
    unbiased: frozenset[str] = frozenset()
    endless: tuple[Span, ...] = ()
    failures: tuple[Flaw, ...] = ()
    pools_read: frozenset[str] = frozenset()
    facts_read: frozenset[TableFact] = frozenset()
    # For two wealths, where the second takes in a trial at a later moment than the first.
    apart: Mapping[tuple[ir.EvidenceDeclaration, ...], Flaw] = Factory(dict)
    # For two wealths, where the second takes in a trial that the first has a part in.
    sharing: Mapping[tuple[ir.EvidenceDeclaration, ...], Flaw] = Factory(dict)
    # The expressions that are one trial's result.
    results: frozenset[ir.Expression] = frozenset()
    is_loose: bool = False
    gave_up: Flaw | None = None

    @property
    def spent(self) -> Fraction | None:
        """What the decision spends of the validity budget, if clean evidence and coins bound it at all."""
        clean = [chances for chances in self.alpha_cost if all(map(self._is_clean, chances))]
        return min(map(alpha_budget.level, clean), default=None)

    def _is_clean(self, chance: Chance) -> bool:
        has_flaws = any(evidence in self.flaws for evidence in alpha_budget.evidence_in(chance))
        return not has_flaws and not self.moments_flaw(chance)

    def moments_flaw(self, chance: Chance) -> Flaw | None:
        """Why the wealths that this chance adds or multiplies are not one martingale."""
        if not isinstance(chance, Windfall):
            return None
        multiplied = (pair for product, _ in chance.weights for pair in itertools.permutations(product, 2))
        added = itertools.permutations(alpha_budget.evidence_in(chance), 2)
        flaws = [self.sharing[pair] for pair in multiplied if pair in self.sharing]
        flaws = flaws or [self.apart[pair] for pair in added if pair in self.apart]
        return min(flaws, key=lambda flaw: (flaw.span, flaw.details), default=None)

    def proves(self, program: ir.Program) -> bool:
        return self.spent is not None and alpha_budget.is_affordable(self.spent, program)


def examine(program: ir.Program, facts: Collection[TableFact]) -> FlowFindings:
    found = _attempt(program, Unrolling(_SHORT, _SHORT), facts)
    steps = found.steps
    for unrolling in (Unrolling(_SHORT, _LONG), Unrolling(_LONG, _LONG)):
        proves = found.proves(program)
        doubts: list[object] = [] if proves else list(found.flaws)
        if not proves and found.comparisons.is_doubtful:
            doubts.append(Comparisons)
        if found.gave_up or not (doubts or found.is_loose):
            break
        closer = _attempt(program, unrolling, facts, doubts)
        steps += closer.steps
        if closer.gave_up is None:
            most = {name: min(most, found.most[name]) for name, most in closer.most.items()}
            found = evolve(found if proves and not closer.proves(program) else closer, most=most)
    return evolve(found, steps=steps)


def _attempt(
    program: ir.Program, unrolling: Unrolling, facts: Collection[TableFact], doubts: Collection[object] = ()
) -> FlowFindings:
    walker = Walker(program, unrolling, facts, doubts)
    try:
        decision = walker.decision()
        most, endless = worst_case(walker.events, program, walker.spend_effort)
    except (TooComplex, RecursionError):
        gave_up = Flaw.of(Fault.TOO_MANY_STEPS, program.body.span, steps=limits.FLOW_STEPS)
        return FlowFindings(Comparisons(flaw=gave_up), caps_of(program), walker.steps, gave_up=gave_up)
    most["seeds"] = min(most["seeds"] + len(walker.constant_seeds), most["full_fits"])
    read_whole = frozenset(walker.pools_read if program.claim.scope.draws_rows else ("labeled", "unlabeled"))
    most.update({pool: getattr(program.resources, pool) for pool in read_whole})
    peeked = _pool_flaw(walker)
    flaws: dict[ir.EvidenceDeclaration, dict[tuple[Fault, Span], Flaw]] = {}
    for node, flaw, *_ in walker.observations:
        if flaw := peeked or flaw:
            flaws.setdefault(node.evidence, {}).setdefault((flaw.fault, flaw.span), flaw)
    biased = {each.node.evidence for each in walker.observations if not each.is_tight}.union(flaws)
    return FlowFindings(
        alpha_cost=frozenset(
            frozenset(_premised(chance, walker) for chance in each) for each in decision.alpha_cost
        ),
        apart=_by_pair(Fault.WEALTHS_APART, [(each.node, each.ahead) for each in walker.observations]),
        sharing=_by_pair(Fault.WEALTHS_SHARE, [(each.node, each.sharing) for each in walker.observations]),
        results=frozenset(node for node, is_result in walker.is_result.items() if is_result),
        flaws={evidence: tuple(found.values()) for evidence, found in flaws.items()},
        unbiased=frozenset(evidence.variable.name for evidence in program.evidence if evidence not in biased),
        comparisons=Comparisons(flaw=peeked) if peeked else walker.comparisons,
        most=most,
        steps=walker.steps,
        facts_read=frozenset(walker.facts_read),
        endless=tuple(endless),
        failures=tuple({failure.span: failure for failure in walker.failures}.values()),
        pools_read=read_whole,
        is_loose=walker.is_loose or bool(endless),
    )


def _premised(chance: Chance, walker: Walker) -> Chance:
    """A rejection with the premises that it implies, and only those that tell nothing of its trials."""
    if not isinstance(chance, Rejection):
        return chance
    evidence = chance.evidence
    observations = [each for each in walker.observations if each.node.evidence is evidence]
    premises = chance.premises
    if observations:
        premises |= frozenset.intersection(*(each.premises for each in observations))
    if not premises or evidence.kind.searches:
        return Rejection(evidence)
    fewest = evidence.kind.fewest(evidence.trials, evidence.level, walker.program.claim.delta)
    if fewest is not None and fewest < 1:
        return Rejection(evidence)
    drawn = Footprint.union(WHOLE_POOL, walker.starts[evidence], *(each.drawn for each in observations))
    return Rejection(evidence, frozenset(each for each in premises if not each.taint.meets(drawn)))


def _by_pair(
    fault: Fault, observations: Sequence[tuple[ir.Observe, frozenset[ir.EvidenceDeclaration]]]
) -> dict[tuple[ir.EvidenceDeclaration, ...], Flaw]:
    return {
        (first, node.evidence): Flaw.of(
            fault, node.span, first=first.variable.name, second=node.evidence.variable.name
        )
        for node, others in observations
        for first in others
    }


def _pool_flaw(walker: Walker) -> Flaw | None:
    for pool, (span, deciding) in walker.pools_read.items():
        if pool in walker.pools_taken and not deciding:
            return Flaw.of(Fault.POOL_READ, span, pool=pool, taken=walker.pools_taken[pool])
    return None
