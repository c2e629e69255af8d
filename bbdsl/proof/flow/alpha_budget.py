"""The validity budget: which evidence or coins must have come up for a bool to be true."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Hashable
from fractions import Fraction

from attrs import evolve, field, frozen

from bbdsl.checker.program import EvidenceDeclaration, Program
from bbdsl.proof.flow.footprint import Footprint

# Dropping an alternative or a premise is always safe: it only forgets one bound.
_MOST_ALTERNATIVES = 32
_MOST_PREMISES = 8
# Levels that were computed with `log`, `exp` or a root add up to α only this nearly.
_ROUNDING = Fraction(1, 10**14)

# Evidence whose wealths are multiplied.
Product = frozenset[EvidenceDeclaration]


@frozen(eq=False)
class Toss:
    """One toss of a coin with a constant chance."""

    level: Fraction


@frozen
class Premise:
    """A condition that has one value throughout a run, and that value. Equal conditions are the same bool."""

    condition: Hashable
    holds: bool
    taint: Footprint = field(eq=False)
    # Where it is set, the premise may be used for this evidence alone.
    only_for: Collection[EvidenceDeclaration] | None = field(default=None, eq=False)

    def negated(self) -> Premise:
        return evolve(self, holds=not self.holds)


@frozen
class Rejection:
    """The evidence rejects, and the premises hold."""

    evidence: EvidenceDeclaration
    premises: frozenset[Premise] = frozenset()

    @property
    def level(self) -> Fraction:
        return Fraction(0) if self.evidence.kind.lists_changes else self.evidence.level


@frozen
class Windfall:
    """This weighted sum of wealths reaches 1 at some moment."""

    weights: frozenset[tuple[Product, Fraction]]

    @property
    def level(self) -> Fraction:
        return sum((weight for _, weight in self.weights), Fraction(0))


Chance = Toss | Rejection | Windfall
# Alternatives, each of which holds alone: if the bool is true, one of that alternative's chances came up.
AlphaCost = frozenset[frozenset[Chance]]

UNBOUNDED: AlphaCost = frozenset()
NEVER: AlphaCost = frozenset([frozenset()])


def cost_of(chance: Chance) -> AlphaCost:
    return frozenset([frozenset([chance])])


def both(left: AlphaCost, right: AlphaCost) -> AlphaCost:
    return _trimmed(left | right)


def either(left: AlphaCost, right: AlphaCost) -> AlphaCost:
    return _trimmed(frozenset(_united(a, b) for a in left for b in right))


def provided(alpha_cost: AlphaCost, *premises: Premise | None) -> AlphaCost:
    """The α cost of a bool that is true only where these premises hold too."""
    present = [premise for premise in premises if premise]

    def narrowed(chance: Chance) -> Chance:
        if not isinstance(chance, Rejection) or len(chance.premises) >= _MOST_PREMISES:
            return chance
        usable = {each for each in present if each.only_for is None or chance.evidence in each.only_for}
        return evolve(chance, premises=chance.premises | usable)

    return frozenset(frozenset(map(narrowed, chances)) for chances in alpha_cost) if present else alpha_cost


def evidence_in(chance: Chance) -> list[EvidenceDeclaration]:
    if isinstance(chance, Windfall):
        return list({evidence for product, _ in chance.weights for evidence in product})
    return [chance.evidence] if isinstance(chance, Rejection) else []


def level(chances: Collection[Chance]) -> Fraction:
    """The most that the levels add to, over all the ways in which the premises can turn out."""
    premises = {each for chance in chances for each in _premises_of(chance)}
    forks = [(each, each.negated()) for each in premises if each.holds and each.negated() in premises]
    if len(forks) > _MOST_PREMISES:
        forks = []
    return max(
        sum((chance.level for chance in chances if _premises_of(chance).isdisjoint(false)), Fraction(0))
        for false in itertools.product(*forks)
    )


def is_affordable(spent: Fraction, program: Program) -> bool:
    is_rounded = any(evidence.level_is_rounded for evidence in program.evidence)
    return spent <= program.claim.alpha * (1 + _ROUNDING if is_rounded else 1)


def _premises_of(chance: Chance) -> frozenset[Premise]:
    return chance.premises if isinstance(chance, Rejection) else frozenset()


def _united(left: frozenset[Chance], right: frozenset[Chance]) -> frozenset[Chance]:
    """Evidence that is on both sides stands once, with the premises that the two have in common."""
    rejections: dict[EvidenceDeclaration, frozenset[Premise]] = {}
    others: set[Chance] = set()
    for chance in left | right:
        if isinstance(chance, Rejection):
            rejections[chance.evidence] = rejections.get(chance.evidence, chance.premises) & chance.premises
        else:
            others.add(chance)
    return frozenset(others.union(itertools.starmap(Rejection, rejections.items())))


def _trimmed(alpha_cost: AlphaCost) -> AlphaCost:
    if len(alpha_cost) < 2:
        return alpha_cost
    kept = [one for one in alpha_cost if not any(other < one for other in alpha_cost)]
    return frozenset(sorted(kept, key=level)[:_MOST_ALTERNATIVES])
