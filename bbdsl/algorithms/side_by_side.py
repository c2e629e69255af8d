"""Loads several algorithms into one process, so that each is loaded and run as it would be alone."""

from __future__ import annotations

import importlib
import os
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, chdir, contextmanager, nullcontext
from types import ModuleType
from typing import Any, cast

import numpy as np
from attrs import frozen

from bbdsl.algorithms.copying.identity import fingerprint
from bbdsl.algorithms.installed import is_library
from bbdsl.algorithms.library_settings import LibrarySettings
from bbdsl.algorithms.loading import load_algorithm, source_of
from bbdsl.algorithms.process import Generators
from bbdsl.errors import AlgorithmError


class Home:
    """What one file has made of the process: its modules, and all that `_ProcessState` holds."""

    def __init__(self) -> None:
        self._modules: dict[str, ModuleType] = {}
        self._state = _ProcessState()

    @contextmanager
    def entered(self) -> Iterator[None]:
        outside = _ProcessState()
        displaced = {name: sys.modules.pop(name) for name in self._modules.keys() & sys.modules.keys()}
        loaded = set(sys.modules)
        sys.modules.update(self._modules)
        self._state.restore()
        try:
            yield
        finally:
            self._modules = {name: sys.modules.pop(name) for name in _own(sys.modules.keys() - loaded)}
            sys.modules.update(displaced)
            self._state = _ProcessState()
            outside.restore()


class _ProcessState:
    def __init__(self) -> None:
        # Its default settings can be read only once it is loaded. `compare` needs it anyway.
        importlib.import_module("sklearn")
        self._path, self._variables, self._folder = list(sys.path), dict(os.environ), os.getcwd()
        self._settings, self._generators = LibrarySettings.now(), Generators.now()
        self._filters: list[Any] = list(warnings.filters)
        self._arithmetic = np.geterr()

    def restore(self) -> None:
        sys.path[:] = self._path
        os.environ.clear()
        os.environ.update(self._variables)
        os.chdir(self._folder)
        # A relative entry of the search path now means another folder.
        importlib.invalidate_caches()
        self._settings.restore()
        self._generators.restore()
        warnings.resetwarnings()
        cast("list[Any]", warnings.filters).extend(self._filters)
        np.seterr(**self._arithmetic)


@frozen
class AtHome:
    """An algorithm that must be used within its home."""

    algorithm: object
    home: Home


def unpacked(given: object) -> object:
    return given.algorithm if isinstance(given, AtHome) else given


def home_of(given: object) -> AbstractContextManager[None]:
    return given.home.entered() if isinstance(given, AtHome) else nullcontext()


def load_side_by_side(references: Mapping[str, str], modules: dict[str, ModuleType]) -> dict[str, object]:
    """By label. If they come from several files, each is an `AtHome`. `modules` is as in `load_algorithm`."""
    sources = {label: source_of(reference) for label, reference in references.items()}
    folder = os.getcwd()

    def load(label: str) -> object:
        # A file that has run already may have left the folder in which its path was given.
        with chdir(folder) if sources[label] in modules else nullcontext():
            return load_algorithm(references[label], modules)

    if len(set(sources.values())) == 1:
        return {label: load(label) for label in references}
    homes = {source: Home() for source in sources.values()}
    algorithms: dict[str, object] = {}
    for label, reference in references.items():
        before = {earlier: _print_of(algorithm) for earlier, algorithm in algorithms.items()}
        with (home := homes[sources[label]]).entered():
            algorithms[label] = AtHome(load(label), home)
        for earlier, was in before.items():
            # What cannot be read has another fingerprint each time.
            if was != _print_of(algorithms[earlier]) == _print_of(algorithms[earlier]):
                raise AlgorithmError(
                    f"Loading {reference} changed {references[earlier]}, since the two share an object of a "
                    "library's. Let each file change a copy of it, as `sklearn.base.clone` gives."
                )
    return algorithms


def _print_of(given: object) -> str:
    with home_of(given):
        return fingerprint(unpacked(given))


def _own(names: set[str]) -> list[str]:
    """A library may make modules that lie in no file and no folder."""
    members = {name: getattr(sys.modules[name], "__dict__", {}) for name in names}
    return [
        name for name in names if members[name].keys() & {"__file__", "__path__"} and not is_library(name)
    ]
