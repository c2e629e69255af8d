"""The two scikit-learn estimators. What they learn from the whole table is a list of classes, and no more."""

from __future__ import annotations

import warnings
from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, RegressorMixin, is_regressor
from sklearn.utils import Tags, check_array, column_or_1d, get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from bbdsl.certificates.by_construction import Fitting, StabilizeError, certify_construction, construct
from bbdsl.foreign import Estimator, Table
from bbdsl.phrases import listed
from bbdsl.stabilized.averaging import Numbers, TickScale
from bbdsl.stabilized.certificate import StabilizedCertificate
from bbdsl.stabilized.dealing import deal
from bbdsl.stabilized.ensemble import average, fit_ensemble
from bbdsl.stabilized.requests import bounds_of, request_of, seed_of
from bbdsl.stabilized.tables import Targets, WholeTable, features_of
from bbdsl.stabilized.tasks import Classification, LearningTask, Regression


# A dataclass's `__init__` only stores its arguments, which is what scikit-learn asks for.
@dataclass(eq=False, repr=False)
class _Stabilized(MetaEstimatorMixin, BaseEstimator, ABC):
    estimator: Estimator
    _: KW_ONLY
    epsilon: float | None = None
    delta: float = 0.0
    parts: int | None = None
    repeats: int | None = None
    max_models: int = 200
    random_state: int | np.random.RandomState | np.random.Generator | None = 0
    n_jobs: int | str | None = None

    @abstractmethod
    def _targets(self, y: ArrayLike) -> Targets: ...

    @abstractmethod
    def _task_for(self, y: Targets) -> LearningTask: ...

    def fit(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fits a fresh copy of the estimator to each part, and makes `certificate_`."""
        # A fit that fails must not leave an earlier one's certificate behind.
        self.__dict__.pop("certificate_", None)
        self._validate(X, y=y)
        try:
            targets = self._targets(y)
        except (TypeError, ValueError) as error:
            raise StabilizeError(f"A {type(self).__name__} cannot use this target. {error}") from error
        table = WholeTable.of(X, targets, sample_weight)
        task = self._task_for(table.y)
        seed, seed_was_drawn = seed_of(self.random_state)
        low, high = task.bounds
        request = request_of(self.get_params(deep=False), high - low, seed)
        construction = construct(request, len(table.y), task.outputs)
        scale = TickScale.of(low, high, construction.layout.models)

        parts = [table.counted(part) for part in deal(table.digests(seed), construction.layout)]
        empty_parts = sum(not len(part) for part in parts)
        if empty_parts:
            task.check_empty_parts(table.y)
        ensemble = fit_ensemble(self.estimator, task, table, parts, seed, self.n_jobs)

        fitting = Fitting(
            base=type(self.estimator).__name__,
            settings=repr(self),
            fitted_steps=ensemble.fitted_steps,
            seed=seed,
            output=task.output,
            bounds=task.bounds,
            seed_was_drawn=seed_was_drawn,
            repeatable=ensemble.repeatable,
            untried=ensemble.untried,
            made_unseeded=ensemble.made_unseeded,
            empty_parts=empty_parts,
            constant_parts=ensemble.constant_parts,
            targets_outside_bounds=task.outside_bounds(table.y),
        )
        self._task, self._scale, self._members = task, scale, ensemble.members
        self.parts_, self.repeats_ = construction.layout.parts, construction.layout.repeats
        self.certificate_ = StabilizedCertificate.showing(certify_construction(construction, fitting))
        if not self.certificate_.certified:
            warnings.warn(self.certificate_.verdict, stacklevel=2)
        return self

    @property
    def estimators_(self) -> list[Estimator]:
        """The models, repeat by repeat."""
        check_is_fitted(self)
        return [member.as_given(self.estimator) for member in self._members]

    def _average(self, X: Table) -> Numbers:
        check_is_fitted(self)
        self._validate(X, reset=False)
        return average(self._members, self._task, self._scale, features_of(X))

    def _validate(self, X: Table, **options: object) -> None:
        if isinstance(X, dict) and not hasattr(X, "shape"):
            raise StabilizeError("X is a dict. Give a frame, as `pandas.DataFrame(X)` makes it.")
        validate_data(self, X, skip_check_array=True, **options)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "certificate_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # The cells of X go to the estimator as they are, and it is the judge of them.
        tags.no_validation = True
        if isinstance(self.estimator, BaseEstimator):
            inner = get_tags(self.estimator).input_tags
            tags.input_tags.sparse, tags.input_tags.allow_nan = inner.sparse, inner.allow_nan
            tags.input_tags.positive_only = inner.positive_only
        return tags


@dataclass(eq=False, repr=False, kw_only=True)
class StabilizedClassifier(ClassifierMixin, _Stabilized):
    """A classifier whose probabilities move by at most `epsilon` when a training row is dropped.

    It averages copies of `estimator`, each fitted to a random part of the rows. With `delta=0` no row ever
    moves a probability further. With more, a random row does so with at most that chance, and the parts are
    as large as `max_models` allows. `parts` and `repeats` may replace `epsilon`; with none of them there are
    20 parts. `classes` lists every class, which only a table too small to fill each part can need.

    After `fit`, `certificate_` states the guarantee and `estimators_` holds the models. The guarantee
    compares fits with one seed, so `random_state` is 0 unless it is given.
    """

    classes: ArrayLike | None = None

    def predict_proba(self, X: Table) -> Numbers:
        """One column for each of `classes_`. An estimator with no probabilities votes for its label."""
        return self._average(X)

    def predict(self, X: Table) -> Targets:
        """The likeliest class. It can change only where the two likeliest are within 2ε."""
        likeliest = self._average(X).argmax(axis=1)
        return self.classes_[likeliest]

    def _targets(self, y: ArrayLike) -> Targets:
        labels = np.asarray(y)
        if labels.ndim == 2 and labels.shape[1] > 1:
            raise ValueError(
                f"y has {labels.shape[1]:,} columns. Stabilize each with "
                "MultiOutputClassifier(StabilizedClassifier(...))."
            )
        labels = column_or_1d(labels, warn=True)
        if pd.isna(labels).any():
            raise ValueError("y has missing labels (NaN or None). Leave those rows out.")
        check_classification_targets(labels)
        return labels

    def _task_for(self, y: Targets) -> LearningTask:
        if isinstance(self.estimator, BaseEstimator) and is_regressor(self.estimator):
            raise StabilizeError(f"{type(self.estimator).__name__} is a regressor. Use StabilizedRegressor.")
        held = np.sort(pd.unique(y))
        self.classes_ = held if self.classes is None else np.unique(self.classes)
        if strays := sorted(set(held.tolist()) - set(self.classes_.tolist())):
            raise StabilizeError(f"y holds {listed(strays)}, which `classes` does not list.")
        return Classification(self.classes_, classes_are_fixed=self.classes is not None)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags


@dataclass(eq=False, repr=False, kw_only=True)
class StabilizedRegressor(RegressorMixin, _Stabilized):
    """A regressor whose predictions move by at most `epsilon` when a training row is dropped.

    Each model's prediction is clipped to `bounds=(low, high)`, which must not be taken from the table.
    Several targets share the bounds. The rest is as for `StabilizedClassifier`.
    """

    bounds: tuple[float, float] | None = None

    def predict(self, X: Table) -> Numbers:
        values = self._average(X)
        return values[:, 0] if values.shape[1] == 1 else values

    def _targets(self, y: ArrayLike) -> Targets:
        values = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
        return values[:, 0] if values.shape[1:] == (1,) else values

    def _task_for(self, y: Targets) -> LearningTask:
        return Regression(bounds_of(self.bounds), width=1 if y.ndim == 1 else y.shape[1])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True
        if isinstance(self.estimator, BaseEstimator):
            tags.target_tags.multi_output = get_tags(self.estimator).target_tags.multi_output
        return tags
