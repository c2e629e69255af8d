"""For fits that are only experiments. They must not fill the user's logs, or change the user's files."""

from __future__ import annotations

import filecmp
import functools
import logging
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from bbdsl.algorithms.files.file_watch import SYSTEM_FOLDERS, unwatched
from bbdsl.algorithms.files.redirecting import OPENERS, redirected

# For each event, the places of the paths that it changes among its arguments.
_CHANGES = {"open": [0], "os.mkdir": [0], "os.remove": [0], "os.rmdir": [0], "shutil.rmtree": [0]}
_CHANGES |= {"os.rename": [0, 1], "os.link": [1], "os.symlink": [1]}
_LARGEST_MAPPED = 256 << 20


class Traces:
    """What some experiments have done to files, from Python code."""

    def __init__(self) -> None:
        # A copy of what lay at each path before, or None where nothing did. In the order of the changes.
        self._before: dict[Path, Path | None] = {}
        self._folder = ""
        self._is_copying = False

    def place(self, path: str, others: tuple[object, ...]) -> str:
        """A log gets nothing. A file that the experiment began itself is no log."""
        mode = others[0] if others else "r"
        appends = mode in ("a", "ab", "at") or (isinstance(mode, int) and mode & os.O_APPEND)
        return os.devnull if appends and Path(path) not in self._before and os.path.isfile(path) else path

    def hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if self._is_copying:
            return
        self._is_copying = True
        try:
            with unwatched():
                for path in _changed_by(event, arguments):
                    self._note(path)
        finally:
            self._is_copying = False

    def _note(self, path: Path) -> None:
        if not os.path.lexists(path):
            self._before.setdefault(path, None)
        elif path not in self._before and (path.is_symlink() or path.is_file() or path.is_dir()):
            self._folder = self._folder or tempfile.mkdtemp(prefix="bbdsl-files-")
            _copy(path, copy := Path(self._folder, str(len(self._before))))
            self._before[path] = copy

    def undo(self) -> None:
        for path, copy in reversed(self._before.items()):
            with suppress(OSError):
                if path.is_symlink() or (copy is None and path.is_file()):
                    path.unlink()
                elif copy is None:
                    path.rmdir()
            if copy is not None and not _is_unchanged(path, copy):
                with suppress(OSError):
                    path.parent.mkdir(parents=True, exist_ok=True)
                    _copy(copy, path)
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)


def _changed_by(event: str, arguments: tuple[Any, ...]) -> list[Path]:
    given = [arguments[place] for place in _CHANGES[event]]
    paths = [Path(os.path.abspath(path)) for path in given if isinstance(path, str | os.PathLike)]
    if event == "open":
        return [path.resolve() for path in paths if _may_be_rewritten(path, arguments[2])]
    if event == "os.mkdir":
        return [path for path in paths if not os.path.lexists(path)]
    # Within `rmtree`, a name is relative to an open folder.
    return [] if event in ("os.remove", "os.rmdir") and arguments[1] != -1 else paths


def _may_be_rewritten(path: Path, flags: int) -> bool:
    if not flags & (os.O_WRONLY | os.O_RDWR) or path.is_dir() or str(path).startswith(SYSTEM_FOLDERS):
        return False
    # numpy maps a file for writing even where it only reads.
    return bool(flags & os.O_TRUNC) or not path.exists() or path.stat().st_size <= _LARGEST_MAPPED


def _is_unchanged(path: Path, copy: Path) -> bool:
    return path.is_file() and copy.is_file() and filecmp.cmp(path, copy, shallow=False)


def _copy(source: Path, target: Path) -> None:
    if source.is_dir() and not source.is_symlink():
        shutil.copytree(source, target, symlinks=True, dirs_exist_ok=True)
    else:
        shutil.copy2(source, target, follow_symlinks=False)


_traces: Traces | None = None


@contextmanager
def traceless() -> Iterator[None]:
    """Logs get nothing, and other changes are undone at the end. Use it in a process of bbdsl's own."""
    global _traces
    _listen_once()
    level = logging.root.manager.disable
    logging.disable()
    _traces = traces = Traces()
    try:
        with redirected(OPENERS, traces.place):
            yield
    finally:
        _traces = None
        traces.undo()
        logging.disable(level)


@functools.cache
def _listen_once() -> None:
    sys.addaudithook(_listen)


def _listen(event: str, arguments: tuple[Any, ...]) -> None:
    if _traces is not None and event in _CHANGES:
        _traces.hear(event, arguments)
