"""One run as the built-ins see it. Every round is paid for and started here."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from bbdsl.algorithms.outputs import Predictions
from bbdsl.checker import program as ir
from bbdsl.checker.evaluator import Meter, located
from bbdsl.diagnostics import Span
from bbdsl.errors import EvaluationError, FitError
from bbdsl.prelude.host import RoundValue
from bbdsl.prelude.lists import check_length, show
from bbdsl.rows import OWN_SEED, Changed, Rows
from bbdsl.runtime.answers import FirstAnswers
from bbdsl.runtime.asked_again import LatestCalls
from bbdsl.runtime.fits import Backend, Failures, Fit, Used
from bbdsl.runtime.ledger import End, Ledger
from bbdsl.runtime.monitor import Monitor
from bbdsl.runtime.pairs import Compared, PairCheck, Side
from bbdsl.runtime.predictions import APART, LARGEST_EPSILON, Real, as_reals, different_widths, failed_reals
from bbdsl.runtime.randomness import int_seed, own_int_seed, permutation, stream
from bbdsl.runtime.reads import ModelValue, Reads
from bbdsl.runtime.recorder import Recorder

# Two batches go through different sums, so one point's answers may differ by this much.
_OF_EPSILON, _OF_A_VALUE = 1e-3, 1e-5


class RunHost:
    """Without `details`, nothing is recorded but totals, and no monitor watches."""

    def __init__(
        self,
        program: ir.Program,
        backend: Backend,
        seed: int,
        failures_move: bool = False,
        progress: Callable[[Used], None] | None = None,
        details: bool = True,
    ) -> None:
        self.program, self.backend, self.seed = program, backend, seed
        self.progress, self.details = progress, details
        self.ledger = ledger = Ledger(program.resources, *backend.sizes, seed)
        self.claim = claim = program.claim
        self.meter = Meter()
        self.random = stream(seed, "body")
        self.failures = Failures(failures_move)
        self.reads = reads = Reads(backend, self.failures)
        self.labels, self.column, self.text_column = reads.labels, reads.column, reads.text_column
        self._epsilon = min(claim.epsilon, LARGEST_EPSILON)
        self._groups = cache(lambda: reads.groups() if claim.change.needs_groups else None)
        self._unlisted: list[int] | None = None
        # The first round that was the user's own model on the whole holdout.
        self.shipped: Fit | None = None
        names = [declared.variable.name for declared in program.evidence]
        self.recorder = Recorder(names, backend.learner if details else None)
        self._pairs = PairCheck(claim, ledger.labeled, ledger.unlabeled, self._groups, self._moved)
        self.monitor = Monitor(self._pairs, ledger.labeled + ledger.unlabeled, names)
        self.answers = FirstAnswers(self._differ, self._pairs.is_the_tables_model)
        # Whether a failure may have counted as a move at points that had no part in it.
        self.failure_spread = False
        self.predict_calls = LatestCalls()
        # Set where the interpreter runs ahead: settles everything before the present statement.
        self.catch_up: Callable[[], None] = lambda: None

    def start(self, span: Span, data: Rows, xi: float, points: Rows) -> Fit:
        own_seeds = xi == OWN_SEED and not self.claim.scope.draws_rows
        if not (own_seeds or 0 <= xi <= 1):
            raise located(EvaluationError(f"A seed must be from 0 to 1, not {show(xi)}."), span)
        number = self.ledger.charge(len(data), len(points))
        self.meter.steps = 0
        self.monitor.tosses.discard(xi)
        seed = own_int_seed(self.seed) if own_seeds else int_seed(xi)
        fit = Fit(number, span, data, xi, seed, points, own_seeds=own_seeds)
        if own_seeds and self.shipped is None and self.ledger.is_whole_table(data, points):
            self.shipped, fit.keep_model = fit, self.details
        self.backend.submit(fit)
        return fit

    def settle(self, fit: Fit, used: Used | None = None) -> None:
        """Takes in a finished round. Rounds are settled in the order of their numbers."""
        result = fit.result
        if isinstance(result, FitError):
            # With no model to speak of, there is nothing for a failure to have moved from.
            if fit is self.shipped:
                Failures(moved=False).permit(fit, result)
            self.failures.add(fit, result)
        elif isinstance(result, BaseException):
            raise located(result, fit.span) if isinstance(result, EvaluationError) else result
        if fit is self.shipped:
            # The claim is about this model, even if the script reads only a later fit of it.
            self._answered(fit, _side(fit))
        if self.details:
            self.recorder.round(fit, _predictions(fit), self.backend.output, fit is self.shipped)
        if self.progress is not None:
            self.progress(used or self.ledger.used())

    def take(self, pool: str, count: int) -> Rows:
        if count:
            self.meter.steps = 0
        return self.ledger.pools[pool].take(count)

    def whole_pool(self, pool: str) -> Rows:
        return self.ledger.pools[pool].whole()

    def table(self) -> Rows:
        return self.ledger.table

    def holdout(self) -> Rows:
        return self.ledger.holdout

    def fresh_change(self, full: RoundValue) -> Changed:
        claim = self.claim
        return self._changed(full, claim.change.draw(claim.extent, self._groups(), self.random), listed=False)

    def next_change(self, full: RoundValue) -> Changed:
        change, extent = self.claim.change, self.claim.extent
        if change.count(extent) == np.inf:
            raise EvaluationError(f"The change `{change}` has too many forms to list. Use `fresh_change`.")
        if self._unlisted is None:
            # In random order, so that a census that stops early has seen a fair sample.
            self._unlisted = self.permutation(int(change.count(extent))).tolist()
        if not self._unlisted:
            raise End("data")
        return self._changed(full, change.numbered(extent, self._groups(), self._unlisted.pop()), listed=True)

    def _changed(self, full: RoundValue, kept: NDArray[np.int64], listed: bool) -> Changed:
        if len(full.data) != self.claim.n:
            raise EvaluationError(
                f"A change is made to a round on n = {self.claim.n:,} rows, not on {len(full.data):,}."
            )
        self.meter.spend(1 + len(kept) // 1000)
        changed = Changed(full.data[kept], self.uniform() if self.claim.change.reseeds else full.seed)
        if self.details:
            self._pairs.drew_change(changed.data, listed)
        return changed

    def uniform(self) -> float:
        drawn = self.random.random_sample()
        if self.details:
            self._pairs.drew_seed(drawn)
            self.monitor.tosses.add(drawn)
        return drawn

    def coin(self, chance: float) -> bool:
        self.monitor.tossed()
        return self.uniform() < chance

    def permutation(self, size: int, count: int | None = None) -> NDArray[np.int64]:
        return permutation(self.random, size, size if count is None else count)

    def integers(self, below: int, count: int) -> NDArray[np.int64]:
        return self.random.randint(below, size=count, dtype=np.int64)

    def predictions(self, fitted: Fit) -> list[Real]:
        self.catch_up()
        return self._reals(fitted, _side(fitted))

    def predict(self, model: ModelValue, points: Rows) -> list[Real]:
        self.catch_up()
        found = self.reads.predict(model, points)
        if model.fit is None:
            assert found is not None
            return as_reals(found, self.backend.output == "labels")
        fit = model.fit
        if found is not None:
            self.predict_calls.add(fit, points, found)
        return self._reals(fit, Side(fit.number, fit.span.line, fit.data, fit.seed, points, found))

    def _reals(self, fit: Fit, side: Side) -> list[Real]:
        side = self._answered(fit, side)
        if self.details:
            self.monitor.read(side)
        if side.predictions is None:
            return failed_reals(fit, len(side.points))
        return as_reals(side.predictions, self.backend.output == "labels")

    def unstable(self, first: Fit, second: Fit) -> float:
        apart = self._compare(first, second, whole=True)
        return int(np.count_nonzero(apart > self._epsilon)) / len(apart)

    def distances(self, first: Fit, second: Fit) -> list[float]:
        check_length(len(first.points))
        return np.minimum(self._compare(first, second, whole=False), APART).tolist()

    def _compare(self, first: Fit, second: Fit, whole: bool) -> Predictions:
        self.catch_up()
        if not len(first.points) or not len(second.points):
            raise EvaluationError(
                "Two rounds can be compared only if they have at least one evaluation point."
            )
        if not first.points.same_points(second.points):
            raise EvaluationError("Two rounds can be compared only at the same points, in the same order.")
        one, other = self._answered(first, _side(first)), self._answered(second, _side(second))
        apart = self._distances(one, other)
        if self.details:
            is_pair = self.monitor.compared(Compared(one, other, apart > self._epsilon, whole))
            self.recorder.comparison(first, second, apart, is_pair)
        return apart

    def _distances(self, first: Side, second: Side) -> Predictions:
        measure = self.claim.measure
        if first.predictions is None or second.predictions is None:
            return np.full(measure.count(len(first.points)), np.inf)
        if first.predictions.shape != second.predictions.shape:
            raise different_widths()
        return measure.distances(first.predictions, second.predictions, self.backend.output)

    def _answered(self, fit: Fit, side: Side) -> Side:
        """The side as the script may see it."""
        if side.predictions is None and not self._is_asked_as_claimed(fit, side.points):
            self.failure_spread = True
        return self.answers.as_first_given(fit, side) if self.details else side

    def _is_asked_as_claimed(self, fit: Fit, points: Rows) -> bool:
        """Whether the model was asked only at one point or, for a table, only at the holdout."""
        claimed = 1 if self.claim.scope.draws_rows else self.ledger.unlabeled
        return len(points) == claimed and (points is fit.points or not len(fit.points))

    def _differ(self, first: Predictions, second: Predictions) -> bool:
        if self.backend.output == "labels":
            tolerance = 0.0
        elif self.claim.measure.is_difference:
            tolerance = _OF_EPSILON * self._epsilon
        else:
            tolerance = _OF_A_VALUE * float(np.abs(first).max())
        return bool((np.abs(first - second) > tolerance).any())

    def _moved(self, first: Side, second: Side) -> NDArray[np.bool_]:
        return self._distances(first, second) > self._epsilon

    def model(self, fitted: Fit) -> ModelValue:
        self.catch_up()
        return self.reads.model_of(fitted)

    def attribute(self, model: ModelValue, name: str) -> list[float]:
        return self.reads.attribute(model, name)


def _predictions(fit: Fit) -> Predictions | None:
    return fit.result if isinstance(fit.result, np.ndarray) else None


def _side(fit: Fit) -> Side:
    return Side(fit.number, fit.span.line, fit.data, fit.seed, fit.points, _predictions(fit))
