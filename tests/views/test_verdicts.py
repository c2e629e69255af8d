"""The verdict names what was tested, and says what a reader could otherwise miss."""

import json
import warnings

import numpy as np
import pytest
from attrs import evolve
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge

import bbdsl
from bbdsl.runtime.monitor import Breach
from tests.api.support import least_squares, table
from tests.views.support import Page, constant

X, y = table(300)
HOLDOUT = table(400)[0][300:] + 0.01
EASY = {"delta": 0.4, "holdout": HOLDOUT, "jobs": 1}


def test_definition_1_keeps_its_wording_and_points_to_the_table(run):
    result = run("certified")
    assert result.verdict.startswith(
        "Certified: dropping the last of n = 20 training rows moves the predicted values of least_squares by "
        "more than ε = 0.5 with chance at most δ = 0.2, at error level α = 0.05."
    )
    assert "population" in result.verdict and "this table" not in result.verdict
    assert "leave out n" in repr(result)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"epsilon": 9}, "dropping one of the 300 training rows at random moves"),
        ({"epsilon": 9, "drop": 0.1}, "dropping 30 of the 300 training rows"),
        ({"epsilon": 9, "groups": np.arange(300) // 2}, "dropping one of the 150 groups"),
        ({"epsilon": 9, "change": "seed"}, "with new seeds"),
        ({"epsilon": 9, "change": "resample"}, "bootstrap sample"),
        ({"epsilon": 9, "relative": True}, "900% of the full fit's value (a relative ε = 9)"),
        ({"threshold": 0.5}, "across the threshold 0.5"),
        ({"top_k": 10}, "pushes a point out of the top 10"),
        ({"epsilon": 9, "output": lambda model: model.coef_, "holdout": None}, "vector of Ridge"),
    ],
)
def test_a_tables_verdict_names_its_change_and_measure(options, words, tmp_path):
    result = bbdsl.certify(Ridge(), X, y, **EASY | options)
    assert result.verdict.startswith("Certified") and ": for this table's model" in result.verdict
    assert words in result.verdict and "population" not in result.verdict
    assert "not the worst" in repr(result)
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["verdict"] == result.verdict
    result.report(tmp_path / "r.html")
    assert result.verdict in Page(tmp_path / "r.html").text


def test_a_holdout_that_was_set_aside_is_said():
    verdict = bbdsl.certify(Ridge(), X, y, epsilon=9, **EASY | {"holdout": None}).verdict
    assert "30 holdout points set aside" in verdict and "270 training rows" in verdict


def test_an_exact_verdict_gives_the_chance_and_no_error_level():
    months = np.arange(300) % 4
    result = bbdsl.certify(Ridge(), X, y, epsilon=0.01, groups=months, **EASY)
    full = Ridge().fit(X, y).predict(HOLDOUT)
    refits = [Ridge().fit(X[months != month], y[months != month]).predict(HOLDOUT) for month in range(4)]
    assert f"the chance is {np.mean(abs(refits - full) > 0.01):.6g}, and no α was spent" in result.verdict
    assert "error level" not in repr(result)


@pytest.mark.parametrize("scope", [{"holdout": HOLDOUT}, {"n": 5}])
def test_constant_predictions_are_in_the_first_line_and_the_banner(scope):
    result = bbdsl.certify(constant, X, y, epsilon=1, delta=0.4, jobs=1, **scope)
    assert repr(result).startswith("Certified, but the predictions are constant")
    assert Page(result._repr_html_()).tones == ["open"]


def test_a_threshold_that_no_score_comes_near_does_not_look_like_a_good_certificate():
    result = bbdsl.certify(Ridge(), X, y, threshold=1e6, **EASY)
    assert result.verdict.startswith("Certified, but all scores lie on one side")
    assert Page(result._repr_html_()).tones == ["open"]


def test_whether_the_users_fitted_model_is_reproduced():
    same, other = (bbdsl.certify(Ridge().fit(X[:n], y[:n]), X, y, epsilon=9, **EASY) for n in (300, 50))
    assert "reproduces your fitted model" in repr(same)
    assert "does not reproduce" in other.caveats[0]
    assert repr(other).count("does not reproduce") == 1


def test_a_verdict_that_the_monitor_withholds_says_why(run):
    clean = run("certified")
    breach = Breach(line=7, reason="its two fits had different seeds")
    record = evolve(clean.record, breaches=dict.fromkeys(clean.record.evidence, breach))
    result = evolve(clean, record=record)
    assert result.verdict.startswith("Not certified") and breach.reason in result.verdict
    assert Page(result._repr_html_()).tones == ["bad"]


def noisy(X, y, seed):
    warnings.warn("did not converge", stacklevel=1)
    return least_squares(X, y, seed)


def counting(X, y, seed):
    warnings.warn(f"did not converge, at a loss of {y.mean()}", stacklevel=1)
    return least_squares(X, y, seed)


@pytest.mark.filterwarnings("default")
@pytest.mark.parametrize(("algorithm", "count"), [(noisy, "In {} fits"), (counting, "warned {} times")])
def test_a_warning_is_shown_once_with_its_count(algorithm, count):
    result = bbdsl.certify(algorithm, X, y, epsilon=9, **EASY)
    (line,) = [line for line in repr(result).splitlines() if "did not converge" in line]
    assert count.format(result.used.fits) in line


def test_the_rows_of_a_census_are_not_called_a_sample():
    result = bbdsl.certify(Ridge(), X[:20], y[:20], epsilon=9, **EASY)
    assert "The largest moves" in repr(result) and "sampled" not in repr(result)


@pytest.mark.parametrize("name", ["unstable", "undecided"])
def test_a_result_that_is_not_certified_names_the_next_step(name, run):
    text = repr(run(name))
    assert all(step in text for step in ("diagnose", "compare", "StabilizedRegressor", "larger ε"))
    assert "compare" not in repr(run("certified"))


def test_the_largest_moves_are_not_called_culprits(run):
    (line,) = [line for line in repr(run("certified")).splitlines() if "The largest" in line]
    assert "happened to be sampled" in line and "diagnose" in line


@pytest.mark.filterwarnings("default")
def test_a_diagnosis_shows_the_algorithms_warnings():
    found = bbdsl.diagnose(noisy, X, y, holdout=HOLDOUT, jobs=1)
    assert repr(found).count("did not converge") == 1


def test_a_bootstrap_sample_that_is_one_row_short_names_no_dropped_row():
    groups = np.arange(len(X)) % 37
    result = bbdsl.certify(Ridge(), X, y, groups=groups, change="resample", **EASY)
    assert (result.rounds["train"] == len(X) - 1).any()
    assert "without row" not in repr(result) and result.rounds["dropped_row"].isna().all()


@pytest.mark.parametrize("epsilon", [1, None])
def test_a_constant_is_noticed_from_one_holdout_point(epsilon):
    result = bbdsl.certify(DummyRegressor(), X, y, epsilon=epsilon, **EASY | {"holdout": HOLDOUT[:1]})
    assert result.verdict.startswith("Certified, but the predictions are constant")
