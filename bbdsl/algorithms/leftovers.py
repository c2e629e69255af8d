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
_PROGRAMS = frozenset({"subprocess.Popen", "os.system"})
_WATCHED = _PROGRAMS | {"open", "os.rename", "sqlite3.connect"}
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
        # The files that a fit has written and read back, each with that fit.
        self._scratch: dict[str, object] = {}
        self._reuses_scratch = False
        self.has_programs = False

    def note_scratch(self, path: str, fit: object) -> None:
        self._reuses_scratch |= self._scratch.setdefault(path, fit) is not fit

    @property
    def may_clash(self) -> bool:
        """Whether fits side by side might overwrite each other's file, such as a checkpoint."""
        return self._reuses_scratch or len(set(self._scratch.values())) == 1

    def __getstate__(self) -> dict[str, Any]:
        return vars(RunFiles()) | {"began": self.began}


class FileWatch:
    """Entered around one fit, and around each of its predictions."""

    def __init__(self, files: RunFiles) -> None:
        global _is_listening
        if not _is_listening:
            sys.addaudithook(_listen)
            _is_listening = True
        self.files = files
        self._began = (
            time.clock_gettime(_COARSE_CLOCK) if sys.platform == "linux" else time.time() - _MOST_LAG
        )
        # Files of earlier fits: those that this one read, with their content, and those it asked about.
        self._read: dict[str, bytes | None] = {}
        self._asked: set[str] = set()

    def __enter__(self) -> None:
        self._outer = _now.watch, os.stat
        # Compiled code opens files unseen, but a cache first asks whether its file exists.
        _now.watch, os.stat = self, _watched_stat

    def __exit__(self, error_type: object, *_: object) -> None:
        _now.watch, os.stat = self._outer
        used = [path for path in self._asked if self._is_left_over(path) and _has_been_read(path)]
        used += [path for path, content in self._read.items() if content and content == _content(path)]
        self._read, self._asked = {}, set()
        if used and error_type is None:
            raise cache_error(used[0])

    def note(self, file: Any, flags: int | None) -> None:
        """`flags` are those of os.open, or None if the fit only asked about the file."""
        if not isinstance(file, str | bytes | os.PathLike):
            return
        path = os.path.abspath(os.fsdecode(file))
        if path.startswith(_SYSTEM_FOLDERS) or "__pycache__" in path or ".pyc" in path:
            return
        if flags is None:
            self._asked.add(path)
            return
        if not flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL) and path not in self._read:
            self._note_reading(path)
        if flags & (os.O_WRONLY | os.O_RDWR):
            self.files.writers[path] = self

    def _note_reading(self, path: str) -> None:
        if self._is_left_over(path):
            _now.watch = None
            self._read[path] = _content(path)
            _now.watch = self
        elif (status := _status(path)) is not None and status.st_mtime >= self._began:
            self.files.note_scratch(path, self)

    def _is_left_over(self, path: str) -> bool:
        writer, status = self.files.writers.get(path), _status(path)
        if writer is self or status is None or not status.st_size:
            return False
        return writer is not None or self.files.began < status.st_mtime < self._began


def _status(path: str) -> os.stat_result | None:
    """Of an ordinary file."""
    with suppress(OSError, ValueError):
        if stat.S_ISREG((status := _stat(path)).st_mode):
            return status
    return None


def _has_been_read(path: str) -> bool:
    status = _status(path)
    return status is not None and status.st_atime_ns > status.st_mtime_ns


def cache_error(path: str) -> FitError:
    return FitError(
        f"This fit used {path}, which was written earlier in the run. A fit must depend on its own rows and "
        "seed alone. Turn that cache off and delete the file, or let each fit write in a temporary folder of "
        "its own."
    )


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
    if event in _WATCHED and (watch := _now.watch) is not None:
        if event in _PROGRAMS:
            watch.files.has_programs = True
        elif event == "os.rename":
            watch.note(arguments[1], os.O_WRONLY)
        else:
            watch.note(arguments[0], arguments[2] if event == "open" else os.O_RDONLY)
