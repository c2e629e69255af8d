"""A progress bar on a terminal's stderr."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bbdsl.runtime.record import Used


@contextmanager
def progress_bar() -> Iterator[Callable[[float, float | None, str], None]]:
    """Gives a function that takes what is done, the total if it is known, and words for both."""
    if not sys.stderr.isatty():
        yield lambda *_: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    columns = (BarColumn(), "{task.description}", TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=4) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total, words: bar.update(task, completed=done, total=total, description=words)


@contextmanager
def counting_fits() -> Iterator[Callable[[Used, float], None]]:
    def update(used: Used, most_fits: float) -> None:
        total = int(most_fits) if math.isfinite(most_fits) else None
        show(used.fits, total, f"{used.fits:,} fits" + (f" of at most {total:,}" if total else ""))

    with progress_bar() as show:
        yield update
