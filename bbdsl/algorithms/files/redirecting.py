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
_OTHERS = ((os, "access"), (os, "stat"), (sqlite3, "connect"), (sqlite3.dbapi2, "connect"))


@contextmanager
def redirected(functions: tuple[tuple[ModuleType, str], ...], place: Place) -> Iterator[None]:
    with ExitStack() as undo:
        for module, name in functions:
            function = getattr(module, name)
            undo.callback(setattr, module, name, function)
            setattr(module, name, _with_another_path(function, place))
        yield


@contextmanager
def substituted(substitutes: Mapping[str, str]) -> Iterator[None]:
    with redirected(OPENERS + _OTHERS, lambda path, _: substitutes.get(path, path)):
        yield


def _with_another_path(function: Callable[..., object], place: Place) -> Callable[..., object]:
    @wraps(function)
    def call(*arguments: Any, **options: Any) -> object:
        if arguments and isinstance(arguments[0], str | os.PathLike) and options.get("dir_fd") is None:
            path, others = os.path.abspath(arguments[0]), arguments[1:]
            if (other := place(path, (*others, *options.values()))) != path:
                arguments = (other, *others)
        return function(*arguments, **options)

    return call
