"""Gives Python code other files than those that it names. Use it only in a process of bbdsl's own."""

from __future__ import annotations

import builtins
import io
import os
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import wraps
from types import ModuleType
from typing import Any

# Gives the path to use, from an absolute path and the other arguments of the call.
Place = Callable[[str, tuple[object, ...]], str]
OPENERS = ((builtins, "open"), (io, "open"), (os, "open"))
_OTHERS = (
    *((os, name) for name in ("access", "remove", "rename", "replace", "stat", "unlink")),
    (sqlite3, "connect"),
    (sqlite3.dbapi2, "connect"),
)


@contextmanager
def redirected(functions: tuple[tuple[ModuleType, str], ...], place: Place) -> Iterator[None]:
    with ExitStack() as undo:
        for module, name in functions:
            function = getattr(module, name)
            undo.callback(setattr, module, name, function)
            setattr(
                module, name, _with_other_paths(function, place, 2 if name in ("rename", "replace") else 1)
            )
        yield


@contextmanager
def substituted(substitutes: Mapping[str, str]) -> Iterator[None]:
    with redirected(OPENERS + _OTHERS, lambda path, _: substitutes.get(path, path)):
        yield


def _with_other_paths(function: Callable[..., object], place: Place, paths: int) -> Callable[..., object]:
    """`paths` counts the arguments, from the first, that are paths."""

    @wraps(function)
    def call(*arguments: Any, **options: Any) -> object:
        others = (*arguments[paths:], *options.values())
        changed = list(arguments)
        for at, path in enumerate(arguments[:paths]):
            if isinstance(path, str | os.PathLike) and options.get("dir_fd") is None:
                absolute = os.path.abspath(path)
                if (other := place(absolute, others)) != absolute:
                    changed[at] = other
        return function(*changed, **options)

    return call
