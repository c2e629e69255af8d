"""Where a report may be written."""

from __future__ import annotations

import os
import shutil
import tempfile
from pathlib import Path

from bbdsl.errors import RequestError

# Every report begins with this, in every release.
MARK = "<!DOCTYPE html>\n<!-- bbdsl report -->\n"


def check_path(path: str | os.PathLike[str]) -> Path:
    """The file to write. Raises unless it can be written, and is new or holds a report."""
    if not isinstance(path, str | os.PathLike):
        raise RequestError(f"A report's path is a file name, not {type(path).__name__}.")
    try:
        target = Path(os.path.realpath(path))
        if target.exists() and not _is_report(target):
            raise RequestError(
                f"{path} exists and is not a bbdsl report, so it is left alone. Give another name."
            )
        if target.exists() and not os.access(target, os.W_OK):
            raise RequestError(f"The report {path} is read-only, so it is left alone. Give another name.")
        if Path(path).suffix.lower() not in (".html", ".htm"):
            raise RequestError(f"A report is an HTML page, so its name must end in .html or .htm: {path}.")
        tempfile.TemporaryFile(dir=target.parent).close()
    except (OSError, ValueError) as error:
        raise _unwritable(path, error) from error
    return target


def save(path: str | os.PathLike[str], html: str) -> None:
    """All or nothing, so that a full disk does not cost the earlier report."""
    target = check_path(path)
    try:
        with tempfile.TemporaryDirectory(prefix=".bbdsl-", dir=target.parent) as folder:
            draft = Path(folder, "report.html")
            draft.write_text(MARK + html, encoding="utf-8", newline="\n")
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise _unwritable(path, error) from error


def _is_report(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open(encoding="utf-8", errors="replace") as file:
        return file.read(len(MARK)) == MARK


def _unwritable(path: str | os.PathLike[str], error: Exception) -> RequestError:
    return RequestError(f"The report cannot be written to {path}: {getattr(error, 'strerror', error)}.")
