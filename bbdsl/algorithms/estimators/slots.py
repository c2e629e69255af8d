"""The places in an estimator that each fit sets: its seeds and its thread counts."""

from __future__ import annotations

import inspect
from typing import Any

import numpy as np
from attrs import frozen

from bbdsl.algorithms.estimators.parts import (
    BOOSTERS,
    GENERATORS,
    SEQUENCES,
    THREADS,
    WHOLE,
    assign,
    children_of,
    holds_seed,
    is_dict,
    is_estimator,
    is_frozen,
    is_known,
    is_patched,
    libraries,
    lists_parameters,
    looks_fitted,
    seed_fields,
)
from bbdsl.algorithms.estimators.table_words import TableWords
from bbdsl.algorithms.installed import is_library
from bbdsl.algorithms.process import derive, reseed
from bbdsl.foreign import Estimator


@frozen(eq=False)
class Slot:
    """One place that holds a seed or a thread count, and the value that it held."""

    path: str
    holder: Any
    key: Any
    old: Any

    def is_about(self, words: TableWords) -> bool:
        return is_dict(self.holder) and words.explain(self.key, self.holder)

    def fill(self, seed: int, words: TableWords) -> None:
        if self.is_about(words):
            return
        new: Any = derive(seed, self.path)
        if isinstance(self.old, (*GENERATORS, np.random.SeedSequence)):
            # In place, since other parts may draw from it too.
            reseed(self.old, new)
            new = self.old
        elif fields := seed_fields(self.old):
            new = self.old._replace(**{name: derive(new, name) for name in fields})
        elif isinstance(self.old, SEQUENCES):
            new = [derive(new, str(place)) for place in range(len(self.old))]
        assign(self.holder, self.key, new)


class Parts:
    """A survey of one estimator, which it also limits to one thread."""

    def __init__(self, estimator: Estimator) -> None:
        self.slots: list[Slot] = []
        # The thread counts that the user's own classes had.
        self.own_threads: list[Slot] = []
        self.frozen: dict[str, object] = {}
        self.estimators: list[Estimator] = []
        self.has_functions = False
        self._seen: dict[int, object] = {}
        self._visit(estimator, "")

    def _visit(self, value: object, path: str) -> None:
        if value is None or isinstance(value, str | int | float) or id(value) in self._seen:
            return
        self._seen[id(value)] = value
        self.has_functions |= callable(value) and not inspect.isclass(value)
        if is_estimator(value):
            wrapped = is_frozen(value)
            if wrapped or looks_fitted(value):
                self.frozen[path or WHOLE] = value
                if wrapped or (path and lists_parameters(value) and is_library(type(value).__module__)):
                    # It is not looked into, so it may hold anything.
                    self.has_functions = True
                    return
            self.estimators.append(value)
            self.has_functions |= is_patched(value)
        for key, name, child in children_of(value):
            below = f"{path}__{name}" if path and name else path or name
            if holds_seed(value, key, child):
                self.slots.append(Slot(below, value, key, child))
                if seed_fields(child):
                    self._visit(child, below)
            elif key in THREADS and is_estimator(value):
                # None means one thread in scikit-learn, and every core in a booster.
                if child is not None or libraries(value) & BOOSTERS:
                    assign(value, key, 1)
                if child not in (None, 1) and not is_known(value):
                    self.own_threads.append(Slot(below, value, key, child))
            else:
                self._visit(child, below)
