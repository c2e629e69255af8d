"""Finds a fit that uses a file which was written earlier in the run, such as a cached model.

The refit in a new process finds state in a file that every fit changes. It cannot find a file that fits
only read, since it reads that too. So those are watched for here.
"""

from __future__ import annotations

import hashlib
import os
import stat
import sys
import threading
import time
from contextlib import suppress
from typing import Any

from bbdsl.errors import FitError

_SYSTEM_FOLDERS = ("/proc/", "/sys/", "/dev/")
# Files are stamped by a clock that lags `time.time`. Linux lets it be read, under this number.
_COARSE_CLOCK, _MOST_LAG = 5, 0.02
_OPENINGS = frozenset({"open", "os.rename", "sqlite3.connect"})
_stat = os.stat


class _Watching(threading.local):
    watch: FileWatch | None = None


_now = _Watching()
_is_listening = False


class RunFiles:
    """The files that this run's fits have written in this process, each with the last fit to write it."""

    def __init__(self) -> None:
        self.began = time.time()
        self.writers: dict[str, object] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {"began": self.began, "writers": {}}


class FileWatch:
    """Entered around one fit, and around each of its predictions."""

    def __init__(self, files: RunFiles) -> None:
        global _is_listening
        if not _is_listening:
            sys.addaudithook(_listen)
            _is_listening = True
        self._files = files
        self._began = (
            time.clock_gettime(_COARSE_CLOCK) if sys.platform == "linux" else time.time() - _MOST_LAG
        )
        # The content of each file of an earlier fit, when this one first came to it.
        self._found: dict[str, bytes | None] = {}
        self._read: set[str] = set()

    def __enter__(self) -> None:
        self._outer = _now.watch, os.stat
        # Compiled code opens files unseen, but a cache first asks whether its file exists.
        _now.watch, os.stat = self, _watched_stat

    def __exit__(self, error_type: object, *_: object) -> None:
        _now.watch, os.stat = self._outer
        while self._found and error_type is None:
            path, content = self._found.popitem()
            if content is not None and content == _content(path):
                raise FitError(
                    f"This fit used {path}, which was written earlier in the run. A fit must depend on its "
                    "own rows and seed alone. Turn that cache off, or let each fit write in a "
                    "tempfile.TemporaryDirectory() of its own."
                )

    def note(self, file: Any, flags: int | None) -> None:
        """`flags` are those of os.open, or None if the fit only asked about the file."""
        if not isinstance(file, str | bytes | os.PathLike):
            return
        path = os.path.abspath(os.fsdecode(file))
        if path.startswith(_SYSTEM_FOLDERS) or "__pycache__" in path or ".pyc" in path:
            return
        if flags is not None and flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
            if path not in self._read:
                self._found.pop(path, None)
        elif self._is_left_over(path):
            _now.watch = None
            self._found[path] = _content(path)
            _now.watch = self
        if flags is not None and flags & (os.O_WRONLY | os.O_RDWR):
            self._files.writers[path] = self
        elif flags is not None and path in self._found:
            self._read.add(path)

    def _is_left_over(self, path: str) -> bool:
        writer = self._files.writers.get(path)
        if writer is self or path in self._found:
            return False
        try:
            status = _stat(path)
        except (OSError, ValueError):
            return False
        is_of_this_run = writer is not None or self._files.began < status.st_mtime < self._began
        return is_of_this_run and stat.S_ISREG(status.st_mode) and status.st_size > 0


def _content(path: str) -> bytes | None:
    with suppress(OSError), open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
    return None


def _watched_stat(path: Any, **options: Any) -> os.stat_result:
    status = _stat(path, **options)
    if _now.watch is not None:
        _now.watch.note(path, None)
    return status


def _listen(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _OPENINGS and (watch := _now.watch) is not None:
        if event == "os.rename":
            watch.note(arguments[1], os.O_WRONLY)
        else:
            watch.note(arguments[0], arguments[2] if event == "open" else os.O_RDONLY)
