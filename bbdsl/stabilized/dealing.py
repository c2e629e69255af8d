"""Deals rows into parts by their content, so that dropping a row leaves every other row where it was."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator

import numpy as np

from bbdsl.data.containers import Index
from bbdsl.stabilized.digests import Words
from bbdsl.stats.ensemble_bound import Layout

_GOLDEN_RATIO = 0x9E3779B97F4A7C15


def drawn_from(seed: int, purpose: str) -> int:
    """64 random bits that depend on the seed and the purpose alone."""
    return int.from_bytes(hashlib.sha256(f"{seed} {purpose}".encode()).digest()[:8], "little")


def deal(digests: Words, layout: Layout) -> Iterator[Index]:
    """The positions of each part's rows, repeat by repeat. `digests` has two words a row, keyed by the seed.

    A row's part and its place there follow from its digest and its count among equal rows. Dropping one of
    several equal rows therefore looks just like dropping the last of them.
    """
    by_content = np.lexsort(digests.T)
    first, second = digests[by_content].T
    streams = first ^ _scrambled(second + _counts_among_equals(first, second))
    for repeat in range(layout.repeats):
        draws = _scrambled(streams + np.uint64(repeat * _GOLDEN_RATIO % 2**64))
        # Stable, so that rows with equal draws stay in the order of their content.
        order = np.argsort(draws, kind="stable")
        # Each part takes an equal stretch of the possible draws.
        ends = np.array([(part << 64) // layout.parts for part in range(1, layout.parts)], np.uint64)
        yield from np.split(by_content[order], np.searchsorted(draws[order], ends))


def _counts_among_equals(first: Words, second: Words) -> Words:
    """For sorted digests, the number of equal ones before each."""
    places = np.arange(len(first))
    is_new = np.ones(len(first), bool)
    is_new[1:] = (first[1:] != first[:-1]) | (second[1:] != second[:-1])
    return (places - np.maximum.accumulate(np.where(is_new, places, 0))).astype(np.uint64)


def _scrambled(words: Words) -> Words:
    """The output function of the generator SplitMix64, of which each row has its own stream."""
    words = (words ^ (words >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ (words >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return words ^ (words >> np.uint64(31))
