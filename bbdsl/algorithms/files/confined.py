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
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from bbdsl.algorithms.files.file_watch import PROGRAMS
from bbdsl.algorithms.files.redirecting import OPENERS, wrapped

if sys.platform != "win32":
    import resource

_ALLOWED = (
    *OPENERS,
    (os, "listdir"),
    (os, "scandir"),
    (builtins, "__import__"),
    (importlib, "import_module"),
)
_FORBIDDEN = PROGRAMS | {"socket.connect", "sqlite3.connect"}
_STANDARD_STREAMS = 3
_NO_MORE_FILES = os.strerror(errno.EMFILE)

_is_confined = False


@contextmanager
def confined() -> Iterator[None]:
    global _is_confined
    _listen_once()
    with _most_open_files(_STANDARD_STREAMS) as usual, wrapped(_ALLOWED, functools.partial(_lifted, usual)):
        _is_confined = True
        try:
            yield
        finally:
            _is_confined = False


def was_stopped(error: BaseException) -> bool:
    """Whether it names the confinement as its cause. Compiled code passes that on as a text, if at all."""
    return _NO_MORE_FILES in "".join(traceback.format_exception(error))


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


def _listen(event: str, _: object) -> None:
    if _is_confined and event in _FORBIDDEN:
        raise OSError(errno.EMFILE, _NO_MORE_FILES)
