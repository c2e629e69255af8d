"""An unfitted estimator, made ready once for many fits."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from typing import Any

from bbdsl.algorithms.estimators import boosters, columns
from bbdsl.algorithms.estimators.cloning import copied, unfitted
from bbdsl.algorithms.estimators.parts import BOOSTERS, Parts, libraries
from bbdsl.algorithms.estimators.weights import weight_keyword


class Template:
    """`X` is any sample of the table, for its columns' types. Only a spare estimator is changed."""

    def __init__(
        self,
        estimator: Any,
        X: Any,
        weighted: bool = False,
        params: Mapping[str, Any] | None = None,
        is_spare: bool = False,
    ) -> None:
        self.estimator = unfitted(estimator, params or {}, is_spare)
        for part in Parts(self.estimator).estimators:
            boosters.configure(part)
        self._converter = self._prepare_for_columns(X)
        parts = Parts(self.estimator)
        self._slots, self._holders = parts.slots, parts.holders
        self._weight_keyword = weight_keyword(self.estimator) if weighted else None
        self.estimators, self.has_functions = parts.estimators, parts.has_functions
        self.frozen_parts = list(parts.frozen)
        for part in self.estimators:
            if boosters.steps(part) and getattr(part, "memory", None) is not None:
                # Its cache would carry files from fit to fit, and keep training rows on disk.
                part.memory = None

    @property
    def seeds(self) -> list[str]:
        return [slot.path for slot in self._slots]

    @property
    def reads_categories(self) -> bool:
        return all(map(boosters.reads_categories, boosters.readers(self.estimator)))

    @property
    def reads_texts(self) -> bool:
        return all("catboost" in libraries(reader) for reader in boosters.readers(self.estimator))

    def _prepare_for_columns(self, X: Any) -> columns.BoosterColumns | None:
        readers = boosters.readers(self.estimator)
        if not any(boosters.reads_categories(reader) or libraries(reader) & BOOSTERS for reader in readers):
            return None
        (categories, texts), dates = columns.category_columns(X), columns.date_columns(X)
        for reader in readers if categories else ():
            boosters.allow_categories(reader, categories, list(X.columns))
        texts = categories if self.reads_texts else texts
        numbers = [name for name in columns.number_columns(X) if not boosters.is_category(readers, name, X)]
        if (texts or dates or numbers) and self.reads_categories:
            return columns.BoosterColumns(texts, dates, numbers, keep_texts=self.reads_texts)
        return None

    def converter(self) -> columns.BoosterColumns | None:
        """A new one for each fit, since it learns from the first frame that it is given."""
        return copy.deepcopy(self._converter)

    def fit(self, X: Any, y: Any, seed: int | None, weights: Any = None) -> Any:
        """A fitted copy, which takes X and gives labels as the user has them."""
        return copied(self).fit_itself(X, y, seed, weights)

    def fit_itself(self, X: Any, y: Any, seed: int | None, weights: Any = None) -> Any:
        """Uses this template up. With no seed, the estimator keeps those that the user gave it."""
        estimator = self.estimator
        if seed is not None:
            for slot, holder in zip(self._slots, self._holders, strict=True):
                slot.fill(holder, seed)
        if any("xgboost" in libraries(part) for part in self.estimators):
            boosters.recode_labels(estimator, y)
        convert = self.converter()
        keywords = {} if weights is None else {self._weight_keyword or weight_keyword(estimator): weights}
        returned = estimator.fit(X if convert is None else convert(X), y, **keywords)
        # Another kind of object is only a part of the model, as after `return self.inner.fit(X, y)`.
        if isinstance(returned, type(estimator)):
            estimator = returned
        return estimator if convert is None else columns.WithColumns(estimator, convert)
