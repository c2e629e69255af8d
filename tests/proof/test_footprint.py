"""Footprints against plain sets of addresses."""

import itertools
import random

from bbdsl.proof.flow.footprint import Footprint


def addresses(footprint):
    assert all(before[1] < after[0] for before, after in itertools.pairwise(footprint.ranges))
    return {address for start, end in footprint.ranges for address in range(start, end)}


def footprint_of(members):
    starts = sorted(address for address in members if address - 1 not in members)
    ends = sorted(address + 1 for address in members if address + 1 not in members)
    return Footprint(tuple(zip(starts, ends, strict=True)))


def test_unions_and_folds_hold_exactly_the_addresses_of_their_sets():
    rng = random.Random(0)
    for _ in range(3_000):
        sets = [set(rng.sample(range(24), rng.randrange(20))) for _ in range(rng.randint(1, 4))]
        assert addresses(Footprint.union(*map(footprint_of, sets))) == set().union(*sets)
        marker = rng.randrange(26)
        folded = footprint_of(sets[0]).folded_into(marker)
        assert addresses(folded) == {min(address, marker) for address in sets[0]}
