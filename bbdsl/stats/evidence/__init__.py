"""The kinds of evidence. A new kind is one subclass of `Evidence`, listed in KINDS.

Journals replay through these classes and compare the ending, so a released kind's decisions never change.
"""

from bbdsl.stats.evidence.base import Evidence, TwoSided
from bbdsl.stats.evidence.betting import Betting
from bbdsl.stats.evidence.binomial import Binomial, RandomizedBinomial
from bbdsl.stats.evidence.census import Census
from bbdsl.stats.evidence.concentration import EmpiricalBernstein, Hoeffding
from bbdsl.stats.evidence.eager import EagerBetting
from bbdsl.stats.evidence.exhaustive import Exhaustive, Space
from bbdsl.stats.evidence.martingale import Martingale
from bbdsl.stats.evidence.staked import Staked

__all__ = [
    "KINDS",
    "Betting",
    "Binomial",
    "Census",
    "EagerBetting",
    "EmpiricalBernstein",
    "Evidence",
    "Exhaustive",
    "Hoeffding",
    "Martingale",
    "RandomizedBinomial",
    "Space",
    "Staked",
    "TwoSided",
    "two_sided",
]

_ALL: tuple[type[Evidence], ...] = (
    Binomial,
    RandomizedBinomial,
    Betting,
    EagerBetting,
    Staked,
    Hoeffding,
    EmpiricalBernstein,
    Census,
    Exhaustive,
)
KINDS = {kind.word: kind for kind in _ALL}


def two_sided(kind: type[Evidence]) -> type[TwoSided]:
    """The kind that judges this one's recorded observations again: itself where it can, or else betting."""
    return kind if issubclass(kind, TwoSided) else Betting
