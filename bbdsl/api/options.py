"""The keyword arguments that every way to run shares."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from pathlib import Path
from typing import Any, TypedDict

from bbdsl.runtime.record import Used


class FitOptions(TypedDict, total=False):
    # "auto", "values", "probabilities" or "labels".
    output: str
    params: Mapping[str, Any] | None
    executor: Executor | None
    scheduler: str | None
    # What a failed round does: "stop" raises, and "moved" counts it as a move.
    failures: str
    # Seconds a round.
    timeout: float | None
    # Called after each round, with what has been used and the most fits that the run can make.
    progress: Callable[[Used, float], None] | None


class RunOptions(FitOptions, total=False):
    externs: Mapping[str, Callable[..., Any]] | None
    journal: str | os.PathLike[str] | None
    # Where a long run with no `journal` keeps one.
    journal_folder: str | os.PathLike[str] | None
    on_journal: Callable[[Path], None] | None
    # After the run, make two more fits, outside the budget, to see whether equal fits agree.
    check_repeat: bool
