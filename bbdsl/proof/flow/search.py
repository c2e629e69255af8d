"""Whether an observation follows the protocol of `exhaustive` evidence."""

from __future__ import annotations

from collections.abc import Sequence

from bbdsl.checker import program as ir
from bbdsl.diagnostics import Code, Diagnostic, Span
from bbdsl.proof.flow import pairs, selections
from bbdsl.proof.flow.footprint import NOTHING, Footprint
from bbdsl.proof.flow.linear import ONE, ZERO, Linear, next_serial
from bbdsl.proof.flow.trials import Guard, Trials
from bbdsl.proof.flow.values import Base, Many, Selection, Share, Tally, Value


def handed_out(
    role: tuple[object, ...], size: Linear, taint: Footprint, span: Span, members: Footprint = NOTHING
) -> Selection:
    """Rows from a search. Those with `members` are a new draw; the others are the same each time."""
    key = next_serial() if members.ranges else role
    base = Base(key, members, span, foreign=(span, "a search made these"), role=(role, size))
    return selections.whole_of(base, size, taint)


def role_of(rows: Selection) -> tuple[object, ...]:
    """What the rows are to a search, if they are the whole of something that it handed out."""
    if len(rows.pieces) != 1:
        return ()
    (piece,) = rows.pieces
    role, size = piece.base.role or ((), ZERO)
    return role if (piece.start, piece.end) == (ZERO, size) else ()


def flaw(
    trials: Trials, node: ir.Observe, value: Value, tally: Tally, guards: Sequence[Guard]
) -> Diagnostic | None:
    share = _survey(node, value) if isinstance(value, Selection) else _pair(node, value, tally)
    if isinstance(share, Diagnostic):
        return share
    return trials.peeking(share, node.span) or trials.entanglement(node, share, tally, guards)


def _survey(node: ir.Observe, rows: Selection) -> Share | Diagnostic:
    if remark := selections.not_from_pool(rows.pieces) or selections.repeated(rows.pieces):
        what = f"The rows that narrow down the distribution must be distinct draws from it, but {remark[1]}."
        return _breach(node, what, "Observe `take(labeled, k)`.")
    return Share(ONE, rows.members, rows.taint)


def _pair(node: ir.Observe, value: Value, tally: Tally) -> Share | Diagnostic:
    name, probe = node.evidence.variable.name, value.probe if isinstance(value, Many) else None
    if probe is None or probe.second is None or not probe.thresholded:
        hint = "Observe `abs(full.predictions - reduced.predictions) > epsilon`."
        return _breach(node, "This is not known to mark each point at which one pair moved.", hint)
    full, reduced = pairs.full_first(probe.first, probe.second)
    if role_of(full.data) != ("shuffled", node.evidence, tally.made.form):
        what = "The full round must train on the case that is due, in random order."
        return _breach(
            node, what, f"Train it on `shuffle({name}.case)`, read after the previous observation."
        )
    if role_of(probe.points) != ("points", node.evidence):
        return _breach(
            node, "The pair must be evaluated on the whole of the x space.", f"Write `eval = {name}.points`."
        )
    if found := pairs.reduction_flaw(full, reduced) or pairs.seed_flaw(full, reduced):
        return found
    seeds, design = pairs.seeds_and_design(full, reduced, probe.points)
    return Share(ONE, full.data.members | seeds, design | value.taint)


def _breach(node: ir.Observe, what: str, hint: str) -> Diagnostic:
    message = f"{what} The search would then weigh results that are not the ones its guarantee is about."
    return Diagnostic(Code.SEARCH_PROTOCOL, node.value.span, message, hint)
