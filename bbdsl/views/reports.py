"""Where a report may be written, and writing it."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from bbdsl.errors import RequestError
from bbdsl.output_files import anchored, whole_file
from bbdsl.views.document import Document

# Every report begins with this, in every release.
MARK = "<!DOCTYPE html>\n<!-- bbdsl report -->\n"


def check_path(path: str | os.PathLike[str]) -> Path:
    """The file to write, whatever the directory is later. Raises unless it is new or holds a report."""
    if not isinstance(path, str | os.PathLike):
        raise RequestError(f"A report's path is a file name, not {type(path).__name__}.")
    target = anchored(path)
    try:
        if target.exists() and not _is_report(target):
            raise RequestError(
                f"{path} exists and is not a bbdsl report, so it is left alone. Give another name."
            )
        if target.exists() and not os.access(target, os.W_OK):
            raise RequestError(f"The report {path} is read-only, so it is left alone. Give another name.")
        if Path(path).suffix.lower() not in (".html", ".htm"):
            raise RequestError(f"A report is an HTML page, so its name must end in .html or .htm: {path}.")
        tempfile.TemporaryFile(dir=target.parent).close()
    except OSError as error:
        raise RequestError(f"The report cannot be written to {path}: {error.strerror}.") from error
    return target


def write_report(
    path: str | os.PathLike[str],
    documents: Sequence[Document],
    title: str | None = None,
    notes: str | None = None,
) -> None:
    """Writes one self-contained page. It replaces an earlier report, and no other file."""
    from bbdsl.views.renderers.html import as_page

    for name, text in {"title": title, "notes": notes}.items():
        if not isinstance(text, str | None):
            raise RequestError(f"A report's {name} must be text, not {type(text).__name__}.")
    target = check_path(path)
    page = as_page(documents, title, notes)
    with whole_file(target, replace=target.exists()) as file:
        file.write(MARK + page)


def _is_report(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open(encoding="utf-8", errors="replace") as file:
        return file.read(len(MARK)) == MARK
