"""What the prover relies on in every kind that samples, and what is particular to the newer ones."""

import math
import random
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bbdsl.stats.evidence import (
    KINDS,
    Binomial,
    Census,
    EagerBetting,
    EmpiricalBernstein,
    Hoeffding,
    RandomizedBinomial,
    Staked,
)

LEVEL, DELTA = Fraction(1, 20), Fraction(1, 10)
MARTINGALES = [kind for kind in KINDS.values() if kind.has_wealth]

deltas = st.fractions(Fraction(1, 10**6), Fraction(999, 1000))
values = st.one_of(st.sampled_from([0.0, 1.0]), st.floats(0, 1), st.floats(0, 0.1))
seeded = settings(max_examples=60, derandomize=True, deadline=None, database=None)


def step(state, value, stake=0.8):
    return state.observe(value, stake) if state.takes_stake else state.observe(value)


def after(kind, observations, trials, delta=DELTA, level=LEVEL):
    state = kind.start(trials, level, delta)
    for value in observations:
        state = step(state, value)
    return state


@pytest.mark.parametrize("kind", MARTINGALES)
@seeded
@given(
    st.lists(values, max_size=20), st.integers(1, 300), deltas, st.floats(0, 1), st.floats(0, 1), st.floats()
)
def test_no_distribution_with_mean_delta_raises_the_wealth(kind, past, left, delta, down, up, stake):
    # Every distribution with mean δ is a mixture of such two-point ones.
    state = after(kind, past, len(past) + left, delta)
    low, high = float(delta) * down * 0.999, 1 - (1 - float(delta)) * up * 0.999
    chance_high = float((delta - Fraction(low)) / (Fraction(high) - Fraction(low)))
    at_low, at_high = (math.expm1(step(state, z, stake).log_wealth - state.log_wealth) for z in (low, high))
    assert (1 - chance_high) * at_low + chance_high * at_high <= 0


@pytest.mark.parametrize("kind", MARTINGALES)
def test_the_level_holds_against_the_worst_choice_of_each_observations_distribution(kind):
    delta, points = Fraction(1, 2), (0.0, 0.3, 1.0)

    def chance(state):
        if state.decided:
            return float(state.rejects)
        zero, some, one = (chance(step(state, value, 1.5)) for value in points)
        return max((zero + one) / 2, (5 * some + 2 * one) / 7)

    assert 0 < chance(kind.start(9, Fraction(1, 4), delta)) <= 0.25


@pytest.mark.parametrize("kind", [*MARTINGALES, Census])
@seeded
@given(st.lists(values, min_size=1, max_size=25), deltas)
def test_rejection_never_reverts_and_decided_is_final(kind, observations, delta):
    trials = len(observations)
    state, fewest = kind.start(trials, LEVEL, delta), kind.fewest(trials, LEVEL, delta)
    answers = set()
    for value in observations:
        if state.decided:
            answers.add(state.rejects)
        later = step(state, value, math.inf)
        assert later.rejects >= state.rejects
        assert not later.rejects or later.count >= fewest
        state = later
    assert state.decided
    assert answers <= {state.rejects}
    assert step(state, 1.0) == state


@pytest.mark.parametrize("kind", [*MARTINGALES, Census])
@pytest.mark.parametrize("value", [-0.1, 1.1, math.nan])
def test_values_outside_the_unit_interval_are_refused(kind, value):
    with pytest.raises(ValueError, match="must lie in"):
        after(kind, [value], 10)


@pytest.mark.parametrize("kind", MARTINGALES)
@pytest.mark.parametrize("delta", [Fraction(0), Fraction(1, 10**400), 1 - Fraction(1, 10**30)])
@pytest.mark.parametrize("trials", [5, 10**400])
def test_extreme_constants_keep_the_wealth_a_number(kind, delta, trials):
    level = Fraction(1, 10**400)
    state = after(kind, [0.0, 1e-300, 1.0, 0.5, 0.0], trials, delta, level)
    assert math.isfinite(state.wealth) and not state.rejects
    assert kind.fewest(5, level, delta) is None


def test_the_scripts_stake_gives_the_textbook_wealth_and_is_kept_in_range():
    start = Staked.start(10, LEVEL, DELTA)
    assert start.observe(0.0, 0.5).observe(0.6, 1.0).wealth == pytest.approx(1.05 * 0.5)
    assert start.observe(0.0, 99.0).wealth == pytest.approx(1 / 0.9)
    assert 0 < start.observe(1.0, math.inf).wealth < 1e-8
    for stake in (-1.0, math.nan):
        assert start.observe(1.0, stake).wealth == pytest.approx(1.0)


def test_staked_wealth_is_the_present_one_and_not_the_highest():
    state = after(Staked, [0.0] * 50 + [1.0] * 3, 100)
    assert state.rejects
    assert state.wealth == pytest.approx(1.08**50 * 0.28**3)


@pytest.mark.parametrize("trials", [200, 600, 5000])
def test_hoeffding_is_the_classical_bound_on_steady_observations(trials):
    limit = 0.1 - math.sqrt(math.log(20) / (2 * trials))
    assert after(Hoeffding, [limit - 1e-6] * trials, trials).rejects
    assert not after(Hoeffding, [limit + 1e-6] * trials, trials).rejects


def test_empirical_bernstein_gains_from_a_small_variance():
    rng = random.Random(0)
    quiet = [rng.uniform(0.03, 0.07) for _ in range(150)]
    assert after(EmpiricalBernstein, quiet, 150).rejects
    assert not after(Hoeffding, quiet, 150).rejects


@pytest.mark.parametrize(("value", "count"), [(0.0, 29), (0.05, 57)])
def test_eager_betting_comes_within_one_observation_of_the_ceilings_rate(value, count):
    # log(20) / log((1 − value) / 0.9) is 28.4 and 55.4.
    assert after(EagerBetting, [value] * count, 448).rejects


def test_eager_betting_recovers_from_an_observation_of_one():
    assert after(EagerBetting, [0.0] * 5 + [1.0] + [0.0] * 100, 448).rejects


def test_a_census_counts_the_changes_not_yet_seen_as_moves():
    assert not after(Census, [0.0] * 26, 30).rejects
    assert after(Census, [0.0] * 27, 30).rejects
    assert after(Census, [0.5, 0.0], 4).instability_range == (Fraction(1, 8), Fraction(5, 8))


@pytest.mark.parametrize(("points", "changes"), [(10, 30), (2000, 12), (30, 7), (999_990, 3)])
def test_a_census_decides_a_tie_with_delta_exactly(points, changes):
    tied = [points // 10 / points] * changes
    assert after(Census, tied, changes).rejects and not after(Census, tied, changes).refutes
    above = after(Census, [*tied[1:], (points // 10 + 1) / points], changes)
    assert above.refutes and not above.rejects


def test_a_census_leaves_a_near_tie_undecided_that_rounding_could_have_made():
    state = after(Census, [math.nextafter(0.1, 0)], 1)
    assert state.decided and not state.rejects and not state.refutes


def test_only_a_census_can_certify_a_delta_of_zero():
    zero = Fraction(0)
    assert after(Census, [0.0] * 12, 12, zero).rejects
    assert after(Census, [1e-300], 12, zero).refutes
    assert all(kind.fewest(10**6, LEVEL, zero) is None for kind in MARTINGALES)


@pytest.mark.parametrize("draw", [0.0, 0.999])
@pytest.mark.parametrize("failures", range(4))
def test_a_rejection_rests_on_the_coin_where_the_plain_test_would_not_reject(draw, failures):
    observations = [1.0] * failures + [0.0] * (50 - failures)
    state = RandomizedBinomial.start(50, LEVEL, DELTA, draw)
    for value in observations:
        state = state.observe(value)
    assert state.rests_on_coin == (state.rejects and not after(Binomial, observations, 50).rejects)
