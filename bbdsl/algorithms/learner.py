"""The user's algorithm on the user's table: the only way in which a run fits or predicts."""

from __future__ import annotations

import importlib.util
import sys
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from bbdsl.algorithms import outputs, process, user_code
from bbdsl.algorithms.command import Command, CommandKind
from bbdsl.algorithms.estimators import EstimatorKind, is_factory
from bbdsl.algorithms.failures import explain
from bbdsl.algorithms.functions import FunctionKind, refuse_misplaced_seed
from bbdsl.algorithms.identity import Survey, fingerprint
from bbdsl.algorithms.kinds import EXPECTED, OUTPUTS, Kind, Model
from bbdsl.algorithms.outputs import Predictions
from bbdsl.algorithms.parts import BOOSTERS, is_estimator, libraries
from bbdsl.data.dataset import Dataset
from bbdsl.errors import AlgorithmError, Error, EvaluationError, FitError
from bbdsl.rows import Rows

_DISTRIBUTIONS = {"sklearn": "scikit-learn"}
_UNGUARDED = nullcontext()


class Learner:
    def __init__(self, kind: Kind, dataset: Dataset, output: str) -> None:
        self._kind, self.dataset = kind, dataset
        self.name = kind.name
        self.seeds = list(kind.seeds)
        self.frozen_parts = list(kind.frozen_parts)
        self._guessed = output == "auto" and kind.outputs() is None
        self.output = _choose_output(kind, dataset, output)
        self._width: tuple[int, ...] | None = None
        self.parameters: dict[str, str] = {}
        self.warnings: Counter[str] = Counter()
        self.is_sealed = False
        self._vector: Callable[[Any], Any] | None = None
        # Taken now, since fits may change what the algorithm refers to.
        survey = Survey(kind.identity)
        self._digest = survey.digest
        self._versions = _versions(survey.libraries | {"numpy"})
        self._imports_torch = any("torch" in user_code.imports(function) for function in survey.functions)
        self._imports_torch = self._imports_torch and importlib.util.find_spec("torch") is not None
        # The user's functions that make a generator with no seed, so that equal fits can differ.
        self.unseeded = [f.__qualname__ for f in survey.functions if user_code.draws_unseeded(f)]

    @classmethod
    def of(
        cls,
        algorithm: Any,
        dataset: Dataset,
        output: str | Callable[[Any], Any] = "auto",
        params: Mapping[str, Any] | None = None,
    ) -> Learner:
        if callable(output):
            learner = cls.of(algorithm, dataset, "auto", params)
            learner.output, learner._vector = "vector", output
            return learner
        if output not in OUTPUTS:
            raise AlgorithmError(f"The output {output!r} is not one of {', '.join(OUTPUTS)}.")
        if isinstance(algorithm, Command) and output == "auto":
            output = algorithm.output
        try:
            return cls(_kind_of(algorithm, dataset, dict(params or {}), output), dataset, output)
        except Error:
            raise
        except (Exception, SystemExit) as error:
            raise AlgorithmError(f"The algorithm cannot be set up: {explain(error)}") from error

    def session(self) -> AbstractContextManager[None]:
        """Around many fits: one thread for each, and the caller's global generators put back after."""
        return process.session()

    def shipped_predictions(self, points: Rows) -> Predictions | None:
        return None

    def as_given(self, model: Model) -> object:
        return model.fitted

    def fit(self, rows: Rows, seed: int, own_seeds: bool = False) -> Model:
        X, y = self.dataset.features(rows), self.dataset.targets(rows)
        kind = self._kind
        try:
            if not kind.in_process:
                return kind.fit(X, y, rows, seed)
            with process.exclusive:
                if self._imports_torch:
                    # torch can be seeded only once it is loaded, so the fit's own import comes too late.
                    importlib.import_module("torch")
                if process.session.modules != len(sys.modules):
                    process.session.limit_threads()
                process.seed_globals(seed ^ 0x5BD1E995, kind.only_numpy)
                return kind.fit(X, y, rows, seed)
        except (FitError, KeyboardInterrupt):
            raise
        except BaseException as error:
            raise FitError(f"{self.name} failed to fit {len(rows):,} rows: {explain(error)}") from error

    def predict(self, model: Model, points: Rows) -> Predictions:
        count = len(points)
        if not count:
            return np.zeros(0)
        if self._vector is not None:
            return np.tile(outputs.numbers(np.ravel(self._vector(model.fitted))), (count, 1))
        X = self.dataset.features(points)
        kind = self._kind
        try:
            with process.exclusive if kind.in_process else _UNGUARDED:
                if kind.in_process:
                    process.seed_globals(model.seed ^ 0x2545F491, kind.only_numpy)
                raw = kind.predict(model, X, self.output == "probabilities")
                predictions = self._convert(raw, model, count)
        except (FitError, KeyboardInterrupt):
            raise
        except BaseException as error:
            raise FitError(f"{self.name} failed to predict: {explain(error)}") from error
        if predictions.shape[1:] != self._width:
            self._check_width(predictions.shape[1:])
        return predictions

    def _convert(self, raw: Any, model: Model, count: int) -> Predictions:
        targets = self.dataset.target_columns
        if self.output == "probabilities":
            return self._probabilities(raw, model, count)
        array = outputs.as_array(raw, count)
        if self.output == "values":
            return outputs.numbers(array)
        if self._guessed and not outputs.holds_text(array):
            raise FitError(
                f"The target holds text, but {self.name} predicted numbers. Say what they are with "
                '--output probabilities, values or labels (output="..." in Python).'
            )
        return outputs.labels(array, targets)

    def _probabilities(self, raw: Any, model: Model, count: int) -> Predictions:
        targets = self.dataset.target_columns
        owner = self._kind.owner(model)
        classes = getattr(owner, "classes_", None) if model.recoded is None else model.recoded
        if classes is None:
            array = outputs.numbers(outputs.as_array(raw, count))
            if len(targets) > 1:
                return array
            classes = np.unique(self.dataset.y.column(self.dataset.targets(model.rows), 0))
            # One probability a point, or a column for every class, needs no aligning.
            if np.ndim(raw) < 2 or np.shape(raw)[1] != len(classes):
                return array
        elif len(targets) == 1 and (model.recoded is not None or libraries(owner) & BOOSTERS):
            # With a fixed `num_class`, the classes that the fit saw come first.
            raw = raw[:, : len(classes)] if len(classes) > 1 else np.ones(count)
        return outputs.probabilities(raw, classes, targets, count)

    def _check_width(self, width: tuple[int, ...]) -> None:
        if self._width is not None:
            now, before = (shape[0] if shape else 1 for shape in (width, self._width))
            raise FitError(
                f"{self.name} gave {now} numbers a point in this fit and {before} in another. If they are "
                "probabilities of the classes in its training rows, use --output probabilities "
                '(output="probabilities" in Python), which aligns them by class.'
            )
        self._width = width

    def attribute(self, model: Model, name: str) -> list[float]:
        """A fitted attribute as a flat list. A dotted name goes down into attributes and named steps."""
        value = self._kind.owner(model)
        try:
            for step in name.split("."):
                value = _member(value, step)
            return outputs.numbers(np.asarray(value).ravel()).tolist()
        except (Exception, SystemExit) as error:
            raise FitError(f"The model has no attribute {name!r} of numbers: {explain(error)}") from error

    def baseline_loss(
        self, train: Rows, points: Rows, predictions: Predictions
    ) -> tuple[float, float] | None:
        """The summed loss of these predictions and of the best constant; None without labels to judge by.

        The loss is squared error for values and probabilities, and the number of mistakes for labels.
        """
        if not len(train) or not len(points):
            return None
        try:
            seen, truth = self.dataset.label_matrix(train), self.dataset.label_matrix(points)
        except EvaluationError:
            return None
        return outputs.losses(self.output, self.dataset, seen, truth, np.asarray(predictions))

    def fingerprint(self) -> str:
        return fingerprint([self._digest, self.output, self._versions])

    def versions(self) -> dict[str, str]:
        """The version of each library that the algorithm is seen to use."""
        return dict(self._versions)


def _versions(packages: set[str]) -> dict[str, str]:
    names = sorted(packages - {"bbdsl", *sys.stdlib_module_names})
    found = {name: getattr(sys.modules.get(name), "__version__", None) for name in names}
    return {_DISTRIBUTIONS.get(name, name): str(version) for name, version in found.items() if version}


def _kind_of(algorithm: Any, dataset: Dataset, params: dict[str, Any], output: str) -> Kind:
    if isinstance(algorithm, Command):
        if params:
            raise AlgorithmError("A command takes no parameters. Put them among its arguments.")
        return CommandKind(algorithm, dataset, output)
    if is_estimator(algorithm):
        return EstimatorKind(algorithm, params, dataset)
    if not callable(algorithm):
        raise AlgorithmError(f"The algorithm is a {type(algorithm).__name__}. {EXPECTED}")
    if not isinstance(algorithm, type):
        refuse_misplaced_seed(algorithm)
    if not is_factory(algorithm, params):
        return FunctionKind(algorithm, params, dataset)
    with process.exclusive, process.session():
        process.seed_globals(0)
        return EstimatorKind(algorithm, params, dataset)


def _choose_output(kind: Kind, dataset: Dataset, output: str) -> str:
    offered = kind.outputs()
    text = any(column.text for column in dataset.target_columns)
    if offered is None:
        if output == "auto" and kind.names_probabilities:
            return "probabilities"
        return output if output != "auto" else "labels" if text else "values"
    if text and offered[0] == "values":
        raise AlgorithmError(f"{kind.name} is a regressor, but the target holds text. Use a classifier.")
    if output == "probabilities" and output not in offered:
        raise AlgorithmError(f"{kind.name} has no predict_proba. Choose the output {offered[0]!r}.")
    if output == "values" and text:
        raise AlgorithmError(f"The target holds text, which has no values. Choose the output {offered[0]!r}.")
    return offered[0] if output == "auto" else output


def _member(value: Any, name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError("a script cannot read private attributes")
    steps = getattr(value, "named_steps", None)
    if steps is not None and not hasattr(value, name):
        return steps[name] if name in steps else _member(value[-1], name)
    if not hasattr(value, name) and hasattr(value, "best_estimator_"):
        return _member(value.best_estimator_, name)
    return getattr(value, name)
