"""The validity budget: which evidence or coins must have come up for a bool to be true."""

from __future__ import annotations

from collections.abc import Collection
from fractions import Fraction

from attrs import frozen

from bbdsl.checker.program import EvidenceDeclaration

# Dropping an alternative is always safe: it only forgets one bound.
_MOST_ALTERNATIVES = 32


@frozen(eq=False)
class Toss:
    """One toss of a coin with a constant chance."""

    level: Fraction


Chance = Toss | EvidenceDeclaration
# Alternatives, each of which holds alone: if the bool is true, one of that alternative's chances came up.
Backing = frozenset[frozenset[Chance]]

UNBACKED: Backing = frozenset()
NEVER: Backing = frozenset([frozenset()])


def backed_by(chance: Chance) -> Backing:
    return frozenset([frozenset([chance])])


def both(left: Backing, right: Backing) -> Backing:
    return _trimmed(left | right)


def either(left: Backing, right: Backing) -> Backing:
    return _trimmed(frozenset(a | b for a in left for b in right))


def level(chances: Collection[Chance]) -> Fraction:
    return sum(map(level_of, chances), Fraction(0))


def level_of(chance: Chance) -> Fraction:
    is_sure = isinstance(chance, EvidenceDeclaration) and chance.kind.lists_changes
    return Fraction(0) if is_sure else chance.level


def _trimmed(backing: Backing) -> Backing:
    if len(backing) < 2:
        return backing
    kept = [one for one in backing if not any(other < one for other in backing)]
    return frozenset(sorted(kept, key=level)[:_MOST_ALTERNATIVES])
