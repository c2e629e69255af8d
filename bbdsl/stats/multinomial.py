"""Moved to bbdsl.stats.finite_space.multinomial."""

from bbdsl.stats.finite_space.multinomial import Box as Box
from bbdsl.stats.finite_space.multinomial import compositions as compositions
from bbdsl.stats.finite_space.multinomial import largest_chances as largest_chances
from bbdsl.stats.finite_space.multinomial import stays_below as stays_below
