"""The bound against exact chances, computed another way."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.stats import binom

from bbdsl.certificates.by_construction import EnsembleRequest, construct
from bbdsl.stabilized.averaging import TickScale
from bbdsl.stats.ensemble_bound import Layout, Outputs, chance_of_move, largest_parts, smallest_move


def tails_of_coins(repeats, threshold, mean):
    heads = np.arange(repeats + 1)
    return binom.pmf(heads, repeats, (1 + mean) / 2)[np.abs(2 * heads / repeats - 1) > threshold].sum()


@pytest.mark.parametrize(
    ("parts", "repeats", "rows"), [(10, 17, 5000), (10, 17, 60), (2, 9, 30), (5, 40, 200)]
)
@pytest.mark.parametrize("threshold", [0.21, 0.5, 0.9])
def test_no_mix_of_biased_coins_within_bessels_budget_beats_the_bound(parts, repeats, rows, threshold):
    means = np.linspace(0, 1, 201)
    tails = np.array([tails_of_coins(repeats, threshold, mean) for mean in means])
    budget = parts**2 / (4 * (parts - 1) * rows)
    worst = -linprog(-tails, [means**2], [budget], [np.ones(len(means))], [1]).fun
    bound = chance_of_move(Layout(parts, repeats), threshold / parts, rows, Outputs())
    assert worst <= bound <= 6 * worst


def test_terms_that_are_not_coins_stay_under_the_bound():
    for low, high, repeats in itertools.product([-1, -0.6, -0.2], [0.3, 0.7, 1], [1, 3, 8]):
        highs = np.arange(repeats + 1)
        chances = binom.pmf(highs, repeats, -low / (high - low))
        moves = np.abs(low + (high - low) * highs / repeats)
        for threshold in moves[moves > 0.01] - 1e-6:
            bound = chance_of_move(Layout(4, repeats), threshold / 4, 10**12, Outputs())
            assert min(1, chances[moves > threshold].sum()) <= bound


@pytest.mark.parametrize("parts", [2, 3, 10])
def test_the_bound_holds_for_models_given_by_a_table_of_every_subset(parts):
    """Six rows, so the law of each row's term can be written out."""
    rows, repeats, share = 6, 5, 1 / parts
    subsets = np.array(list(itertools.product([0, 1], repeat=rows)))
    chances = np.prod(np.where(subsets, share, 1 - share), axis=1)
    sizes, random = subsets.sum(axis=1), np.random.default_rng(parts)
    models = [sizes % 2, sizes > 0, sizes > 1, sizes > 3, subsets[:, 0], *(random.random((40, 64)) < 0.5)]
    for model in np.array(models, int):
        laws = []
        for row in range(rows):
            inside, outside = subsets[:, row] == 1, subsets[:, row] == 0
            term = np.bincount(model[inside] - model[outside] + 1, chances[inside] / share, minlength=3)
            laws.append((np.polynomial.Polynomial(term) ** repeats)(np.exp(2j * np.pi * np.arange(11) / 11)))
        law = np.fft.fft(np.mean(laws, axis=0)).real / 11
        for threshold in (0.39, 0.59, 0.79, 0.99):
            exact = law[np.abs(np.arange(-5, 6)) / repeats > threshold].sum()
            assert exact <= chance_of_move(Layout(parts, repeats), threshold / parts, rows, Outputs())


def test_the_bound_falls_with_more_rows_and_grows_with_more_classes():
    layout = Layout(10, 17)
    by_rows = [chance_of_move(layout, 0.05, rows, Outputs()) for rows in (10, 100, 1000, 10**6)]
    assert by_rows == sorted(set(by_rows), reverse=True)
    assert chance_of_move(layout, 0.05, 1000, Outputs(3, 3)) == pytest.approx(3 * by_rows[2] + 0.003)


def test_the_layouts_and_moves_that_are_found_meet_their_delta():
    assert largest_parts(0.05, 0.1, 5000, Outputs(), 200) == Layout(10, 17)
    assert largest_parts(0.05, 0.1, 5000, Outputs(), 400).parts == 5
    assert largest_parts(0.05, 0.1, 20, Outputs(), 200) is None
    move = smallest_move(Layout(10, 17), 0.1, 5000, Outputs())
    chances = [chance_of_move(Layout(10, 17), each, 5000, Outputs()) for each in (move, 0.999 * move)]
    assert chances[0] <= 0.1 < chances[1]


@pytest.mark.parametrize("rows", [2, 64, 127, 128, 150, 300, 600])
def test_delta_covers_the_seeds_for_which_one_row_fewer_gets_another_layout(rows):
    places = (np.arange(512) + 0.5) / 512
    chance = 0.0
    for place in places:
        request = EnsembleRequest(1.0, 0.05, 0.1, None, 200, place)
        full, fewer = (construct(request, count, Outputs(1, 2)) for count in (rows, rows - 1))
        changes = full.layout != fewer.layout
        assert changes == (full.fewest_rows == rows)
        chance += (1 if changes else full.delta_at(0.05)) / len(places)
    assert chance <= 0.1


@pytest.mark.parametrize(
    ("low", "high", "epsilon", "parts"),
    [(0, 1, 0.05, 20), (0, 1, 1 / 3, 3), (0, 3, 0.3, 10), (-7.1, 0.9, 0.08, 100), (1e9, 1e9 + 1, 0.1, 10)],
)
def test_the_largest_move_is_within_epsilon_in_exact_arithmetic(low, high, epsilon, parts):
    request = EnsembleRequest(high - low, epsilon, 0.0, None, 200, 0.5)
    assert construct(request, 100, Outputs()).layout == Layout(parts)
    scale = TickScale.of(low, high, parts)
    nothing, everything = scale.of_values(np.array([-math.inf, math.inf]))
    predictions = scale.predictions(nothing + (everything - nothing) * np.arange(parts + 1))
    steps = {Fraction(after) - Fraction(before) for before, after in itertools.pairwise(predictions)}
    assert len(steps) == 1
    assert 0.9999 * epsilon < steps.pop() <= Fraction(epsilon)
    assert low <= predictions[0] < predictions[-1] <= high
