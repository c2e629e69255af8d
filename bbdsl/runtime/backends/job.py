"""What crosses between processes: the learner with its table once, then rounds and their outcomes."""

from __future__ import annotations

import io
import pickle
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import cloudpickle
import numpy as np
from attrs import frozen

from bbdsl.algorithms.failures import explain
from bbdsl.algorithms.library_settings import LibrarySettings
from bbdsl.errors import AlgorithmError
from bbdsl.rows import Rows
from bbdsl.runtime.backends.large_tables import carry, stand_ins, stays_here, with_carried_rows
from bbdsl.runtime.fits import Fit, Outcome, PackedModel, Task

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from bbdsl.algorithms.learner import Learner


@frozen
class Job:
    """All that a worker needs for the rounds of one run."""

    learner: Learner
    keep_models: bool
    settings: LibrarySettings

    @classmethod
    def of(cls, learner: Learner, keep_models: bool) -> Job:
        return cls(learner, keep_models, LibrarySettings.now())

    def task(self, fit: Fit) -> Task:
        dataset, task = self.learner.dataset, fit.task(self.keep_models)
        if stays_here(dataset):
            return task._replace(carried=carry(dataset, task))
        if dataset.is_table:
            return task._replace(data=_compact(fit.data), points=_compact(fit.points))
        return task

    def pack(self, in_band: Callable[[pickle.PickleBuffer], bool] | None = None) -> bytes:
        """`in_band` is pickle's `buffer_callback`: it may take arrays out, to send them another way."""
        replaced = stand_ins(self.learner) if stays_here(self.learner.dataset) else {}

        class Packer(cloudpickle.Pickler):
            def reducer_override(self, value: Any) -> Any:
                if type(value) is np.ndarray and not value.flags.forc:
                    # Only a contiguous array can be taken out.
                    return np.ascontiguousarray(value).__reduce_ex__(5)
                return replaced.get(id(value)) or super().reducer_override(value)

        file = io.BytesIO()
        try:
            Packer(file, protocol=5, buffer_callback=in_band).dump(self)
        except Exception as error:
            raise AlgorithmError(f"The table cannot be sent to another process: {explain(error)}") from error
        return file.getvalue()

    @contextmanager
    def session(self) -> Iterator[None]:
        # By then, the libraries that the algorithm refers to are loaded.
        with self.learner.session(), self.settings.applied():
            yield

    def perform(self, task: Task) -> Outcome:
        """An outcome that can go to another process."""
        learner = self.learner if task.carried is None else with_carried_rows(self.learner, task.carried)
        outcome = task.perform(learner)
        error, model = outcome.result, outcome.model
        if isinstance(error, Exception) and error.__cause__ is not None:
            error.add_note("In the worker:\n" + "".join(traceback.format_exception(error.__cause__)))
        if model is None or isinstance(model, PackedModel):
            return outcome
        try:
            return outcome._replace(model=PackedModel(self.learner.dump_model(model)))
        except Exception as problem:
            return outcome._replace(model=PackedModel(explain(problem)))


class _RowsInStretches(Rows):
    """Pickled as stretches of consecutive positions: a table less one row is then four numbers."""

    def __reduce__(self) -> tuple[Any, ...]:
        starts = np.concatenate([[0], np.flatnonzero(np.diff(self.index) != 1) + 1])
        if 4 * len(starts) > len(self.index):
            return _widened, (self.index.astype(np.min_scalar_type(self.index.max())),)
        return _from_stretches, (self.index[starts] - starts, np.diff(starts, append=len(self.index)))


def _compact(rows: Rows) -> Rows:
    return _RowsInStretches(rows.index) if len(rows) and rows.xs is None and rows.ys is None else rows


def _widened(index: NDArray[np.integer]) -> Rows:
    return Rows(index.astype(np.int64))


def _from_stretches(offsets: NDArray[np.int64], lengths: NDArray[np.int64]) -> Rows:
    return Rows(np.repeat(offsets, lengths) + np.arange(lengths.sum()))
