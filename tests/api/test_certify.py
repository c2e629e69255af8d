import json

import numpy as np
import pytest
from sklearn.svm import LinearSVC

import bbdsl
from tests.api.support import Spy, jumper, least_squares, mean, mean_instability, table


def test_the_three_outcomes():
    data = table(1_500)
    results = [bbdsl.certify(jumper(20, chance), *data, n=20, epsilon=1) for chance in (0, 0.12, 0.7)]
    assert [result.outcome for result in results] == ["certified", "undecided", "unstable"]
    assert [result.rows_to_decide is not None for result in results] == [False, True, False]
    assert "above δ" in results[2].verdict


def test_a_never_smaller_observation_cannot_show_instability():
    source = bbdsl.load("std:betting").source.replace(
        "unstable(full, reduced)", "mean(abs(full.predictions - reduced.predictions) > epsilon / 1000)"
    )
    result = bbdsl.parse(source, n=20, epsilon=2).run(least_squares, *table(2_000))
    assert (result.outcome, result.instability) == ("undecided", None)


def test_the_printed_script_repeats_the_run():
    data = table(2_000)
    for epsilon in (None, 1.0):
        result = bbdsl.certify(least_squares, *data, n=20, epsilon=epsilon, seed=5)
        again = bbdsl.parse(result.script).run(least_squares, *data, seed=5)
        assert result.certified
        assert again.certified
        assert (again.used, again.claim) == (result.used, result.claim)
        assert again.observations == pytest.approx(result.observations)


@pytest.mark.usefixtures("unconfirmed")
def test_the_epsilon_that_is_found_is_safe_and_close():
    # At α = 0.05, more than 7 errors in 60 have a chance of 1%. At a true rate of 20%, of 93%.
    claim = {"n": 4, "delta": 0.3, "values": {"pairs": 1}}
    found = [bbdsl.certify(mean, *table(200, seed), seed=seed, **claim).epsilon for seed in range(60)]
    truths = np.array([mean_instability(4, epsilon) for epsilon in found])
    assert (truths > 0.3).sum() <= 7
    assert np.median(truths) > 0.1


def test_bounds_come_only_from_a_whole_run():
    data, truth = table(3_000), mean_instability(10, 0.3)
    assert bbdsl.certify(mean, *data, n=10, epsilon=0.5).bounds is None
    bounds = bbdsl.certify(mean, *data, n=10, epsilon=0.3, stop_early=False).bounds
    assert 0 < bounds.delta_low < truth < bounds.delta_high < 0.1
    assert mean_instability(10, bounds.epsilon) < 0.1


def test_the_largest_move_names_the_dropped_row():
    X, y = table(2_000)
    y[::50] += 1_000
    result = bbdsl.certify(mean, X, y, n=10)
    assert result.moves.largest[0].dropped_row % 50 == 0
    assert result.moves.largest[0].distance == result.rounds["move"].max()


def test_labels_need_no_epsilon():
    X, y = table(3_000)
    X[:, 0] += 9 * np.sign(y)
    result = bbdsl.certify(LinearSVC(), X, np.where(y > 0, "up", "down"), n=40)
    assert result.certified
    assert "label" in result.verdict


def test_changed_labels_and_huge_moves_still_give_a_document():
    X, y = table(1_000)
    flipping = bbdsl.certify(jumper(20, 0.6), X.round(), y.round(), n=20, output="labels")
    huge = bbdsl.certify(lambda X, y, seed: mean(X, y * 1e120, seed), X, y, n=20, values={"pairs": 1})
    assert (flipping.outcome, huge.outcome, huge.epsilon) == ("unstable", "undecided", None)
    for result in (flipping, huge):
        assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["verdict"] in repr(result)


def test_a_budget_is_kept():
    spy = Spy()
    result = bbdsl.certify(spy.fit_function, *table(5_000), n=20, values={"budget.train": 2_000})
    assert result.certified
    assert sum(spy.sizes) <= 2_000


def test_estimates_match_the_closed_form_and_certify_nothing():
    spy = Spy(mean)
    found = bbdsl.estimate(spy.fit_function, *table(3_000), n=[5, 20], epsilon=0.1, trials=600)
    for n in (5, 20):
        assert found[n].instability == pytest.approx(mean_instability(n, 0.1), abs=0.06)
        assert mean_instability(n, found[n].epsilon_at_delta) == pytest.approx(0.1, abs=0.04)
    assert (found.used.fits, found.used.train) == (len(spy.sizes), sum(spy.sizes))
    assert "certified" not in json.dumps(found.to_dict(), allow_nan=False) + repr(found).lower()
    assert "no guarantee" in repr(found)


def test_estimate_reaches_the_whole_table():
    X, y = table(30)
    assert list(bbdsl.estimate(mean, X, y, trials=5).sizes) == [27]
    assert list(bbdsl.estimate(mean, X, y, 29, trials=5).sizes) == [29]
    assert list(bbdsl.estimate(mean, X, y, 30, unlabeled=table(9, 1)[0], trials=5).sizes) == [30]
    with pytest.raises(bbdsl.RequestError, match="from 1 to 29"):
        bbdsl.estimate(mean, X, y, 30)


def test_estimate_notices_an_unseeded_algorithm():
    def noisy(X, y, seed):
        return lambda X: np.random.default_rng().normal(size=len(X))

    assert bbdsl.estimate(noisy, *table(30), trials=5).reproducible is False


def test_estimate_compares_each_pair_at_many_points():
    found = bbdsl.estimate(least_squares, *table(2_000), epsilon=0.001, trials=5)
    assert found[1_900].points == 100


@pytest.mark.parametrize("name", ["progress", "journal", "journal_folder", "externs"])
def test_an_option_that_is_no_flag_says_what_it_takes(name):
    with pytest.raises(bbdsl.RequestError, match=f"{name} takes a"):
        bbdsl.certify(mean, *table(200), epsilon=1, **{name: True})
