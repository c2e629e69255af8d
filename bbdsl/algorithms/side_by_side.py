"""Loads several algorithms into one process, each as it would be loaded alone."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from types import ModuleType

from bbdsl.algorithms.copying.identity import fingerprint
from bbdsl.algorithms.installed import is_library
from bbdsl.algorithms.loading import load_algorithm, source_of
from bbdsl.errors import AlgorithmError

_RUN_APART = "Test each model in a run of its own."


def load_side_by_side(references: Mapping[str, str], modules: dict[str, ModuleType]) -> dict[str, object]:
    """By label. `modules` is as for `load_algorithm`."""
    algorithms: dict[str, object] = {}
    start = _Start()
    for label, reference in references.items():
        before = {earlier: fingerprint(algorithm) for earlier, algorithm in algorithms.items()}
        with nullcontext() if source_of(reference) in modules else start.again(reference):
            algorithms[label] = load_algorithm(reference, modules)
        for earlier, was in before.items():
            # What cannot be read has another fingerprint each time.
            if was != fingerprint(algorithms[earlier]) == fingerprint(algorithms[earlier]):
                raise AlgorithmError(
                    f"Loading {reference} changed {references[earlier]}, since the two share an object, or "
                    f"the name of a module that a fit imports. {_RUN_APART}"
                )
    return algorithms


class _Start:
    """The process as it was before any file of the user's ran."""

    def __init__(self) -> None:
        self._folder, self._modules = os.getcwd(), set(sys.modules)
        self._path, self._variables = list(sys.path), dict(os.environ)

    @contextmanager
    def again(self, reference: str) -> Iterator[None]:
        """Afterwards, the earlier files' search paths and variables are added back for their fits."""
        if os.getcwd() != self._folder:
            raise AlgorithmError(f"A model's file changes the working folder, which all share. {_RUN_APART}")
        for name in list(filter(_can_be_imported_anew, sys.modules.keys() - self._modules)):
            del sys.modules[name]
        path, variables = list(sys.path), self._changed_variables()
        sys.path[:] = self._path
        for name in variables:
            del os.environ[name]
        os.environ.update(self._variables)
        yield
        sys.path += [folder for folder in path if folder not in sys.path]
        for name, value in self._changed_variables().items():
            if variables.get(name, value) != value:
                raise AlgorithmError(f"{reference} and another model each set {name}. {_RUN_APART}")
        os.environ.update(variables)

    def _changed_variables(self) -> dict[str, str]:
        return {name: value for name, value in os.environ.items() if self._variables.get(name) != value}


def _can_be_imported_anew(name: str) -> bool:
    """A library may make modules that lie in no file and no folder."""
    spec = getattr(sys.modules[name], "__dict__", {}).get("__spec__")
    return bool(spec and (spec.has_location or spec.submodule_search_locations)) and not is_library(name)
