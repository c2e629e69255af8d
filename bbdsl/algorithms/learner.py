"""The user's algorithm on the user's table: the only way in which a run fits or predicts."""

from __future__ import annotations

import copy
import importlib.util
import pickle
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from attrs import evolve

from bbdsl.algorithms import installed, outputs, process
from bbdsl.algorithms.answers import Answers
from bbdsl.algorithms.command import Command, CommandKind
from bbdsl.algorithms.copying.identity import Survey, fingerprint
from bbdsl.algorithms.copying.snapshot import Copy, Snapshot, with_originals
from bbdsl.algorithms.estimators.kind import EstimatorKind, is_factory
from bbdsl.algorithms.estimators.parts import holds_a_fit, is_estimator
from bbdsl.algorithms.estimators.unlisted import Unlisted, Wiped
from bbdsl.algorithms.failures import explain
from bbdsl.algorithms.files.file_watch import FileWatch
from bbdsl.algorithms.files.redirecting import substituted
from bbdsl.algorithms.files.run_files import RunFiles
from bbdsl.algorithms.functions import FunctionKind, refuse_misplaced_seed
from bbdsl.algorithms.kinds import (
    AS_A_ROUND,
    EXPECTED,
    OUTPUTS,
    Experiment,
    Model,
    OutsideKind,
    PythonKind,
    Training,
    VectorOutput,
    name_of,
    refuse_groups_parameter,
)
from bbdsl.algorithms.outputs import Predictions
from bbdsl.algorithms.reach import Reach
from bbdsl.algorithms.strictness import Strictness
from bbdsl.data.containers.base import Kept
from bbdsl.data.dataset import Dataset
from bbdsl.errors import AlgorithmError, Error, FitError
from bbdsl.rows import Rows

T = TypeVar("T")
_DISTRIBUTIONS = {"sklearn": "scikit-learn", "imblearn": "imbalanced-learn"}
# The global generators get other seeds than the algorithm's own, and others to predict than to fit.
_FOR_FITTING, _FOR_PREDICTING = 0x5BD1E995, 0x2545F491
_LONGEST_WARNING = 500
# These are seeded or set before a fit, so its own import would come too late.
_LOADED_FIRST = ("torch", "joblib")
_NOTHING = nullcontext()


class Learner:
    """It pickles with its snapshot, so that a worker fits the same copies as the calling process."""

    def __init__(self, kind: OutsideKind | PythonKind, dataset: Dataset, output: str | VectorOutput) -> None:
        self._kind, self.dataset = kind, dataset
        self.name, self.seeds, self.parameters = kind.name, list(kind.seeds), kind.parameters()
        self._answers = Answers(kind, dataset, "vector" if callable(output) else output)
        # How many of this process's rounds gave each warning.
        self.warnings: Counter[str] = Counter()
        self.environment = process.session.environment()
        self.callers_generators = process.Generators.now()
        # Whether some round drew numbers that, outside bbdsl, a seed set beforehand would decide.
        self.follows_callers_seed = False
        self._has_callers_generators = False
        self._largest_batch = sys.maxsize
        self.frozen_parts: list[str] = []
        # Whether nothing can pass between fits, or between the points of a batch, whatever is done here.
        self.is_sealed = False
        self.holds_network = self.holds_trained_network = False
        self.traits = kind.traits
        # A difference between predictions that is far too small to matter to the claim.
        self.negligible = 0.0
        self.not_given, self.thread_counts = kind.not_given, kind.thread_counts
        self.is_program = isinstance(kind, CommandKind)
        self.files, self._strictness = RunFiles(), Strictness()
        self.reach = Reach(self.files, programs_folders=kind.folders)
        self._libraries = {"numpy"}
        self._loaded_first: list[str] = []
        if isinstance(kind, PythonKind):
            self._take_snapshot(kind, output if callable(output) else None)
        else:
            self._digest = fingerprint(kind.identity)

    def _take_snapshot(self, kind: PythonKind, vector: VectorOutput | None) -> None:
        with process.exclusive:
            self._snapshot = snapshot = Snapshot((kind.source, vector), table=self.dataset.x.data)
        self._digest, self.holds_network = snapshot.digest, snapshot.has_network
        self.holds_trained_network = snapshot.has_trained_network
        self._libraries |= snapshot.libraries - {"bbdsl", *sys.stdlib_module_names}
        held = [type(part).__name__ for part in snapshot.instances if holds_a_fit(part)]
        self.frozen_parts = kind.frozen_parts(list(dict.fromkeys(held)))
        self.is_sealed = (
            kind.only_estimators and not snapshot.has_own_code and self._libraries <= installed.KNOWN
        )
        if self.is_sealed:
            # LightGBM reads an ordered category as numbers, and these libraries learn no more from its list.
            self.dataset = self.dataset.keeping(Kept.SCALES)
        elif snapshot.has_own_code or not self._libraries <= installed.KNOWN:
            self.dataset.refuse_another_order()
        named = snapshot.libraries | snapshot.imported_libraries
        self.reach = Reach(self.files, named, snapshot.shares_a_global, snapshot.lacks)
        self._loaded_first = [name for name in _LOADED_FIRST if name in snapshot.imports]

    @classmethod
    def of(
        cls,
        algorithm: object,
        dataset: Dataset,
        output: str | VectorOutput = "auto",
        params: Mapping[str, object] | None = None,
    ) -> Learner:
        if not callable(output) and output not in OUTPUTS:
            raise AlgorithmError(
                f"The output {output!r} is not one of {', '.join(OUTPUTS)}, or a function of the model."
            )
        if isinstance(algorithm, Command) and output == "auto":
            output = algorithm.output
        try:
            return cls(_kind_of(algorithm, dataset, dict(params or {}), output), dataset, output)
        except Error:
            raise
        except (Exception, SystemExit) as error:
            raise AlgorithmError(f"The algorithm cannot be set up: {explain(error)}") from error

    def __getstate__(self) -> dict[str, object]:
        # The environment may hold secrets, and a worker may be on another machine.
        return vars(self) | {"environment": {}}

    def cut_off(self) -> Learner:
        """A twin for another process, in which nothing can be read from this one's shared memory."""
        twin = copy.copy(self)
        twin.environment = self.environment
        if isinstance(self._kind, PythonKind):
            twin._snapshot = self._snapshot.cut_off()
        return twin

    def session(self) -> AbstractContextManager[None]:
        """Around many fits: one thread for each, and the caller's own state put back after."""
        for name in self._loaded_first:
            if importlib.util.find_spec(name) is not None:
                importlib.import_module(name)
        return process.session()

    @property
    def output(self) -> str:
        """What is compared: "values", "probabilities", "labels" or "vector"."""
        return self._answers.output

    @property
    def output_is_settled(self) -> bool:
        return self._answers.is_settled

    def settle_output(self, output: str) -> None:
        self._answers.settle(output)

    def check_names(self, names: list[str]) -> None:
        self._answers.check_names(names)

    @property
    def handles(self) -> list[str]:
        """The kinds of object that it uses and that only this process has."""
        return self._snapshot.handle_names() if isinstance(self._kind, PythonKind) else []

    @property
    def is_connected(self) -> bool:
        """Whether it holds a file, or perhaps a connection, that is open in every process which fits it."""
        is_python = isinstance(self._kind, PythonKind)
        return is_python and (self.reach.shares_a_global or self._snapshot.holds_an_open_file)

    @property
    def can_be_forked(self) -> bool:
        """Whether it is Python code, with nothing that a fork would share with this process."""
        return isinstance(self._kind, PythonKind) and not self._snapshot.reaches_outside

    def keeping(self, kept: Kept) -> Learner:
        """A twin for a check, whose rows keep this of the whole table."""
        twin = copy.copy(self)
        twin.dataset = self.dataset.keeping(kept)
        return twin

    def from_callers_generators(self) -> Learner:
        """A twin for a check, whose fits find the global generators as the run did."""
        twin = copy.copy(self)
        twin._has_callers_generators = True
        return twin

    def in_batches(self, points: int) -> Learner:
        """A twin for a check, which asks at no more than this many points at once."""
        twin = copy.copy(self)
        twin._largest_batch = points
        return twin

    @property
    def may_choose_its_seed(self) -> bool:
        return isinstance(self._kind, FunctionKind) and self._kind.may_choose_its_seed

    def given_no_seed(self) -> Learner:
        """A twin for a check, whose function is called without a seed."""
        assert isinstance(self._kind, FunctionKind)
        twin = copy.copy(self)
        twin._kind = self._kind.given_no_seed()
        return twin

    def may_look_rows_up(self, code: Copy | None = None) -> bool:
        """Whether its code holds or reads something in which it could look up the labels of an index.

        A copy that has been fitted may hold more than a new one.
        """
        with process.exclusive:
            code = code or self._snapshot.load()
        return bool(self.files.use.inputs) or Survey(code.value).most_items >= self.dataset.labeled

    def uncopied(self) -> AbstractContextManager[None]:
        return self._snapshot.uncopied()

    @property
    def classes(self) -> int:
        """Those of its probabilities. 0 for a function, which may make classes of its own from one target."""
        targets = self.dataset.target_columns
        if self.output != "probabilities" or (isinstance(self._kind, FunctionKind) and len(targets) == 1):
            return 0
        return sum(len(target.classes) for target in targets)

    @property
    def keeps_classes(self) -> bool:
        """Whether its probabilities are surely of the table's classes. The user's code may make others."""
        return bool(self.classes) and (not isinstance(self._kind, EstimatorKind) or self._kind.keeps_classes)

    def check_shared_arrays(self) -> None:
        """They are read-only, but not to torch, `ufunc.at` and other compiled code."""
        if isinstance(self._kind, PythonKind) and not self._snapshot.arrays_are_intact():
            raise FitError(
                f"A fit of {self.name} changed a large array that lies outside it, which all fits share. "
                "Make the array inside the fit, or copy it there."
            )

    def check_loads(self) -> None:
        """Raises if this process lacks something that a copy of the algorithm needs."""
        if isinstance(self._kind, PythonKind):
            with process.exclusive:
                self._snapshot.load()

    def fit(
        self, rows: Rows, seed: int, own_seeds: bool = False, experiment: Experiment = AS_A_ROUND
    ) -> Model:
        """With `own_seeds`, seed parameters stay as the user set them, and `seed` seeds all else."""
        labeled_as = experiment.labeled_as
        X, y, kind = self.dataset.features(rows), self.dataset.targets(labeled_as or rows), self._kind
        if labeled_as is not None and hasattr(y, "iloc"):
            # Otherwise pandas would pair each label with its own row again.
            y.index = self.dataset.targets(rows).index
        try:
            if isinstance(kind, PythonKind):
                weights = self.dataset.weights(rows)
                model = self._fit_copy(kind, Training(X, y, weights, rows, seed, own_seeds, experiment))
            else:
                if experiment.keeps_threads:
                    process.show_two_cores()
                model = kind.fit(X, y, rows, seed)
            model.output = self._answers.output_of(model)
        except (FitError, KeyboardInterrupt):
            raise
        except BaseException as error:
            raise FitError(f"{self.name} failed to fit {len(rows):,} rows: {explain(error, X)}") from error
        self.settle_output(model.output)
        return model

    def _fit_copy(self, kind: PythonKind, training: Training) -> Model:
        seed, own_seeds = training.seed, training.own_seeds
        model = Model(
            None, seed, training.rows, own_seeds, watch=None if self.is_sealed else FileWatch(self.files)
        )
        with process.exclusive:
            process.session.before_fit()
            model.code = self._snapshot.load()
            source, model.vector = model.code.value
            if training.experiment.change_copy is not None:
                training.experiment.change_copy(model.code.value)
            if training.experiment.keeps_threads:
                process.show_two_cores()
            if not own_seeds:
                model.code.reseed(seed)

            def fit() -> object:
                if self._has_callers_generators:
                    self.callers_generators.restore()
                return kind.fit(source, training)

            global_seed = seed if own_seeds else seed ^ _FOR_FITTING
            model.fitted = self._call(model, global_seed, fit)
            model.draws = process.draws_since(global_seed)
        return model

    def _call(self, model: Model, global_seed: int, action: Callable[[], T]) -> T:
        """Runs the user's code, within the copy that belongs to this model."""
        if model.code is None:
            return action()
        with (
            process.exclusive,
            model.code,
            model.watch or _NOTHING,
            substituted(self.files.substitutes) if self.files.substitutes else _NOTHING,
            warnings.catch_warnings(record=True) as said,
            self._strictness.apply(),
        ):
            process.seed_globals(global_seed, model.draws)
            result = action()
        if model.watch is not None and model.code.imported_anew:
            model.watch.use.imported_anew |= model.code.imported_anew
            self.files.use.add(model.watch.use)
        for warning in said:
            text = f"{warning.category.__name__}: {' '.join(str(warning.message).split())[:_LONGEST_WARNING]}"
            if text not in model.warnings:
                model.warnings.append(text)
                self.warnings[text] += 1
        return result

    def predict(self, model: Model, points: Rows) -> Predictions:
        if not len(points):
            return np.zeros(0)
        if len(points) > (most := self._largest_batch):
            return np.concatenate(
                [self.predict(model, points[at : at + most]) for at in range(0, len(points), most)]
            )
        try:
            return self._predict(model, points, self._kind.unseen_as_missing)
        except FitError:
            if self.dataset.x.has_categories and model.code is not None and not self._kind.unseen_as_missing:
                # Much code needs the very list of categories that it was fitted with.
                with suppress(FitError):
                    return self._predict(model, points, True)
            raise

    def _predict(self, model: Model, points: Rows, unseen_as_missing: bool) -> Predictions:
        count = len(points)
        X = self.dataset.features(points, model.rows, unseen_as_missing) if model.vector is None else None
        try:
            predictions = self._call(
                model, model.seed ^ _FOR_PREDICTING, lambda: self._answers.read(model, X, count)
            )
        except (FitError, KeyboardInterrupt):
            raise
        except BaseException as error:
            raise FitError(f"{self.name} failed to predict: {explain(error)}") from error
        self._answers.check_width(predictions.shape[1:])
        return predictions

    def lost_settings(self, model: Model) -> list[Unlisted | Wiped]:
        """The attributes of the user's estimator that neither its remaking nor this fit gave it."""
        if not isinstance(kind := self._kind, EstimatorKind):
            return []
        with process.exclusive, model.code or _NOTHING:
            return [lost for lost in kind.unlisted if lost.may_be_a_setting(kind.owner(model.fitted))]

    def starting_model(self, rows: Rows) -> Model | None:
        """A copy of the user's own estimator as each fit finds it. None for a function or a program."""
        if not isinstance(kind := self._kind, EstimatorKind):
            return None
        with process.exclusive:
            code = self._snapshot.load()
        source, vector = code.value
        with process.exclusive, code:
            estimator = kind.as_it_starts(source)
        return Model(estimator, 0, rows, code=code, vector=vector)

    def shipped_predictions(self, points: Rows) -> Predictions | None:
        """Those of the model that the user had fitted already. None if there is none, or if it cannot say."""
        kind = self._kind
        if not isinstance(kind, PythonKind) or kind.shipped is None:
            return None
        with suppress(Error), self.session():
            code = Snapshot((kind.shipped, self._snapshot.load().value[1]), of_a_model=True).load()
            fitted, vector = code.value
            everything = Rows(np.arange(self.dataset.labeled))
            counted = Counter(self.warnings)
            try:
                return self.predict(Model(fitted, 0, everything, code=code, vector=vector), points)
            finally:
                self.warnings = counted
        return None

    def as_given(self, model: Model) -> object:
        """The fitted model for the user to keep, made of the user's own classes wherever that is the same."""
        fitted = self._kind.as_given(model.fitted)
        if model.code is None or not self._snapshot.definitions:
            return fitted
        with process.exclusive:
            return with_originals(fitted, model.code, self._snapshot.definitions)

    def dump_model(self, model: Model) -> bytes:
        """With the copy of the user's code that it was fitted with, for another process."""
        with process.exclusive, model.code or _NOTHING:
            snapshot = Snapshot(evolve(model, code=None, watch=None), of_a_model=True)
            if snapshot.handles:
                raise AlgorithmError("It holds something that cannot be copied, such as a connection.")
            return pickle.dumps(snapshot, pickle.HIGHEST_PROTOCOL)

    def load_model(self, dumped: bytes) -> Model:
        code = pickle.loads(dumped).load()
        model: Model = code.value
        if isinstance(self._kind, PythonKind):
            model.code = code
        return model

    def attribute(self, model: Model, name: str) -> list[float]:
        """A fitted attribute as a flat list. A dotted name goes down into attributes and named steps."""
        value = self._kind.owner(model.fitted)
        try:
            for step in name.split("."):
                value = _member(value, step)
            return outputs.numbers(np.asarray(value).ravel()).tolist()
        except (Exception, SystemExit) as error:
            raise FitError(f"The model has no attribute {name!r} of numbers: {explain(error)}") from error

    def fingerprint(self) -> str:
        return self._fingerprint

    @cached_property
    def _fingerprint(self) -> str:
        sources = [installed.source_digest(package) for package in sorted(self._libraries)]
        output = "auto" if self._answers.is_guessed else self.output
        return fingerprint([self._digest, output, self.versions(), sources])

    def versions(self) -> dict[str, str]:
        """The version of each library that the algorithm is seen to use."""
        found = {name: installed.version(name) for name in sorted(self._libraries)}
        return {_DISTRIBUTIONS.get(name, name): version for name, version in found.items() if version}


def _kind_of(
    algorithm: object, dataset: Dataset, params: dict[str, object], output: str | VectorOutput
) -> OutsideKind | PythonKind:
    if isinstance(algorithm, Command):
        if params:
            raise AlgorithmError("A command takes no parameters. Put them among its arguments.")
        if dataset.has_weights:
            raise AlgorithmError("A command gets no sample weights. Make them a column of X for it to read.")
        if callable(output):
            raise AlgorithmError("A command keeps no model, so the output cannot be a function of one.")
        return CommandKind(algorithm, dataset, output)
    if not is_estimator(algorithm):
        if not callable(algorithm):
            raise AlgorithmError(f"The algorithm is a {type(algorithm).__name__}. {EXPECTED}")
        if not isinstance(algorithm, type):
            refuse_misplaced_seed(algorithm)
        if not is_factory(algorithm, params):
            if dataset.groups and "groups" not in params:
                refuse_groups_parameter(algorithm, name_of(algorithm))
            return FunctionKind(algorithm, params, dataset.has_weights, needs_predict=not callable(output))
    return EstimatorKind(algorithm, params, dataset, needs_predict=not callable(output))


def _member(value: Any, name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError("a script cannot read private attributes")
    steps = getattr(value, "named_steps", None)
    if steps is not None and not hasattr(value, name):
        return steps[name] if name in steps else _member(value[-1], name)
    if not hasattr(value, name) and hasattr(value, "best_estimator_"):
        return _member(value.best_estimator_, name)
    return getattr(value, name)
