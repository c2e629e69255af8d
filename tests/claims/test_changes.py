import itertools
from collections import Counter

import numpy as np
import pytest
from scipy.stats import chisquare, multinomial

from bbdsl.claims.changes import DropGroup, DropRows, Extent, Resample, ResampleGroups, Reseed
from bbdsl.claims.scope import Scope

GROUPS = np.array([0, 1, 1, 2, 0])
TABLE = Extent(Scope.TABLE, 5, 3)


def bootstrap_law(units):
    """Each sample of whole units, in the table's order, with its multinomial chance."""
    count = units.max() + 1
    law = multinomial(count, [1 / count] * count)
    samples = (copies for copies in itertools.product(range(count + 1), repeat=count) if sum(copies) == count)
    return {
        tuple(np.arange(5).repeat(np.array(copies)[units]).tolist()): law.pmf(copies) for copies in samples
    }


LAWS = {
    DropRows(1): dict.fromkeys(itertools.combinations(range(5), 4), 1 / 5),
    DropRows(2): dict.fromkeys(itertools.combinations(range(5), 3), 1 / 10),
    DropGroup(): dict.fromkeys([(1, 2, 3), (0, 3, 4), (0, 1, 2, 4)], 1 / 3),
    Resample(): bootstrap_law(np.arange(5)),
    ResampleGroups(): bootstrap_law(GROUPS),
}


@pytest.mark.parametrize("change", LAWS, ids=str)
def test_a_change_is_drawn_by_its_law(change):
    law, random, draws = LAWS[change], np.random.RandomState(0), 15_000
    seen = Counter(tuple(change.draw(TABLE, GROUPS, random).tolist()) for _ in range(draws))
    assert set(seen) <= set(law)
    assert chisquare([seen[kept] for kept in law], [draws * chance for chance in law.values()]).pvalue > 0.001
    assert change.largest_chance(TABLE) == pytest.approx(max(law.values()))
    assert change.fewest_rows(TABLE) <= min(map(len, law)) <= max(map(len, law)) <= change.most_rows(TABLE)


@pytest.mark.parametrize("change", [*LAWS, Reseed()], ids=str)
def test_a_change_explains_its_own_outcomes_and_no_others(change):
    possible = set(LAWS.get(change, [(0, 1, 2, 3, 4)]))
    ordered = (itertools.combinations_with_replacement(range(5), size) for size in range(1, 7))
    for kept in itertools.chain(
        *ordered, itertools.permutations(range(5), 4), itertools.permutations(range(5))
    ):
        assert change.explains(TABLE, GROUPS, np.array(kept)) == (kept in possible), kept


@pytest.mark.parametrize("change", [DropRows(1), DropGroup()], ids=str)
def test_the_numbered_changes_are_each_change_once(change):
    listed = [tuple(change.numbered(TABLE, GROUPS, number).tolist()) for number in range(change.count(TABLE))]
    assert sorted(listed) == sorted(LAWS[change])


def test_the_population_loses_its_last_rows():
    kept = DropRows(2).draw(Extent(Scope.POPULATION, 5), None, np.random.RandomState(0))
    assert kept.tolist() == [0, 1, 2]
