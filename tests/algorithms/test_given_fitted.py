"""What an earlier fit left in an estimator is neither kept by mistake nor wiped by mistake."""

import copy
from dataclasses import dataclass

import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.linear_model import Ridge, SGDRegressor
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import StandardScaler

import bbdsl
from tests.algorithms.support import Holder, regression

X, y = regression(300)
QUICK = {"epsilon": 0.5, "delta": 0.5, "jobs": 1}


class Level(RegressorMixin, BaseEstimator):
    def predict(self, X):
        return self.level_ + X[:, 0]


class WithNoUnderscore(RegressorMixin, BaseEstimator):
    def __init__(self, centre=None):
        self.centre, self.level = centre, None

    def fit(self, X, y):
        self.centre = self.centre or len(y)
        self.level = self.centre + y.mean()
        return self

    def predict(self, X):
        return self.level + X[:, 0]


class Automatic(Level):
    def __init__(self, centre="auto"):
        self.centre = centre

    def fit(self, X, y):
        self.level_ = self.centre = len(y) if self.centre == "auto" else self.centre
        return self


class Narrowing(Level):
    def __init__(self, centre=range(1000)):
        self.centre = centre

    def fit(self, X, y):
        self.centre = [min(self.centre, key=lambda candidate: abs(candidate - len(y)))]
        self.level_ = self.centre[0]
        return self


class Tuning(Level):
    def __init__(self, centre=None):
        self.centre = centre

    def fit(self, X, y):
        self.centre = Ridge(alpha=len(y)) if self.centre is None else self.centre
        self.level_ = self.centre.alpha
        return self


@pytest.mark.parametrize("kind", [WithNoUnderscore, Automatic, Narrowing, Tuning])
def test_a_parameter_that_the_users_fit_chose_is_refused(kind):
    assert bbdsl.certify(kind(), X, y, **QUICK).outcome == "unstable"
    with pytest.raises(bbdsl.RunError, match=rf"{kind.__name__}\.centre"):
        bbdsl.certify(kind().fit(X, y), X, y, **QUICK)


class Defaulting(Level):
    def __init__(self, inner=None, columns=None, method="mean"):
        self.inner, self.columns, self.method = inner, columns, method

    def fit(self, X, y):
        self.inner = Ridge() if self.inner is None else self.inner
        self.level_ = self.inner.fit(X[:, self.columns or [0]], y).intercept_
        return self


def test_a_fit_that_only_fills_in_a_fixed_default_is_certified():
    assert bbdsl.certify(Defaulting(columns=[1], method="other").fit(X, y), X, y, **QUICK).certified


class FineTuned(RegressorMixin, BaseEstimator):
    def __init__(self, base, start=copy.deepcopy):
        self.base, self.start = base, start

    def fit(self, X, y):
        self.model_ = self.start(self.base).fit(X, y)
        return self

    def predict(self, X):
        return self.model_.predict(X)


class KeepsItsScale(BaseEstimator):
    def fit(self, X, y=None):
        self.scale_ = getattr(self, "scale_", X.std())
        return self

    def transform(self, X):
        return X / self.scale_


def pretrained(warm_start=True):
    settings = {"max_iter": 1, "tol": None, "eta0": 1e-4, "random_state": 0}
    return SGDRegressor(warm_start=warm_start, **settings).fit(X, 1000 * X[:, 1])


@pytest.mark.parametrize(
    "algorithm",
    [
        pretrained,
        make_pipeline(KeepsItsScale().fit(100 * X), Ridge()),
        FineTuned(pretrained()),
        FineTuned({"first": [("a", pretrained())]}, start=lambda base: copy.deepcopy(base["first"][0][1])),
        FineTuned(pretrained()).fit(X, y),
        FineTuned(pretrained(), start=lambda base: base),
        make_pipeline(StandardScaler(), FineTuned(pretrained())),
    ],
)
def test_pretrained_weights_are_never_wiped_unseen(algorithm):
    with pytest.raises(bbdsl.RunError, match=r"already fitted.*fit\(X, y, seed\)"):
        bbdsl.certify(algorithm, X, y, **QUICK)


def test_the_function_that_the_refusal_asks_for_is_tested_with_those_weights():
    base = pretrained()
    result = bbdsl.certify(lambda X, y, seed: copy.deepcopy(base).fit(X, y), X, y, holdout=X + 1, **QUICK)
    assert result.certified
    assert result.model.predict(X) == pytest.approx(copy.deepcopy(base).fit(X, y).predict(X))


@pytest.mark.parametrize("n", [None, 10])
@pytest.mark.parametrize("algorithm", [lambda: pretrained(warm_start=False), FineTuned(pretrained(), clone)])
def test_a_fitted_part_that_the_users_fit_would_wipe_too_is_certified(algorithm, n):
    assert bbdsl.certify(algorithm, X, y, n=n, **QUICK).certified


def test_a_training_function_with_defaults_for_its_rows_is_no_factory():
    def train(X_train=None, y_train=None, seed=0):
        return Ridge().fit(X if X_train is None else X_train, y if y_train is None else y_train)

    with pytest.raises(bbdsl.Error, match="remove their defaults"):
        bbdsl.certify(train, X, y, **QUICK)


class SeededInItsFit(Level):
    def fit(self, X, y, seed=0):
        self.level_ = 100 * np.random.default_rng(seed).random()
        return self


@pytest.mark.parametrize("model", [SeededInItsFit(), make_pipeline(StandardScaler(), SeededInItsFit())])
def test_the_seed_of_a_fit_method_is_replaced_only_with_the_others(model):
    assert bbdsl.certify(model, X, y, change="seed", **QUICK).outcome == "unstable"
    kept = bbdsl.certify(model, X, y, **QUICK).model
    assert getattr(kept, "steps", [("", kept)])[-1][1].level_ == SeededInItsFit().fit(X, y).level_


class KeepsItsFirstCount:
    def __init__(self):
        self.count = None

    def fit(self, X, y):
        self.count = self.count or len(X)
        return self

    def transform(self, X):
        return np.sin(self.count * X)


@pytest.mark.parametrize("nest", [make_pipeline, make_union])
def test_a_trained_step_that_cannot_be_cloned_is_found_at_any_depth(nest):
    model = make_pipeline(nest(KeepsItsFirstCount(), StandardScaler()), Ridge()).fit(X, y)
    with pytest.raises(bbdsl.RunError, match="trained already"):
        bbdsl.certify(model, X, y, **QUICK)


@pytest.mark.parametrize(("in_place", "good_enough"), [(True, 0), (False, 0), (True, 2)])
def test_a_trained_network_is_found_without_its_gradients(in_place, good_enough):
    torch = pytest.importorskip("torch")
    network = torch.nn.Linear(4, 1, bias=False).double()
    torch.nn.init.constant_(network.weight, 0.1)

    def fit(X, y, seed, in_place=in_place):
        trained = network if in_place else copy.deepcopy(network)
        optimizer = torch.optim.SGD(trained.parameters(), 0.1)
        for _ in range(20):
            loss = ((trained(torch.tensor(X))[:, 0] - torch.tensor(y)) ** 2).mean()
            if loss < good_enough:
                break
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
        return lambda X: trained(torch.tensor(X))[:, 0].detach().numpy()

    assert bbdsl.certify(fit, X, y, **QUICK).certified
    fit(X, y, 0, in_place=True)
    with pytest.raises(bbdsl.RunError, match="trained already"):
        bbdsl.certify(fit, X, y, **QUICK)


class NotesWhatWasGiven(Level):
    def __init__(self, centre=None):
        self.centre, self.was_given = centre, centre is not None

    def fit(self, X, y):
        self.centre = self.centre if self.was_given else y.mean() // 1e-3
        self.level_ = y.mean()
        return self


def test_a_constructor_that_notes_a_given_parameter_does_not_hide_a_learned_one():
    model = NotesWhatWasGiven().fit(X[:120], y[:120])
    with pytest.raises(bbdsl.RunError, match=r"NotesWhatWasGiven\.centre"):
        bbdsl.certify(model, X[:120], y[:120], **QUICK)


class RemembersItsCount:
    def __init__(self):
        self.count = None

    def fit(self, X, y):
        self.count, self.level = self.count or len(y), 100 * (len(y) < 100)
        return self

    def predict(self, X):
        return self.count + self.level + X[:, 0]


def test_a_remembered_choice_is_found_where_small_fits_predict_otherwise():
    with pytest.raises(bbdsl.RunError, match="trained already"):
        bbdsl.certify(RemembersItsCount().fit(X, y), X, y, n=10, **QUICK)


def test_a_small_unit_hides_no_lost_setting():
    class Scaled(Level):
        def fit(self, X, y):
            self.level_ = getattr(self, "by_hand", 1) * y.mean()
            return self

    model = Scaled()
    model.by_hand = 2
    with pytest.raises(bbdsl.RunError, match="by_hand"):
        bbdsl.certify(model.fit(X / 1e12, y / 1e12), X / 1e12, y / 1e12, **QUICK | {"epsilon": 1e-12})


def test_an_untrained_network_that_only_corrects_another_model_is_certified():
    torch = pytest.importorskip("torch")
    network = torch.nn.Linear(4, 1, bias=False).double()
    torch.nn.init.constant_(network.weight, 0.1)

    def fit(X, y, seed):
        line = Ridge().fit(X, y)
        ((network(torch.tensor(X))[:, 0] - torch.tensor(y - line.predict(X))) ** 2).mean().backward()
        network.weight.data -= 0.5 * network.weight.grad
        return lambda X: line.predict(X) + network(torch.tensor(X))[:, 0].detach().numpy()

    assert bbdsl.certify(fit, X, y, **QUICK).certified


def test_an_unfitted_clone_under_a_learned_name_is_no_sign_of_a_fit():
    class Selecting(Level):
        def __init__(self, count=1):
            self.count, self.inner_ = count, Ridge()

        def fit(self, X, y):
            self.count, self.level_ = (self.count, self.count), self.inner_.fit(X, y).intercept_
            return self

    assert bbdsl.certify(Selecting(), X, y, **QUICK).certified


def test_a_pretrained_part_that_was_set_by_hand_is_not_wiped_unseen():
    class WithAnAttribute(FineTuned):
        def __init__(self):
            super().__init__(clone(pretrained()))

    model = WithAnAttribute()
    model.base = pretrained()
    with pytest.raises(bbdsl.RunError, match="its base already fitted"):
        bbdsl.certify(model, X, y, **QUICK)


def test_a_setting_made_by_hand_is_not_taken_for_a_fit():
    class Shifted:
        def __init__(self):
            self.shift = None

        def fit(self, X, y):
            self.level = y.mean() + (self.shift or 0)
            return self

        def predict(self, X):
            return self.level + X[:, 0]

    model = Shifted()
    model.shift = 5
    assert bbdsl.certify(model, X, y, **QUICK).certified


@dataclass
class InItsFields:
    count: int | None = None
    level: float | None = None

    def fit(self, X, y):
        self.count, self.level = self.count or len(y), y.mean()
        return self

    def predict(self, X):
        return self.count + self.level + X[:, 0]


def test_a_fitted_dataclass_is_told_from_one_with_a_given_field():
    with pytest.raises(bbdsl.RunError, match=r"InItsFields\.count"):
        bbdsl.certify(InItsFields().fit(X, y), X, y, **QUICK)
    assert bbdsl.certify(InItsFields(count=3), X, y, **QUICK).certified


class TrainsOnce:
    def __init__(self):
        self.is_trained, self.weights = False, np.zeros(4)

    def fit(self, X, y):
        if not self.is_trained:
            self.is_trained, self.weights = True, np.full(4, float(len(y)))
        return self

    def predict(self, X):
        return X @ self.weights


class FirstCount:
    def __init__(self):
        self.count = None

    def fit(self, X, y):
        self.count = self.count or len(y)
        return self

    def predict(self, X):
        return self.count + X[:, 0]


@pytest.mark.parametrize("scope", [{}, {"n": 10}])
@pytest.mark.parametrize("form", ["part", "loader"])
def test_a_trained_model_is_found_inside_another_and_behind_a_function(form, scope):
    assert bbdsl.certify(Holder(FirstCount()), X, y, **QUICK, **scope).outcome == "unstable"
    trained = FirstCount().fit(X, y)
    with pytest.raises(bbdsl.RunError, match="trained already"):
        bbdsl.certify(Holder(trained) if form == "part" else lambda: trained, X, y, **QUICK, **scope)


def test_a_librarys_model_that_your_own_class_goes_on_training_is_found():
    def made():
        return Holder(SGDRegressor(warm_start=True, max_iter=1, tol=None, random_state=0))

    assert bbdsl.certify(made(), X, y, **QUICK).certified
    with pytest.raises(bbdsl.RunError, match="trained already"):
        bbdsl.certify(made().fit(X, y), X, y, **QUICK)


class Settles:
    """It counts its rows, but hardly moves once it has."""

    def __init__(self):
        self.level = 1.0

    def fit(self, X, y):
        self.level = len(y) if self.level < 5 else self.level + 0.01
        return self


class NeedsItsScaler(BaseEstimator):
    def __init__(self, scaler, learners):
        self.scaler, self.learners = scaler, learners

    def fit(self, X, y):
        self.scaler.fit(X)
        self.learners[0].fit(X, y)
        return self

    def predict(self, X):
        return self.learners[0].level + 0 * self.scaler.transform(X)[:, 0]


def test_a_trained_part_is_found_although_the_clone_that_holds_it_cannot_predict():
    model = NeedsItsScaler(StandardScaler(), [Settles()])
    assert bbdsl.certify(model, X, y, **QUICK).outcome == "unstable"
    with pytest.raises(bbdsl.RunError, match="trained already"):
        bbdsl.certify(model.fit(X, y), X, y, **QUICK)


class KnowsItsRows(Level):
    """Its setting shows only at points that it was trained on."""

    bonus = 0

    def fit(self, X, y):
        self.level_, self.seen_ = 0, X[:, 0]
        return self

    def predict(self, X):
        return super().predict(X) + self.bonus * np.isin(X[:, 0], self.seen_)


def test_a_lost_setting_is_looked_for_beyond_a_rounds_few_points():
    model = KnowsItsRows().fit(X, y)
    model.bonus = 1
    with pytest.raises(bbdsl.RunError, match="lost what get_params does not list"):
        bbdsl.certify(model, X, y, n=10, **QUICK)


class GoesOn:
    def __init__(self):
        self.level, self.verbose = 1.0, False

    def fit(self, X, y):
        self.level += y.mean() / 100
        return self

    def predict(self, X):
        return np.full(len(X), self.level) + (self.level != 1) * X[:, 0]


def test_a_flag_that_was_set_by_hand_is_no_sign_of_a_fit():
    model = GoesOn()
    model.verbose = True
    assert bbdsl.certify(model, X, y, **QUICK).certified
    assert bbdsl.certify(lambda: model, X, y, **QUICK).certified


class Decays:
    def __init__(self, learning_rate=1.0):
        self.rate, self.level = learning_rate, np.zeros(1)

    def fit(self, X, y):
        self.rate /= 2
        self.level += self.rate * y.mean()
        return self

    def predict(self, X):
        return self.level + (self.level != 0) * X[:, 0]


def test_an_argument_that_is_kept_under_another_name_is_no_sign_of_a_fit():
    assert bbdsl.certify(Decays(0.5), X, y, **QUICK).certified
    with pytest.raises(bbdsl.RunError, match="trained already"):
        bbdsl.certify(Decays(0.5).fit(X, y), X, y, **QUICK)


class DrawsAfresh(Level):
    def __init__(self, random_state=None):
        self.random_state = random_state

    def fit(self, X, y):
        self.level_ = 100 * np.random.default_rng(self.random_state).random()
        return self


def test_a_model_that_moves_with_no_seed_is_told_to_set_one():
    assert "Set random_state" in str(bbdsl.certify(DrawsAfresh(), X, y, **QUICK))


def test_a_model_that_only_a_flag_shows_to_be_trained_is_not_certified():
    assert bbdsl.certify(TrainsOnce(), X, y, **QUICK).outcome == "unstable"
    with pytest.raises(bbdsl.RunError, match="trained already"):
        bbdsl.certify(TrainsOnce().fit(X, y), X, y, **QUICK)
