"""A certificate with no script to write."""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction
from numbers import Integral
from typing import Unpack

from attrs import frozen

from bbdsl.api.admission import refuse_arguments
from bbdsl.api.claiming import (
    ChangeOptions,
    checked_flag,
    claim_values,
    measure_of,
    refuse_claim_in,
    scope_for,
)
from bbdsl.api.options import Algorithm, RunOptions, refuse_unknown
from bbdsl.api.request import Request
from bbdsl.api.results import Result
from bbdsl.api.running import as_in_journal, run
from bbdsl.api.test import Test, load
from bbdsl.claims.changes import Extent
from bbdsl.claims.measures import Measure
from bbdsl.claims.scope import Scope
from bbdsl.foreign import Table

_SCRIPTS = {Scope.TABLE: "std:table", Scope.POPULATION: "std:betting"}


def certify(
    algorithm: Algorithm,
    X: Table,
    y: Table,
    n: int | None = None,
    epsilon: float | None = None,
    delta: float = 0.1,
    alpha: float = 0.05,
    seed: int | None = None,
    jobs: int | str | None = None,
    *,
    drop: float | None = None,
    change: str = "drop",
    relative: bool = False,
    threshold: float | None = None,
    top_k: int | None = None,
    unlabeled: Table = None,
    stop_early: bool = True,
    values: Mapping[str, object] | None = None,
    **options: Unpack[RunOptions],
) -> Result:
    """Tests whether a change to the training rows seldom moves a prediction by more than `epsilon`.

    With no `n`, the claim is about this table's model: all its rows, in their order, with the user's
    seeds, asked at a `holdout`. With `n`, it is about n fresh rows from the same population. Without
    `epsilon`, it finds the smallest that it can certify.

    The change is to drop one row, unless `drop`, `groups` or `change` names another. A prediction has
    moved when it differs by more than `epsilon`, unless `relative`, `threshold` or `top_k` says otherwise.
    With `stop_early=False` the result has bounds on δ* and ε. `values` sets other header values.
    """
    refuse_unknown(options, RunOptions, certify)
    changes = ChangeOptions(change, drop, has_groups=options.get("groups") is not None)
    measure = measure_of(epsilon, relative, threshold, top_k)
    question = Question(n, epsilon, delta, alpha, changes, measure, stop_early, values or {})
    return question.ask(Request.of(scope_for(n), algorithm, X, y, unlabeled, seed, jobs, options))


@frozen
class Question:
    """What `certify` is asked, apart from the algorithm and the table."""

    n: int | None
    epsilon: float | None
    delta: float
    alpha: float | Fraction
    changes: ChangeOptions
    measure: Measure
    stop_early: bool
    values: Mapping[str, object]

    def __attrs_post_init__(self) -> None:
        refuse_claim_in(self.values)
        checked_flag("stop_early", self.stop_early)

    def ask(self, request: Request) -> Result:
        return run(self.test_for(request), request, False, self._has_epsilon(request), self._seeks(request))

    def test_for(self, request: Request) -> Test:
        """The standard script with this question's values. Raises for a value that it cannot take."""
        dataset, scope = request.dataset, scope_for(self.n)
        given: dict[str, object] = {"n": self.n, "delta": self.delta, "alpha": self.alpha}
        given |= {"epsilon": 0 if self.epsilon is None else self.epsilon, "stop_early": self.stop_early}
        given |= self.values
        if self._seeks(request):
            given["stop_early"] = False
        if scope.draws_rows and request.learner.output == "vector":
            given.setdefault("probes", 1)
        test = as_in_journal(load(_SCRIPTS[scope]), request).with_values(given).with_values(request.counts)
        refuse_arguments(test)
        if isinstance(rows := test.checked.values.get("n"), Integral):
            extent = Extent(scope, int(rows), dataset.groups)
            change = self.changes.for_rows(extent.rows)
            test = test.with_values(claim_values(change, self.measure, extent, dataset.unlabeled))
        return test

    def _has_epsilon(self, request: Request) -> bool:
        learner = request.learner
        return self.measure.has_epsilon and not (learner.output == "labels" and learner.output_is_settled)

    def _seeks(self, request: Request) -> bool:
        return self.epsilon is None and self._has_epsilon(request)
