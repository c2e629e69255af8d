"""The kinds of evidence. A new kind is one subclass of `Evidence`, listed in KINDS.

Journals replay through these classes and compare the ending, so a released kind's decisions never change.
"""

from bbdsl.stats.evidence.base import Evidence as Evidence
from bbdsl.stats.evidence.base import TwoSided as TwoSided
from bbdsl.stats.evidence.betting import Betting as Betting
from bbdsl.stats.evidence.binomial import Binomial as Binomial
from bbdsl.stats.evidence.binomial import RandomizedBinomial as RandomizedBinomial
from bbdsl.stats.evidence.census import Census as Census
from bbdsl.stats.evidence.concentration import EmpiricalBernstein as EmpiricalBernstein
from bbdsl.stats.evidence.concentration import Hoeffding as Hoeffding
from bbdsl.stats.evidence.eager import EagerBetting as EagerBetting
from bbdsl.stats.evidence.exhaustive import Exhaustive as Exhaustive
from bbdsl.stats.evidence.martingale import Martingale as Martingale
from bbdsl.stats.evidence.staked import Staked as Staked
from bbdsl.stats.finite_space.space import Space as Space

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
