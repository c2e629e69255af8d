"""An estimator that is made anew loses what `get_params` does not list."""

import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import StackingRegressor, VotingRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import bbdsl
from bbdsl.algorithms.checks.fitted import FittedRound
from bbdsl.algorithms.checks.settings import check_settings
from bbdsl.errors import AlgorithmError, FitError
from tests.algorithms.support import POINTS, TRAIN, learner, predict, regression

X, y = regression(400)


class Model(RegressorMixin, BaseEstimator):
    shift = 0

    def __init__(self, alpha=1.0):
        self.alpha, self.inner, self.gain = alpha, Ridge(alpha), 1
        self.level, self.sizes = None, []

    def fit(self, X, y):
        self.level = y.mean() if self.level is None else self.level
        self.sizes.append(len(y))
        self.model_ = self.inner.fit(X, y)
        return self

    def predict(self, X):
        return self.gain * self.inner.predict(X) + self.shift + self.level / sum(self.sizes)


def with_attributes(**attributes):
    model = Model()
    vars(model).update(attributes)
    return model


def check(model, way):
    subject = {
        "fitted": lambda: learner(model.fit(X, y)),
        "params": lambda: learner(model, params={"alpha": 2}),
        "factory": lambda: learner(lambda: model, params={"alpha": 2}),
        "pipeline": lambda: learner(make_pipeline(StandardScaler(), model).fit(X, y)),
    }[way]()
    with subject.session():
        fitted = subject.fit(TRAIN, 1)
        check_settings(FittedRound(subject, fitted, POINTS, subject.predict(fitted, POINTS)))


class Configured(Model):
    def __init__(self, alpha=1.0):
        super().__init__(alpha)
        self.config = {"gain": 1}

    def fit(self, X, y):
        self.config["rows"], self.gain = len(X), self.config["gain"]
        return super().fit(X, y)


class Blend(RegressorMixin, BaseEstimator):
    def __init__(self, members):
        self.members = members

    def fit(self, X, y):
        self.fitted_ = [member.fit(X, y) for member in self.members]
        return self

    def predict(self, X):
        return sum(member.predict(X) for member in self.fitted_)


def test_a_setting_is_missed_in_a_dict_that_the_fit_writes_in_and_in_a_list_of_parts():
    check(Blend([Configured()]), "fitted")
    model = Configured()
    model.config["gain"] = 9
    with pytest.raises(FitError, match=r"config\['gain'\]"):
        check(model, "fitted")
    with pytest.raises(FitError, match=r"members__0\.gain"):
        check(Blend([with_attributes(gain=9)]), "fitted")


def test_a_step_that_reads_another_fitted_step_is_refused():
    scaler = StandardScaler()
    pipeline = make_pipeline(scaler, FunctionTransformer(lambda X: X * scaler.scale_), Ridge()).fit(X, y)
    with pytest.raises(AlgorithmError, match="refers to your fitted StandardScaler"):
        learner(pipeline)


WAYS = ["fitted", "params", "factory", "pipeline"]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(("name", "value"), [("gain", 9), ("shift", 1), ("inner", Ridge(500))])
def test_a_lost_setting_is_named(name, value, way):
    with pytest.raises(FitError, match=rf"{name}\), which changes its predictions"):
        check(with_attributes(**{name: value}), way)


class Thresholded(Model):
    def predict(self, X):
        return super().predict(X) > getattr(self, "threshold_", 0)


def test_a_setting_that_is_named_like_a_learned_attribute_is_named_too():
    model = Thresholded().fit(X, y)
    model.threshold_ = 3
    with pytest.raises(FitError, match="threshold_"):
        check(model, "fitted")


@pytest.mark.parametrize("way", WAYS)
def test_neither_a_note_nor_what_was_learned_is_a_setting(way):
    assert check(with_attributes(version="1.2"), way) is None


class Unclonable(Model):
    def __init__(self, alpha):
        super().__init__(alpha / 2)


class StartsWithASize(Model):
    def __init__(self, alpha=1.0):
        super().__init__(alpha)
        self.sizes = [1]


def test_a_setting_that_the_fit_adds_to_is_named_too():
    model = StartsWithASize()
    model.sizes[0] = 5
    with pytest.raises(FitError, match="sizes"):
        check(model, "params")


def test_what_cannot_be_rid_of_its_fit_gets_the_fix():
    with pytest.raises(AlgorithmError, match="Give it unfitted"):
        learner(Unclonable(2).fit(X, y))


def test_a_part_that_should_stay_fitted_gets_the_fix():
    def stack(part):
        return learner(StackingRegressor([("old", part)], cv="prefit"))

    with pytest.raises(FitError, match="FrozenEstimator"):
        predict(stack(Ridge().fit(X, y)))
    assert len(predict(stack(FrozenEstimator(Ridge().fit(X, y))))) == len(POINTS)


class Derives:
    def __init__(self, alpha=1, gain=1):
        self.alpha, self.gain, self.inner = alpha, gain, Ridge(alpha)

    def fit(self, X, y):
        self.inner.fit(X, y)

    def predict(self, X):
        return self.gain * self.inner.predict(X)


def test_parameters_reach_what_a_plain_constructor_derives():
    expected = 2 * predict(learner(Ridge(500)))
    assert predict(learner(Derives(gain=2), params={"alpha": 500})) == pytest.approx(expected)
    changed = Derives(500)
    changed.version = "1.2"
    assert predict(learner(changed, params={"gain": 2})) == pytest.approx(expected)
    with pytest.raises(AlgorithmError, match="derives its inner"):
        learner(changed, params={"alpha": 2})


@pytest.mark.parametrize("steps", [5, [1, 2]])
def test_a_frozen_part_may_count_its_steps(steps):
    vote = VotingRegressor(
        [("old", FrozenEstimator(with_attributes(steps=steps).fit(X, y))), ("new", Ridge())]
    )
    assert len(predict(learner(vote))) == len(POINTS)


def test_a_frozen_part_loses_nothing():
    vote = VotingRegressor([("old", FrozenEstimator(Unclonable(2).fit(X, y))), ("new", Ridge())])
    assert check(vote, "fitted") is None


def test_a_model_is_not_certified_without_its_setting():
    assert bbdsl.certify(with_attributes(version="1.2").fit(X, y), X, y, epsilon=0.1).certified
    with pytest.raises(bbdsl.RunError, match="Give it unfitted"):
        bbdsl.certify(with_attributes(gain=1e6).fit(X, y), X, y, epsilon=0.1)


class PassesOn(Derives):
    def __init__(self, alpha=1.0, fit_intercept=True):
        self.alpha, self.gain, self.inner = alpha, 1, Ridge(alpha, fit_intercept=fit_intercept)


class NeedsMore(PassesOn):
    def __init__(self, fit_intercept, alpha=1.0):
        super().__init__(alpha, fit_intercept)


@pytest.mark.parametrize("kind", [PassesOn, NeedsMore])
def test_parameters_are_refused_where_the_constructor_cannot_be_repeated(kind):
    with pytest.raises(AlgorithmError, match="cannot be set afterwards"):
        learner(kind(fit_intercept=False), params={"alpha": 500})


class Listing(RegressorMixin, BaseEstimator):
    def __init__(self, alpha=1.0, columns=(0, 1)):
        self.alpha, self.columns, self.inner = alpha, list(columns), Ridge(alpha)

    def fit(self, X, y):
        self.fitted_ = self.inner.fit(X, y)
        return self

    def predict(self, X):
        return self.inner.predict(X)


def test_parameters_reach_a_constructor_that_clone_cannot_repeat():
    expected = predict(learner(Ridge(500)))
    assert (predict(learner(Listing(), params={"alpha": 500})) == expected).all()
    pipeline = make_pipeline(Listing())
    assert (predict(learner(pipeline, params={"listing__alpha": 500})) == expected).all()


def test_a_step_in_two_places_is_two_where_the_pipeline_has_a_memory(tmp_path):
    scaler = StandardScaler()
    pipeline = make_pipeline(scaler, FunctionTransformer(abs), scaler, Ridge(), memory=str(tmp_path))
    apart = make_pipeline(StandardScaler(), FunctionTransformer(abs), StandardScaler(), Ridge())
    assert (predict(learner(pipeline)) == predict(learner(apart))).all()


def test_a_step_in_two_branches_is_two_where_the_union_has_jobs():
    def model(first, second, **options):
        branches = first, make_pipeline(FunctionTransformer(abs), second)
        return learner(make_pipeline(make_union(*branches, **options), Ridge()))

    scaler = StandardScaler()
    assert (predict(model(scaler, scaler, n_jobs=2)) == predict(model(scaler, StandardScaler()))).all()
