"""What two parts of an estimator share, they share in each fit too."""

import dataclasses
from functools import partial

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostRegressor
from lightgbm import LGBMClassifier, LGBMRegressor, early_stopping
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_selector, make_column_transformer
from sklearn.ensemble import BaggingRegressor
from sklearn.feature_selection import RFE, RFECV, SelectKBest, mutual_info_regression
from sklearn.kernel_approximation import RBFSampler
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, QuantileTransformer, StandardScaler
from xgboost import XGBRegressor

from bbdsl.algorithms.learner import Learner
from bbdsl.data.dataset import Dataset
from bbdsl.errors import AlgorithmError, FitError
from bbdsl.rows import Rows
from tests.algorithms.support import Holder, regression

X, y = regression(60)
ALL = Rows.between(0, 60)


def fitted(algorithm, X=X, y=y, own_seeds=True, **options):
    learner = Learner.of(algorithm, Dataset.of(X, y), **options)
    with learner.session():
        model = learner.fit(ALL, 7, own_seeds)
        return model.fitted, learner.predict(model, ALL)


def drawing_first(step):
    generator = np.random.RandomState(0)
    return make_pipeline(step(generator), RBFSampler(n_components=5, random_state=generator), Ridge())


def naming_columns():
    scaler = StandardScaler()
    named = FunctionTransformer(lambda Z: pd.DataFrame(Z, columns=scaler.get_feature_names_out()))
    return make_pipeline(scaler, named, Ridge())


def scaling_the_target():
    scaler = StandardScaler()
    return TransformedTargetRegressor(
        Ridge(), func=scaler.fit_transform, inverse_func=scaler.inverse_transform, check_inverse=False
    )


class Noting(TransformerMixin, BaseEstimator):
    def __init__(self, notes):
        self.notes = notes

    def fit(self, X, y):
        self.notes["level"] = y.max()
        return self

    def transform(self, X):
        return X


class Reading(BaseEstimator):
    def __init__(self, notes):
        self.notes = notes

    def fit(self, X, y):
        self.level_ = self.notes.get("level", 0)
        return self

    def predict(self, X):
        return X[:, 0] + self.level_


def sharing_notes():
    notes = {}
    return make_pipeline(Noting(notes), StandardScaler(), Reading(notes))


@pytest.mark.parametrize("params", [{}, {"verbose": False}])
@pytest.mark.parametrize(
    "make",
    [
        partial(drawing_first, lambda rng: RFECV(Ridge(), cv=KFold(3, shuffle=True, random_state=rng))),
        partial(
            drawing_first, lambda rng: SelectKBest(partial(mutual_info_regression, random_state=rng), k=2)
        ),
        sharing_notes,
    ],
)
def test_a_fit_is_the_users_own_where_parts_share_an_object(make, params):
    assert np.allclose(fitted(make(), params=params)[1], make().fit(X, y).predict(X))


@pytest.mark.parametrize("make", [naming_columns, scaling_the_target])
def test_a_function_reads_the_part_that_is_fitted(make):
    expected = make().fit(X, y).predict(X)
    assert np.allclose(fitted(make())[1], expected) and np.allclose(fitted(make)[1], expected)


def undoing_a_step():
    scaler = StandardScaler()
    return make_pipeline(scaler, FunctionTransformer(scaler.inverse_transform), Ridge(alpha=50))


@pytest.mark.parametrize("make", [scaling_the_target, undoing_a_step])
def test_a_method_follows_the_refit_of_its_object_in_a_model_that_was_fitted(make):
    assert np.allclose(fitted(make().fit(3 * X, 5 * y))[1], make().fit(X, y).predict(X))


def test_the_users_generator_is_left_as_it_was():
    model = drawing_first(lambda rng: QuantileTransformer(n_quantiles=5, subsample=50, random_state=rng))
    fitted(model), fitted(model, own_seeds=False)
    assert model[1].random_state.random() == np.random.RandomState(0).random()


def test_parts_still_share_a_generator_that_has_a_new_seed():
    step = partial(QuantileTransformer, n_quantiles=5, subsample=50)
    make = partial(drawing_first, lambda rng: step(random_state=rng))
    model, predictions = fitted(make, own_seeds=False)
    assert model[0].random_state is model[1].random_state
    assert not np.allclose(predictions, fitted(make)[1])


def test_a_class_or_a_category_that_is_called_seed_keeps_its_setting():
    stage = np.where(y > 0, "seed", "later")
    weighted = LogisticRegression(class_weight={"seed": 2})
    assert fitted(weighted, y=stage, own_seeds=False)[0].class_weight == {"seed": 2}

    def fit(X, y, seed, ranks, settings):
        return lambda X: np.full(len(X), ranks["seed"] + (settings["seed"] == 1))

    params = {"ranks": {"pre_seed": 0, "seed": 5, "later": 9}, "settings": {"seed": 1, "depth": 3}}
    assert set(fitted(fit, pd.DataFrame({"stage": stage}), own_seeds=False, params=params)[1]) == {5}


class LearningInPlace:
    def __init__(self):
        self.learned = {}

    def fit(self, X, y):
        inner = LinearRegression().fit(X, y)
        self.learned["level"] = inner.intercept_
        return inner

    def predict(self, X):
        return np.full(len(X), self.learned["level"])


@dataclasses.dataclass(slots=True)
class LearningInSlots:
    learned: object = None
    predict = LearningInPlace.predict

    def fit(self, X, y):
        inner = LinearRegression().fit(X, y)
        self.learned = {"level": inner.intercept_}
        return inner


@pytest.mark.parametrize("kind", [LearningInPlace, LearningInSlots])
def test_a_class_that_has_learned_is_the_model_whatever_its_fit_returns(kind):
    assert np.allclose(fitted(kind())[1], LinearRegression().fit(X, y).intercept_)


def test_random_state_gets_the_seed_after_a_setting():
    def train(X, y, alpha, random_state=0):
        return Ridge(alpha, random_state=random_state).fit(X, y)

    model, _ = fitted(train, own_seeds=False, params={"alpha": 3})
    assert (model.alpha, model.random_state) == (3, 7)
    with pytest.raises(AlgorithmError, match="alpha"):
        fitted(train)


def test_weights_reach_the_default_regressor_of_a_transformed_target():
    weights, model = np.arange(60.0), TransformedTargetRegressor(func=np.negative, inverse_func=np.negative)
    learner = Learner.of(model, Dataset.of(X, y, sample_weight=weights))
    expected = LinearRegression().fit(X, y, weights).predict(X)
    assert np.allclose(learner.predict(learner.fit(ALL, 0), ALL), expected)


def undone(Z, scaler):
    return scaler.inverse_transform(Z)


@pytest.mark.parametrize(
    "reading",
    [lambda scaler: partial(undone, scaler=scaler), lambda scaler: partial(scaler.inverse_transform)],
)
def test_a_fitted_step_that_another_would_keep_a_copy_of_is_refused(reading):
    model = make_pipeline(scaler := StandardScaler(), FunctionTransformer(reading(scaler)), Ridge())
    assert np.allclose(fitted(model)[1], Ridge().fit(X, y).predict(X))
    with pytest.raises(AlgorithmError, match="share a fitted StandardScaler"):
        fitted(model.fit(X, y))


def test_fitted_steps_still_share_notes_that_hold_a_model():
    model = sharing_notes()
    model[0].notes["model"] = Ridge().fit(X, y)
    assert np.allclose(fitted(model.fit(X, 2 * y))[1], sharing_notes().fit(X, y).predict(X))


def test_a_class_that_has_learned_these_very_rows_is_still_the_model():
    (model := LearningInPlace()).fit(X, y)
    assert np.allclose(fitted(model)[1], model.predict(X))


@pytest.mark.parametrize("trees", [3, 100])
@pytest.mark.parametrize("settings", [{}, {"n_estimators": 3}, {"n_jobs": 1, "tree_method": "hist"}])
@pytest.mark.parametrize("given_as", [lambda loaded: loaded, lambda loaded: lambda: loaded, Holder])
def test_a_booster_that_has_lost_its_settings_in_a_file_is_refused(tmp_path, settings, given_as, trees):
    XGBRegressor(n_estimators=trees, max_depth=1).fit(X, y).save_model(tmp_path / "model.json")
    (loaded := XGBRegressor(**settings)).load_model(tmp_path / "model.json")
    with pytest.raises(AlgorithmError, match="load_model"):
        fitted(given_as(loaded))


@pytest.mark.parametrize("settings", [{}, {"base_score": 0.5, "booster": "gbtree"}])
def test_a_trained_booster_is_not_taken_for_a_loaded_one(settings):
    trained = XGBRegressor(n_estimators=3, **settings).fit(X, y)
    assert np.allclose(fitted(trained)[1], trained.predict(X))


def test_a_required_seed_of_another_name_still_comes_before_random_state():
    def train(X, y, model_seed, random_state=0):
        return Ridge(random_state=model_seed).fit(X, y)

    assert fitted(train, own_seeds=False)[0].random_state == 7


def test_a_further_seed_that_is_none_gets_a_fresh_one_too():
    def train(X, y, seed=0, random_state=None):
        return Ridge(random_state=random_state).fit(X, y)

    assert isinstance(fitted(train, own_seeds=False)[0].random_state, int)
    assert fitted(train)[0].random_state is None


class KeepingReadOnly:
    def fit(self, X, y):
        inner = Ridge().fit(X, y)
        self.slopes = 2 * inner.coef_
        self.slopes.flags.writeable = False
        return inner

    def predict(self, X):
        return X @ self.slopes


def test_a_class_that_keeps_only_a_read_only_array_is_still_the_model():
    (model := KeepingReadOnly()).fit(X, y)
    assert np.allclose(fitted(KeepingReadOnly())[1], model.predict(X))


class Chain:
    def __init__(self, stages=2):
        self.stages = stages

    def fit(self, X, y):
        self.model, self.rest = Ridge(self.stages).fit(X, y), Chain(self.stages - 1) if self.stages else None
        return self.rest.fit(X, y - self.model.predict(X)) if self.rest else self

    def predict(self, X):
        return self.model.predict(X) + (self.rest.predict(X) if self.rest else 0)


def test_a_last_stage_of_the_same_class_is_not_the_model():
    (model := Chain()).fit(X, y)
    assert np.allclose(fitted(Chain())[1], model.predict(X))


def test_a_class_that_can_predict_beside_the_model_that_it_returns_is_refused():
    kept = {}

    class KeepingElsewhere:
        def fit(self, X, y):
            kept["slopes"] = 2 * Ridge().fit(X, y).coef_
            return Ridge().fit(X, y)

        def predict(self, X):
            return X @ kept["slopes"]

    with pytest.raises(FitError, match="either could be your model"):
        fitted(KeepingElsewhere())


@pytest.mark.parametrize("in_a_pipeline", [False, True])
def test_a_fitted_lightgbm_keeps_the_categories_that_its_fit_was_told_of(in_a_pipeline):
    codes = np.arange(60.0)[:, None] % 6
    target, told = np.isin(codes[:, 0], [0, 2, 5]) * 1.0, {"categorical_feature": [0]}
    model = LGBMRegressor(num_leaves=2, n_estimators=2, min_child_samples=1, min_data_per_group=1, verbose=-1)
    if in_a_pipeline:
        model, told = make_pipeline(FunctionTransformer(), model), {"lgbmregressor__categorical_feature": [0]}
    as_numbers = model.fit(codes, target).predict(codes)
    learner = Learner.of(model.fit(codes, target, **told), Dataset.of(codes, target))
    assert np.allclose(learner.predict(learner.fit(ALL, 0), ALL), model.predict(codes))
    assert not np.allclose(as_numbers, model.predict(codes))


def test_an_attribute_that_the_constructor_does_not_name_is_no_parameter():
    class Configured(Chain):
        def __init__(self, **settings):
            super().__init__(**settings)

    with pytest.raises(AlgorithmError, match="names no parameter 'stages'"):
        fitted(Configured(), params={"stages": 0})


@pytest.mark.parametrize(
    "train",
    [
        lambda X, y, rng=None, random_state=0: Ridge(alpha=1 + bool(rng), random_state=random_state).fit(
            X, y
        ),
        lambda X, y, split_seed=1, *, random_state: Ridge(random_state=random_state).fit(X, y),
    ],
)
def test_of_several_seeds_random_state_comes_first(train):
    model, _ = fitted(train, own_seeds=False)
    assert (model.alpha, model.random_state) == (1, 7)


def test_a_booster_that_only_holds_a_searchs_place_changes_no_column():
    encode = make_column_transformer(
        (OneHotEncoder(), make_column_selector(dtype_exclude=["number", "category"]))
    )
    search = GridSearchCV(
        Pipeline([("model", XGBRegressor())]), {"model": [make_pipeline(encode, Ridge())]}, cv=2
    )
    frame = pd.DataFrame({"text": np.where(y > 0, "up", "down")})
    learner = Learner.of(search, Dataset.of(frame, y))
    assert np.allclose(learner.predict(learner.fit(ALL, 0), ALL), search.fit(frame, y).predict(frame))


def test_one_pretrained_model_may_serve_two_steps():
    scaler = StandardScaler().fit(2 * X)
    steps = (FunctionTransformer(partial(undone, scaler=scaler)) for _ in range(2))
    model = make_pipeline(*steps, Ridge())
    assert np.allclose(fitted(model)[1], model.fit(X, y).predict(X))


def test_a_parameter_stays_set_in_settings_that_all_objects_share():
    shared = {}

    class Sharing(BaseEstimator):
        def __init__(self, level=1):
            self.level, self.settings = level, shared
            shared["level"] = level

        def fit(self, X, y):
            return self

        def predict(self, X):
            return np.full(len(X), self.settings["level"])

    assert set(fitted(Sharing(), params={"level": 5})[1]) == {5}


@pytest.mark.parametrize("grid", [{"model__random_state": [1]}, {"model": [CatBoostRegressor(5, verbose=0)]}])
def test_a_search_gives_catboost_what_it_would_outside(grid, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame({"text": np.where(y > 0, "up", "down")})
    steps = Pipeline(
        [("encode", OneHotEncoder(sparse_output=False)), ("model", CatBoostRegressor(3, verbose=0))]
    )
    search = GridSearchCV(steps, grid, cv=2, error_score="raise")
    learner = Learner.of(search, Dataset.of(frame, y))
    found = learner.predict(learner.fit(ALL, 0, own_seeds=True), ALL)
    assert np.allclose(found, search.fit(frame, y).predict(frame))


def test_a_fitted_catboost_in_a_pipeline_keeps_the_categories_that_its_fit_was_told_of():
    frame = pd.DataFrame({"shop": np.arange(60) % 3})
    model = Pipeline([("model", CatBoostRegressor(3, verbose=0, allow_writing_files=False))])
    learner = Learner.of(model.fit(frame, y, model__cat_features=["shop"]), Dataset.of(frame, y))
    assert learner.fit(ALL, 0).fitted[-1].get_cat_feature_indices() == [0]


def test_a_fitted_lightgbm_finds_those_columns_by_name_beside_an_ordered_one():
    frame = pd.DataFrame({"shop code": np.arange(60) % 3, "band": pd.cut(y, 2, labels=["low", "high"])})
    model = LGBMRegressor(n_estimators=1, verbose=-1).fit(frame, y, categorical_feature=["shop code"])
    refit = Learner.of(model, Dataset.of(frame.iloc[:, ::-1], y)).fit(ALL, 0).fitted
    assert refit.booster_.params["categorical_column"] == [1]


@pytest.mark.parametrize("kind", ["lightgbm", "catboost"])
def test_a_told_column_is_followed_behind_a_step_that_gives_fewer_columns(kind):
    frame = pd.DataFrame({"town": np.arange(len(X)) // 20, "shop code": np.arange(len(X)) % 4})
    encoder = make_column_transformer((OneHotEncoder(sparse_output=False), ["town"]), remainder="passthrough")
    if kind == "lightgbm":
        booster, keyword = (
            LGBMRegressor(n_estimators=1, min_child_samples=1, verbose=-1),
            "categorical_feature",
        )
    else:
        booster, keyword = (
            CatBoostRegressor(iterations=1, verbose=0, allow_writing_files=False),
            "cat_features",
        )
    model = Pipeline([("encoder", encoder.set_output(transform="pandas")), ("booster", booster)])
    model.fit(frame, y, **{f"booster__{keyword}": ["remainder__shop code"]})
    refit = Learner.of(model, Dataset.of(frame, y)).fit(ALL[:40], 0).fitted[-1]
    told = (
        refit.booster_.params["categorical_column"] if kind == "lightgbm" else refit.get_cat_feature_indices()
    )
    assert told == [2]


def test_a_parameter_that_lightgbm_would_ignore_for_its_alias_is_refused():
    model = LGBMRegressor(n_estimators=1, min_data_in_leaf=30, verbose=-1)
    with pytest.raises(AlgorithmError, match="Set min_data_in_leaf instead"):
        fitted(model, params={"min_child_samples": 1})
    assert fitted(model, params={"min_data_in_leaf": 1, "max_depth": 2})


QUIETLY = {"verbose": 0, "allow_writing_files": False}


@pytest.mark.filterwarnings("ignore:The argument 'eval_set'")
@pytest.mark.parametrize(
    "train",
    [
        lambda: LGBMRegressor(n_estimators=9, verbose=-1).fit(
            X, y, eval_set=[(X, -y)], callbacks=[early_stopping(1, verbose=False)]
        ),
        lambda: LGBMRegressor(n_estimators=2, verbose=-1).fit(
            X, y, init_model=LGBMRegressor(verbose=-1).fit(X, -y)
        ),
        lambda: CatBoostRegressor(n_estimators=9, **QUIETLY).fit(X, y, eval_set=(X, -y)),
        lambda: XGBRegressor(n_estimators=2).fit(X, y, xgb_model=XGBRegressor(n_estimators=2).fit(X, -y)),
    ],
)
def test_a_booster_whose_rounds_came_from_an_argument_of_its_fit_is_refused(train):
    for given in (train(), make_pipeline(FunctionTransformer(), train())):
        with pytest.raises(AlgorithmError, match="not what its parameters say"):
            fitted(given)
    assert fitted(train(), params={"n_estimators": 1})
    after_a_selector = make_pipeline(RFE(BaggingRegressor()), train())
    with pytest.raises(AlgorithmError, match="not what its parameters say"):
        fitted(after_a_selector, params={"rfe__estimator__n_estimators": 1})


@pytest.mark.filterwarnings("ignore:The argument 'eval_set'")
def test_a_booster_that_only_watched_a_validation_set_is_accepted():
    for model in (LGBMRegressor(n_estimators=3, verbose=-1), CatBoostRegressor(iterations=3, **QUIETLY)):
        assert fitted(model.fit(X, y, eval_set=[(X, y)]))


def test_a_calibrated_booster_keeps_the_categories_that_its_fit_was_told_of():
    codes = (X * 2).round().clip(0, 5)
    booster = LGBMClassifier(n_estimators=2, min_child_samples=1, min_data_per_group=1, verbose=-1)
    model = CalibratedClassifierCV(booster, cv=2).fit(codes, y > np.median(y), categorical_feature=[0])
    refit = Learner.of(model, Dataset.of(codes, y > np.median(y))).fit(ALL, 0).fitted
    assert refit.calibrated_classifiers_[0].estimator.booster_.params["categorical_column"] == [0]


def test_a_wrapper_through_which_they_would_be_lost_is_refused():
    codes, model = (X * 2).round().clip(0, 5), RFE(LGBMRegressor(n_estimators=1, verbose=-1))
    assert Learner.of(model.fit(codes, y), Dataset.of(codes, y)).fit(ALL, 0)
    model.fit(codes, y, categorical_feature=[0])
    own_step = type("Step", (FunctionTransformer,), {"fit": lambda self, X, y=None: self})()
    for given in (model, make_pipeline(own_step, model)):
        with pytest.raises(AlgorithmError, match="which columns hold categories"):
            Learner.of(given, Dataset.of(codes, y))


def test_a_fitted_model_that_a_function_gives_is_compared_with_its_refit():
    model = Ridge().fit(X, y)
    assert np.allclose(Learner.of(lambda: model, Dataset.of(X, y)).shipped_predictions(ALL), model.predict(X))


def test_a_wrapper_that_makes_an_array_gets_texts_as_they_are():
    frame = pd.DataFrame(X).astype(str)
    model = BaggingRegressor(XGBRegressor(n_estimators=2), 2, random_state=0)
    learner = Learner.of(model, Dataset.of(frame, y))
    found = learner.predict(learner.fit(ALL[:40], 0, own_seeds=True), ALL)
    assert np.allclose(found, model.fit(frame[:40], y[:40]).predict(frame))
