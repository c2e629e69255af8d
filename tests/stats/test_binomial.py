from fractions import Fraction

import pytest
from scipy.stats import binom

from bbdsl.stats.evidence.binomial import Binomial, RandomizedBinomial, threshold

LEVEL, DELTA = Fraction(1, 20), Fraction(1, 10)


@pytest.mark.parametrize("trials", [1, 28, 29, 175, 3_000, 50_000])
def test_the_threshold_is_the_last_that_keeps_the_level(trials):
    allowed, chance = threshold(trials, LEVEL, DELTA)
    assert binom.cdf(allowed, trials, 0.1) <= 0.05 < binom.cdf(allowed + 1, trials, 0.1)
    size = binom.cdf(allowed, trials, 0.1) + float(chance) * binom.pmf(allowed + 1, trials, 0.1)
    assert size == pytest.approx(0.05, rel=1e-8)


def test_a_tie_rejects():
    assert threshold(2, Fraction(1, 4), Fraction(1, 2)) == (0, 0)


def test_it_decides_as_soon_as_the_rest_cannot_matter():
    state = Binomial.start(100, LEVEL, DELTA, 0.0)
    calm, jumpy = state, state
    for count in range(1, 101):
        calm, jumpy = calm.observe(0.0), jumpy.observe(1.0)
        assert (calm.rejects, calm.decided) == (count >= 96, count >= 96)
        assert (jumpy.rejects, jumpy.decided) == (False, count >= 5)
    assert calm.observe(1.0) == calm


def test_the_published_number_of_blocks():
    assert (
        RandomizedBinomial.power(174, LEVEL, DELTA, 0.05)
        < 0.8
        <= RandomizedBinomial.power(175, LEVEL, DELTA, 0.05)
    )
