"""Fits a model to each part, and averages their answers."""

from __future__ import annotations

import multiprocessing
import os
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, partial, reduce
from time import perf_counter

import numpy as np
from attrs import frozen
from sklearn.utils.parallel import Parallel, delayed

from bbdsl.algorithms import process
from bbdsl.algorithms.failures import explain
from bbdsl.data.containers import Container, Index, container_of
from bbdsl.errors import Error, FitError
from bbdsl.foreign import Estimator
from bbdsl.phrases import counted
from bbdsl.runtime.backends.ending import watch
from bbdsl.stabilized.averaging import Numbers, TickScale
from bbdsl.stabilized.dealing import drawn_from
from bbdsl.stabilized.members import Base, Member
from bbdsl.stabilized.repeating import between_rows, differs_in_a_new_process, draws_unseeded_when_made
from bbdsl.stabilized.tables import Part, WholeTable
from bbdsl.stabilized.tasks import LearningTask

# The most rows at which a new model is tried.
_TRIED_ROWS = 200
_MORE_WITNESSES = 4
# As a share of the range. Linear algebra can differ in its last digits with the place of an array in memory.
_ROUNDING = 1e-12
# Workers take a second or two to start, so they pay only for fits that take longer than this together.
_WORTH_WORKERS_SECONDS = 5
_watch_once = cache(watch)
# A new process takes a second to start, so each estimator is tried in one only once for a set of columns.
_repeated_apart: set[tuple[str, str]] = set()


class PartError(FitError, ValueError):
    """The estimator failed on one part. scikit-learn expects a ValueError."""


@frozen(eq=False)
class Ensemble:
    members: list[Member]
    constant_parts: int
    repeatable: bool
    untried: str | None
    made_unseeded: bool
    fitted_steps: tuple[str, ...]


@frozen(eq=False)
class _Fitted:
    member: Member
    # At some of the part's own rows, or at the points that were asked for.
    answers: Numbers
    warnings: frozenset[tuple[type[Warning], str]] = frozenset()

    def is_constant(self, bounds: tuple[float, float]) -> bool:
        clipped = np.clip(self.answers, *bounds)
        return bool((clipped == clipped[:1]).all())


def fit_ensemble(
    estimator: Estimator,
    task: LearningTask,
    table: WholeTable,
    parts: Sequence[Index],
    seed: int,
    n_jobs: int | str | None,
) -> Ensemble:
    base = Base(estimator, table)
    seeds = [drawn_from(seed, f"model {place}") % process.SEED_LIMIT for place in range(len(parts))]
    witness = next((place for place, rows in enumerate(parts) if _targets_vary(table.y[rows])), 0)
    # At rows that it has not seen, since a model may repeat its own rows' targets whatever its seed.
    # From all over the table, which may be sorted.
    tried = np.random.default_rng(0).permutation(len(table.y))[:_TRIED_ROWS]
    points = container_of(table.x.take(tried), "X")
    blends = between_rows(points)

    def witness_answers() -> Numbers:
        fit = _fit(base, task, table.part(parts[witness]), seeds[witness], points)
        # A model owes no answer at points that are no real rows.
        with suppress(PartError), process.session(), warnings.catch_warnings(action="ignore"):
            if blends is not None and len(fit.answers):
                return np.concatenate([fit.answers, _answers(task, fit.member, blends)])
        return fit.answers

    started = perf_counter()
    before = witness_answers()
    if n_jobs == "auto":
        n_jobs = -1 if (perf_counter() - started) * len(parts) > _WORTH_WORKERS_SECONDS else 1
    fit_part = delayed(partial(_fit_in_any_process, os.getpid(), base, task))
    # Otherwise joblib writes large parts to files, which a kill would leave behind.
    parallel = Parallel(n_jobs, max_nbytes=None)
    fitted = parallel(fit_part(table.part(rows), seeds[at]) for at, rows in enumerate(parts))
    after = witness_answers()

    for (category, text), count in Counter(each for fit in fitted for each in fit.warnings).items():
        warnings.warn(f"{text} (in {count:,} of {len(parts):,} parts)", category, stacklevel=3)
    tolerance = _ROUNDING * (task.bounds[1] - task.bounds[0])

    def agree(first: Numbers, second: Numbers) -> bool:
        return first.shape == second.shape and bool(np.abs(first - second).max(initial=0) <= tolerance)

    repeatable = agree(before, after)
    if repeatable:
        # A model may have a generator that moves on, or lie in a file that later ones have overwritten.
        with process.session(), warnings.catch_warnings(action="ignore"):
            repeatable = all(
                agree(fit.answers, _answers(task, fit.member, _first_rows(table.part(rows).coded_here())))
                for fit, rows in zip(fitted, parts, strict=True)
                if len(fit.answers)
            )
    if repeatable and not base.is_sealed:
        # Only some parts may hold a row that needs a draw, as where a missing cell is filled.
        others = [at for at in range(len(parts)) if at != witness][:_MORE_WITNESSES]
        repeatable = all(
            agree(fitted[at].answers, _fit(base, task, table.part(parts[at]), seeds[at]).answers)
            for at in others
        )
    trial = base.digest, repr((table.x.names, table.x.dtypes()))
    untried = None
    if repeatable and not base.is_sealed and len(before) and trial not in _repeated_apart:
        rows, own_seed, began = parts[witness], seeds[witness], base.files.began
        try:
            repeatable = not differs_in_a_new_process(estimator, table, rows, tried, own_seed, began)
        except Error as error:
            untried = str(error).partition("\n")[0]
        if repeatable and untried is None:
            _repeated_apart.add(trial)
    return Ensemble(
        [fit.member for fit in fitted],
        constant_parts=sum(fit.is_constant(task.bounds) for fit in fitted),
        repeatable=repeatable,
        untried=untried,
        made_unseeded=not base.is_sealed and draws_unseeded_when_made(estimator),
        fitted_steps=base.fitted_steps,
    )


def average(members: Sequence[Member], task: LearningTask, scale: TickScale, points: Container) -> Numbers:
    with process.session():
        total = reduce(np.add, (task.ticks(_answers(task, member, points), scale) for member in members))
    return scale.predictions(total)


def _fit_in_any_process(caller: int, base: Base, task: LearningTask, part: Part, seed: int) -> _Fitted:
    parent = multiprocessing.parent_process()
    if parent is not None and parent.pid == caller:
        # joblib's workers would outlive a caller that is killed, or has been already.
        _watch_once(os.getpid(), caller)
    return _fit(base, task, part, seed)


def _fit(base: Base, task: LearningTask, part: Part, seed: int, points: Container | None = None) -> _Fitted:
    """A model that is kept is tried at its own rows alone, since even `predict` may remember what it sees."""
    if not _targets_vary(part.y):
        return _Fitted(Member(task.fixed_answer(part.y)), np.zeros((0, 1)))
    part, rows = part.coded_here(), len(part.y)
    if points is None:
        points = _first_rows(part)
    with (
        process.exclusive,
        process.session(),
        warnings.catch_warnings(record=True) as caught,
        _blamed(f"could not be fitted to a part of {counted(rows, 'row')}"),
        base.watched(),
    ):
        member = base.fit(part, seed, task.labels(part.y))
        answers = _answers(task, member, points)
    return _Fitted(member, answers, frozenset((each.category, str(each.message)) for each in caught))


def _first_rows(part: Part) -> Container:
    return container_of(container_of(part.X, "X").take(np.arange(min(len(part.y), _TRIED_ROWS))), "X")


def _answers(task: LearningTask, member: Member, points: Container) -> Numbers:
    with _blamed("could not predict from one of the parts"):
        return task.answers(member, points)


@contextmanager
def _blamed(what: str) -> Iterator[None]:
    """Nothing stands in for a model that fails, since that would hide a fault behind a stable constant."""
    try:
        yield
    except PartError:
        raise
    except FitError as error:
        raise PartError(f"The estimator {what}. {error}") from error
    except (Exception, SystemExit) as error:
        raise PartError(
            f"The estimator {what}. {explain(error)}\nIf it needs more rows, raise epsilon for larger parts."
        ) from error


def _targets_vary(y: np.ndarray) -> bool:
    return bool((y != y[:1]).any())
