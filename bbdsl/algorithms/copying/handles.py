"""Objects that stand for something outside the process's memory: connections, progress bars, writers.

They cannot be copied, so the fits of the calling process share them. In the process that confirms a
certificate a stand-in takes whatever is written to one, and fails if it is read. So no certificate rests on
what a handle holds.
"""

from __future__ import annotations

import argparse
import copy
import functools
import io
import sys
import threading
from collections.abc import Callable
from types import GeneratorType, MethodType, SimpleNamespace
from typing import Any, NoReturn

import cloudpickle

from bbdsl.algorithms.installed import KNOWN, package_of

# These only hold what the user put there.
_HOLDERS = (dict, list, tuple, set, SimpleNamespace, argparse.Namespace, functools.partial, MethodType)
_DEPTH = 2
# What a fork does to these stays in the fork.
_ONLY_SHOWN = {"_csv", "csv", "matplotlib", "rich", "tqdm"}
_SHARED_MEMORY = (
    ("multiprocessing.managers", "BaseProxy"),
    ("multiprocessing.shared_memory", "SharedMemory"),
)


class Handles:
    """Tells handles from the other objects of libraries. `is_settled` is true of what has its own rule."""

    def __init__(self, is_library: Callable[[str | None], bool], is_settled: Callable[[Any], bool]) -> None:
        self._is_library, self._is_settled = is_library, is_settled
        self._resists: dict[type, bool] = {}

    def includes(self, value: object, depth: int = _DEPTH) -> bool:
        kind = type(value)
        if package_of(kind.__module__) in (*KNOWN, "torch") or not self._is_library(kind.__module__):
            return False
        if isinstance(value, _HOLDERS) or hasattr(kind, "fit") or _is_only_read(value):
            return False
        if kind in cloudpickle.Pickler.dispatch_table or self._is_settled(value):
            return False
        if kind not in self._resists:
            self._resists[kind] = _resists_copying(value)
        parts = getattr(value, "__dict__", {}).values() if depth and _is_copied_plainly(kind) else ()
        return self._resists[kind] or any(self.includes(part, depth - 1) for part in parts)


def is_shared_memory(value: object) -> bool:
    """Whether all its copies see the same contents, as those of a Manager's dict do."""
    return any(isinstance(value, getattr(sys.modules.get(home), name, ())) for home, name in _SHARED_MEMORY)


def is_only_shown(handle: object) -> bool:
    return package_of(type(handle).__module__) in _ONLY_SHOWN


def _is_only_read(value: object) -> bool:
    """Sharing a generator could only end in a refusal, which had better come at once."""
    if isinstance(value, io.IOBase):
        return not value.closed and value.readable() and not value.writable()
    return isinstance(value, GeneratorType)


def _resists_copying(value: object) -> bool:
    # A copy's finalizer would close or delete what the original stands for.
    has_finalizer = hasattr(type(value), "__del__") and _is_copied_plainly(type(value))
    # Each copy of a figure would open as a figure of its own.
    artists = sys.modules.get("matplotlib.artist")
    is_drawn = artists is not None and isinstance(value, artists.Artist)
    if has_finalizer or is_drawn or isinstance(value, threading.Thread):
        return True
    try:
        value.__reduce_ex__(4)
        copy.copy(value)
    except Exception:
        return True
    return False


def _is_copied_plainly(kind: type) -> bool:
    return all(getattr(kind, way) is getattr(object, way) for way in ("__reduce__", "__getstate__"))


class StandIn:
    """For a handle in another process, and for whatever it answers."""

    def __init__(self, name: str, is_answer: bool = False) -> None:
        self._name, self._is_answer = name, is_answer

    def __getattr__(self, name: str) -> StandIn:
        if name.startswith("_"):
            raise AttributeError(name)
        return self._answer()

    def _answer(self, *_: object, **__: object) -> StandIn:
        return StandIn(self._name, is_answer=True)

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise RuntimeError(
            f"The fit reads from a {self._name} that lies outside it. That cannot be copied, so it could "
            "hand one fit's results to the next. Make it inside the fit, or read what you need beforehand."
        )

    def __bool__(self) -> bool:
        return not self._is_answer or self._refuse()

    def __exit__(self, *_: object) -> None:
        pass

    __call__ = __enter__ = __setitem__ = __add__ = __sub__ = _answer
    __iter__ = __len__ = __getitem__ = __contains__ = __float__ = __index__ = __array__ = __eq__ = _refuse
    __fspath__ = __truediv__ = __rtruediv__ = __int__ = _refuse
    __hash__ = object.__hash__
