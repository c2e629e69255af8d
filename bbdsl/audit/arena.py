"""Runs a script against an adversary, through the interpreter and with no monitor."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bbdsl import limits
from bbdsl.algorithms.kinds import Model, OutsideKind
from bbdsl.algorithms.learner import Learner
from bbdsl.audit import standalone
from bbdsl.audit.adversary import OWN_SEED, Adversary
from bbdsl.checker.program import Program
from bbdsl.data.containers import ArrayContainer
from bbdsl.data.dataset import Dataset
from bbdsl.errors import FitError, RequestError, RunError
from bbdsl.proof.prove import Cost
from bbdsl.rows import Rows
from bbdsl.runtime.externs import Externs, check_supplied
from bbdsl.runtime.fits import Backend, Fit, Outcome, Question, T
from bbdsl.runtime.host import RunHost
from bbdsl.runtime.randomness import own_int_seed
from bbdsl.runtime.session import interpret

# Work is counted in rounds. These are what a run's other parts cost in that unit, roughly.
_WORK_A_RUN = 15
_CELLS_DRAWN_A_ROUND = 400
_ROWS_FITTED_A_ROUND = 2_000
_ROWS_READ_A_ROUND = 100
_ROWS_MADE_A_ROUND = 5
_WORK_TO_MAKE_ROWS = 5
# A refit of a table is drawn, and then recognised by the adversary, row by row.
_TABLE_ROUND, _TABLE_ROWS_A_ROUND = 4.0, 2_000
# A larger pool is drawn only as far as the analysis says that a run can read it.
_SMALL_POOL = 1_000


class _Rows(NamedTuple):
    """One run's rows, as they were generated and as the interpreter reads them."""

    X: np.ndarray
    y: np.ndarray
    dataset: Dataset


class Arena:
    """What all the contests of one audit share."""

    def __init__(
        self, program: Program, cost: Cost, externs: Externs | None, seed: int, longest_run: float
    ) -> None:
        self.program, self.externs, self.seed, self.longest_run = program, externs or {}, seed, longest_run
        check_supplied(program.externs, self.externs)
        resources = program.resources
        self.labeled, self.unlabeled = resources.labeled, resources.unlabeled
        if program.claim.scope.draws_rows:
            self.labeled = int(min(self.labeled, max(_SMALL_POOL, cost.labeled)))
            self.unlabeled = int(min(self.unlabeled, max(_SMALL_POOL, cost.unlabeled)))
            # Transparent predictions and externs are not rounds, but take time too.
            self.work_a_round = 1.5 if resources.models == "transparent" or program.externs else 1.0
        else:
            self.work_a_round = _TABLE_ROUND + (self.labeled + self.unlabeled) / _TABLE_ROWS_A_ROUND
        if self.labeled + self.unlabeled > limits.ROWS_LENGTH:
            raise _too_large(f"can read more than {limits.ROWS_LENGTH:,} rows")


class Contest(OutsideKind):
    """One adversary's runs so far. It is also the algorithm, which lets it count every fit."""

    def __init__(self, arena: Arena, adversary: Adversary, key: tuple[int, ...]) -> None:
        self.adversary, self._arena = adversary, arena
        self.name = self.identity = adversary.name
        self._fit, self._generate = adversary.fit.build(), adversary.data.build()
        self._rng = np.random.default_rng(np.random.SeedSequence(arena.seed, spawn_key=key))
        self._own_seed: int | None = None
        self.runs = self.certified = self.failed = self.rounds = 0
        self.work = self._most_work = 0.0
        self.failure: RunError | None = None
        # It is told the rows and the seed of each fit.
        self.watch: Callable[[Rows, int], None] | None = None

    @property
    def rate(self) -> float:
        return self.certified / max(1, self.runs)

    def play(self) -> bool:
        """One run. A run that ends in an error certifies nothing, as it would for a user."""
        arena, program = self._arena, self._arena.program
        self._most_work = self.work + arena.longest_run
        self.work += _WORK_A_RUN
        rows = self._fresh_rows() if program.claim.scope.draws_rows else self._fixed_table
        dataset, seed = rows.dataset, int(self._rng.integers(2**63))
        self._own_seed = own_int_seed(seed) if dataset.is_table else None
        backend = _Shortcut(self, rows, program.resources.models == "transparent")
        try:
            decision = interpret(RunHost(program, backend, seed, details=False), arena.externs).decision
        except RunError as error:
            if self.work > self._most_work:
                raise _too_large(f"takes more than {arena.longest_run:,.0f} rounds' work") from None
            decision, self.failed, self.failure = False, self.failed + 1, self.failure or error
        self.runs += 1
        self.certified += decision
        return decision

    def fit(self, X: np.ndarray, y: np.ndarray, rows: Rows, seed: int) -> Model:
        self.rounds += 1
        self.work += self._arena.work_a_round + len(X) / _ROWS_FITTED_A_ROUND
        if rows.ys is not None:
            self.work += _WORK_TO_MAKE_ROWS + len(X) / _ROWS_MADE_A_ROUND
        if self.work > self._most_work:
            raise FitError("The run is too long.")
        if seed == self._own_seed:
            seed = OWN_SEED
        if self.watch is not None:
            self.watch(rows, seed)
        return Model(self._fit(X, y, seed), seed, rows)

    def predict(self, model: Model, X: np.ndarray, probabilities: bool) -> np.ndarray:
        return model.fitted(X)

    def _fresh_rows(self) -> _Rows:
        labeled, unlabeled = self._arena.labeled, self._arena.unlabeled
        X, y = self._generate(self._rng, labeled + unlabeled)
        self.work += X.size * len(X.dtype.names or [None]) / _CELLS_DRAWN_A_ROUND
        # These rows are independent, so the checks of `Dataset.of` would only take time.
        extra = ArrayContainer(X[labeled:]) if unlabeled else None
        dataset = Dataset(ArrayContainer(X[:labeled]), ArrayContainer(y[:labeled]), extra)
        if dataset.has_text_target:
            # The list of labels decides which number each one reads as.
            dataset.check_spaces(math.inf, self._arena.program.resources.y_space)
        return _Rows(X, y, dataset)

    @cached_property
    def _fixed_table(self) -> _Rows:
        n, groups = self._arena.labeled, self._arena.program.claim.groups
        X, y = self._generate(self._rng, n + self._arena.unlabeled)
        codes = standalone.evenly(n, groups) if groups else None
        return _Rows(X, y, Dataset.of_table(X[:n], y[:n], X[n:], groups=codes, seed=0))


class _Shortcut(Backend):
    """Hands plain rows straight to the adversary, which needs none of the care that users' code gets."""

    def __init__(self, contest: Contest, rows: _Rows, keep_models: bool) -> None:
        super().__init__(Learner(contest, rows.dataset, "values"), keep_models)
        self._contest, self._X, self._y = contest, rows.X, rows.y

    def ask(self, question: Question, answer: Callable[[], T]) -> T:
        """Charges for the rows that the script reads."""
        rows = sum(len(part) for part in question if isinstance(part, Rows))
        self._contest.work += 1 + rows / _ROWS_READ_A_ROUND
        return answer()

    def submit(self, fit: Fit) -> None:
        data, points = fit.data, fit.points
        if self.keep_models or data.xs is not None or data.ys is not None or points.xs is not None:
            super().submit(fit)
            return
        X, y = self._X.take(data.index, 0), self._y.take(data.index, 0)
        model = self._contest.fit(X, y, data, fit.int_seed)
        self.finish(fit, Outcome(model.fitted(self._X.take(points.index, 0))))


def _too_large(what: str) -> RequestError:
    return RequestError(
        f"One run of this script {what}, and an audit needs many runs. Audit it with a smaller n or fewer "
        "trials (--set NAME=VALUE, or with_values in Python): a flaw seldom depends on them."
    )
