"""Gives Python code other files than those that it names. Use it only in a process of bbdsl's own."""

from __future__ import annotations

import builtins
import io
import os
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial, wraps
from types import ModuleType
from typing import Any

# Gives the path to use, from an absolute path and the mode or the flags with which it is opened.
Place = Callable[[str, object], str]
Members = tuple[tuple[ModuleType | type, str], ...]
OPENERS = ((builtins, "open"), (io, "open"), (os, "open"))
_OTHERS = ((os, "access"), (os, "stat"), (sqlite3, "connect"), (sqlite3.dbapi2, "connect"))


def redirected(functions: Members, place: Place) -> AbstractContextManager[None]:
    return wrapped(functions, partial(_with_another_path, place=place))


@contextmanager
def wrapped(
    functions: Members, wrap: Callable[[Callable[..., object]], Callable[..., object]]
) -> Iterator[None]:
    with ExitStack() as undo:
        for module, name in functions:
            function = getattr(module, name)
            undo.callback(setattr, module, name, function)
            setattr(module, name, declare_like(function, wrap(function)))
        yield


def declare_like(function: Callable[..., object], stand_in: Callable[..., object]) -> Callable[..., object]:
    """shutil and others look a function up in these sets before they give it an option."""
    for supporting in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
        if function in supporting:
            supporting.add(stand_in)
    return stand_in


@contextmanager
def substituted(substitutes: Mapping[str, str]) -> Iterator[None]:
    with redirected(OPENERS + _OTHERS, lambda path, _: substitutes.get(path, path)):
        yield


def _with_another_path(function: Callable[..., object], place: Place) -> Callable[..., object]:
    @wraps(function)
    def call(*arguments: Any, **options: Any) -> object:
        if arguments and isinstance(arguments[0], str | os.PathLike) and options.get("dir_fd") is None:
            path, others = os.path.abspath(arguments[0]), arguments[1:]
            mode = others[0] if others else options.get("flags", options.get("mode"))
            if (other := place(path, mode)) != path:
                arguments = (other, *others)
        return function(*arguments, **options)

    return call
