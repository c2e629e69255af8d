"""The algebra of rows: slices, joins, and proofs that two selections share no row."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Iterable, Iterator, Sequence

from bbdsl.diagnostics import Span
from bbdsl.diagnostics.flaws import Reason
from bbdsl.proof.flow.footprint import NOTHING, Footprint
from bbdsl.proof.flow.linear import ZERO, Linear, next_serial
from bbdsl.proof.flow.values import Piece, RowProblem, RowSequence, Selection, taint_of

# How many comparisons one proof of separateness may make before it is given up.
_EFFORT = 2_000
_DEEPEST = 40


def whole_of(base: RowSequence, length: Linear, taint: Footprint) -> Selection:
    return _selection([Piece(base, ZERO, length)], length, taint)


def foreign(length: Linear, reach: Footprint, span: Span, reason: Reason) -> Selection:
    """Rows that are not known to be draws from P. They depend on `reach` in some unknown way."""
    base = RowSequence(next_serial(), NOTHING, span, foreign=RowProblem(span, reason))
    return whole_of(base, length, reach)


def in_role(
    role: Hashable, size: Linear, taint: Footprint, span: Span, reason: Reason, members: Footprint = NOTHING
) -> Selection:
    """Rows that count only as a whole. Those with `members` are a new draw; others are the same each time."""
    key, problem = next_serial() if members.ranges else role, RowProblem(span, reason)
    return whole_of(RowSequence(key, members, span, foreign=problem, role=(role, size)), size, taint)


def role_of(rows: Selection) -> Hashable:
    """What the rows are, if they are the whole of something that has a role. Otherwise None."""
    if len(rows.pieces) != 1:
        return None
    (piece,) = rows.pieces
    role, size = piece.base.role or (None, ZERO)
    return role if (piece.start, piece.end) == (ZERO, size) else None


def drawn_from(
    options: Sequence[Selection],
    length: Linear,
    taint: Footprint,
    span: Span,
    repeats: RowProblem | None = None,
) -> Selection:
    """Rows picked from one of the options, in an order that is not known."""
    repeats = repeats or next(filter(None, (repeated(option.pieces) for option in options)), None)
    pieces = tuple(piece for option in options for piece in option.pieces)
    return whole_of(_base(next_serial(), pieces, span, repeats), length, taint | taint_of(*options))


def joined(left: Selection, right: Selection) -> Selection:
    return _selection([*left.pieces, *right.pieces], left.length + right.length, left.taint | right.taint)


def sliced(rows: Selection, start: Linear, end: Linear, taint: Footprint = NOTHING) -> Selection:
    """`rows[start:end]`. The bounds are in range, or the run would have failed."""
    taint, length = rows.taint | taint, end - start
    if len(rows.pieces) == 1:
        (only,) = rows.pieces
        return _selection([Piece(only.base, only.start + start, only.start + end)], length, taint)
    pieces, offset = [], ZERO
    for piece in rows.pieces:
        size = piece.end - piece.start
        first, last = _clamped(start - offset, size), _clamped(end - offset, size)
        if first is None or last is None:
            base = _base(rows.pieces, rows.pieces, piece.base.span, repeated(rows.pieces))
            return _selection([Piece(base, start, end)], length, taint)
        pieces.append(Piece(piece.base, piece.start + first, piece.start + last))
        offset += size
    return _selection(pieces, length, taint)


def not_from_pool(pieces: Iterable[Piece]) -> RowProblem | None:
    return next((piece.base.foreign for piece in pieces if piece.base.foreign), None)


def repeated(pieces: Sequence[Piece]) -> RowProblem | None:
    """Where a row may come to stand twice among the pieces."""
    for piece in pieces:
        if piece.base.repeats:
            return piece.base.repeats
    ranges = sorted(found for piece in pieces for found in piece.members.ranges)
    if all(before[1] <= after[0] for before, after in itertools.pairwise(ranges)):
        return None
    tries = itertools.count(1)
    for left, right in itertools.combinations(pieces, 2):
        if not _apart(left, right, tries):
            return RowProblem(right.base.span, Reason.TWICE)
    return None


def separate(left: Selection, right: Selection) -> bool:
    if not left.members.meets(right.members):
        return True
    tries = itertools.count(1)
    return all(_apart(a, b, tries) for a in left.pieces for b in right.pieces)


def _apart(left: Piece, right: Piece, tries: Iterator[int]) -> bool:
    if next(tries) > _EFFORT:
        return False
    if not left.members.meets(right.members):
        return True
    if left.base == right.base:
        return not left.base.repeats and max((right.start - left.end).low, (left.start - right.end).low) >= 0
    deeper, other = (left, right) if left.base.depth >= right.base.depth else (right, left)
    is_followed = 0 < deeper.base.depth <= _DEEPEST
    return is_followed and all(_apart(parent, other, tries) for parent in deeper.base.parents)


def _base(key: Hashable, parents: tuple[Piece, ...], span: Span, repeats: RowProblem | None) -> RowSequence:
    members = Footprint.union(*(piece.members for piece in parents))
    depth = 1 + max((piece.base.depth for piece in parents), default=0)
    problem = not_from_pool(parents)
    if depth > _DEEPEST:
        key, parents = next_serial(), ()
    return RowSequence(key, members, span, None, parents, depth, repeats, problem)


def _clamped(position: Linear, size: Linear) -> Linear | None:
    if position.high <= 0:
        return ZERO
    if (position - size).low >= 0:
        return size
    return position if position.low >= 0 and (size - position).low >= 0 else None


def _selection(pieces: Iterable[Piece], length: Linear, taint: Footprint) -> Selection:
    merged: list[Piece] = []
    for piece in pieces:
        if piece.start == piece.end:
            continue
        if merged and merged[-1].base == piece.base and merged[-1].end == piece.start:
            merged[-1] = Piece(piece.base, merged[-1].start, piece.end)
        else:
            merged.append(piece)
    return Selection(pieces=tuple(merged), length=length, taint=taint)
