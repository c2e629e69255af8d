"""The intervals, against scipy and against an exact sum over all paths."""

import numpy as np
import pytest
from scipy.stats import binomtest

from bbdsl.stats.rates import ConfidenceSequence, clopper_pearson


@pytest.mark.parametrize("hits", [0, 7, 30])
def test_clopper_pearson(hits):
    assert clopper_pearson(hits, 30, 0.05) == pytest.approx(binomtest(hits, 30).proportion_ci())


@pytest.mark.parametrize("chance", [0.05, 0.5])
def test_looking_after_every_run_keeps_the_error(chance):
    sequence, alive = ConfidenceSequence(0.05, 0.075), np.ones(1)
    for runs in range(1, 301):
        alive = np.convolve(alive, [1 - chance, chance])
        alive *= [sequence.excess(hits, runs, chance) <= 0 for hits in range(runs + 1)]
    assert 0.005 < 1 - alive.sum() <= 0.05


@pytest.mark.parametrize("hits", [0, 3, 12, 13, 14, 40])
def test_the_interval_agrees_with_the_test(hits):
    sequence = ConfidenceSequence(0.001, 0.075)
    low, high = sequence.interval(hits, 40)
    assert 0 <= low <= hits / 40 <= high <= 1
    assert (low > 0.1) == sequence.exceeds(hits, 40, 0.1)
