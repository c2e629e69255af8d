"""Rounds and predictions in the exact analysis: each carries its pair's coin to the comparison.

Whatever is not followed here becomes hidden, so a comparison never sees half of a pair.
"""

from __future__ import annotations

from bbdsl.checker import program as ir
from bbdsl.prelude import lists, numbers, rounds
from bbdsl.proof.exact.operations import as_real, is_number
from bbdsl.proof.exact.states import DATA, SEED, AnyMoved, Fitted, PairOutputs

# What a true comparison says of the pair, with the distance or the moves on its left.
MOVED_IF = {relation: relation in (*numbers.ABOVE, numbers.unequal) for relation in numbers.COMPARISONS}


def of_fits(node: ir.Call, arguments: list[object], is_pair_site: bool, single: bool) -> object:
    """`is_pair_site`: the flow analysis found a clean pair at this call. `single`: each has one point."""
    if node.builtin in MOVED_IF:
        return _compared(node, arguments, is_pair_site, single)
    match node.builtin, *arguments:
        case rounds.unstable, Fitted() as a, Fitted() as b if is_pair_site:
            return as_real(a.moved | b.moved) if single else AnyMoved(a.moved | b.moved)
        case rounds.distances, Fitted() as a, Fitted() as b:
            return PairOutputs(a.moved | b.moved)
        case numbers.subtract, PairOutputs() as a, PairOutputs() as b:
            return PairOutputs(a.moved | b.moved)
        case rounds.predictions | rounds.predict, Fitted() as fit, *_:
            return PairOutputs(fit.moved)
        case _, Fitted() as fit:
            fields = {rounds.data: fit.data, rounds.points: fit.points, rounds.model: fit, rounds.seed: SEED}
            return fields.get(node.builtin, DATA)
        case lists.any_true, AnyMoved() as moves:
            return moves.moved
        case lists.total | lists.mean, AnyMoved():
            return arguments[0]
        case numbers.absolute | lists.greatest | lists.least, PairOutputs():
            return arguments[0]
        case lists.index | lists.part, PairOutputs(), *_:
            return arguments[0]
    return DATA


def _compared(node: ir.Call, arguments: list[object], is_pair_site: bool, single: bool) -> object:
    (subject, other), relation = arguments, node.builtin
    if is_number(subject):
        subject, other, relation = other, subject, numbers.MIRRORED[relation]
    if type(subject) is AnyMoved:
        is_zero = type(other) in (int, float) and other == 0
        is_zero_test = is_zero and relation not in (numbers.at_least, numbers.less)
        return subject.moved == MOVED_IF[relation] if is_zero_test and not node.elementwise else DATA
    if not is_pair_site or type(subject) is not PairOutputs:
        return DATA
    if type(other) is PairOutputs and relation in (numbers.equal, numbers.unequal):
        moved = subject.moved | other.moved
    elif is_number(other) and relation is not numbers.equal:
        moved = subject.moved
    else:
        return DATA
    if not node.elementwise:
        return moved == MOVED_IF[relation]
    if single:
        return [moved == MOVED_IF[relation]]
    return AnyMoved(moved) if MOVED_IF[relation] else DATA
