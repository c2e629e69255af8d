"""Whether an observation follows the protocol of `exhaustive` evidence."""

from __future__ import annotations

from attrs import frozen

from bbdsl.checker import program as ir
from bbdsl.claims.claim import Claim
from bbdsl.diagnostics.flaws import Fault, Flaw
from bbdsl.proof.flow import pairs, selections
from bbdsl.proof.flow.linear import ONE, Linear
from bbdsl.proof.flow.trials import TrialJudge
from bbdsl.proof.flow.values import Many, Selection, Share, Tally, Value


@frozen
class Case:
    """The role of the training set that a search hands out after `made` observations."""

    search: ir.EvidenceDeclaration
    made: Linear
    shuffled: bool = False


@frozen
class WholeSpace:
    """The role of a search's points."""

    search: ir.EvidenceDeclaration


def flaw(trials: TrialJudge, node: ir.Observe, value: Value, tally: Tally) -> Flaw | None:
    share = _survey(node, value) if isinstance(value, Selection) else _pair(node, value, tally, trials.claim)
    if isinstance(share, Flaw):
        return share
    return trials.peeking(share, node.span) or trials.entanglement(node, share, tally)


def _survey(node: ir.Observe, rows: Selection) -> Share | Flaw:
    if problem := selections.not_from_pool(rows.pieces) or selections.repeated(rows.pieces):
        return Flaw.of(Fault.SURVEYED_ROWS, node.value.span, reason=problem.reason)
    return Share(ONE, rows.members, rows.taint)


def _pair(node: ir.Observe, value: Value, tally: Tally, claim: Claim) -> Share | Flaw:
    name, span = node.evidence.variable.name, node.value.span
    probe = value.probe if isinstance(value, Many) else None
    if probe is None or probe.second is None or not probe.thresholded:
        return Flaw(Fault.UNMARKED_POINTS, span)
    full, reduced = pairs.full_first(probe, claim)
    if selections.role_of(full.data) != Case(node.evidence, tally.made.form, shuffled=True):
        return Flaw.of(Fault.NOT_THE_CASE, span, name=name)
    if selections.role_of(probe.points) != WholeSpace(node.evidence):
        return Flaw.of(Fault.NOT_THE_SPACE, span, name=name)
    if found := pairs.order_flaw(probe.first, full, claim, span) or pairs.change_flaw(full, reduced, claim):
        return found
    seeds, design = pairs.seeds_and_design(full, reduced, probe.points)
    return Share(ONE, full.data.members | seeds, design | value.taint)
