"""A progress bar on a terminal's stderr."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def progress_bar() -> Iterator[Callable[[Any, float], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    columns = (BarColumn(), "{task.completed:,} fits{task.description}", TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=4) as bar:
        task = bar.add_task("", total=None)

        def update(used: Any, most_fits: float) -> None:
            total = most_fits if math.isfinite(most_fits) else None
            limit = f" of at most {int(total):,}" if total else ""
            bar.update(task, completed=used.fits, total=total, description=limit)

        yield update
