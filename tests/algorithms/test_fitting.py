"""What goes into a fit and what comes out of it: seeds, weights, labels, columns and the model itself."""

import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from catboost import CatBoostClassifier, CatBoostRegressor
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline as sampling_pipeline
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy.stats import rankdata
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import RandomForestRegressor, StackingRegressor, VotingRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVR, LinearSVC
from xgboost import XGBClassifier, XGBRegressor

from bbdsl.algorithms.checks.fitted import FittedRound
from bbdsl.algorithms.checks.pointwise import check_pointwise
from bbdsl.algorithms.command import Command
from bbdsl.algorithms.learner import Learner
from bbdsl.algorithms.skill import Skill
from bbdsl.data.dataset import Dataset
from bbdsl.errors import AlgorithmError, FitError
from tests.algorithms.support import POINTS, TRAIN, learner, predict, regression, span, towns

X, y = regression()
WEIGHTS = np.arange(120) % 5 + 1.0
WORDS = np.where(y > 0, "yes", "no")


def weighted(algorithm, target=y):
    return Learner.of(algorithm, Dataset.of(X, target, sample_weight=WEIGHTS))


class Mean(BaseEstimator):
    def fit(self, X, y, **ignored):
        self.mean_ = y.mean()
        return self

    def predict(self, X):
        return np.full(len(X), self.mean_)


@pytest.mark.parametrize(
    "model",
    [
        RandomForestRegressor(3, random_state=4),
        LGBMRegressor(n_estimators=4, colsample_bytree=0.5, verbose=-1),
        CatBoostRegressor(iterations=3, verbose=0, allow_writing_files=False),
    ],
    ids=lambda model: type(model).__name__,
)
def test_own_seeds_give_the_users_own_fit(model):
    subject = learner(model)
    own = clone(model).fit(X[:80], y[:80]).predict(X[100:110])
    assert np.allclose(subject.predict(subject.fit(TRAIN, 7, own_seeds=True), POINTS), own)
    assert not np.allclose(predict(subject, 7), own)
    assert subject.shipped_predictions(POINTS) is None
    assert np.allclose(learner(clone(model).fit(X[:80], y[:80])).shipped_predictions(POINTS), own)


def test_with_own_seeds_none_stays_none():
    subject = learner(RandomForestRegressor(3))
    first, again = (subject.fit(TRAIN, 7, own_seeds=True) for _ in range(2))
    assert first.fitted.random_state is None
    assert np.array_equal(subject.predict(first, POINTS), subject.predict(again, POINTS))


@pytest.mark.parametrize(
    ("model", "keyword"),
    [
        (Ridge(), "sample_weight"),
        (make_pipeline(StandardScaler(), make_pipeline(Ridge())), "pipeline__ridge__sample_weight"),
        (GridSearchCV(make_pipeline(Ridge()), {"ridge__alpha": [1]}, cv=2), "ridge__sample_weight"),
        (GridSearchCV(Ridge(), {"alpha": [1]}, cv=2), "sample_weight"),
        (TransformedTargetRegressor(make_pipeline(Ridge())), "ridge__sample_weight"),
        (VotingRegressor([("a", Ridge())]), "sample_weight"),
        (StackingRegressor([("a", Ridge())], cv=2), "sample_weight"),
        (XGBRegressor(n_estimators=2), "sample_weight"),
    ],
)
def test_weights_go_with_their_rows(model, keyword):
    expected = clone(model).fit(X[13:80], y[13:80], **{keyword: WEIGHTS[13:80]}).predict(X[100:110])
    assert np.allclose(predict(weighted(model), train=span(13, 80)), expected)


def test_weights_reach_a_function_and_follow_metadata_routing():
    expected = Ridge().fit(X[:80], y[:80], WEIGHTS[:80]).predict(X[100:110])
    assert np.allclose(
        predict(weighted(lambda X, y, seed, sample_weight: Ridge().fit(X, y, sample_weight))), expected
    )
    with sklearn.config_context(enable_metadata_routing=True):
        asking = Ridge().set_fit_request(sample_weight=True)
        assert np.allclose(predict(weighted(make_pipeline(FunctionTransformer(), asking))), expected)
        for refused in (make_pipeline(Ridge()), make_pipeline(StandardScaler(), asking)):
            with pytest.raises(AlgorithmError, match="weight"):
                weighted(refused)


@pytest.mark.parametrize(
    "algorithm",
    [
        KNeighborsRegressor(),
        Mean(),
        make_pipeline(StandardScaler(), KNeighborsRegressor()),
        VotingRegressor([("a", Ridge()), ("b", KNeighborsRegressor())]),
        CalibratedClassifierCV(make_pipeline(LogisticRegression())),
        OneVsRestClassifier(LogisticRegression()),
        sampling_pipeline(SMOTE(), LogisticRegression()),
        lambda X, y, seed: None,
        Command(["true"]),
    ],
)
def test_weights_are_never_dropped(algorithm):
    with pytest.raises(AlgorithmError, match="weights"):
        weighted(algorithm)


def test_a_vector_of_the_model():
    subject = learner(Ridge(), output=lambda model: model.coef_)
    assert np.allclose(predict(subject), [Ridge().fit(X[:80], y[:80]).coef_] * 10)
    assert subject.fingerprint() != learner(Ridge(), output=lambda model: -model.coef_).fingerprint()
    assert np.allclose(predict(learner(StandardScaler(), output=lambda m: m.mean_))[0], X[:80].mean(axis=0))
    varying = learner(SVR(), output=lambda model: model.dual_coef_)
    predict(varying)
    with pytest.raises(FitError, match="length must be the same"):
        predict(varying, train=span(0, 20))


@pytest.mark.parametrize(
    ("fit", "output"),
    [
        (lambda X, y, seed: LogisticRegression().fit(X, y), "probabilities"),
        (lambda X, y, seed: LogisticRegression().fit(X, y == y[0]), "probabilities"),
        (lambda X, y, seed: make_pipeline(LogisticRegression()).fit(X, y).predict_proba, "probabilities"),
        (lambda X, y, seed: LogisticRegression().fit(X, y).predict, "labels"),
        (lambda X, y, seed: LinearSVC().fit(X, y), "labels"),
    ],
)
@pytest.mark.parametrize("target", [WORDS, (y > 0) * 1])
def test_a_function_is_compared_as_the_classifier_that_it_returns(fit, output, target):
    subject = learner(fit, X, target)
    before = subject.fingerprint()
    assert not subject.output_is_settled
    assert predict(subject).shape == ((10, 2) if output == "probabilities" else (10,))
    assert (subject.output, subject.fingerprint()) == (output, before)


def test_a_function_is_not_judged_by_what_it_mentions():
    def fit(X, y, seed):
        model = LogisticRegression().fit(X, y)
        return lambda X: 600 * model.predict_proba(X)[:, 1]

    predict(subject := learner(fit, X, y > 0))
    assert subject.output == "values"


def test_only_xgboost_itself_gets_recoded_labels():
    seen = []

    class Watching(TransformerMixin, BaseEstimator):
        def fit(self, X, y):
            seen.append(set(y))
            return self

        def transform(self, X):
            return X

    class Watched(XGBClassifier):
        def fit(self, X, y):
            seen.append(set(y))
            return super().fit(X, y)

    class Holder(Mean):
        def __init__(self, estimator):
            self.estimator = estimator

        def fit(self, X, y):
            seen.append(set(y))
            return super().fit(X, y == "yes")

    expected = XGBClassifier(n_estimators=2).fit(X[:80], y[:80] > 0).predict_proba(X[100:110])
    for algorithm in (make_pipeline(Watching(), XGBClassifier(n_estimators=2)), Watched(n_estimators=2)):
        assert np.allclose(predict(learner(algorithm, X, WORDS)), expected)
    learner(Holder(XGBClassifier()), X, WORDS).fit(TRAIN, 0)
    assert seen == [{"yes", "no"}] * 3


def test_probabilities_after_one_class_are_compared_as_given():
    class Sure(BaseEstimator):
        def fit(self, X, y):
            self.classes_ = np.unique(y)

        def predict_proba(self, X):
            return np.tile([0.3, 0.7], (len(X), 1))

    assert predict(learner(Sure(), X, np.arange(120) > 90))[0].tolist() == [0.3, 0.7]


@pytest.mark.parametrize("count", [1, 2, 10])
def test_a_tuple_of_mean_and_spread_is_refused(count):
    with pytest.raises(FitError, match="column_stack"):
        predict(learner(lambda X, y, seed: lambda X: (X[:, 0], X[:, 1])), points=span(0, count))


def check_batch(algorithm):
    subject = learner(algorithm)
    with subject.session():
        model = subject.fit(TRAIN, 1)
        check_pointwise(FittedRound(subject, model, POINTS, subject.predict(model, POINTS)))


def with_own_generator(X, y, seed):
    generator = np.random.default_rng(seed)
    return lambda X: X[:, 0] + generator.normal(size=len(X))


@pytest.mark.parametrize(
    "predictor",
    [
        lambda X: X[:, 0] - X[:, 0].mean(),
        lambda X: X[:, 0] - X[:, 0].mean() + 1e7,
        lambda X: rankdata(X[:, 0]),
        lambda X: X[:, 0] * (1 / float(np.ptp(X[:, 0]))),
        lambda X: np.maximum.accumulate(X[:, 0]),
        lambda X: X[:, 0] / len(X),
        lambda X: np.where(X[:, 0] == regression()[0][104, 0], X[:, 0].mean(), X[:, 0]),
        lambda X: X[:, 0].cumsum() + np.random.rand(len(X)),
    ],
)
def test_a_predictor_that_looks_at_its_batch_is_refused(predictor):
    step = FunctionTransformer(lambda X: predictor(X)[:, None])
    for algorithm in (lambda X, y, seed: predictor, make_pipeline(step, Ridge())):
        with pytest.raises(FitError, match="other points in its batch"):
            check_batch(algorithm)


@pytest.mark.parametrize(
    "algorithm",
    [
        lambda X, y, seed: lambda X: X.astype("f") @ np.ones(4, "f"),
        lambda X, y, seed: lambda X: X[:, 0] + np.random.rand(len(X)),
        lambda X, y, seed: lambda X: (X[:, 0] + 1e7).astype("f") + 2 * (len(X) == 1),
        lambda X, y, seed: lambda X: np.full(len(X), 0.3 + 1e-7 * (len(X) == 1)),
        with_own_generator,
        lambda X, y, seed: lambda X: X[:, 0] + np.random.rand(20, len(X)).mean(0),
        lambda X, y, seed: lambda X: np.squeeze(X)[:, 0],
        lambda X, y, seed: lambda X: X[:, 0] if len(X) >= 10 else None,
    ],
)
def test_rounding_and_noise_are_no_dependence_on_the_batch(algorithm):
    assert check_batch(algorithm) is None


BOOSTERS = [
    LGBMClassifier(min_child_samples=2, min_data_per_group=2),
    XGBClassifier(n_estimators=10),
    CatBoostClassifier(iterations=10, learning_rate=0.5),
]


@pytest.mark.parametrize("booster", BOOSTERS, ids=lambda booster: type(booster).__name__)
@pytest.mark.parametrize("kind", ["string", "category", pl.String, pl.Categorical, "enum"], ids=str)
def test_boosters_take_texts_and_dates_as_the_user_has_them(booster, kind, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    frame, level = towns()
    frame.loc[3, "town"] = None
    frame["day"] = pd.date_range("2020-01-01", periods=120, tz="Europe/Oslo")
    target = np.where(level > 0, "far", "near")
    if kind in ("string", "category"):
        frame = frame.astype({"town": kind})
    else:
        kind = pl.Enum(["Aden", "Lima", "Oslo", "Pune"]) if kind == "enum" else kind
        frame = pl.from_pandas(frame).cast({"town": kind})
    subject = learner(booster, frame, target)
    model = subject.fit(TRAIN, 0)
    assert subject.predict(model, span(90, 110))[:15].argmax(1).tolist() == (level[90:105] == 0).tolist()
    kept = pickle.loads(pickle.dumps(subject.as_given(model)))
    assert kept.predict(frame[90:105]).tolist() == target[90:105].tolist()
    assert (list(tmp_path.iterdir()), capfd.readouterr().out) == ([], "")


def test_a_fitted_catboost_is_refitted_also_within_a_pipeline():
    frame, level = towns()
    model = make_pipeline(CatBoostRegressor(iterations=3, cat_features=["town"], verbose=0, train_dir=None))
    model[-1].set_params(allow_writing_files=False)
    before = predict(learner(model, frame, level))
    assert np.array_equal(predict(learner(model.fit(frame, level), frame, level)), before)


def test_the_model_that_the_user_keeps_is_of_their_own_class():
    for algorithm in (Mean(), lambda X, y, seed: Mean().fit(X, y).predict):
        subject = learner(algorithm)
        model = subject.fit(TRAIN, 0)
        for copy in (model, subject.load_model(subject.dump_model(model))):
            kept = pickle.loads(pickle.dumps(subject.as_given(copy)))
            assert (type(kept), kept.mean_) == (Mean, y[:80].mean())
    subject = learner(lambda X, y, seed: lambda X: X[:, 0])
    assert np.array_equal(subject.as_given(subject.fit(TRAIN, 0)).predict(X), X[:, 0])


def test_a_precomputed_kernel_gets_the_columns_of_its_training_rows():
    kernel, linear = make_pipeline(SVR(kernel="precomputed")), SVR(kernel="linear")
    assert np.allclose(predict(learner(kernel, X @ X.T, y)), predict(learner(linear)), atol=1e-2)
    subjects = [Learner.of(a, Dataset.of_table(x, y, seed=1)) for a, x in [(kernel, X @ X.T), (linear, X)]]
    assert np.allclose(*(predict(s, train=span(1, 108), points=span(108, 120)) for s in subjects), atol=1e-2)
    with pytest.raises(AlgorithmError, match="precomputed"):
        learner(kernel)


@pytest.mark.filterwarnings("default")
def test_warnings_are_counted_by_round(recwarn):
    def fit(X, y, seed):
        for _ in range(3):
            warnings.warn("slow", RuntimeWarning, stacklevel=1)
        return lambda X: X[:, 0]

    subject = learner(fit)
    assert [subject.fit(TRAIN, seed).warnings for seed in (1, 2)] == [["RuntimeWarning: slow"]] * 2
    assert (subject.warnings, len(recwarn)) == ({"RuntimeWarning: slow": 2}, 0)


def test_a_model_that_ranks_well_is_not_called_useless():
    generator = np.random.default_rng(0)
    x = generator.normal(size=(3000, 1))
    rare = x[:, 0] + generator.normal(size=3000) > 1.6
    train, points = span(0, 1000), span(1000, 3000)

    def baseline(chances):
        skill = Skill(Dataset.of(x, rare))
        skill.add("probabilities", train, points, np.column_stack([1 - chances, chances]))
        return skill.baseline()

    def chances(**params):
        return LogisticRegression(**params).fit(x[:1000], rare[:1000]).predict_proba(x[1000:])[:, 1]

    assert baseline(chances(class_weight="balanced")) is None
    loss, constant_loss, count = baseline(chances())
    assert (loss < constant_loss, count) == (True, 2000)
    assert constant_loss == pytest.approx(2 * ((rare[:1000].mean() - rare[1000:]) ** 2).sum())
    loss, constant_loss, _ = baseline(generator.random(2000))
    assert loss > constant_loss
