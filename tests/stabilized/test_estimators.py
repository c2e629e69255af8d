"""The stabilized estimators as scikit-learn users meet them."""

import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator
from xgboost import XGBClassifier

import bbdsl
from bbdsl.stabilized.estimators import StabilizedClassifier, StabilizedRegressor

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(400, 3))
VALUES = X @ [1.0, -1.0, 0.0]
LABELS = np.where(VALUES > 0, "yes", "no")
COLOURS = ["teal", *RANDOM.choice(["red", "green", "blue"], 399).tolist()]
SHADES = np.array([{"red": "warm", "teal": "both"}.get(colour, colour) for colour in COLOURS])

NO_COPIES = "A row of weight 2 is in one part, and two copies of it may be in two."


@pytest.mark.parametrize(
    "model",
    [
        StabilizedClassifier(LogisticRegression(), parts=2),
        StabilizedRegressor(Ridge(), parts=2, bounds=(-500, 500)),
    ],
)
def test_scikit_learns_own_checks(model):
    expected = {f"check_sample_weight_equivalence_on_{kind}_data": NO_COPIES for kind in ("dense", "sparse")}
    results = check_estimator(model, expected_failed_checks=expected, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 35


def test_the_prediction_is_the_mean_of_the_clipped_models():
    model = StabilizedRegressor(Ridge(), epsilon=0.5, bounds=(-1, 1)).fit(X, VALUES)
    mean = np.mean([np.clip(each.predict(X), -1, 1) for each in model.estimators_], axis=0)
    assert len(model.estimators_) == 4
    np.testing.assert_allclose(model.predict(X), mean, atol=1e-11)
    assert f"leave out {(abs(VALUES) > 1).sum()} training targets" in " ".join(
        repr(model.certificate_).split()
    )


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"colour": COLOURS, "x": X[:, 0]}),
        pd.DataFrame({"colour": pd.Categorical(COLOURS), "x": X[:, 0]}),
        pl.DataFrame({"colour": COLOURS, "x": X[:, 0]}),
        pl.DataFrame({"colour": pl.Series(COLOURS, dtype=pl.Categorical), "x": X[:, 0]}),
    ],
    ids=["pandas text", "pandas categories", "polars text", "polars categories"],
)
@pytest.mark.parametrize(
    "base",
    [
        LGBMClassifier(n_estimators=5),
        XGBClassifier(n_estimators=5),
        CatBoostClassifier(iterations=5),
        HistGradientBoostingClassifier(max_iter=5),
        make_pipeline(
            make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["colour"])), RidgeClassifier()
        ),
    ],
    ids=lambda base: type(base).__name__,
)
def test_frames_with_text_where_a_part_lacks_a_value_and_a_class(base, frame):
    model = StabilizedClassifier(base, parts=2).fit(frame, SHADES)
    assert model.certificate_.certified
    assert model.score(frame, SHADES) > 0.95
    assert (
        pickle.loads(pickle.dumps(model)).predict_proba(frame[5:9]) == model.predict_proba(frame)[5:9]
    ).all()


def test_sparse_tables_and_lists_of_text():
    assert (
        StabilizedClassifier(LogisticRegression(), parts=4).fit(sparse.coo_matrix(X), LABELS).score(X, LABELS)
        > 0.9
    )
    words = make_pipeline(CountVectorizer(), LogisticRegression())
    assert StabilizedClassifier(words, parts=4).fit(COLOURS, SHADES).score(COLOURS, SHADES) > 0.95


def test_weights_reach_the_last_step_of_a_pipeline():
    y = np.arange(400) % 2
    base = make_pipeline(StandardScaler(), DummyRegressor())
    model = StabilizedRegressor(base, parts=2, bounds=(0, 1)).fit(X, y, sample_weight=1 + 8 * y)
    assert model.predict(X[:1]) == pytest.approx(0.9, abs=0.01)


def test_grid_search_over_its_own_and_its_estimators_parameters():
    pipeline = make_pipeline(StabilizedRegressor(Ridge(), bounds=(-8, 8)))
    grid = {"stabilizedregressor__epsilon": [4, 8], "stabilizedregressor__estimator__alpha": [1e4, 0.1]}
    search = GridSearchCV(pipeline, grid, cv=2).fit(X, VALUES)
    assert search.best_score_ > 0.99
    assert (
        search.best_estimator_[-1].certificate_.epsilon == search.best_params_["stabilizedregressor__epsilon"]
    )


def test_workers_give_the_same_model_and_another_seed_does_not():
    model = StabilizedClassifier(RandomForestClassifier(3), parts=3)
    changes = ({}, {"n_jobs": 2}, {"random_state": 1})
    alone, together, reseeded = (
        clone(model).set_params(**c).fit(X, LABELS).predict_proba(X) for c in changes
    )
    assert (alone == together).all()
    assert (alone != reseeded).any()


def test_a_drawn_seed_is_recorded_and_repeats_the_fit():
    model = StabilizedClassifier(RandomForestClassifier(3), parts=3, random_state=None).fit(X, LABELS)
    seed = model.certificate_.to_dict()["seed"]
    assert any(f"random_state={seed}" in owed for owed in model.certificate_.assumptions)
    again = clone(model).set_params(random_state=seed).fit(X, LABELS)
    assert (again.predict_proba(X) == model.predict_proba(X)).all()


def test_the_callers_global_generator_is_left_alone():
    np.random.seed(5)
    StabilizedRegressor(Ridge(), parts=2, bounds=(-8, 8)).fit(X, VALUES).predict(X)
    assert np.random.rand() == np.random.RandomState(5).rand()


def test_several_targets_share_delta():
    model = StabilizedRegressor(DummyRegressor(), parts=2, repeats=30, delta=0.2, bounds=(-8, 8))
    one, three = (clone(model).fit(X, y) for y in (VALUES, X))
    assert three.predict(X).shape == (400, 3)
    assert one.certificate_.epsilon < three.certificate_.epsilon < 8


def test_certify_tests_it_like_any_other():
    model = StabilizedClassifier(LogisticRegression(), parts=2)
    result = bbdsl.certify(model, X, LABELS, epsilon=0.1, holdout=X[:50] + 0.1, jobs=1)
    assert result.certified


def test_the_certificate_in_each_form(tmp_path):
    model = StabilizedClassifier(LogisticRegression(), epsilon=0.25).fit(X, LABELS)
    certificate = pickle.loads(pickle.dumps(model.certificate_))
    assert (certificate.certified, certificate.epsilon, certificate.delta) == (True, 0.25, 0)
    assert (certificate.basis.kind, certificate.claim.n, certificate.claim.is_definition_1) == (
        "theorem",
        400,
        True,
    )
    assert "any one of the 400 training rows never moves" in certificate.verdict
    assert json.loads(json.dumps(certificate.to_dict()))["models"] == 4
    assert certificate.plot().axes
    certificate.report(tmp_path / "report.html")
    for page in (certificate._repr_html_(), (tmp_path / "report.html").read_text(encoding="utf-8")):
        assert "Certified by construction" in page


def test_a_constant_model_says_so_in_its_verdict():
    model = StabilizedClassifier(LGBMClassifier(n_estimators=2)).fit(X, LABELS)
    assert np.ptp(model.predict_proba(X)[:, 0]) == 0
    assert "constant" in model.certificate_.verdict


def test_a_warning_of_every_part_is_shown_once():
    with pytest.warns(ConvergenceWarning, match="in 4 of 4 parts") as caught:
        StabilizedClassifier(LogisticRegression(max_iter=1), parts=4).fit(X, LABELS)
    assert len(caught) == 1


class Answers(BaseEstimator):
    def __init__(self, row):
        self.row = row

    def fit(self, X, y):
        return self

    def predict_proba(self, X):
        return np.tile(self.row, (len(X), 1))


def test_the_models_are_of_the_users_own_class():
    model = StabilizedClassifier(Answers([0.5, 0.5]), parts=2).fit(X, LABELS)
    assert [type(each) for each in model.estimators_] == [Answers, Answers]


@pytest.mark.parametrize(("row", "expected"), [([2, 6], 0.75), ([-1, 1e308], 1), ([0.3], 0.3)])
def test_probabilities_are_brought_into_their_range(row, expected):
    probabilities = StabilizedClassifier(Answers(row), parts=2).fit(X, LABELS).predict_proba(X[:1])
    np.testing.assert_allclose(probabilities, [[1 - expected, expected]], atol=1e-9)


@pytest.mark.parametrize(
    ("row", "cause"), [([np.nan, 1], "not finite"), ([0, 0], "no class"), ([0, 0, 1], "gave 3")]
)
def test_answers_that_are_no_probabilities_are_errors(row, cause):
    with pytest.raises(bbdsl.FitError, match=cause):
        StabilizedClassifier(Answers(row), parts=2).fit(X, LABELS)


def test_a_failure_on_a_part_names_its_cause_and_leaves_no_certificate():
    model = StabilizedRegressor(KNeighborsRegressor(30), parts=2, bounds=(-8, 8)).fit(X, VALUES)
    with pytest.raises(bbdsl.FitError, match=r"(?s)n_neighbors.*larger parts"):
        model.set_params(parts=40).fit(X, VALUES)
    with pytest.raises(NotFittedError):
        model.predict(X)


@pytest.mark.parametrize(
    ("model", "y", "cause"),
    [
        (StabilizedClassifier(Ridge()), LABELS, "is a regressor"),
        (StabilizedClassifier(LogisticRegression), LABELS, "must be an object"),
        (StabilizedClassifier(SVC(kernel="precomputed")), LABELS, "precomputed kernel"),
        (StabilizedClassifier(SVC()), VALUES, "continuous"),
        (StabilizedClassifier(SVC()), X > 0, "MultiOutputClassifier"),
        (StabilizedClassifier(SVC()), [None, *LABELS[1:]], "missing labels"),
        (StabilizedClassifier(SVC(), classes=["yes", "maybe"]), LABELS, "holds 'no'"),
        (StabilizedRegressor(Ridge(), bounds=(0, 1)), LABELS, "cannot use this target"),
    ],
)
def test_an_estimator_or_a_target_of_the_wrong_kind_is_refused(model, y, cause):
    with pytest.raises(bbdsl.RequestError, match=cause):
        model.fit(X, y)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"bounds": None}, "not from this table"),
        ({"bounds": (0, np.inf)}, "two finite numbers"),
        ({"bounds": (1e15, 1e15 + 1)}, "too close together"),
        ({"epsilon": 0}, "above 0"),
        ({"epsilon": 1}, "would say nothing"),
        ({"epsilon": 0.001}, "at least 1,?000 models"),
        ({"epsilon": 5e-324}, "Raise epsilon"),
        ({"delta": 10}, "below 1"),
        ({"parts": 2.5}, "whole number"),
        ({"repeats": 3}, "needs parts"),
        ({"parts": 5, "epsilon": 0.1}, "give epsilon=0.2 "),
        ({"random_state": "one"}, "random_state"),
    ],
)
def test_settings_that_cannot_be_met_are_refused(settings, cause):
    with pytest.raises(bbdsl.RequestError, match=cause):
        StabilizedRegressor(Ridge(), **{"bounds": (0, 1)} | settings).fit(X, VALUES)


def test_a_dict_of_columns_is_refused_with_the_fix():
    with pytest.raises(ValueError, match="Give a frame"):
        StabilizedRegressor(Ridge(), bounds=(0, 1)).fit({"a": [0.0, 1.0]}, [0.0, 1.0])
