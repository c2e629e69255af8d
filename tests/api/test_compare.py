import json
import re
from fractions import Fraction

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

import bbdsl
from tests.api.support import least_squares, table

X, y = table(300)
X_TEST, Y_TEST = table(80, seed=1)


def test_models_share_their_draws_and_their_alpha(tmp_path):
    models = {"tree": DecisionTreeClassifier(max_depth=3, random_state=0), "linear": LogisticRegression()}
    found = bbdsl.compare(models, X, y > 0, holdout=(X_TEST, Y_TEST > 0), scoring="roc_auc", jobs=1)
    assert [result.claim.alpha for result in found.values()] == [Fraction(1, 40)] * 2
    assert found["tree"].rounds["dropped_row"].equals(found["linear"].rounds["dropped_row"])
    scores = LogisticRegression().fit(X, y > 0).predict_proba(X_TEST)[:, 1]
    assert found.table.loc["linear", "score"] == pytest.approx(roc_auc_score(Y_TEST > 0, scores))
    assert found.table.loc["linear", "epsilon"] == found["linear"].epsilon
    assert set(json.loads(json.dumps(found.to_dict(), allow_nan=False))["models"]) == set(models)
    assert found.plot().axes[0].get_ylabel() == "roc_auc"
    found.report(tmp_path / "models.html")
    assert "linear" in (tmp_path / "models.html").read_text(encoding="utf-8")


def test_a_grid_trades_stability_for_score():
    found = bbdsl.compare(Ridge(), X, y, grid={"alpha": [1, 10_000]}, holdout=(X_TEST, Y_TEST), jobs=1)
    assert found.frontier == ["alpha=10000", "alpha=1"]


def test_a_function_is_scored_like_an_estimator():
    found = bbdsl.compare([least_squares], X, y, holdout=(X_TEST, Y_TEST), scoring="neg_mean_absolute_error")
    error = abs(least_squares(X, y, 0)(X_TEST) - Y_TEST).mean()
    assert found.table.loc["least_squares", "score"] == pytest.approx(-error)


@pytest.mark.usefixtures("unconfirmed")
def test_picking_any_of_several_unstable_models_keeps_the_level():
    def jumps_without(first):
        def fit(X, y, seed):
            jump = 9.0 * (len(np.setdiff1d(np.arange(first, first + 91) % 300, X[:, 0])) > 0)
            return lambda points: points[:, 1] + jump

        return fit

    numbered, models = np.column_stack([np.arange(300.0), y]), [jumps_without(row) for row in (0, 100, 200)]
    claim = {"epsilon": 1, "delta": 0.3, "alpha": 0.3, "holdout": X_TEST[:2], "jobs": 1}
    false = sum(bool(bbdsl.compare(models, numbered, y, seed=seed, **claim)) for seed in range(40))
    assert binomtest(false, 40, 0.3, alternative="greater").pvalue > 0.005


@pytest.mark.parametrize(
    ("models", "options", "message"),
    [
        ({}, {}, "from 1 to"),
        ([Ridge()], {"scoring": "rocauc"}, "Did you mean 'roc_auc'"),
        ([Ridge()], {"scoring": "r2", "holdout": X_TEST}, "labels"),
        ([Ridge()], {"grid": {"alpha": 3}}, "grid"),
        ([Ridge(), LogisticRegression()], {}, "cannot be compared"),
        ([Ridge(), 5], {}, "algorithm"),
    ],
)
def test_a_bad_request_is_refused_before_any_fit(models, options, message):
    rounds = []
    with pytest.raises(bbdsl.RequestError, match=message):
        bbdsl.compare(models, X, (y > 0).astype(int), progress=lambda *_: rounds.append(1), **options)
    assert not rounds


def test_no_value_of_the_script_can_undo_the_share_of_alpha():
    with pytest.raises(bbdsl.RequestError, match="the option alpha"):
        bbdsl.compare([least_squares, least_squares], *table(100), values={"alpha": 0.05})


def test_a_constant_model_is_not_passed_over_in_silence():
    models = {"ridge": Ridge(), "zero": DummyRegressor(strategy="constant", constant=0)}
    found = bbdsl.compare(models, X, y, delta=0.4, jobs=1)
    assert found["zero"].epsilon < found["ridge"].epsilon
    assert "smaller ε than ridge, or a better score, leaving aside constant ones." in repr(found)
    assert found.document().banner.tone == "certified"

    banner = bbdsl.compare(models, X, y, epsilon=1e-9, delta=0.4, jobs=1).document().banner
    assert (banner.tone, banner.remarks) == ("open", ["zero is certified, but the predictions are constant."])


def test_functions_that_turn_out_to_give_other_outputs_are_not_compared():
    models = {
        "labels": lambda X, y, seed: LogisticRegression().fit(X, y).predict,
        "probabilities": lambda X, y, seed: LogisticRegression().fit(X, y),
    }
    with pytest.raises(bbdsl.RequestError, match="cannot be compared"):
        bbdsl.compare(models, X, y > 0, epsilon=0.1, jobs=1)


def test_the_summary_names_a_fitted_model_that_is_not_reproduced():
    models = {"same": Ridge().fit(X, y), "other": Ridge().fit(X[:50], y[:50])}
    text = " ".join(str(bbdsl.compare(models, X, y, epsilon=0.5, holdout=X_TEST, jobs=1)).split())
    assert "of other does not reproduce" in text and "of same does not" not in text


def test_a_claim_about_a_threshold_names_its_class():
    X, y = table(300)
    labels = np.where(y > np.median(y), "repaid", "defaulted")
    said = str(bbdsl.compare([GaussianNB()], X, labels, threshold=0.2))
    assert re.search(r"probabilities for [^,]*repaid\W* across the threshold", said)
