"""A round, the one function that runs it, and what every back end offers."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Sequence
from time import perf_counter
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeVar, cast

import numpy as np
from attrs import define, evolve, frozen

from bbdsl import limits
from bbdsl.algorithms.checks.fitted import FittedRound
from bbdsl.algorithms.checks.registry import Check, run_checks
from bbdsl.algorithms.failures import explain
from bbdsl.algorithms.files.file_watch import CacheError
from bbdsl.algorithms.files.run_files import FileUse
from bbdsl.algorithms.outputs import Predictions
from bbdsl.algorithms.process import NO_DRAWS, Draws
from bbdsl.diagnostics import Span
from bbdsl.errors import EvaluationError, FitError, RunError
from bbdsl.rows import Rows

if TYPE_CHECKING:
    from bbdsl.algorithms.checks.variants import Variant
    from bbdsl.algorithms.kinds import Model
    from bbdsl.algorithms.learner import Learner

T = TypeVar("T")
# What is asked, such as "labels", and then the script's values that it is asked of.
Question = tuple[object, ...]

NO_POINTS = Rows(np.zeros(0, np.int64))
_ROWS_NAMED = 8


@frozen
class Used:
    """`labeled` and `unlabeled` are the rows taken, or the whole pool if it was read as a value."""

    fits: int = 0
    train: int = 0
    eval: int = 0
    labeled: int = 0
    unlabeled: int = 0

    @classmethod
    def together(cls, runs: Sequence[Used]) -> Used:
        """Of several runs on one table."""
        return cls(
            sum(used.fits for used in runs),
            sum(used.train for used in runs),
            sum(used.eval for used in runs),
            max(used.labeled for used in runs),
            max(used.unlabeled for used in runs),
        )


@frozen
class FailedRound:
    """`seed` is the int that the algorithm got. `rows` are the positions of the first training rows."""

    number: int
    line: int
    seed: int
    train: int
    rows: tuple[int, ...]
    message: str

    def __str__(self) -> str:
        rows = ", ".join("made" if row < 0 else str(row) for row in self.rows)
        more = ", ..." if self.train > len(self.rows) else ""
        return (
            f"{self.message}\nRound {self.number} (script line {self.line}, seed {self.seed}, "
            f"{self.train:,} training rows: {rows}{more}) failed."
        )


class Outcome(NamedTuple):
    """`model` is None unless it was asked for, and a `PackedModel` if another process made it."""

    result: Predictions | RunError
    model: Model | PackedModel | None = None
    seconds: float = 0.0
    warnings: tuple[str, ...] = ()
    # What kind of predictions these are.
    output: str = ""
    files: FileUse | None = None
    draws: Draws = NO_DRAWS
    names: Sequence[str] = ()


@define(eq=False)
class PackedModel:
    """Holds the reason instead, where the model could not be packed."""

    packed: bytes | str


class Task(NamedTuple):
    """All that the algorithm is told of a round."""

    data: Rows
    seed: int
    own_seeds: bool
    points: Rows
    keep_model: bool
    checks: tuple[Check, ...]
    variant: Variant | None
    # The rows themselves, for a worker that does not hold the table.
    carried: bytes | None = None

    def perform(self, learner: Learner) -> Outcome:
        """The only call of the algorithm, in whichever process."""
        if self.variant is not None:
            with self.variant(learner, self.data, self.seed, self.own_seeds) as varied:
                return self._replace(variant=None).perform(varied)
        started = perf_counter()
        try:
            model = learner.fit(self.data, self.seed, own_seeds=self.own_seeds)
            predictions = learner.predict(model, self.points)
            if self.checks:
                run_checks(self.checks, FittedRound(learner, model, self.points, predictions))
        except (FitError, EvaluationError) as error:
            return Outcome(error, None, perf_counter() - started)
        kept = model if self.keep_model else None
        seconds = perf_counter() - started
        said = tuple(model.warnings)
        return Outcome(
            predictions, kept, seconds, said, learner.output, model.files, model.draws, model.names
        )


@define(eq=False)
class Fit:
    """A round as a script holds it. It has been paid for, and has a `result` once it is finished."""

    number: int
    span: Span
    data: Rows
    seed: float
    int_seed: int
    points: Rows
    # The algorithm keeps the seeds that the user gave it. `seed` is then `rows.OWN_SEED`.
    own_seeds: bool = False
    # The model is wanted too. It stays None if a journal answers for the round.
    keep_model: bool = False
    checks: tuple[Check, ...] = ()
    variant: Variant | None = None
    result: Predictions | RunError | None = None
    model: Model | PackedModel | None = None
    seconds: float = 0.0
    warnings: tuple[str, ...] = ()
    files_read: Collection[str] = ()
    was_sent_to_a_worker: bool = False

    def task(self, keep_model: bool = False) -> Task:
        keep_model = keep_model or self.keep_model
        return Task(
            self.data, self.int_seed, self.own_seeds, self.points, keep_model, self.checks, self.variant
        )

    def unfitted(self) -> Fit:
        """The same round, to be run again."""
        return evolve(self, result=None, model=None, seconds=0.0, warnings=())

    def failure(self, error: RunError) -> FailedRound:
        rows = tuple(self.data.index[:_ROWS_NAMED].tolist())
        return FailedRound(self.number, self.span.line, self.int_seed, len(self.data), rows, str(error))


class RoundError(FitError):
    """A failed round ended the run."""

    failed: FailedRound

    @classmethod
    def of(cls, failed: FailedRound) -> RoundError:
        error = cls(str(failed))
        error.failed = failed
        return error


class Failures:
    """The rounds that failed. Unless they count as moved, the first ends the run."""

    def __init__(self, moved: bool) -> None:
        self._moved = moved
        self.rounds: list[FailedRound] = []
        self.count = 0

    def permit(self, fit: Fit, error: FitError) -> None:
        if not self._moved:
            ending = RoundError.of(fit.failure(error))
            for note in getattr(error, "__notes__", ()):
                ending.add_note(note)
            raise ending from error.__cause__

    def add(self, fit: Fit, error: FitError) -> None:
        self.permit(fit, error)
        self.count += 1
        if self.count <= limits.RECORDED_FAILURES:
            self.rounds.append(fit.failure(error))


def model_of(fit: Fit, learner: Learner) -> Model:
    """A finished round's model. It is fitted again here if a journal answered for the round."""
    if isinstance(fit.result, RunError):
        raise RoundError.of(fit.failure(FitError(f"{fit.result} Its model is needed.")))
    if isinstance(fit.model, PackedModel):
        fit.model = _unpacked(fit.model, learner)
    if fit.model is None:
        outcome = fit.task(keep_model=True)._replace(points=NO_POINTS).perform(learner)
        if isinstance(outcome.result, RunError):
            raise RoundError.of(fit.failure(outcome.result)) from outcome.result.__cause__
        fit.model = outcome.model
    return cast("Model", fit.model)


def _unpacked(model: PackedModel, learner: Learner) -> Model:
    problem = model.packed
    if isinstance(problem, bytes):
        try:
            return learner.load_model(problem)
        except Exception as error:
            problem = explain(error)
    raise RunError(f"A model is needed that a worker cannot send back: {problem} Use one job.")


class Backend:
    """Runs rounds. This one runs each at once, in the calling process."""

    # Whether `submit` may return before the round is finished.
    runs_ahead = False
    # The fewest fits with which the run could certify, where that is known.
    fewest_fits = 0
    # The run's budget, for a back end that may have to run a round twice.
    most_train = most_eval = math.inf

    def __init__(self, learner: Learner, keep_models: bool) -> None:
        self.learner, self.keep_models = learner, keep_models
        self.on_finish: Callable[[Fit], None] | None = None

    @property
    def sizes(self) -> tuple[int, int]:
        """The numbers of labelled and of other rows."""
        return self.learner.dataset.labeled, self.learner.dataset.unlabeled

    @property
    def output(self) -> str:
        """What a function returns is known only once it has."""
        return self.learner.output

    def ask(self, question: Question, answer: Callable[[], T]) -> T:
        """For all else that a script learns from outside. A journal keeps each answer, as JSON."""
        return answer()

    def submit(self, fit: Fit) -> None:
        self.finish(fit, fit.task(self.keep_models).perform(self.learner))

    def finish(self, fit: Fit, outcome: Outcome) -> None:
        fit.result, fit.model, fit.seconds, fit.warnings = outcome[:4]
        if any(outcome.draws) and self.learner.callers_generators.would_decide(outcome.draws):
            self.learner.follows_callers_seed = True
        if isinstance(outcome.result, CacheError):
            self.learner.files.caches.add(outcome.result.path)
        if (files := outcome.files) is not None:
            fit.files_read = files.inputs
            self.learner.files.use.add(files)
        if self.on_finish is not None:
            self.on_finish(fit)

    def wait(self, fit: Fit) -> None:
        """Returns once the round is finished."""

    def refit(self, fit: Fit, **changes: Any) -> Fit:
        """Runs a round again, with these fields changed, and waits for it."""
        again = evolve(fit.unfitted(), keep_model=False, **changes)
        self.submit(again)
        self.wait(again)
        return again

    def window(self) -> int:
        """How many rounds may be unsettled at once."""
        return 1

    def settled(self, fit: Fit) -> None:
        """The run has come to this round in order, so it is not wasted."""

    def discarded(self) -> Used:
        """The rounds that were started but never settled."""
        return Used()

    def open(self) -> None:
        """Raises here whatever can be known before the first fit."""

    def close(self, finished: bool) -> None:
        """Ends all work. `finished` is false after an error or an interrupt."""

    def __enter__(self) -> Self:
        self.open()
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        self.close(finished=error_type is None)


class Forwarding(Backend):
    """Stands between a run and another back end."""

    def __init__(self, inner: Backend) -> None:
        super().__init__(inner.learner, inner.keep_models)
        self.inner, self.runs_ahead = inner, inner.runs_ahead

    def ask(self, question: Question, answer: Callable[[], T]) -> T:
        return self.inner.ask(question, answer)

    def submit(self, fit: Fit) -> None:
        self.inner.submit(fit)

    def wait(self, fit: Fit) -> None:
        self.inner.wait(fit)

    def window(self) -> int:
        return self.inner.window()

    def settled(self, fit: Fit) -> None:
        self.inner.settled(fit)
