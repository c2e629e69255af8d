"""An unfitted estimator, made ready once for many fits."""

from __future__ import annotations

from collections.abc import Collection, Mapping

import numpy as np

from bbdsl.algorithms.copying.identity import Survey, fingerprint, is_model_class
from bbdsl.algorithms.estimators import boosters, branches, columns
from bbdsl.algorithms.estimators.cloning import copied, unfitted
from bbdsl.algorithms.estimators.parts import (
    GENERATORS,
    assign,
    attributes,
    estimators_in,
    is_estimator,
    is_known,
    is_seed_name,
    libraries,
    places_in,
)
from bbdsl.algorithms.estimators.slots import Parts
from bbdsl.algorithms.estimators.table_words import TableWords
from bbdsl.algorithms.estimators.told_categories import tell_again
from bbdsl.algorithms.estimators.weights import weight_keyword
from bbdsl.algorithms.kinds import parameters
from bbdsl.algorithms.process import derive
from bbdsl.errors import FitError
from bbdsl.foreign import Estimator, Table


class Template:
    """It sees no rows until it is fitted. Only a spare estimator is changed."""

    def __init__(
        self,
        estimator: Estimator,
        weighted: bool = False,
        params: Mapping[str, object] | None = None,
        is_spare: bool = False,
    ) -> None:
        self.estimator = unfitted(estimator, params or {}, is_spare)
        self._categories = tell_again(estimator, self.estimator)
        for part in estimators_in(self.estimator):
            _drop_memory(part)
            branches.part_branches(part)
        # Each with the number of jobs that it had.
        self._sharing_rows = [
            (part, part.n_jobs)
            for part in estimators_in(self.estimator)
            if branches.may_share_changed_rows(part)
        ]
        as_given = Parts(self.estimator)
        self._own_threads = as_given.own_threads
        boosters.configure(as_given.estimators)
        parts = Parts(self.estimator)
        self._slots = parts.slots
        self._seed_keywords = _seed_keywords(self.estimator)
        self._weight_keyword = weight_keyword(self.estimator) if weighted else None
        self.estimators, self.has_functions = parts.estimators, parts.has_functions
        self.frozen_parts = list(parts.frozen)

    def seeds(self, words: TableWords) -> list[str]:
        return [slot.path for slot in self._slots if not slot.is_about(words)] + self._seed_keywords

    @property
    def thread_counts(self) -> list[str]:
        """Those that are now 1, and on which the model may depend."""
        of_branches = [f"n_jobs={jobs}" for _, jobs in self._sharing_rows]
        return [f"{slot.path}={slot.old}" for slot in self._own_threads] + of_branches

    @property
    def may_share_changed_rows(self) -> bool:
        return bool(self._sharing_rows)

    def keep_shared_seeds(self, fresh: Collection[int]) -> None:
        """Parts to which a factory gave one fresh seed draw alike. With a seed each, noise would cancel."""
        shared = [slot for slot in self._slots if type(slot.old) is int and slot.old in fresh]
        if len(shared) > 1:
            self._slots = [slot for slot in self._slots if slot not in shared]

    def restore_threads(self) -> None:
        for slot in self._own_threads:
            assign(slot.holder, slot.key, slot.old)
        for part, jobs in self._sharing_rows:
            part.n_jobs = jobs

    def fit(self, X: Table, y: Table, seed: int | None, weights: object = None) -> Estimator:
        """Uses this template up. With no seed, the estimator keeps those that the user gave it."""
        estimator = self.estimator
        if seed is not None:
            words = TableWords(X, y)
            for slot in self._slots:
                slot.fill(seed, words)
        if any("xgboost" in libraries(part) for part in self.estimators):
            boosters.recode_labels(estimator, y)
        boosters.allow_categories(estimator, X)
        convert = boosters.converter(estimator, X)
        keywords = {} if weights is None else {self._weight_keyword or weight_keyword(estimator): weights}
        X = X if convert is None else convert(X)
        if self._categories is not None:
            keywords |= self._categories.keywords(X)
        if seed is not None:
            keywords |= {name: derive(seed, f"fit {name}") for name in self._seed_keywords}
        before = None if is_known(estimator) else _State(estimator)
        returned = estimator.fit(X, y, **keywords)
        if returned is not estimator and _is_the_model(returned, estimator, before, X):
            estimator = returned
        return estimator if convert is None else columns.WithColumns(estimator, convert)


def _seed_keywords(estimator: Estimator) -> list[str]:
    """Those of a `fit` method that has a seed of its own, as in `fit(X, y, seed=0)`."""
    if is_known(estimator):
        steps = estimator.steps if boosters.steps(estimator) else []
        return [
            f"{name}__{key}" for name, step in steps if is_estimator(step) for key in _seed_keywords(step)
        ]
    later = list(parameters(estimator.fit).values())[2:]
    # One that is None usually stands for the estimator's own seed.
    return [p.name for p in later if is_seed_name(p.name) and type(p.default) is int]


class _State:
    """What an estimator holds, less its generators, since drawing from one is not learning."""

    def __init__(self, estimator: Estimator) -> None:
        held = {
            name: part for name, part in attributes(estimator).items() if not isinstance(part, GENERATORS)
        }
        # A large array that all fits share is read-only, and would take long to hash in each.
        self._print = fingerprint({name: part for name, part in held.items() if not _is_read_only(part)})
        # A fit of the rows that it knows already gives equal values, but other objects.
        self._objects = [place.value for place in places_in(held)]

    def is_that_of(self, estimator: Estimator) -> bool:
        now = _State(estimator)
        return now._print == self._print and list(map(id, now._objects)) == list(map(id, self._objects))


def _is_read_only(value: object) -> bool:
    return isinstance(value, np.ndarray) and not value.flags.writeable


def _is_the_model(returned: object, estimator: Estimator, before: _State | None, X: Table) -> bool:
    """Whether `fit` gave back all that it learned, and not a part, as `return self.inner.fit(X, y)` does."""
    is_a_twin = isinstance(returned, type(estimator))
    if not (is_a_twin or is_model_class(type(returned))) or Survey(estimator).holds(returned):
        return False
    if is_a_twin or before is None or not before.is_that_of(estimator):
        return is_a_twin
    try:
        (getattr(estimator, "predict", None) or estimator.predict_proba)(X)
    except Exception:
        return True
    name = type(estimator).__name__
    raise FitError(
        f"The fit of {name} returns a {type(returned).__name__}, but {name} can also predict by itself, so "
        "either could be your model. Return self, or give a function fit(X, y, seed) that returns the one."
    )


def _drop_memory(part: Estimator) -> None:
    """A pipeline's cache would carry files from fit to fit, and keep training rows on disk."""
    steps = boosters.steps(part)
    if not steps or getattr(part, "memory", None) is None:
        return
    if len(set(map(id, steps))) < len(steps) and getattr(part.memory, "location", "") is not None:
        # With a cache it fits copies, so one object in two places is two steps.
        part.steps = [(name, copied(step)) for name, step in part.steps]
    part.memory = None
