"""Admits a test to a run, and runs it."""

from __future__ import annotations

import hashlib
import math
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from numbers import Integral
from pathlib import Path
from typing import Any

from attrs import evolve, frozen

from bbdsl.algorithms.kinds import parameters
from bbdsl.algorithms.learner import Learner
from bbdsl.algorithms.outputs import ROUNDING
from bbdsl.api.options import RunOptions
from bbdsl.api.refusals import admit, refuse_errors
from bbdsl.api.test import Test, load
from bbdsl.checker.sources import suggest
from bbdsl.data.dataset import Dataset
from bbdsl.errors import RequestError, RunError
from bbdsl.planning.analysis import Analysis
from bbdsl.results.provenance import Facts, notes_on
from bbdsl.results.run import Result
from bbdsl.runtime.record import RunRecord
from bbdsl.runtime.run import run_program

# A run that lasts this long is worth a journal.
LONG_RUN_SECONDS = 10.0
_REPEAT = Path(__file__).with_name("repeat.bbt")
_PASSED_ON = ("executor", "scheduler", "externs", "failures", "timeout")


@frozen
class Request:
    """An algorithm on a table, and how to run it."""

    learner: Learner
    seed: int
    jobs: int | str
    options: Mapping[str, Any]

    @classmethod
    def of(
        cls,
        algorithm: Any,
        X: Any,
        y: Any,
        unlabeled: Any,
        seed: int,
        jobs: int | str,
        options: Mapping[str, Any],
        known: Any = RunOptions,
        caller: Callable[..., Any] = Test.run,
    ) -> Request:
        """`known` types the options, and `caller` is the public function that was given them."""
        for name in options:
            if name not in known.__annotations__:
                named = [p.name for p in parameters(caller).values() if p.default is not p.empty]
                choices = [*named, *known.__annotations__]
                raise RequestError(f"There is no option {name}. {suggest(name, choices)}")
        dataset = Dataset.of(X, y, unlabeled)
        learner = Learner.of(algorithm, dataset, options.get("output", "auto"), options.get("params"))
        return cls(learner, int(seed) if isinstance(seed, Integral) else seed, jobs, options)

    @property
    def counts(self) -> dict[str, int]:
        dataset = self.learner.dataset
        return {"given.labeled": dataset.labeled, "given.unlabeled": dataset.unlabeled}

    def run(self, test: Test, allow_unproved: bool = False, **marks: bool) -> Result:
        """`marks` are further fields of the result, which a journal keeps."""
        test = test.sized(self.counts)
        analysis = admit(test, allow_unproved)
        assert analysis.program is not None
        resources = analysis.program.resources
        self.learner.dataset.check_spaces(resources.x_space, resources.y_space)
        facts = Facts.of(self.learner, test.source, self.seed)
        notes = {"origin": test.origin, **notes_on(self.learner), **marks}
        record = self._journalled(test, analysis, facts, notes)
        reproducible = self.repeats(analysis.program.claim.n) if self.options.get("check_repeat") else None
        return Result(test, analysis, record, facts, reproducible=reproducible, **marks)

    def execute(self, test: Test, most_fits: float, **more: Any) -> RunRecord:
        """Runs a script, proved or not."""
        program, progress = refuse_errors(test), self.options.get("progress")
        return run_program(
            program,
            self.learner.dataset,
            self.learner,
            source=test.source,
            overrides=dict(test.overrides),
            seed=self.seed,
            jobs=self.jobs,
            progress=progress and (lambda used: progress(used, most_fits)),
            **{name: self.options[name] for name in _PASSED_ON if name in self.options} | more,
        )

    def repeats(self, n: int) -> bool | None:
        """Whether two more fits, on the same n rows with the same seed, agree. None if one fails."""
        test = load(_REPEAT, self.counts, n=n, rounding=ROUNDING)
        try:
            return self.execute(test, 2, failures="stop").decision
        except RunError:
            return None

    def _journalled(self, test: Test, analysis: Analysis, facts: Facts, notes: dict[str, Any]) -> RunRecord:
        most_fits = analysis.cost.fits if analysis.cost else math.inf
        journal, folder = self.options.get("journal"), self.options.get("journal_folder")
        keeping = {"notes": notes, "on_journal": self.options.get("on_journal")}
        if journal is not None or folder is None:
            return self.execute(test, most_fits, journal=journal, **keeping)
        # Named after the run, so that the same request finds it again.
        run = (facts.hashes, sorted(test.overrides.items()), self.seed, self.options.get("failures"))
        path = Path(folder, f"{hashlib.sha256(ascii(run).encode()).hexdigest()[:16]}.journal")
        record = self.execute(test, most_fits, journal=path, journal_after=LONG_RUN_SECONDS, **keeping)
        if record.journal is None:
            return record
        # Nobody asked for this journal, so once finished it must not answer in place of a later run.
        with suppress(OSError):
            path = path.rename(path.with_stem(f"{path.stem}-{time.time_ns() // 10**6}"))
        return evolve(record, journal=path)
