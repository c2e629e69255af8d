"""Moved to bbdsl.stats.evidence.betting."""

from bbdsl.stats.evidence.betting import Betting as Betting
