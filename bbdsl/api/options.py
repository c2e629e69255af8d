"""The keyword arguments that the ways to run share."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from inspect import signature
from pathlib import Path
from typing import Any, TypedDict

from bbdsl.checker.sources import suggest
from bbdsl.errors import RequestError
from bbdsl.foreign import Table
from bbdsl.runtime.record import Used

# An estimator, a class, a function or a `Command`, as docs/algorithms.md lists them.
Algorithm = object
_KINDS: dict[str, tuple[Any, str]] = {
    **dict.fromkeys(("progress", "on_journal"), (Callable, "a function to call")),
    **dict.fromkeys(("journal", "journal_folder"), (str | os.PathLike, "a path")),
    "externs": (Mapping, "a dict of functions"),
}


class LearnerOptions(TypedDict, total=False):
    # "auto", "values", "probabilities", "labels", or a function from the fitted model to a vector.
    output: str | Callable[[Any], Any]
    params: Mapping[str, Any] | None


class FitOptions(LearnerOptions, total=False):
    sample_weight: Table
    executor: Executor | None
    scheduler: str | None
    # What a failed round does: "stop" raises, and "moved" counts it as a move.
    failures: str
    # Seconds a round.
    timeout: float | None
    # Called after each round, with what has been used and the most fits that the run can make.
    progress: Callable[[Used, float], None] | None
    # For the report: where the table came from, such as a file's name.
    source: str | None


class TableOptions(FitOptions, total=False):
    # X or (X, y). By default a tenth of the rows, at most 2,000, is set aside.
    holdout: Table
    groups: Table


class RunOptions(TableOptions, total=False):
    externs: Mapping[str, Callable[..., object]] | None
    journal: str | os.PathLike[str] | None
    # Where a long run with no `journal` keeps one.
    journal_folder: str | os.PathLike[str] | None
    on_journal: Callable[[Path], None] | None
    # After the run, make two more fits, outside the budget, to see whether equal fits agree.
    check_repeat: bool
    # Where the run could not show whether the predictions are constant, make one more fit to see.
    check_constant: bool
    # For the report.
    title: str | None
    # Names of columns, or by name one value for each holdout point. By default, all the holdout's columns.
    segments: Mapping[str, Table] | Sequence[str] | str | None
    notes: str | None


def refuse_unknown(options: Mapping[str, object], known: type, caller: Callable[..., object]) -> None:
    """`known` types the options, and `caller` is the public function that was given them."""
    for name in options:
        if name not in known.__annotations__:
            named = [p.name for p in signature(caller).parameters.values() if p.default is not p.empty]
            hint = suggest(name, [*named, *known.__annotations__])
            raise RequestError(f"There is no option {name}. {hint}")
        kind, wanted = _KINDS.get(name, (object, ""))
        if options[name] is not None and not isinstance(options[name], kind):
            raise RequestError(f"{name} takes {wanted}, or None, not {options[name]!r:.60}.")
