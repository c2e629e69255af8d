import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy import sparse
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, StackingClassifier, StackingRegressor
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import RadiusNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier, XGBRegressor

import bbdsl
from bbdsl.errors import AlgorithmError, FitError
from bbdsl.rows import Rows
from tests.algorithms.support import TRAIN, learner, predict, regression, span, towns

CLASSIFIERS = {
    "tree": DecisionTreeClassifier(),
    "lightgbm": LGBMClassifier(n_estimators=20, min_child_samples=1, min_data_in_bin=1),
    "xgboost": XGBClassifier(n_estimators=10, min_child_weight=0),
    "xgboost, fixed classes": XGBClassifier(n_estimators=10, objective="multi:softprob", num_class=18),
    "xgboost in a pipeline": make_pipeline(StandardScaler(), XGBClassifier(n_estimators=10)),
    "function": lambda X, y, seed: DecisionTreeClassifier().fit(X, y),
}
CODES = np.arange(360) % 18


def returning(value):
    return learner(lambda X, y, seed: lambda X: value)


@pytest.mark.parametrize("name", CLASSIFIERS)
@pytest.mark.parametrize("seen", [[17], [3, 9], [1, 4, 5, 16]])
@pytest.mark.parametrize("y", [np.array([f"c{code:02}" for code in CODES]), CODES * 10], ids=["text", "gaps"])
def test_classes_are_aligned_whichever_the_sample_holds(name, seen, y):
    train, points = Rows(np.flatnonzero(np.isin(CODES, seen))), Rows(np.array(seen))
    X = CODES[:, None].astype(float)
    chances = predict(learner(CLASSIFIERS[name], X, y, output="probabilities"), 0, train, points)
    assert chances.shape == (len(seen), 18)
    assert chances.argmax(axis=1).tolist() == seen
    assert not np.delete(chances, seen, axis=1).any()
    subject = learner(CLASSIFIERS[name], X, y, output="labels")
    assert predict(subject, 0, train, points).tolist() == subject.dataset.label_numbers(points)


def test_a_function_s_probabilities_are_aligned_or_refused():
    def fit(X, y, seed):
        return lambda X: np.tile(np.unique(y, return_counts=True)[1] / len(y), (len(X), 1))

    X, y = np.zeros((120, 1)), np.repeat([0, 1, 2], 40)
    assert predict(learner(fit, X, y, output="probabilities"), train=span(70, 110))[0].tolist() == [
        0,
        0.25,
        0.75,
    ]
    subject = learner(fit, X, y)
    predict(subject, train=span(0, 81))
    with pytest.raises(FitError, match="--output probabilities"):
        predict(subject, train=span(0, 80))


def test_the_default_output():
    X, y = regression()
    cases = [(Ridge, y), (LogisticRegression, y > 0), (LinearSVC, y > 0), (XGBRegressor, y)]
    assert [learner(a, X, y).output for a, y in cases] == ["values", "probabilities", "labels", "values"]
    with pytest.raises(AlgorithmError, match="no predict_proba"):
        learner(LinearSVC(), X, y > 0, output="probabilities")
    with pytest.raises(AlgorithmError, match="target holds text"):
        learner(Ridge(), X, np.where(y > 0, "a", "b"))


def test_several_targets():
    X, y = regression()
    Y = pd.DataFrame({"a": y, "b": -y})
    assert np.allclose(predict(learner(Ridge(), X, Y)), Ridge().fit(X[:80], Y[:80]).predict(X[100:110]))
    classes = np.where(Y > 0, "up", "down")
    up = Y[:5].to_numpy() > 0
    assert np.array_equal(
        predict(learner(DecisionTreeClassifier(), X, classes), points=span(0, 5))[:, 1::2], up
    )
    assert np.array_equal(
        predict(learner(DecisionTreeClassifier(), X, classes, output="labels"), points=span(0, 5)), up
    )


@pytest.mark.parametrize(
    "value",
    [
        np.ones((10, 1)),
        np.ones(10, np.uint8),
        np.ones(10, np.float32),
        [True] * 10,
        pd.Series([1] * 10),
        [[1]] * 10,
    ],
)
def test_predictions_become_flat_float64(value):
    got = predict(returning(value))
    assert (got.dtype, got.tolist()) == (np.float64, [1.0] * 10)


def test_a_reused_buffer_does_not_change_earlier_predictions():
    buffer = np.zeros(10)
    first = predict(returning(buffer))
    buffer += 1
    assert not first.any()


@pytest.mark.parametrize(
    "value",
    [
        1.0,
        None,
        np.ones(9),
        np.ones((1, 10)),
        np.ones((10, 0)),
        [np.inf] * 10,
        [None] * 10,
        np.ones(10) * 1j,
        ["1"] * 10,
        np.ma.masked_all(10),
        [[1], [1, 2]] * 5,
    ],
)
def test_what_is_no_prediction_fails_the_round(value):
    with pytest.raises(FitError):
        predict(returning(value))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("algorithm", "table", "message"),
    [
        (RadiusNeighborsRegressor(radius=1e-9), regression(), "not finite"),
        (make_pipeline(OneHotEncoder(), Ridge()), towns(), 'handle_unknown="ignore"'),
        (Ridge(), towns(), "encoder"),
        (Ridge(alpha=-1), regression(), "'alpha' parameter"),
        (LogisticRegression(), (regression()[0], np.arange(120) > 90), "only one class"),
        (lambda X, y, seed: sys.exit(0), regression(), r"sys.exit\(0\)"),
        (lambda X, y, seed: None, regression(), "returned a NoneType"),
    ],
)
def test_failures_name_the_cause(algorithm, table, message):
    subject = learner(algorithm, *table)
    for _ in range(2):
        with pytest.raises(FitError, match=message):
            predict(subject)


def test_a_failure_is_chained_to_the_original():
    with pytest.raises(FitError) as caught:
        predict(learner(lambda X, y, seed: 1 / 0))
    assert isinstance(caught.value.__cause__, ZeroDivisionError)


ENCODER = make_column_transformer(
    (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_exclude="number"))
)
TEXT_READERS = [
    LGBMRegressor(min_child_samples=2, min_data_per_group=2),
    XGBRegressor(n_estimators=20),
    HistGradientBoostingRegressor(max_iter=50, min_samples_leaf=2),
    GridSearchCV(XGBRegressor(n_estimators=20), {"max_depth": [2]}, cv=2),
    make_pipeline(ENCODER, Ridge(alpha=0.01)),
]


@pytest.mark.parametrize("algorithm", TEXT_READERS, ids=lambda a: type(a).__name__)
@pytest.mark.parametrize("dtype", ["string", object, "category"])
def test_text_columns(algorithm, dtype):
    X, y = towns()
    got = predict(learner(algorithm, X.astype({"town": dtype}), y), points=span(90, 110))
    assert np.allclose(got[:15], y[90:105], atol=0.2)


def test_a_booster_learns_nothing_of_the_categories_outside_its_rows():
    X, y = towns()
    assert learner(LGBMRegressor(), X, y).fit(TRAIN, 0).fitted.booster_.pandas_categorical == [
        ["Lima", "Oslo", "Pune"]
    ]


def test_other_containers_reach_real_estimators():
    X, y = regression()
    expected = predict(learner(Ridge()))
    assert np.allclose(predict(learner(Ridge(), pl.DataFrame(X), pl.Series(y))), expected)
    assert np.allclose(predict(learner(Ridge(), sparse.csc_array(X), y.tolist())), expected, atol=1e-3)
    frame, y = towns()
    assert np.allclose(predict(learner(TEXT_READERS[1], pl.from_pandas(frame), y))[:5], y[100:105], atol=0.2)
    texts = learner(
        make_pipeline(CountVectorizer(), MultinomialNB()),
        ["good", "bad"] * 60,
        ["+", "-"] * 60,
        output="labels",
    )
    assert predict(texts).tolist() == [0, 1] * 5


def test_attributes():
    X, y = regression()
    subject = learner(make_pipeline(StandardScaler(), Ridge()))
    model = subject.fit(TRAIN, 0)
    assert subject.attribute(model, "intercept_") == pytest.approx([y[:80].mean()])
    assert subject.attribute(model, "standardscaler.mean_") == pytest.approx(X[:80].mean(axis=0))
    with pytest.raises(FitError, match="no attribute 'depth_'"):
        subject.attribute(model, "depth_")


def test_a_stack_with_the_default_last_step():
    X, y = regression()
    stack = StackingClassifier([("boost", XGBClassifier(n_estimators=2))], cv=2)
    assert predict(learner(stack, X, np.where(y > 0, "up", "down"))).sum(axis=1) == pytest.approx(1)
    assert predict(learner(StackingRegressor([("ridge", Ridge())], cv=2))) == pytest.approx(y[100:110], abs=3)


def test_a_text_column_that_is_empty_in_the_training_rows():
    X, y = towns()
    X.loc[:85, "town"] = None
    assert predict(learner(XGBRegressor(n_estimators=2), X, y)).shape == (10,)


def test_a_function_that_returns_predict_proba_gives_aligned_probabilities():
    subject = learner(
        lambda X, y, seed: DecisionTreeClassifier().fit(X, y).predict_proba, CODES[:, None], CODES
    )
    assert predict(subject, 0, span(5, 8), span(6, 7)).tolist() == [np.eye(18)[6].tolist()]
    assert subject.output == "probabilities"


def test_whole_numbers_that_a_float_would_round_are_refused():
    X = np.random.default_rng(0).normal(size=(300, 2))

    def fit(X, y, seed):
        return lambda points: np.full(len(points), 2**60 + len(y))

    with pytest.raises(bbdsl.Error, match=r"2\^53"):
        bbdsl.certify(fit, X, X[:, 0], epsilon=0.5)


def test_a_boosters_labels_are_not_taken_for_unseen_classes():
    X = np.random.default_rng(0).normal(size=(100, 4))

    def fit(X, y, seed):
        return XGBClassifier(n_estimators=2).fit(X, X > 0)

    with pytest.raises(bbdsl.RunError, match="saw 2 classes but gave 4"):
        bbdsl.certify(fit, X, X[:, 0] > 0, epsilon=0.5)
