"""The one way into the prover, for `check` and for a run alike."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import NamedTuple

from attrs import frozen

from bbdsl.checker import program as ir
from bbdsl.diagnostics import Diagnostic
from bbdsl.diagnostics.flaw_wording import worded
from bbdsl.diagnostics.flaws import Fault, Flaw
from bbdsl.proof.exact.programme import Behaviour
from bbdsl.proof.flow.alpha_budget import AlphaCost, Rejection, Toss, Windfall
from bbdsl.proof.flow.findings import FlowFindings, examine
from bbdsl.proof.validity import Validity, judge
from bbdsl.rows import TableFact


class Cost(NamedTuple):
    """The most that a run can use. `inf` where nothing bounds it."""

    fits: float
    train: float
    eval: float
    labeled: float
    unlabeled: float


@frozen
class Proof:
    validity: Validity
    # Why it is not proved, the loops that nothing ends, and the places that fail if they are reached.
    flaws: tuple[Flaw, ...]
    # What the decision spends of α, where clean evidence and coins bound it.
    alpha_spent: float | None
    # The largest chance of a false certificate, and the δ* at which it is reached, where they are known.
    size: float | None
    size_at: float | None
    cost: Cost
    # The evidence whose trials are all clean, and the part of it whose mean is exactly δ*.
    clean: frozenset[str]
    unbiased: frozenset[str]
    # Whether it is proved by its exact size alone, and not by the levels of its evidence.
    by_exact_size: bool
    # The chance to certify and the expected fits, where the rule can be followed exactly.
    behaviour: Behaviour | None
    # The most "seeds" and "full_fits" of a run, and the most observations of each evidence declaration.
    most: Mapping[Hashable, float]
    # Sets of evidence and coins. A certificate needs one of each set to come up.
    needs: frozenset[frozenset[Toss | ir.EvidenceDeclaration]]
    # The work of the flow analysis, counted in its own steps.
    steps: int
    # A script that was proved without data stays proved only on a table that has none of these facts.
    unless: frozenset[TableFact] = frozenset()

    @property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        return tuple(map(worded, self.flaws))

    @property
    def proved(self) -> bool:
        return self.validity == "proved"


def prove(program: ir.Program, facts: frozenset[TableFact] = frozenset(), thorough: bool = True) -> Proof:
    """`facts` are what this run's table would tell a script about rows that it has not taken.

    Without `thorough`, a proof by levels is not checked against the exact size. That serves a search
    among many settings, and a run, whose second line of defence is the monitor.
    """
    # A claim about this table leaves a script free to read all of it.
    findings = examine(program, facts if program.claim.scope.draws_rows else ())
    ruling = judge(program, findings, thorough)
    exact = ruling.behaviour
    cost = Cost(*(findings.most[name] for name in Cost._fields))
    if exact is not None:
        # A pool that is read as a value counts whole, which the exact programme does not follow.
        followed = {name: most for name, most in exact.most.items() if name not in findings.pools_read}
        cost = cost._replace(**followed)
    loops = findings.endless if exact is None else ()
    endless = [Flaw(Fault.ENDLESS_LOOP, span._replace(end_line=span.line + 1)) for span in loops]
    by_exact_size = ruling.validity == "proved" and not findings.proves(program)
    clean = [] if findings.gave_up else [each for each in program.evidence if each not in findings.flaws]
    return Proof(
        validity=ruling.validity,
        flaws=(*endless, *ruling.flaws, *findings.failures),
        alpha_spent=None if findings.spent is None else float(findings.spent),
        size=ruling.size,
        size_at=ruling.size_at,
        cost=cost,
        clean=frozenset(evidence.variable.name for evidence in clean),
        unbiased=findings.unbiased,
        by_exact_size=by_exact_size,
        behaviour=exact,
        most=findings.most,
        needs=_needed(findings.alpha_cost),
        steps=findings.steps,
        unless=_fatal_facts(program, findings, facts) if ruling.validity == "proved" else frozenset(),
    )


def _needed(alpha_cost: AlphaCost) -> frozenset[frozenset[Toss | ir.EvidenceDeclaration]]:
    """A sum of wealths can reach its goal while no evidence rejects, so a set that has one says nothing."""
    return frozenset(
        frozenset(chance.evidence if isinstance(chance, Rejection) else chance for chance in plain)
        for chances in alpha_cost
        if len(plain := [chance for chance in chances if not isinstance(chance, Windfall)]) == len(chances)
    )


def _fatal_facts(
    program: ir.Program, findings: FlowFindings, facts: frozenset[TableFact]
) -> frozenset[TableFact]:
    if not program.claim.scope.draws_rows or isinstance(program.resources.y_space, list):
        return frozenset()

    def survives(fact: TableFact) -> bool:
        found = examine(program, facts | {fact})
        return judge(program, found, thorough=False).validity == "proved"

    return frozenset(fact for fact in findings.facts_read - facts if not survives(fact))
