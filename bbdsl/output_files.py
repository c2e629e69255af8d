"""Writes a file whole or not at all."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from bbdsl.errors import RequestError


class NameTakenError(RequestError):
    """A file that was to be new exists already."""


def anchored(path: str | os.PathLike[str]) -> Path:
    """The file that this path names now. Take it before any user code runs, which may change directory."""
    try:
        return Path(os.path.realpath(path))
    except (OSError, ValueError) as error:
        raise unwritable(path, error) from error


@contextmanager
def whole_file(path: str | os.PathLike[str], *, replace: bool) -> Iterator[TextIO]:
    """A UTF-8 draft that takes the path's place when the block ends. If the block fails, nothing changes.

    Line endings are written as they are given. Without `replace`, the path must be new.
    """
    target = anchored(path)
    if not replace and os.path.lexists(path):
        raise _taken(path)
    try:
        if target.exists():
            # Renaming would get round a read-only file, so first ask to write to the file itself.
            target.open("r+b").close()
        with tempfile.TemporaryDirectory(prefix=".bbdsl-", dir=target.parent) as folder:
            draft = Path(folder, "draft")
            with draft.open("w", encoding="utf-8", newline="") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if not replace:
                # Claims the name, in case another program took it meanwhile.
                target.touch(exist_ok=False)
            elif target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except FileExistsError as error:
        raise _taken(path) from error
    except OSError as error:
        raise unwritable(path, error) from error


def unwritable(path: str | os.PathLike[str], error: Exception) -> RequestError:
    return RequestError(f"{path} cannot be written: {getattr(error, 'strerror', None) or error}.")


def _taken(path: str | os.PathLike[str]) -> NameTakenError:
    return NameTakenError(f"{path} already exists, so it is left alone. Give another name.")
