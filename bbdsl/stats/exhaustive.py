"""Moved to bbdsl.stats.evidence.exhaustive."""

from bbdsl.stats.evidence.exhaustive import Exhaustive as Exhaustive
from bbdsl.stats.evidence.exhaustive import Space as Space
