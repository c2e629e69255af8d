"""The design that std:betting chooses, and its runs on algorithms whose δ* is known."""

import math
import random

import numpy as np
import pytest

import bbdsl


def script(n=20, **values):
    return bbdsl.load("std:betting", n=n, epsilon=0.5).with_values(values)


def design(n, labeled, unlabeled=0, train=math.inf, evals=math.inf, **values):
    sizes = {
        "given.labeled": labeled,
        "given.unlabeled": unlabeled,
        "budget.train": train,
        "budget.eval": evals,
    }
    return script(n, **sizes, **values).values


def moves_below(rate, n=20):
    """An algorithm whose prediction moves exactly where x < rate."""
    return lambda X, y, seed: lambda points: points[:, 0] + (points[:, 0] < rate) * float(len(X) == n)


def table(rows, seed=0):
    rng = np.random.default_rng(seed)
    return rng.random((rows, 1)), rng.random(rows)


def generate(rng, rows):
    return table(rows, rng)


def simulate(rate, rows, runs=2, **values):
    test = script(200, **{"given.labeled": rows}, **values)
    return test.simulate(moves_below(rate, 200), generate, runs=runs)


def test_the_design_fits_the_resources_and_can_certify_whenever_they_allow_it():
    rng = random.Random(0)

    def at_least(amount):
        return int(amount * rng.choice([1, 1, 1.01, 1.1, 2, 5, 100, 10_000]))

    for _ in range(80):
        n, delta, alpha = rng.choice([1, 20, 2000]), rng.choice([0.01, 0.1, 0.6]), rng.choice([0.05, 0.001])
        fewest = math.ceil(math.log(alpha) / math.log(1 - delta))
        unlabeled = rng.choice([0, fewest - 1, at_least(fewest)])
        labeled = at_least(fewest * (n + (unlabeled < fewest)))
        train, evals = (rng.choice([math.inf, at_least(fewest * cost)]) for cost in (2 * n - 1, 2))
        chosen = design(n, labeled, unlabeled, train, evals, delta=delta, alpha=alpha)
        trials, probes = chosen["trials"], chosen["probes"] + chosen["unlabeled_probes"]
        assert trials >= fewest and probes >= 1
        assert trials * (n + chosen["probes"]) <= labeled
        assert trials * chosen["unlabeled_probes"] <= unlabeled
        assert trials * chosen["pairs"] * (2 * n - 1) <= train
        assert trials * chosen["pairs"] * 2 * probes <= evals


def test_pairs_fall_as_rows_grow_and_a_huge_table_stays_cheap():
    pairs = [design(200, rows)["pairs"] for rows in (11_800, 14_070, 20_000, 35_175)]
    assert pairs[0] > pairs[1] > pairs[2] > pairs[3] == 1
    for stop_early, most in ((True, 1200), (False, 250)):
        huge = design(200, 10**7, stop_early=stop_early)
        assert huge["trials"] * huge["pairs"] <= most


@pytest.mark.parametrize(("labeled", "unlabeled"), [(580, 29), (1250, 0), (1250, 500), (10**7, 10**6)])
@pytest.mark.parametrize("stop_early", [True, False])
def test_it_is_proved(labeled, unlabeled, stop_early):
    test = script(**{"given.labeled": labeled, "given.unlabeled": unlabeled}, stop_early=stop_early)
    assert test.check().to_dict()["validity"] == "proved"


def test_unlabelled_probes_leave_every_labelled_row_for_training():
    result = script().run(moves_below(0), *table(29 * 20), unlabeled=table(29, seed=1)[0], seed=0).to_dict()
    assert result["certified"]
    assert (result["used"]["labeled"], result["used"]["unlabeled"]) == (580, 29)


@pytest.mark.parametrize("blocks", [30, 45, 56, 57, 58, 60, 70, 100, 2000])
def test_plain_cases_take_few_fits_at_every_size_of_table(blocks):
    never, always = simulate(0, 200 * blocks), simulate(1, 200 * blocks)
    assert never.power == 1 and never.cost["fits"].mean <= 150
    assert always.power == 0 and always.cost["fits"].mean <= 60


def test_a_fifth_of_delta_takes_at_most_twice_the_binomial_tests_fits_on_its_rows():
    found = simulate(0.02, 11_055, runs=20)
    assert found.power >= 0.85 and found.cost["fits"].mean <= 220


def test_a_plainly_unstable_algorithm_is_shown_to_be_so():
    result = script().run(moves_below(0.6), *table(20_000), seed=0)
    assert result.outcome == "unstable" and result.used.fits <= 30


def test_the_pairs_of_a_trial_are_at_most_the_param():
    assert simulate(0.05, 12_000, pairs=1).cost["fits"].mean <= 2 * design(200, 12_000)["trials"]


@pytest.mark.parametrize("name", ["std:betting", "std:binomial", "std:kim_barber"])
@pytest.mark.parametrize(("change", "certified"), [("drop(1)", True), ("seed", True), ("drop(3)", False)])
def test_each_population_script_makes_the_claims_change(name, change, certified):
    def algorithm(X, y, seed):
        return lambda points: points[:, 0] + float(len(X) <= 17)

    test = bbdsl.load(name, {"claim.change": change}, n=20, epsilon=0.5)
    assert test.simulate(algorithm, generate, runs=2).power == certified


def test_without_early_stopping_every_trial_runs():
    chosen = design(20, 3000, stop_early=False)
    result = script(stop_early=False).run(moves_below(0), *table(3000), seed=0).to_dict()
    assert result["used"]["fits"] == 2 * chosen["trials"] * chosen["pairs"]
