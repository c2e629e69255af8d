"""What every kind of algorithm gives the learner."""

from __future__ import annotations

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from attrs import define, field, frozen
from numpy.typing import NDArray

from bbdsl.algorithms.copying.snapshot import Copy
from bbdsl.algorithms.files.file_watch import FileWatch
from bbdsl.algorithms.files.run_files import FileUse
from bbdsl.algorithms.process import NO_DRAWS, Draws
from bbdsl.data.containers.base import Kept
from bbdsl.errors import AlgorithmError
from bbdsl.foreign import Estimator, Table
from bbdsl.rows import Rows

# Gives a vector of a fitted model, such as its coefficients, to compare in place of predictions.
VectorOutput = Callable[[Any], Any]
# Changes an estimator just before it is fitted.
Adjustment = Callable[[Any], None]


@define(eq=False)
class Model:
    """One fit. `fitted` is the estimator, or whatever the user's function returned."""

    fitted: Estimator
    seed: int
    rows: Rows
    own_seeds: bool = False
    # What this fit's predictions are: "values", "probabilities", "labels" or "vector".
    output: str = ""
    # Those of the fit, and of its predictions so far.
    warnings: list[str] = field(factory=list)
    # The copy of the user's code that it was fitted with, and that copy's VectorOutput.
    code: Copy | None = None
    vector: VectorOutput | None = None
    watch: FileWatch | None = None
    draws: Draws = NO_DRAWS
    # Those of the entries of its predictions, where it gives them names.
    names: list[str] = field(factory=list)

    @property
    def files(self) -> FileUse | None:
        return None if self.watch is None else self.watch.use


@frozen
class Experiment:
    """How the fit of a check differs from that of a round."""

    adjustments: Sequence[Adjustment] = ()
    # The rows whose labels it gets, in place of its own.
    labeled_as: Rows | None = None
    # What its rows and points keep of the things that would tell of other rows.
    kept: Kept | None = None
    # Changes the fit's copy of the user's objects.
    change_copy: Callable[[object], None] | None = None
    # Whether the user's own classes keep their `n_jobs`, and joblib counts more than one core.
    keeps_threads: bool = False


AS_A_ROUND = Experiment()


@define(eq=False)
class Training:
    """All that one fit is given."""

    X: Table
    y: Table
    weights: NDArray[np.float64] | None
    rows: Rows
    seed: int
    own_seeds: bool
    experiment: Experiment


@frozen
class Traits:
    """What the checks need to know of an estimator as the user gave it."""

    is_a_factory: bool = False
    # Some part says so, by scikit-learn's convention.
    was_fitted: bool = False
    # Some part holds more than plain settings where a newly made one holds nothing.
    is_filled: bool = False
    # It is made anew from its parameters.
    is_remade: bool = False
    # It was fitted, and some part of it is copied whole.
    may_keep_a_fit: bool = False
    # With one job, a part of it could change the rows that the next one gets.
    may_share_changed_rows: bool = False


class Kind(ABC):
    name: str
    traits = Traits()
    seeds: tuple[str, ...] = ("seed",)
    # Whether a point's category that the training rows lack should be a missing cell.
    unseen_as_missing = False
    # Where a program may keep files.
    folders: tuple[str, ...] = ()
    # The places, such as "{seed}", that a program's arguments lack.
    not_given: tuple[str, ...] = ()
    # Such as "n_jobs=8", for each that a class of the user's had.
    thread_counts: tuple[str, ...] = ()

    @abstractmethod
    def predict(self, model: Model, X: Table, probabilities: bool) -> Table: ...

    def outputs(self) -> tuple[str, ...] | None:
        """The outputs on offer, the default first; None where only a fit can tell."""
        return None

    def output_of(self, fitted: Estimator) -> str | None:
        """The default output of what one fit made, if that tells."""
        return None

    def owner(self, fitted: Estimator) -> Estimator:
        """The object that holds the fitted attributes."""
        return fitted

    def as_given(self, fitted: Estimator) -> Estimator:
        return fitted

    def parameters(self) -> dict[str, str]:
        return {}


class OutsideKind(Kind):
    """An algorithm that leaves nothing in this process, so it is not copied and needs no seeding."""

    # Everything that decides what a fit does.
    identity: Any

    @abstractmethod
    def fit(self, X: Table, y: Table, rows: Rows, seed: int) -> Model: ...


class PythonKind(Kind):
    """The user's Python code, which only ever runs as a copy."""

    # What the learner takes a snapshot of.
    source: Any
    # False if it holds a function, which may look at a whole batch of points even if it is a library's.
    only_estimators = False
    # The user's own model, if it is fitted already.
    shipped: Estimator = None

    @abstractmethod
    def fit(self, source: Any, training: Training) -> Estimator:
        """Fits a copy of `source`."""

    def frozen_parts(self, held: list[str]) -> list[str]:
        """The parts that are fitted before any fit. `held` names the fitted estimators in the snapshot."""
        return held

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"source": None, "shipped": None}


OUTPUTS = ("auto", "probabilities", "labels", "values")
EXPECTED = (
    "An algorithm is an estimator with `fit` and `predict`, a class or function that makes one, a function "
    "fit(X, y, seed) that returns a function predict(X), or a bbdsl.Command."
)
_LONGEST_VALUE = 200


def parameters(function: Any) -> dict[str, inspect.Parameter]:
    try:
        return dict(inspect.signature(function).parameters)
    except (TypeError, ValueError):
        return {}


def refuse_groups_parameter(fit: object, name: str) -> None:
    if "groups" in parameters(fit):
        raise AlgorithmError(
            f"{name} takes `groups`, but would be fitted without them: the groups that you give only say "
            "which rows to drop. Let it read them from a column of X, and remove that parameter."
        )


def name_of(source: object) -> str:
    source = getattr(source, "func", source)
    return str(getattr(source, "__name__", type(source).__name__))


def shown(value: object) -> str:
    """A parameter's value for a report: short, and without a memory address."""
    if inspect.isroutine(value) or inspect.isclass(value) or hasattr(value, "get_params"):
        return name_of(value)
    text = " ".join(repr(value).split())
    if " at 0x" in text:
        return type(value).__name__
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}…"
