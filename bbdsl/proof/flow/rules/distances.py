"""How two predictions become a pair's distance, and a distance becomes a move."""

from __future__ import annotations

from collections.abc import Sequence

from attrs import evolve

from bbdsl.checker import program as ir
from bbdsl.diagnostics.flaws import Fault, Flaw
from bbdsl.prelude import Builtin, rounds
from bbdsl.prelude.numbers import at_most, equal, greater, less, unequal
from bbdsl.proof.flow import arithmetic, moves, pairs, sequences
from bbdsl.proof.flow.footprint import Footprint
from bbdsl.proof.flow.linear import ONE, Linear
from bbdsl.proof.flow.rules.registry import rule
from bbdsl.proof.flow.values import (
    FitValue,
    ItemSummary,
    Many,
    Number,
    Probe,
    Share,
    Value,
    depending_on,
    known_number,
    reach,
)
from bbdsl.proof.flow.walk import Walk


@rule(rounds.unstable)
def _unstable(walk: Walk, node: ir.Call, a: Value, b: Value) -> Value:
    if not (isinstance(a, FitValue) and isinstance(b, FitValue)):
        walk.comparisons.other_sites.add(node)
        walk.comparisons.lost_track = True
        return Number(form=Linear.unknown(0, 1), taint=reach(a, b))
    claim, probe = walk.program.claim, Probe(a, depending_on(a.points, b.points.taint), b)
    # Asked twice of the same two rounds, it is the same number.
    pair = frozenset([a.identity, b.identity]) if claim.measure.symmetric else (a.identity, b.identity)
    form = walk.measures.setdefault(pair, Linear.unknown(0, 1, whole=probe.points.length.high <= 1))
    result = _share_moved(walk, node, probe, form)
    if flaw := _different_points(node, a, b):
        result = evolve(result, share=None, flaw=result.flaw or flaw)
    walk.comparisons.record(node, probe, (claim.epsilon, True), result, walk.trials)
    return result


@rule(rounds.distances)
def _distances(walk: Walk, node: ir.Call, a: Value, b: Value) -> Value:
    claim, taint = walk.program.claim, reach(a, b)
    flaw = _different_points(node, a, b) if isinstance(a, FitValue) and isinstance(b, FitValue) else None
    if flaw or not (isinstance(a, FitValue) and isinstance(b, FitValue)):
        walk.comparisons.lost_track = True
        note(walk, node, None)
        return Many(length=Linear.count(), each=ItemSummary(taint, low=0, flaw=flaw), taint=taint)
    probe = Probe(a, depending_on(a.points, b.points.taint | a.taint | b.taint), b, absolute=True)
    note(walk, node, probe)
    # A measure that is not pointwise looks at some of the points, as many in every run.
    length = probe.points.length if claim.measure.pointwise else Linear.count(1, probe.points.length.high)
    distance = moves.measuring(Number(form=Linear.unknown(0), taint=taint), probe, claim, node.span)
    return sequences.list_of_each(distance, length, probe.points.taint, not claim.scope.draws_rows)


def _different_points(node: ir.Call, a: FitValue, b: FitValue) -> Flaw | None:
    if a.points.pieces == b.points.pieces:
        return None
    first, second = (fit.spans.get("eval", node.span) for fit in (a, b))
    return Flaw.of(Fault.DIFFERENT_POINTS, second, other=first)


def _share_moved(walk: Walk, node: ir.Call, probe: Probe, form: Linear) -> Number:
    share = pairs.pair_share(probe, walk.program.claim, node.span)
    number = Number(form=form, taint=reach(probe.first, probe.second, probe.points))
    return evolve(number, share=share) if isinstance(share, Share) else evolve(number, flaw=share)


def note(walk: Walk, node: ir.Call, probe: Probe | None) -> None:
    """Tells the exact analysis whether this call gives one distance that is the largest of a clean pair."""
    if probe and probe.absolute and not probe.loosened and (probe.pooled or probe.points.length == ONE):
        moved = _share_moved(walk, node, probe, Linear.count(0, 1))
        if moved.share:
            walk.comparisons.record_distance(node, probe, moved, walk.trials)
            return
    walk.comparisons.other_distance_sites.add(node)


def subtracted(walk: Walk, node: ir.Call, a: Number, b: Number, result: Number) -> Number:
    difference = _difference(walk, node, a, b)
    if not isinstance(difference, Probe):
        return evolve(result, flaw=difference) if difference else result
    result = evolve(result, taint=_taint_of_difference(difference, a, b))
    return moves.measuring(result, difference, walk.program.claim, node.span)


def _difference(walk: Walk, node: ir.Call, a: Number, b: Number) -> Probe | Flaw | None:
    """The two as a pair's outputs, if each is a prediction and their difference is the claim's distance."""
    left, right, measure = a.probe, b.probe, walk.program.claim.measure
    if not (left and right) or left.second or right.second:
        return None
    if not measure.is_difference:
        return Flaw.of(Fault.NOT_THE_MEASURE, node.span, measure=str(measure))
    if left.points.pieces != right.points.pieces:
        return Flaw.of(Fault.DIFFERENT_POINTS, node.arguments[1].span, other=node.arguments[0].span)
    return Probe(left.first, depending_on(left.points, right.points.taint), right.first)


def _taint_of_difference(difference: Probe, a: Number, b: Number) -> Footprint:
    """A prediction may tell which classes the whole table holds. The difference of two does not."""
    own = reach(difference.first, difference.second, difference.points)
    return own | (a.taint | b.taint).without_whole_pool()


def compared(walk: Walk, node: ir.Call, both_ways: Sequence[arithmetic.Reading]) -> Number | None:
    """The comparison, if it sets a distance against a threshold, or asks whether two predictions differ."""
    for distance, limit, operator in both_ways:
        probe = distance.probe
        is_threshold = operator is not equal and (operator is not unequal or limit.known == 0)
        if probe and probe.absolute and is_threshold:
            return _moved(walk, node, probe, limit, operator, distance.taint)
    a, b, operator = both_ways[0]
    difference = _difference(walk, node, a, b) if operator in (equal, unequal) else None
    if not isinstance(difference, Probe):
        return None
    taint = _taint_of_difference(difference, a, b)
    return _moved(walk, node, difference, known_number(0), unequal if operator is unequal else at_most, taint)


def _moved(
    walk: Walk, node: ir.Call, probe: Probe, limit: Number, operator: Builtin, taint: Footprint
) -> Number:
    """A distance set against a threshold. One that is at most ε is never smaller than `unstable`."""
    claim, strict = walk.program.claim, operator in (greater, at_most, unequal)
    moved = _share_moved(walk, node, probe, Linear.count(0, 1))
    is_exact = strict and limit.known == claim.epsilon and not (probe.loosened or probe.pooled)
    share = moved.share and evolve(moved.share, tight=is_exact)
    moved = evolve(moved, taint=moved.taint | limit.taint | taint, share=share)
    if limit.high > moves.largest_still(claim):
        moved = evolve(moved, share=None, flaw=Flaw(Fault.HIGH_THRESHOLD, node.span))
    elif node.elementwise and operator not in (less, at_most):
        moved = evolve(moved, probe=evolve(probe, absolute=False, thresholded=True))
    if probe.loosened:
        walk.comparisons.other_sites.add(node)
    else:
        threshold = None if limit.known is None else (limit.known, strict)
        walk.comparisons.record(node, probe, threshold, moved, walk.trials)
    return arithmetic.invert(moved) if operator in (less, at_most) else moved
