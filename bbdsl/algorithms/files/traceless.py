"""For fits that are only experiments. They must not fill the user's logs, or leave models lying about."""

from __future__ import annotations

import functools
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from bbdsl.algorithms.files.redirecting import OPENERS, redirected

_TAKINGS = frozenset({"os.remove", "os.rename", "os.rmdir", "shutil.rmtree"})


class Traces:
    """What some experiments have done to files, from Python code."""

    def __init__(self) -> None:
        self._made: list[str] = []
        self._written: set[str] = set()
        # The files and folders from before that they took away. What they put in that place must stay.
        self._taken: set[Path] = set()

    @property
    def has_changed_a_file(self) -> bool:
        return not self._written <= set(self._made)

    def place(self, path: str, others: tuple[object, ...]) -> str:
        """A log gets nothing. A file that the experiment began itself is no log."""
        mode = others[0] if others else "r"
        appends = mode in ("a", "ab", "at") or (isinstance(mode, int) and mode & os.O_APPEND)
        return os.devnull if appends and path not in self._written and os.path.isfile(path) else path

    def hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not isinstance(arguments[0], str | os.PathLike) or arguments[0] == os.devnull:
            return
        path = os.path.abspath(arguments[0])
        if event in _TAKINGS and path not in self._made and os.path.lexists(path):
            self._taken.add(Path(path))
        if event == "os.rename":
            target = os.path.abspath(arguments[1])
            if path in self._made:
                self._note_writing(target)
            else:
                # What was there before the experiment is never removed, under any name.
                self._made = [made for made in self._made if made != target]
        elif event == "os.mkdir" and self._is_new(path):
            self._made.append(path)
        elif event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR):
            self._note_writing(path)

    def _note_writing(self, path: str) -> None:
        self._written.add(path)
        if self._is_new(path):
            self._made.append(path)

    def _is_new(self, path: str) -> bool:
        return not os.path.lexists(path) and self._taken.isdisjoint([Path(path), *Path(path).parents])

    def remove(self) -> None:
        for path in reversed(self._made):
            with suppress(OSError):
                (os.rmdir if os.path.isdir(path) else os.unlink)(path)


_traces: Traces | None = None


@contextmanager
def traceless() -> Iterator[Traces]:
    """Logs get nothing, and new files are removed at the end. Use it in a process of bbdsl's own."""
    global _traces
    _listen_once()
    level = logging.root.manager.disable
    logging.disable()
    _traces = traces = Traces()
    try:
        with redirected(OPENERS, traces.place):
            yield traces
    finally:
        _traces = None
        traces.remove()
        logging.disable(level)


@functools.cache
def _listen_once() -> None:
    sys.addaudithook(_listen)


def _listen(event: str, arguments: tuple[Any, ...]) -> None:
    if _traces is not None and (event in _TAKINGS or event in ("open", "os.mkdir")):
        _traces.hear(event, arguments)
