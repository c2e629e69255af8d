"""Runs the flow analysis, with more and more loops followed one by one, until it has what it can get."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Mapping
from fractions import Fraction

from attrs import evolve, frozen

from bbdsl import limits
from bbdsl.checker import program as ir
from bbdsl.diagnostics import Code, Diagnostic, Label, Span
from bbdsl.proof.flow import alpha_budget as backing
from bbdsl.proof.flow.alpha_budget import Backing
from bbdsl.proof.flow.comparisons import Comparisons
from bbdsl.proof.flow.cost import caps_of, worst_case
from bbdsl.proof.flow.walker import TooComplex, Unrolling, Walker

_SHORT_LOOP = 2
_LONGEST_UNROLLED = 20_000


@frozen
class Findings:
    """Every attempt's findings are sound, so any one that proves the test is a proof."""

    backing: Backing
    flaws: Mapping[ir.EvidenceDeclaration, tuple[Diagnostic, ...]]
    unbiased: frozenset[str]
    comparisons: Comparisons
    # The most that a run can use of each resource, and the most observations that each evidence can get.
    most: Mapping[Hashable, float]
    endless: tuple[Span, ...] = ()
    failures: tuple[Diagnostic, ...] = ()
    pools_read: frozenset[str] = frozenset()
    is_loose: bool = False
    gave_up: Diagnostic | None = None

    @property
    def spent(self) -> Fraction | None:
        """What the decision spends of the validity budget, if clean evidence and coins bound it at all."""
        clean = [chances for chances in self.backing if not any(chance in self.flaws for chance in chances)]
        return min(map(backing.level, clean), default=None)

    def proves(self, program: ir.Program) -> bool:
        return self.spent is not None and self.spent <= program.claim.alpha


def examine(program: ir.Program) -> Findings:
    found = _attempt(program, lambda count, usage: count <= _SHORT_LOOP)
    policies: tuple[Unrolling, ...] = (
        lambda count, usage: count <= (_SHORT_LOOP if usage.observes else _LONGEST_UNROLLED),
        lambda count, usage: count <= _LONGEST_UNROLLED,
    )
    for unrolls in policies:
        proves = found.proves(program)
        doubts = [] if proves else [*found.flaws, *[Comparisons] * found.comparisons.is_doubtful]
        if found.gave_up or not (doubts or found.is_loose):
            break
        closer = _attempt(program, unrolls, doubts)
        if closer.gave_up is None:
            most = {name: min(most, found.most[name]) for name, most in closer.most.items()}
            found = evolve(found if proves and not closer.proves(program) else closer, most=most)
    return found


def _attempt(program: ir.Program, unrolls: Unrolling, doubts: Collection[object] = ()) -> Findings:
    walker = Walker(program, unrolls, doubts)
    try:
        decision = walker.decision()
        most, endless = worst_case(walker.events, program, walker.spend_effort)
    except (TooComplex, RecursionError):
        message = (
            "Following this script takes more than the limit of "
            f"{limits.FLOW_STEPS:,} steps, so it is not proved."
        )
        gave_up = Diagnostic(
            Code.TOO_COMPLEX,
            program.body.span,
            message,
            "Nest fewer loops, or change fewer variables in them.",
        )
        return Findings(
            backing.UNBACKED, {}, frozenset(), Comparisons(flaw=gave_up), caps_of(program), gave_up=gave_up
        )
    most["seeds"] = min(most["seeds"] + len(walker.constant_seeds), most["full_fits"])
    most.update({pool: getattr(program.resources, pool) for pool in walker.pools_read})
    peeked = _pool_flaw(walker)
    flaws: dict[ir.EvidenceDeclaration, dict[tuple[Code, Span], Diagnostic]] = {}
    for node, flaw, _ in walker.observations:
        if flaw := peeked or flaw:
            flaws.setdefault(node.evidence, {}).setdefault((flaw.code, flaw.span), flaw)
    biased = {node.evidence for node, _, is_tight in walker.observations if not is_tight}.union(flaws)
    return Findings(
        backing=decision.backing,
        flaws={evidence: tuple(found.values()) for evidence, found in flaws.items()},
        unbiased=frozenset(evidence.variable.name for evidence in program.evidence if evidence not in biased),
        comparisons=evolve(walker.comparisons, flaw=peeked or walker.comparisons.flaw),
        most=most,
        endless=tuple(endless),
        failures=tuple({failure.span: failure for failure in walker.failures}.values()),
        pools_read=frozenset(walker.pools_read),
        is_loose=walker.is_loose or bool(endless),
    )


def _pool_flaw(walker: Walker) -> Diagnostic | None:
    for pool, (span, deciding) in walker.pools_read.items():
        if pool in walker.pools_taken and not deciding:
            taken = walker.pools_taken[pool]
            message = (
                f"Reading `{pool}` as a value uses the whole pool, so the rows taken on "
                f"line {taken.line} are not fresh. "
                "A script that has seen its rows can steer the trials to the calm ones."
            )
            hint = f"Look only at rows that you set aside: `let pilot = take({pool}, 100)`."
            return Diagnostic(Code.PEEKING, span, message, hint, (Label(taken, "taken here"),))
    return None
