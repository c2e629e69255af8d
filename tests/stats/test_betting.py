import math
import random
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bbdsl.stats.design import betting_power
from bbdsl.stats.evidence import Betting

LEVEL, DELTA = Fraction(1, 20), Fraction(1, 10)

deltas = st.fractions(Fraction(1, 10**6), Fraction(999, 1000))
values = st.one_of(st.sampled_from([0.0, 1.0]), st.floats(0, 1), st.floats(0, 0.1))
seeded = settings(max_examples=200, derandomize=True, deadline=None, database=None)


def after(observations, trials, delta=DELTA, level=LEVEL):
    state = Betting.start(trials, level, delta, 0.0)
    for value in observations:
        state = state.observe(value)
    return state


def finish(draw, trials, delta=DELTA):
    state = Betting.start(trials, LEVEL, delta, 0.0)
    while not (state.decided or state.refutes):
        state = state.observe(draw())
    return state


@seeded
@given(st.lists(values, max_size=30), st.integers(1, 300), deltas, st.floats(0, 1), st.floats(0, 1))
def test_no_distribution_with_mean_delta_raises_either_wealth(past, left, delta, down, up):
    # Every distribution with mean δ is a mixture of such two-point ones.
    state = after(past, len(past) + left, delta)
    low, high = float(delta) * down * 0.999, 1 - (1 - float(delta)) * up * 0.999
    chance_high = float((delta - Fraction(low)) / (Fraction(high) - Fraction(low)))
    for name in ("log_wealth", "log_wealth_against"):
        gains = [getattr(state.observe(z), name) - getattr(state, name) for z in (low, high)]
        assert (1 - chance_high) * math.expm1(gains[0]) + chance_high * math.expm1(gains[1]) <= 0


@pytest.mark.parametrize("field", ["rejects", "refutes"])
@pytest.mark.parametrize(("low", "high"), [(0.0, 1.0), (0.0, 0.5), (0.25, 1.0), (0.1, 0.7)])
def test_exact_error_over_all_paths_is_within_the_level(field, low, high):
    chance_high = (0.3 - low) / (high - low)

    def chance(state):
        if getattr(state, field) or state.count == 13:
            return getattr(state, field)
        return chance_high * chance(state.observe(high)) + (1 - chance_high) * chance(state.observe(low))

    assert chance(after([], 13, Fraction(3, 10), Fraction(1, 5))) <= 0.2


@seeded
@given(st.lists(values, min_size=1, max_size=40), deltas)
def test_conclusions_never_revert_and_decided_is_final(observations, delta):
    state = after([], len(observations), delta)
    for value in observations:
        if state.decided:
            for extreme in (0.0, 1.0):
                rest = state
                for _ in observations:
                    rest = rest.observe(extreme)
                assert rest.rejects == state.rejects
        later = state.observe(value)
        assert later.rejects >= state.rejects
        assert later.refutes >= state.refutes
        state = later
    assert state.decided
    assert state.observe(1.0) == state


@pytest.mark.parametrize("delta", ["0.9", "0.3", "0.1", "0.05", "0.01", "0.001"])
@pytest.mark.parametrize("level", ["0.2", "0.05", "0.001"])
def test_zeros_reject_as_soon_as_any_valid_test_could(delta, level):
    delta, level = Fraction(delta), Fraction(level)
    needed = math.floor(math.log(level) / math.log(1 - delta) + 1e-9) + 1
    assert Betting.fewest(needed, level, delta) == needed
    assert Betting.fewest(needed - 1, level, delta) is None
    assert not after([0.0] * (needed - 1), needed, delta, level).rejects
    for trials in (needed, needed + 1, 2 * needed):
        assert after([0.0] * trials, trials, delta, level).rejects


def test_delta_zero_never_rejects_and_one_move_refutes_it():
    zero = Fraction(0)
    assert Betting.fewest(10**6, LEVEL, zero) is None
    calm = after([0.0] * 100, 1000, zero)
    assert calm.decided and not calm.rejects and not calm.refutes
    assert calm.observe(0.01).refutes


def test_the_wealths_are_those_of_the_first_release():
    # Its journals replay through this class. The numbers were made by that release.
    rng = random.Random(0)
    calm = after([rng.random() ** 9 for _ in range(150)], 200)
    erratic = after([float(rng.random() < 0.12) for _ in range(150)], 1120)
    wealths = [calm.log_wealth, calm.log_wealth_against, erratic.log_wealth, erratic.log_wealth_against]
    assert wealths == pytest.approx(
        [-13.15448191306885, -0.629913858461872, -1.9637213785627243, -0.5042130316175569], rel=1e-14
    )


def test_steady_blocks_reach_the_ceilings_rate():
    # log(20) / log(0.95 / 0.9) = 55.4
    assert after([0.05] * 56, 56).rejects


def test_all_or_nothing_blocks_need_at_most_a_fifth_more_than_the_binomial_tests_175():
    rng = random.Random(0)
    assert sum(finish(lambda: rng.random() < 0.05, 210).rejects for _ in range(1500)) >= 0.8 * 1500


@pytest.mark.parametrize(("value", "most"), [(0.0, 60), (0.05, 70), (0.5, 6), (1.0, 4)])
def test_spare_trials_do_not_slow_a_plain_case(value, most):
    state = finish(lambda: value, 100_000)
    assert state.count <= most
    assert (state.rejects, state.refutes) == (value < DELTA, value > DELTA)


def test_one_wholly_unstable_block_does_not_ruin_a_run_with_trials_to_spare():
    assert after([0.03] * 20 + [1.0] + [0.03] * 90, 160).rejects


@pytest.mark.parametrize(("trials", "delta", "at"), [(200, "0.1", 0.05), (800, "0.02", 0.01)])
def test_planned_power_matches_a_direct_simulation(trials, delta, at):
    rng, delta = random.Random(1), Fraction(delta)
    direct = sum(finish(lambda: rng.random() < at, trials, delta).rejects for _ in range(300)) / 300
    assert betting_power(trials, LEVEL, delta, at) == (pytest.approx(direct, abs=0.09), 1.0)


def test_planned_power_at_the_extremes():
    assert betting_power(28, LEVEL, DELTA, 0.0) == (0.0, 0.0)
    assert betting_power(29, LEVEL, DELTA, 0.0) == (1.0, 1.0)
    assert betting_power(10**9, LEVEL, Fraction(1, 10**4), 5e-5) == (1.0, 1.0)
    assert max(betting_power(500, LEVEL, DELTA, 0.15)) <= 0.05
