"""For fits that are only experiments. They must not fill the user's logs, or change the user's files."""

from __future__ import annotations

import filecmp
import functools
import logging
import os
import pickle
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from bbdsl.algorithms.files.file_watch import SYSTEM_FOLDERS, unwatched
from bbdsl.algorithms.files.redirecting import OPENERS, redirected
from bbdsl.algorithms.files.run_files import RunFiles

# For each event, the places of the paths that it changes among its arguments.
_CHANGES = {"open": [0], "os.mkdir": [0], "os.remove": [0], "os.rmdir": [0], "shutil.rmtree": [0]}
_CHANGES |= {"os.rename": [0, 1], "os.link": [1], "os.symlink": [1]}
_TAKE_AWAY = {"os.remove", "os.rename"}
_LARGEST_MAPPED = 256 << 20


class Trace(NamedTuple):
    """A path that an experiment is about to change."""

    path: Path
    # A copy of what lies there. None where nothing does.
    copy: Path | None
    is_new_folder: bool = False

    def undo(self) -> None:
        path, copy = self.path, self.copy
        with suppress(OSError):
            if path.is_symlink() or (copy is None and path.is_file()):
                path.unlink()
            elif self.is_new_folder:
                shutil.rmtree(path)
            elif copy is None:
                path.rmdir()
        if copy is not None and not _is_unchanged(path, copy):
            with suppress(OSError):
                path.parent.mkdir(parents=True, exist_ok=True)
                _copy(copy, path)


class Traces:
    """What some experiments do to files, from Python code. Listed on disk, in case they are killed."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._log = folder, folder / "log"
        self._log.touch()
        self._began = self._log.stat().st_mtime_ns
        self._known: set[Path] = set()
        self._is_copying = False

    def place(self, path: str, mode: object) -> str:
        """A log gets nothing. A file that the experiment began itself is no log."""
        appends = mode in ("a", "ab", "at") or (isinstance(mode, int) and mode & os.O_APPEND)
        return str(self._log) if appends and Path(path) not in self._known and os.path.isfile(path) else path

    def hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if self._is_copying:
            return
        self._is_copying = True
        try:
            with unwatched():
                for place, path in enumerate(_changed_by(event, arguments)):
                    if path not in self._known:
                        self._note(path, event, is_taken_away=event in _TAKE_AWAY and place == 0)
        finally:
            self._is_copying = False

    def _note(self, path: Path, event: str, is_taken_away: bool) -> None:
        if not os.path.lexists(path) or (is_taken_away and self._is_scratch(path)):
            self._list(Trace(path, None, event == "os.mkdir"))
        elif path.is_symlink() or path.is_file() or path.is_dir():
            _copy(path, copy := self._folder / str(len(self._known)))
            self._list(Trace(path, copy))
        self._known.add(path)

    def _is_scratch(self, path: Path) -> bool:
        """Compiled code makes its files unheard."""
        return path.is_file() and min(path.lstat().st_mtime_ns, path.parent.stat().st_mtime_ns) > self._began

    def _list(self, trace: Trace) -> None:
        (self._folder / f"{len(self._known):09}.trace").write_bytes(pickle.dumps(trace))


def _undo(folder: Path) -> None:
    for listed in sorted(folder.glob("*.trace"), reverse=True):
        with suppress(EOFError):  # It was killed before it made that change.
            pickle.loads(listed.read_bytes()).undo()
    shutil.rmtree(folder, ignore_errors=True)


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
    if flags & os.O_TRUNC or not path.exists():
        return True
    # Other programs may add to a log meanwhile. numpy maps a file for writing even where it only reads.
    return not flags & os.O_APPEND and path.stat().st_size <= _LARGEST_MAPPED


def _is_unchanged(path: Path, copy: Path) -> bool:
    return path.is_file() and copy.is_file() and filecmp.cmp(path, copy, shallow=False)


def _copy(source: Path, target: Path) -> None:
    if source.is_dir() and not source.is_symlink():
        shutil.copytree(source, target, symlinks=True, dirs_exist_ok=True)
    else:
        shutil.copy2(source, target, follow_symlinks=False)


_traces: Traces | None = None


@contextmanager
def traceless(files: RunFiles) -> Iterator[None]:
    """Logs get nothing, and other changes are undone at the end. Use it in a process of bbdsl's own."""
    global _traces
    _listen_once()
    folder = Path(tempfile.mkdtemp(prefix="bbdsl-files-", dir=files.traces))
    level = logging.root.manager.disable
    logging.disable()
    _traces = traces = Traces(folder)
    try:
        with redirect_stdout(_nowhere()), redirect_stderr(_nowhere()), redirected(OPENERS, traces.place):
            yield
    finally:
        _traces = None
        _undo(folder)
        logging.disable(level)


@contextmanager
def clearing_up(files: RunFiles) -> Iterator[None]:
    """Around the processes that make experiments. Undoes what one of them was killed too soon to undo."""
    with tempfile.TemporaryDirectory(prefix="bbdsl-files-") as files.traces:
        try:
            yield
        finally:
            for folder in Path(files.traces).iterdir():
                _undo(folder)
            files.traces = None


@functools.cache
def _nowhere() -> TextIO:
    """It stays open, since a module that an experiment imports may keep it."""
    return open(os.devnull, "w", encoding="utf-8")


@functools.cache
def _listen_once() -> None:
    sys.addaudithook(_listen)


def _listen(event: str, arguments: tuple[Any, ...]) -> None:
    if _traces is not None and event in _CHANGES:
        _traces.hear(event, arguments)
