"""Where the user wants the fits to run, and the back end for that."""

from __future__ import annotations

import math
import numbers
import sys
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING, cast

from attrs import frozen

from bbdsl import limits
from bbdsl.algorithms import process
from bbdsl.errors import RequestError
from bbdsl.runtime.fits import Backend

if TYPE_CHECKING:
    from distributed import Client

    from bbdsl.algorithms.learner import Learner


@frozen
class Places:
    jobs: int | str
    executor: Executor | None
    scheduler: str | None
    timeout: float | None

    def __attrs_post_init__(self) -> None:
        jobs, timeout = self.jobs, self.timeout
        is_count = isinstance(jobs, numbers.Integral) and 1 <= int(jobs) <= limits.JOBS
        if not (is_count or jobs in ("auto", -1)):
            allowed = f'"auto", -1 (every core) or from 1 to {limits.JOBS:,}'
            raise RequestError(f"jobs must be {allowed}, not {jobs!r}.")
        if timeout is not None and not (isinstance(timeout, int | float) and 0 < timeout < math.inf):
            raise RequestError(f"The time-out must be a positive number of seconds, not {timeout!r}.")
        if self.executor is not None and self.scheduler is not None:
            raise RequestError("Give an executor or a scheduler, not both.")
        if self.executor is not None and not callable(getattr(self.executor, "submit", None)):
            raise RequestError(f"The executor is a {type(self.executor).__name__}, which has no `submit`.")
        if self.scheduler is not None and find_spec("distributed") is None:
            raise RequestError("A Dask cluster needs the dask extra: pip install distributed")

    @property
    def _may_stay_here(self) -> bool:
        elsewhere = (self.executor, self.scheduler, self.timeout)
        return self.jobs in (1, "auto") and all(given is None for given in elsewhere)

    @contextmanager
    def open(self, learner: Learner, keep_models: bool) -> Iterator[Backend]:
        if learner.handles and not self._may_stay_here:
            raise RequestError(
                f"{learner.name} uses a {learner.handles[0]} that cannot go to another process. Make it "
                "inside the fit, or use one job and no time-out."
            )
        with ExitStack() as stack:
            executor: Executor | Client | None = self.executor
            if self.scheduler is not None:
                from bbdsl.runtime.backends.cluster import connected

                executor = stack.enter_context(connected(self.scheduler))
            if executor is None:
                backend = self._on_this_machine(learner, keep_models)
            else:
                backend = self._on_executor(learner, keep_models, executor)
            with learner.session(), backend:
                yield backend

    def _on_executor(self, learner: Learner, keep_models: bool, executor: Executor | Client) -> Backend:
        workers = None if self.jobs in ("auto", -1, 1) else int(self.jobs)
        if "distributed" in sys.modules:
            from bbdsl.runtime.backends.cluster import DASK_EXECUTORS, Cluster

            if isinstance(executor, DASK_EXECUTORS):
                return Cluster(learner, keep_models, executor, workers, self.timeout)
        from bbdsl.runtime.backends.executors import Executors

        # An executor has no public way to tell its size.
        workers = workers or process.session.cores()
        return Executors(learner, keep_models, cast("Executor", executor), workers, self.timeout)

    def _on_this_machine(self, learner: Learner, keep_models: bool) -> Backend:
        if self.jobs == 1 and self.timeout is None:
            return Backend(learner, keep_models)
        from bbdsl.runtime.backends.automatic import Automatic, Growing
        from bbdsl.runtime.backends.processes import Processes

        workers = process.session.cores() if self.jobs in ("auto", -1) else int(self.jobs)
        if self.jobs != "auto":
            return Processes(learner, keep_models, workers, self.timeout)
        if self.timeout is not None:
            # Only a fit in another process can be ended.
            return Growing(learner, keep_models, workers, self.timeout)
        # A model may not survive the way back from a worker, which a default must not risk.
        if workers == 1 or keep_models or learner.handles:
            return Backend(learner, keep_models)
        return Automatic(learner, keep_models, workers)
