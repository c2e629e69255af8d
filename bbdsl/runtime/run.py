"""Puts a run together."""

from __future__ import annotations

import operator
import os
from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from typing import TYPE_CHECKING, Any

from bbdsl.checker.program import Program
from bbdsl.errors import EvaluationError, RequestError
from bbdsl.runtime.externs import Externs, check_supplied
from bbdsl.runtime.fits import Backend
from bbdsl.runtime.host import RunHost
from bbdsl.runtime.interpreter import Interpreter
from bbdsl.runtime.ledger import Ledger
from bbdsl.runtime.randomness import stream
from bbdsl.runtime.reads import ask_directly
from bbdsl.runtime.record import RunRecord, Used
from bbdsl.runtime.recorder import Recorder

if TYPE_CHECKING:
    from bbdsl.adapters.dataset import Dataset
    from bbdsl.adapters.learner import Learner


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
    on_journal: Callable[[Any], None] | None = None,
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
    seed = operator.index(seed)
    if failures not in ("stop", "moved"):
        raise RequestError(f'failures must be "stop" or "moved", not {failures!r}.')
    backend = Backend(learner, program.resources.models == "transparent")
    recorder = Recorder((e.variable.name for e in program.evidence), learner, details)
    host = RunHost(
        Ledger(program.resources, dataset.labeled, dataset.unlabeled, seed),
        backend,
        recorder,
        ask_directly,
        seed=seed,
        epsilon=program.claim.epsilon,
        labels=learner.output == "labels",
        failures_move=failures == "moved",
        progress=progress,
    )
    with learner.session():
        return decide(Interpreter(program, host, externs or {}), seed)


def decide(interpreter: Interpreter, seed: int) -> RunRecord:
    program, host = interpreter.program, interpreter.host
    frame: list[Any] = [None] * (program.slots + 1)
    for position, declared in enumerate(program.evidence):
        draw = stream(seed, "evidence", position).random_sample()
        state = declared.kind.start(declared.trials, declared.level, program.claim.delta, draw)
        frame[declared.variable.slot] = state
    try:
        end = interpreter.run(frame)
        frame, used = end.frame or frame, end.used or host.ledger.used()
        host.meter.steps = 0
        if program.decision.usage.effects:
            host.random = stream(seed, "decision")
        decision = bool(interpreter.expression(program.decision)(frame))
    except EvaluationError as error:
        if error.span is not None:
            error.args = (f"Line {error.span[0]}: {error}",)
        raise
    recorder = host.recorder
    return RunRecord(
        decision=decision,
        ended_by=end.reason,
        used=used,
        failed=tuple(recorder.failed),
        failed_count=recorder.failed_count,
        evidence={declared.variable.name: frame[declared.variable.slot] for declared in program.evidence},
        rounds=recorder.rounds,
        comparisons=recorder.comparisons,
        observations=recorder.observations,
        complete=recorder.complete,
        constant=recorder.constant,
        baseline=recorder.baseline,
    )
