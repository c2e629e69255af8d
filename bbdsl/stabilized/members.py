"""One part's model."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import numpy as np
import pandas as pd
from attrs import define, evolve, field
from sklearn.base import BaseEstimator
from sklearn.utils import get_tags

from bbdsl.algorithms import process
from bbdsl.algorithms.copying.snapshot import Copy, Snapshot, with_originals
from bbdsl.algorithms.estimators import boosters, columns
from bbdsl.algorithms.estimators.parts import is_estimator, is_frozen
from bbdsl.algorithms.estimators.template import Template
from bbdsl.algorithms.files.file_watch import FileWatch, RunFiles
from bbdsl.algorithms.installed import KNOWN
from bbdsl.certificates.by_construction import StabilizeError
from bbdsl.data.containers import Container, container_of
from bbdsl.errors import FitError
from bbdsl.foreign import Estimator, Table
from bbdsl.stabilized.tables import Part, Targets, WholeTable


class Base:
    """The user's estimator as it stood when the fit began. Each part gets a fresh copy of all its code."""

    def __init__(self, estimator: Estimator, table: WholeTable) -> None:
        _check_usable(estimator)
        with process.exclusive:
            template = Template(estimator, weighted=table.weights is not None)
            self._snapshot = Snapshot(template)
        self.has_own_code, self.digest = self._snapshot.has_own_code, self._snapshot.digest
        # Whether it is made of libraries alone that are known to keep nothing and to follow their seeds.
        others = self._snapshot.libraries - KNOWN - sys.stdlib_module_names
        self.is_sealed = not (self.has_own_code or others)
        self.files = RunFiles()
        self._unseen_as_missing = boosters.reads_categories(template.estimator)
        self.fitted_steps = tuple(template.frozen_parts)

    @contextmanager
    def watched(self) -> Iterator[None]:
        """Around one part's fit and its first answers."""
        with nullcontext() if self.is_sealed else FileWatch(self.files):
            yield
        if self.files.use.passed_on:
            # No new process confirms these fits, so a cache cannot be told from a log.
            raise FitError(
                f"This fit read and changed {min(self.files.use.passed_on)}, which an earlier fit wrote. A "
                "part's model must depend on its own rows and seed alone. Turn that cache or log off."
            )

    def fit(self, part: Part, seed: int, labels: Targets | None) -> Member:
        """Call it within `process.session()`."""
        categories, has_own_code = _categories(part.X), self.has_own_code
        with process.exclusive:
            process.session.before_fit()
            code = self._snapshot.load()
            code.reseed(seed)
            with code:
                process.seed_globals(process.derive(seed, "fitting"))
                fitted = code.value.fit(part.X, part.y, seed, part.weights)
        return Member(
            fitted, seed, labels, categories, self._unseen_as_missing, code if has_own_code else None
        )


@define(eq=False)
class Member:
    estimator: Estimator
    seed: int = 0
    labels: Targets | None = None
    # The part's own lists of categories, as columns of a frame, where X has any.
    categories: Table = None
    unseen_as_missing: bool = False
    # Its own copy of the user's code, so that not even `predict` shares a cache with another model.
    code: Copy | None = None
    _as_given: Estimator = field(default=None, init=False)

    def predict(self, points: Container) -> object:
        with self._alone():
            return self.estimator.predict(self._own_copy(points))

    def predict_proba(self, points: Container) -> object:
        with self._alone():
            probabilities = self.estimator.predict_proba(self._own_copy(points))
        return boosters.without_unseen_class(columns.unwrapped(self.estimator), probabilities)

    def as_given(self, original: Estimator) -> Estimator:
        """The model for the user to look at, made of the classes of `original` wherever that is the same."""
        if self.code is None:
            return self.estimator
        if self._as_given is None:
            with process.exclusive:
                self._as_given = with_originals(self.estimator, self.code, Snapshot(original).definitions)
        return self._as_given

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """What one model draws from the global generators must not shift what the next one draws."""
        with process.exclusive, self.code or nullcontext():
            process.seed_globals(process.derive(self.seed, "predicting"))
            yield

    def _own_copy(self, points: Container) -> Table:
        """A model may write to its input, as `StandardScaler(copy=False)` does. The next must not see it."""
        copy = points.take(np.arange(len(points)))
        if self.categories is None:
            return copy
        return points.recoded(copy, self.categories, self.unseen_as_missing)

    def __reduce__(self) -> tuple[object, ...]:
        if self.code is None:
            return Member, (self.estimator, self.seed, self.labels, self.categories, self.unseen_as_missing)
        # A copy of a class cannot be pickled by its name.
        with process.exclusive, self.code:
            return _with_its_code, (Snapshot(evolve(self, code=None), of_a_model=True),)


def _with_its_code(snapshot: Snapshot) -> Member:
    code = snapshot.load()
    return evolve(code.value, code=code)


def _check_usable(estimator: Estimator) -> None:
    name = type(estimator).__name__
    if not is_estimator(estimator):
        raise StabilizeError(
            f"The estimator must be an object with `fit` and `predict`, such as Ridge(), not {estimator!r}."
        )
    if is_frozen(estimator):
        raise StabilizeError(
            f"A {name} ignores the rows that it is given, so a certificate would say nothing. Give the "
            "estimator that is inside it."
        )
    if isinstance(estimator, BaseEstimator) and get_tags(estimator).input_tags.pairwise:
        raise StabilizeError(
            f"This {name} takes a precomputed kernel or distance, in which each row tells of all the others. "
            "Give it the features, and let it compute the kernel."
        )


def _categories(X: Table) -> Table:
    """What `recoded` needs of the part, with none of its rows."""
    if not container_of(X, "X").has_categories:
        return None
    if isinstance(X, pd.DataFrame | pd.Series):
        return X.iloc[:0].copy()
    import polars as pl

    def listed(column: pl.Series) -> pl.Series:
        if isinstance(column.dtype, pl.Categorical):
            # As text, since loading a pickle would give the categories other codes in that process.
            return column.unique().cast(pl.String)
        return column.clear()

    if isinstance(X, pl.Series):
        return listed(X)
    lists = list(map(listed, X.get_columns()))
    longest = max(map(len, lists))
    return pl.DataFrame([column.extend_constant(None, longest - len(column)) for column in lists])
