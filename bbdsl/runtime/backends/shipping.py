"""Packs what crosses between processes: the learner once, then rounds, results and models."""

from __future__ import annotations

import io
import pickle
import sys
import threading
import traceback
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import TYPE_CHECKING, Any

import cloudpickle
from attrs import frozen
from cloudpickle.cloudpickle import list_registry_pickle_by_value

from bbdsl.algorithms.failures import explain
from bbdsl.algorithms.user_code import is_installed
from bbdsl.errors import AlgorithmError, RunError
from bbdsl.rows import Rows
from bbdsl.runtime.backends.excerpts import Excerpt, is_large, stand_ins
from bbdsl.runtime.fits import Fit, Outcome, perform

if TYPE_CHECKING:
    from bbdsl.algorithms.kinds import Model
    from bbdsl.algorithms.learner import Learner

# A round's number, training rows, seed and evaluation points.
Task = tuple[int, Rows, int, Rows, bool, bool]
# cloudpickle has one list, for the whole process, of the modules that it sends by value.
_registry = threading.Lock()


@frozen
class Job:
    """All that a worker needs for the rounds of one run."""

    learner: Learner
    keep_models: bool
    sklearn_settings: dict[str, Any] | None

    @classmethod
    def of(cls, learner: Learner, keep_models: bool) -> Job:
        sklearn = sys.modules.get("sklearn")
        return cls(learner, keep_models, sklearn.get_config() if sklearn else None)

    def task(self, fit: Fit) -> Task:
        dataset, data, points = self.learner.dataset, fit.data, fit.points
        if is_large(dataset):
            data, points = Excerpt.of(dataset, data, True), Excerpt.of(dataset, points, False)
        return fit.number, data, fit.int_seed, points, self.keep_models or fit.keep_model, fit.own_seeds

    def pack(self) -> bytes:
        replaced = stand_ins(self.learner) if is_large(self.learner.dataset) else {}

        class Packer(cloudpickle.Pickler):
            def reducer_override(self, value: Any) -> Any:
                return replaced.get(id(value)) or super().reducer_override(value)

        def packed() -> bytes:
            Packer(file := io.BytesIO()).dump(self)
            return file.getvalue()

        # Where a module holds a lock or a connection, workers import it for themselves.
        with suppress(Exception), _by_value(user_modules()):
            return packed()
        try:
            return packed()
        except Exception as error:
            raise AlgorithmError(
                f"{self.learner.name} cannot be sent to a worker process: {explain(error)} "
                "Run it with one job and no time-out."
            ) from error

    @contextmanager
    def session(self) -> Iterator[None]:
        settings: AbstractContextManager[Any] = nullcontext()
        # Loading the job has imported scikit-learn if the algorithm refers to it.
        if self.sklearn_settings is not None and (sklearn := sys.modules.get("sklearn")):
            settings = sklearn.config_context(**self.sklearn_settings)
        with settings, self.learner.session():
            yield

    def perform(self, task: Task, sent: bool = True) -> Outcome:
        """With `sent`, the outcome is one that can go to another process."""
        result, model, seconds = perform(self.learner, *task[1:])
        if sent and isinstance(result, Exception) and result.__cause__ is not None:
            result.add_note("In the worker:\n" + "".join(traceback.format_exception(result.__cause__)))
        if sent and model is not None:
            model = PackedModel.of(self.learner, model)
        return result, model, seconds


@frozen
class PackedModel:
    """A model with its learner, since the two may share objects, but without the table."""

    packed: bytes
    problem: str = ""

    @classmethod
    def of(cls, learner: Learner, model: Model) -> PackedModel:
        places = {id(part): place for place, part in enumerate(_table_parts(learner))}

        class Packer(cloudpickle.Pickler):
            def persistent_id(self, value: Any) -> int | None:
                return places.get(id(value))

        file = io.BytesIO()
        try:
            Packer(file).dump((learner, model))
        except Exception as error:
            return cls(b"", explain(error))
        return cls(file.getvalue())

    def unpack(self, learner: Learner) -> tuple[Learner, Model]:
        class Unpacker(pickle.Unpickler):
            def persistent_load(self, place: int) -> Any:
                return _table_parts(learner)[place]

        problem = self.problem
        if not problem:
            try:
                return Unpacker(io.BytesIO(self.packed)).load()
            except Exception as error:
                problem = explain(error)
        raise RunError(f"The script reads a model that a worker cannot send back: {problem} Use one job.")


def _table_parts(learner: Learner) -> list[Any]:
    dataset = learner.dataset
    return [dataset, dataset.x, dataset.y, dataset.x.data, dataset.y.data, *dataset.target_columns]


def user_modules() -> list[str]:
    """The loaded modules that are the user's own files, and so may change from one run to the next."""
    return [
        name
        for name, module in list(sys.modules.items())
        if type(module) is type(sys)
        and vars(module).get("__name__") == name != "__main__"
        and str(vars(module).get("__file__")).endswith(".py")
        and not is_installed(name)
    ]


@contextmanager
def _by_value(names: Iterable[str]) -> Iterator[None]:
    """Workers then run the code and the settings that this process holds, whatever is on their disks."""
    with _registry:
        added = [sys.modules[name] for name in set(names) - list_registry_pickle_by_value()]
        for module in added:
            cloudpickle.register_pickle_by_value(module)
        try:
            yield
        finally:
            for module in added:
                cloudpickle.unregister_pickle_by_value(module)
