"""The fields of rounds and evidence, and the functions that read fits."""

from __future__ import annotations

from collections.abc import Sequence
from operator import attrgetter
from typing import SupportsFloat

from bbdsl.prelude.builtin import Builtin, Effect, builtin
from bbdsl.prelude.host import Host, ModelHandle, RoundValue
from bbdsl.rows import Changed, Rows, TableFact
from bbdsl.stats.evidence import Exhaustive


@builtin("unstable", "Comparison", "(a: round, b: round) -> real", effect=Effect.INSPECTS)
def unstable(host: Host, a: RoundValue, b: RoundValue) -> float:
    """The share of the evaluation points that moved between two rounds, under the claim's measure.

    Give the full round first. By default a point has moved if some entry of its prediction differs by
    more than `epsilon`, or if its class label differs.
    """
    return host.unstable(a, b)


@builtin(
    "distances", "Comparison", "(a: round, b: round) -> list[real]", effect=Effect.INSPECTS, reserved=False
)
def distances(host: Host, a: RoundValue, b: RoundValue) -> list[float]:
    """How far each point moved under the claim's measure. `unstable` is the share of these above `epsilon`.

    A move that is only a yes or a no, such as a change of label, is a distance far above any `epsilon`.
    """
    return host.distances(a, b)


@builtin(
    ".predictions",
    "Fields",
    "(of: round) -> list[real]",
    effect=Effect.INSPECTS,
    reveals=(TableFact.PREDICTED_CLASSES,),
    gives_predictions=True,
)
def predictions(host: Host, of: RoundValue) -> Sequence[SupportsFloat]:
    """One number for each evaluation point. `abs(a - b)` of two is the `absolute` measure's distance."""
    return host.predictions(of)


@builtin(".data", "Fields", "(of: round) -> rows", "(of: change) -> rows")
def data(of: RoundValue | Changed) -> Rows:
    """The rows that the round trained on, or that the change leaves."""
    return of.data


@builtin(".seed", "Fields", "(of: round) -> real", "(of: change) -> real")
def seed(of: RoundValue | Changed) -> float:
    """The round's seed, or the one that the change gives the refit."""
    return of.seed


@builtin(".eval", "Fields", "(of: round) -> points")
def points(of: RoundValue) -> Rows:
    """The points at which the round was evaluated."""
    return of.points


@builtin(".model", "Fields", "(of: round) -> model", effect=Effect.INSPECTS)
def model(host: Host, of: RoundValue) -> ModelHandle:
    """The fitted model, where models are transparent."""
    return host.model(of)


@builtin(
    "predict",
    "Transparent models",
    "(model: model, at: points) -> list[real]",
    effect=Effect.INSPECTS,
    reveals=(TableFact.PREDICTED_CLASSES,),
    gives_predictions=True,
)
def predict(host: Host, model: ModelHandle, at: Rows) -> Sequence[SupportsFloat]:
    """The model's predictions, free of the evaluation budget."""
    return host.predict(model, at)


@builtin(
    "attribute",
    "Transparent models",
    "(model: model, name: string) -> list[real]",
    effect=Effect.INSPECTS,
    reveals=tuple(TableFact),
)
def attribute(host: Host, model: ModelHandle, name: str) -> list[float]:
    """A numeric attribute of the model, such as "coef_", as a flat list."""
    return host.attribute(model, name)


def _of_evidence(name: str, result: str, doc: str) -> Builtin:
    return builtin(f".{name}", "Fields", f"(of: evidence) -> {result}", doc=doc)(attrgetter(name))


rejects = _of_evidence("rejects", "bool", "Whether the evidence has ruled out δ* > δ. It never reverts.")
decided = _of_evidence("decided", "bool", "Whether no further observation can change `.rejects`.")
count = _of_evidence("count", "int", "The number of observations that it has taken in, at most its `trials`.")
total = _of_evidence("total", "real", "The sum of those observations.")
refutes = _of_evidence(
    "refutes",
    "bool",
    "For `betting`, `eager_betting` and `census`: whether a mean of δ or less has been ruled out.",
)
wealth = _of_evidence(
    "wealth",
    "real",
    "For the kinds that bet: the present wealth. It starts at 1, and the evidence rejects at 1 / level.",
)
log_wealth = _of_evidence("log_wealth", "real", "The logarithm of `.wealth`.")


@builtin(".case", "Fields", "(of: evidence) -> rows")
def case(of: Exhaustive) -> Rows:
    """`exhaustive` only: the synthetic training set whose pair is due. Shuffle it before fitting."""
    return Rows.made(*of.case)


@builtin(".points", "Fields", "(of: evidence) -> points")
def whole_space(of: Exhaustive) -> Rows:
    """`exhaustive` only: every value of `given.x_space`, as points."""
    return Rows.made(of.points)
