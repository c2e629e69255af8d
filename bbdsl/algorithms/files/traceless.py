"""For fits that are only experiments. They must not fill the user's logs, or overwrite a saved model."""

from __future__ import annotations

import builtins
import functools
import io
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

_LEAVE_A_TRACE = frozenset(
    {"os.fork", "os.link", "os.mkdir", "os.posix_spawn", "os.remove", "os.rename", "os.rmdir", "os.symlink"}
    | {"os.kill", "os.system", "sqlite3.connect", "subprocess.Popen"}
)
_CONNECT = frozenset({"socket.connect", "socket.sendto"})
_real_open = io.open
# The audit events that end the fit. Empty outside an experiment.
_forbidden: frozenset[str] = frozenset()
# The files that the experiment believes it has written.
_unwritten: set[str] = set()


class LeavesATrace(BaseException):
    """No `except Exception` of the user's may catch it and fit on."""


@contextmanager
def traceless(may_connect: bool = False) -> Iterator[None]:
    """What is written to a file goes nowhere, and other changes fail. Use it in a process of its own."""
    global _forbidden
    _listen_once()
    before = sys.dont_write_bytecode, logging.root.manager.disable
    sys.dont_write_bytecode = True
    logging.disable()
    _set_open(_without_writing)
    _forbidden = _LEAVE_A_TRACE if may_connect else _LEAVE_A_TRACE | _CONNECT
    try:
        yield
    finally:
        _forbidden = frozenset()
        _unwritten.clear()
        _set_open(_real_open)
        sys.dont_write_bytecode = before[0]
        logging.disable(before[1])


def _set_open(function: object) -> None:
    for home in (builtins, io):
        vars(home)["open"] = function


def _without_writing(file: str, mode: str = "r", *arguments: Any, **options: Any) -> IO[Any]:
    kind = mode.strip("bt") if isinstance(file, str | os.PathLike) else ""
    if kind == "w":
        _unwritten.add(os.path.abspath(file))
    elif kind == "r" and os.path.abspath(file) in _unwritten:
        raise LeavesATrace(file)
    return _real_open(os.devnull if kind in ("a", "w") else file, mode, *arguments, **options)


@functools.cache
def _listen_once() -> None:
    sys.addaudithook(_listen)


def _listen(event: str, arguments: tuple[Any, ...]) -> None:
    if not _forbidden or (event == "os.mkdir" and os.path.isdir(arguments[0])):
        return
    writes = event == "open" and arguments[0] != os.devnull and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    if writes or event in _forbidden:
        raise LeavesATrace(event)
