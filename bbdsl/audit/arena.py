"""Runs a script against an adversary: through the interpreter, on fresh rows each time."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from bbdsl import limits
from bbdsl.algorithms.kinds import Kind, Model
from bbdsl.algorithms.learner import Learner
from bbdsl.audit.adversary import Adversary
from bbdsl.checker.program import Program
from bbdsl.data.containers import ArrayContainer, Container
from bbdsl.data.dataset import Dataset
from bbdsl.errors import FitError, RequestError, RunError
from bbdsl.planning.analysis import Cost
from bbdsl.rows import Rows
from bbdsl.runtime.externs import Externs
from bbdsl.runtime.run import run_program

# Work is counted in rounds. These are what a run's other parts cost in that unit, roughly.
_WORK_A_RUN = 15
_ROWS_DRAWN_A_ROUND = 400
_ROWS_FITTED_A_ROUND = 2_000
_ROWS_READ_A_ROUND = 100
_ROWS_MADE_A_ROUND = 5
_WORK_TO_MAKE_ROWS = 5
# A larger pool is drawn only as far as the analysis says that a run can read it.
_SMALL_POOL = 1_000


class Contest(Kind):
    """One adversary's runs so far. It is also the algorithm, which lets it count every fit."""

    # It draws nothing from the global generators, so they need no seeding.
    in_process = False

    def __init__(self, arena: Arena, adversary: Adversary, key: tuple[int, ...]) -> None:
        self.adversary, self._arena = adversary, arena
        self.name = self.identity = adversary.name
        self._fit, self._population = adversary.algorithm(), adversary.population()
        self._rng = np.random.default_rng(np.random.SeedSequence(arena.seed, spawn_key=key))
        self.runs = self.certified = self.failed = self.rounds = 0
        self.work = self._most_work = 0.0
        self.failure: RunError | None = None
        # Where it is a set, the seeds of the fits are added to it.
        self.seeds_seen: set[int] | None = None

    def fit(self, X: Any, y: Any, rows: Rows, seed: int) -> Model:
        self.rounds += 1
        self.work += self._arena.work_a_round + len(X) / _ROWS_FITTED_A_ROUND
        if rows.ys is not None:
            self.work += _WORK_TO_MAKE_ROWS + len(X) / _ROWS_MADE_A_ROUND
        if self.work > self._most_work:
            raise FitError("The run is too long.")
        if self.seeds_seen is not None:
            self.seeds_seen.add(seed)
        return Model(self._fit(X, y, seed), seed, rows)

    def predict(self, model: Model, X: Any, probabilities: bool) -> Any:
        return model.fitted(X)

    def play(self) -> bool:
        """One run. A run that ends in an error certifies nothing, as it would for a user."""
        arena, rng = self._arena, self._rng
        labeled, unlabeled = arena.sizes
        self._most_work = self.work + arena.longest_run
        self.work += _WORK_A_RUN + (labeled + unlabeled) * len(self.adversary.x.rare) / _ROWS_DRAWN_A_ROUND
        X, y = self._population(rng, labeled + unlabeled)
        # These rows are independent, so the checks of `Dataset.of` would only take time.
        extra = ArrayContainer(X[labeled:]) if unlabeled else None
        dataset = _MeteredDataset(self, ArrayContainer(X[:labeled]), ArrayContainer(y[:labeled]), extra)
        if dataset.target_columns[0].text:
            # The list of labels decides which number each one reads as.
            dataset.check_spaces(math.inf, arena.program.resources.y_space)
        learner, seed = Learner(self, dataset, "values"), int(rng.integers(2**63))
        try:
            decision = run_program(
                arena.program, dataset, learner, seed=seed, externs=arena.externs, details=False
            ).decision
        except RunError as error:
            if self.work > self._most_work:
                raise _too_large(f"takes more than {arena.longest_run:,.0f} rounds' work") from None
            decision, self.failed, self.failure = False, self.failed + 1, self.failure or error
        self.runs += 1
        self.certified += decision
        return decision

    @property
    def rate(self) -> float:
        return self.certified / max(1, self.runs)


class _MeteredDataset(Dataset):
    """Charges a contest for the cells that the script reads."""

    def __init__(self, contest: Contest, x: Container, y: Container, extra: Container | None) -> None:
        super().__init__(x, y, extra)
        self._contest = contest

    def label_numbers(self, rows: Rows) -> list[float]:
        self._contest.work += 1 + len(rows) / _ROWS_READ_A_ROUND
        return super().label_numbers(rows)

    def _cells(self, rows: Rows, name: str | int) -> Any:
        self._contest.work += 1 + len(rows) / _ROWS_READ_A_ROUND
        return super()._cells(rows, name)


class Arena:
    def __init__(
        self, program: Program, cost: Cost, externs: Externs | None, seed: int, longest_run: float
    ) -> None:
        self.program, self.externs, self.seed, self.longest_run = program, externs, seed, longest_run
        # Transparent predictions and externs are not rounds, but take time too.
        self.work_a_round = 1.5 if program.resources.models == "transparent" or program.externs else 1.0
        declared = (program.resources.labeled, program.resources.unlabeled)
        self.sizes = [
            int(min(rows, max(_SMALL_POOL, most)))
            for rows, most in zip(declared, (cost.labeled, cost.unlabeled), strict=True)
        ]
        if sum(self.sizes) > limits.ROWS_LENGTH:
            raise _too_large(f"can read more than {limits.ROWS_LENGTH:,} rows")


def _too_large(what: str) -> RequestError:
    return RequestError(
        f"One run of this script {what}, and an audit needs many runs. Audit it with a smaller n or fewer "
        "trials (--set NAME=VALUE, or with_values in Python): a flaw seldom depends on their size."
    )
