"""Checks a request to run, and chooses its back end and its journal."""

from __future__ import annotations

import math
import numbers
import os
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from attrs import evolve

from bbdsl import limits
from bbdsl.algorithms import process
from bbdsl.checker.program import Program
from bbdsl.errors import RequestError
from bbdsl.runtime.externs import Externs, check_supplied
from bbdsl.runtime.fits import Backend
from bbdsl.runtime.journal.header import Header
from bbdsl.runtime.journal.recording import Journal, Journaled
from bbdsl.runtime.reads import ask_directly
from bbdsl.runtime.record import RunRecord, Used
from bbdsl.runtime.session import interpret

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from bbdsl.algorithms.learner import Learner
    from bbdsl.data.dataset import Dataset


def run_program(
    program: Program,
    dataset: Dataset,
    learner: Learner,
    *,
    source: str = "",
    overrides: Mapping[str, Any] | None = None,
    seed: int = 0,
    jobs: int | str = 1,
    executor: Executor | None = None,
    scheduler: str | None = None,
    journal: str | os.PathLike[str] | None = None,
    journal_after: float | None = None,
    on_journal: Callable[[Path], None] | None = None,
    notes: Mapping[str, Any] | None = None,
    externs: Externs | None = None,
    failures: str = "stop",
    timeout: float | None = None,
    progress: Callable[[Used], None] | None = None,
    details: bool = True,
) -> RunRecord:
    """Runs a checked program. Any error on the way is a `RunError`, never a decision.

    `source` and `overrides` are what the program was checked from; a journal stores them, with `notes`.
    With `journal_after`, a journal that does not exist yet is begun only after that many seconds.
    `on_journal(path)` is called once a journal is in use. `scheduler` is a Dask scheduler's address.
    `timeout` is in seconds a round. Without `details`, the record holds only totals and evidence.
    """
    check_supplied(program.externs, externs or {})
    _check_options(seed, jobs, failures, timeout)
    seed, failures_move = int(seed), failures == "moved"
    externs = {name: function for name, function in (externs or {}).items() if name in program.externs}
    with ExitStack() as stack:
        kept = None
        if journal is not None:
            if not source:
                raise RequestError("A journal needs the source of the script.")
            header = Header.of(source, overrides or {}, seed, learner, externs, notes or {})
            kept = Journal(Path(journal), header, journal_after, on_journal)
            stack.enter_context(kept)
        if scheduler is not None:
            from bbdsl.runtime.backends.executors import dask_executor

            if executor is not None:
                raise RequestError("Give an executor or a scheduler, not both.")
            executor = stack.enter_context(dask_executor(scheduler))
        backend = _backend(learner, program.resources.models == "transparent", jobs, executor, timeout)
        journaled = None if kept is None else Journaled(backend, kept, failures_move)
        with learner.session(), backend:
            record = interpret(
                program,
                journaled or backend,
                ask_directly if kept is None else kept.ask,
                sizes=(dataset.labeled, dataset.unlabeled),
                seed=seed,
                output=learner.output,
                failures_move=failures_move,
                externs=externs,
                progress=progress,
                details=details,
            )
        if kept is not None and journaled is not None:
            kept.end(record)
            resumed = min(journaled.resumed, record.used.fits)
            record = evolve(record, resumed=resumed, journal=kept.path)
        return evolve(record, discarded=backend.discarded()) if backend.runs_ahead else record


def checked_seed(seed: Any) -> int:
    if not isinstance(seed, numbers.Integral) or not 0 <= int(seed) < 2**128:
        raise RequestError(f"The seed must be a whole number from 0 to 2^128 − 1, not {seed!r:.60}.")
    return int(seed)


def _check_options(seed: Any, jobs: Any, failures: Any, timeout: Any) -> None:
    checked_seed(seed)
    if jobs not in ("auto", -1) and not (
        isinstance(jobs, numbers.Integral) and 1 <= int(jobs) <= limits.JOBS
    ):
        raise RequestError(
            f'jobs must be "auto", -1 (every core) or from 1 to {limits.JOBS:,}, not {jobs!r}.'
        )
    if failures not in ("stop", "moved"):
        raise RequestError(f'failures must be "stop" or "moved", not {failures!r}.')
    if timeout is not None and not (isinstance(timeout, int | float) and 0 < timeout < math.inf):
        raise RequestError(f"The time-out must be a positive number of seconds, not {timeout!r}.")


def _backend(
    learner: Learner, keep_models: bool, jobs: int | str, executor: Executor | None, timeout: float | None
) -> Backend:
    if executor is not None:
        from bbdsl.runtime.backends.executors import Executors

        if not callable(getattr(executor, "submit", None)):
            raise RequestError(f"The executor is a {type(executor).__name__}, which has no `submit`.")
        workers = None if jobs in ("auto", -1, 1) else int(jobs)
        return Executors(learner, keep_models, executor, workers, timeout)
    if jobs == 1 and timeout is None:
        return Backend(learner, keep_models)
    from bbdsl.runtime.backends.processes import Automatic, Processes

    workers = process.session.cores() if jobs in ("auto", -1) else int(jobs)
    if jobs != "auto" or timeout is not None:
        # Only a fit in another process can be ended.
        return Processes(learner, keep_models, workers, timeout)
    # A model may not survive the way back from a worker, which a default must not risk.
    if workers == 1 or keep_models:
        return Backend(learner, keep_models)
    return Automatic(learner, keep_models, workers)
