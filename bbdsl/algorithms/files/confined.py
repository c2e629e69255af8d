"""For fits with settings that the user never gave, which could turn on saving or publishing.

`traceless` undoes what Python code does to files. This prevents what could not be undone: the process may
open nothing new, except through those of Python's functions. Use it only in a process of bbdsl's own.
"""

from __future__ import annotations

import builtins
import errno
import functools
import importlib
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.machinery import ExtensionFileLoader, FileFinder, SourceFileLoader
from types import FrameType
from typing import Any

import numpy as np

from bbdsl.algorithms.files.file_watch import PROGRAMS
from bbdsl.algorithms.files.redirecting import OPENERS, Members, wrapped
from bbdsl.foreign import Estimator

if sys.platform != "win32":
    import resource

_READERS = ((os, "listdir"), (os, "scandir"), (os, "dup"), (np, "loadtxt"), (np, "genfromtxt"))
# Compiled code imports past `__import__`.
_IMPORTERS = (
    (builtins, "__import__"),
    (importlib, "import_module"),
    (FileFinder, "find_spec"),
    (SourceFileLoader, "get_code"),
    (ExtensionFileLoader, "create_module"),
)
_FORBIDDEN = PROGRAMS | {"socket.connect", "sqlite3.connect"}
_STANDARD_STREAMS = 3
_NO_MORE_FILES = os.strerror(errno.EMFILE)

_is_confined = False


@contextmanager
def confined(stops: list[BaseException]) -> Iterator[None]:
    """`stops` gets each error that this causes, also those that the code catches."""
    global _is_confined
    _listen_once()
    with (
        _most_open_files(_STANDARD_STREAMS) as usual,
        wrapped((*OPENERS, *_READERS, *_IMPORTERS), functools.partial(_lifted, usual)),
        wrapped(_catboost_fits(), lambda fit: _lifted(usual, _without_logs(fit))),
        _noting(stops),
    ):
        _is_confined = True
        try:
            yield
        finally:
            _is_confined = False


@contextmanager
def _noting(stops: list[BaseException]) -> Iterator[None]:
    def trace(frame: FrameType, event: str, raised: Any) -> Any:
        frame.f_trace_lines = False
        # Compiled code passes the cause on as a text, if at all.
        if event == "exception" and any(
            _NO_MORE_FILES in part for part in raised[1].args if type(part) is str
        ):
            stops.append(raised[1])
        return trace

    before, before_in_threads = sys.gettrace(), threading.gettrace()
    sys.settrace(trace)
    threading.settrace(trace)
    try:
        yield
    finally:
        sys.settrace(before)
        threading.settrace(before_in_threads)


def _catboost_fits() -> Members:
    """Each of them reads a file of the system's, and writes nothing but its logs."""
    if (catboost := sys.modules.get("catboost")) is None:
        return ()
    kinds = (
        catboost.CatBoost,
        catboost.CatBoostClassifier,
        catboost.CatBoostRegressor,
        catboost.CatBoostRanker,
    )
    return tuple((kind, "fit") for kind in kinds)


def _without_logs(fit: Callable[..., object]) -> Callable[..., object]:
    @functools.wraps(fit)
    def call(model: Estimator, *arguments: object, **options: object) -> object:
        if not model.is_fitted():
            model.set_params(allow_writing_files=False)
        return fit(model, *arguments, **options)

    return call


@contextmanager
def _most_open_files(count: int) -> Iterator[int]:
    """Gives the limit that it replaces. Windows has none."""
    if sys.platform == "win32":
        yield count
        return
    usual, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (count, hard))
    try:
        yield usual
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, (usual, hard))


def _lifted(usual: int, function: Callable[..., object]) -> Callable[..., object]:
    @functools.wraps(function)
    def call(*arguments: object, **options: object) -> object:
        with _most_open_files(usual):
            return function(*arguments, **options)

    return call


@functools.cache
def _listen_once() -> None:
    sys.addaudithook(_listen)


def _listen(event: str, arguments: tuple[Any, ...]) -> None:
    if _is_confined and _cannot_be_undone(event, arguments):
        raise OSError(errno.EMFILE, _NO_MORE_FILES)


def _cannot_be_undone(event: str, arguments: tuple[Any, ...]) -> bool:
    if event == "open":
        return bool(arguments[2] & os.O_APPEND and arguments[2] & os.O_RDWR)
    if event == "os.rename":
        return os.path.isdir(arguments[0])
    return event in _FORBIDDEN
