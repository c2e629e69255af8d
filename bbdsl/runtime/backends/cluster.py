"""The back end of `scheduler`, and of a Dask client given as the `executor`."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from time import monotonic

from distributed import Client, Event, KilledWorker, get_client
from distributed.cfexecutor import ClientExecutor

from bbdsl.algorithms.failures import explain
from bbdsl.algorithms.learner import Learner
from bbdsl.errors import FitError, RequestError, RunError
from bbdsl.runtime.backends.executors import Executors, Reply, forget_job, receive_job, run_batch
from bbdsl.runtime.fits import Fit, Outcome, Task

DASK_EXECUTORS = (Client, ClientExecutor)
CONNECT_SECONDS = 10.0
_NO_WORKERS = "The Dask cluster has no workers. Start some."
_NO_BUDGET = (
    "A Dask worker died, and the budget has no room to make up for the rounds that were lost with it."
)


class _WorkerDiedError(Exception):
    """A batch had been begun by a worker that is gone."""


def run_once(mark: str, token: str, packed: bytes | None, tasks: list[Task]) -> Reply:
    """Dask runs a task again when its worker dies, which would give the algorithm more than its budget."""
    begun = Event(mark)
    if begun.is_set():
        raise _WorkerDiedError
    begun.set()
    return run_batch(token, packed, tasks)


@contextmanager
def connected(address: str) -> Iterator[Client]:
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except Exception as error:
        raise RequestError(f"No Dask scheduler answers at {address}: {explain(error)}") from error
    with client:
        yield client


class Cluster(Executors):
    """The rounds that are lost with a worker are run once more, each by itself, as far as the budget allows.

    A client's bare executor does not lead back to the client, so less can be done with one.
    """

    def __init__(
        self,
        learner: Learner,
        keep_models: bool,
        cluster: Client | ClientExecutor,
        workers: int | None,
        timeout: float | None,
    ) -> None:
        self._dask = cluster if isinstance(cluster, Client) else None
        executor = cluster.get_executor(pure=False, retries=0) if isinstance(cluster, Client) else cluster
        found = _count_workers(cluster)
        super().__init__(learner, keep_models, executor, workers or found, timeout)
        self._marks: list[str] = []
        self._empty_since: float | None = None
        self._train = self._eval = 0

    def open(self) -> None:
        super().open()
        if self._dask is not None:
            # Unlike scattered data, this is never spilled to a worker's disk.
            self._dask.run(receive_job, self.token, self.packed, on_error="ignore")

    def submit(self, fit: Fit) -> None:
        if self._pay_for(fit):
            super().submit(fit)

    def fail(self, batch: list[Fit], cause: BaseException) -> None:
        if not isinstance(cause, _WorkerDiedError | KilledWorker):
            super().fail(batch, cause)
            return
        for fit in batch:
            if fit in self.lost:
                self.finish(
                    fit, Outcome(FitError(f"A Dask worker died twice as it ran {self.learner.name}."))
                )
            elif self._pay_for(fit):
                self.lost.add(fit)
                self.send([fit], None)

    def _pay_for(self, fit: Fit) -> bool:
        """The ledger has paid for each round once. One that does not fit in beside the lost ones fails."""
        train, points = self._train + len(fit.data), self._eval + len(fit.points)
        if train > self.most_train or points > self.most_eval:
            self.finish(fit, Outcome(FitError(_NO_BUDGET)))
            return False
        self._train, self._eval = train, points
        return True

    def start(self, packed: bytes | None, tasks: list[Task]) -> Future[Reply]:
        self._marks.append(f"bbdsl-{self.token}-{len(self._marks)}")
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self.executor.submit(run_once, self._marks[-1], self.token, packed, tasks)

    def check_alive(self) -> None:
        if self._dask is None or self._dask.nthreads():
            self._empty_since = None
        elif self._empty_since is None:
            self._empty_since = monotonic()
        elif monotonic() - self._empty_since > CONNECT_SECONDS:
            raise RunError(_NO_WORKERS)

    def close(self, finished: bool) -> None:
        super().close(finished)
        if self._dask is not None:
            # A cluster that has gone holds nothing to tidy.
            with suppress(Exception):
                self._dask.run(forget_job, self.token, on_error="ignore")
                for mark in self._marks:
                    Event(mark, self._dask).clear()


def _count_workers(cluster: Client | ClientExecutor) -> int:
    if isinstance(cluster, Client):
        try:
            cluster.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except TimeoutError:
            raise RequestError(_NO_WORKERS) from None
        return max(1, len(cluster.nthreads()))
    counting = cluster.submit(_count_from_within)
    if not wait([counting], CONNECT_SECONDS).done:
        counting.cancel()
        raise RequestError("No worker of the Dask cluster answers. Start some, or pass the client itself.")
    return int(counting.result())


def _count_from_within() -> int:
    return len(get_client().nthreads())
