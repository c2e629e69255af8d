"""Moved to bbdsl.stats.evidence.binomial."""

from bbdsl.stats.evidence.binomial import Binomial as Binomial
from bbdsl.stats.evidence.binomial import RandomizedBinomial as RandomizedBinomial
from bbdsl.stats.evidence.binomial import binomial_cdf as binomial_cdf
from bbdsl.stats.evidence.binomial import threshold as threshold
