"""The kinds of evidence, by the names that scripts use. A new kind is one more entry."""

from typing import Any

from bbdsl.stats.betting import Betting
from bbdsl.stats.binomial import Binomial, RandomizedBinomial
from bbdsl.stats.exhaustive import Exhaustive

# Each follows bbdsl.stats.evidence.Evidence.
KINDS: dict[str, Any] = {
    "binomial": Binomial,
    "randomized_binomial": RandomizedBinomial,
    "betting": Betting,
    "exhaustive": Exhaustive,
}
