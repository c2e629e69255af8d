"""The back end of `scheduler`, and of a Dask client given as the `executor`."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from time import monotonic
from typing import NamedTuple

from distributed import Client, Event, KilledWorker, get_client
from distributed.cfexecutor import ClientExecutor

from bbdsl.algorithms.failures import explain
from bbdsl.algorithms.learner import Learner
from bbdsl.errors import FitError, RequestError, RunError
from bbdsl.runtime.backends.executors import Executors, Reply, forget_job, receive_job, run_batch
from bbdsl.runtime.fits import Fit, Outcome, Task

DASK_EXECUTORS = (Client, ClientExecutor)
CONNECT_SECONDS = 10.0
_SIDE_CONNECTION_SECONDS = 2.0
_NO_WORKERS = "The Dask cluster has no workers. Start some."
_NO_BUDGET = (
    "A Dask worker died, and the budget has no room to make up for the rounds that were lost with it."
)


class _WorkerDiedError(Exception):
    """A batch had been begun by a worker that is gone."""


class _Scheduler(NamedTuple):
    id: str
    address: str
    workers: int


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
        self._scheduler = _find_scheduler(cluster)
        super().__init__(learner, keep_models, executor, workers or self._scheduler.workers, timeout)
        self._connections = ExitStack()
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
                error = FitError(f"A Dask worker died twice as it ran {self.learner.name}.")
                self.finish(fit, Outcome(error))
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

    @cached_property
    def _watcher(self) -> Client | None:
        """A client to count the workers with. None where a bare executor's scheduler lets no other in."""
        if self._dask is not None:
            return self._dask
        with suppress(Exception):
            client = Client(self._scheduler.address, timeout=_SIDE_CONNECTION_SECONDS, set_as_default=False)
            # From this machine, the address may lead to another scheduler.
            if self._connections.enter_context(client).scheduler_info()["id"] == self._scheduler.id:
                return client
        return None

    def check_alive(self) -> None:
        if self._watcher is None or self._watcher.nthreads():
            self._empty_since = None
        elif self._empty_since is None:
            self._empty_since = monotonic()
        elif monotonic() - self._empty_since > CONNECT_SECONDS:
            raise RunError(_NO_WORKERS)

    def close(self, finished: bool) -> None:
        super().close(finished)
        self._connections.close()
        if self._dask is not None:
            # A cluster that has gone holds nothing to tidy.
            with suppress(Exception):
                self._dask.run(forget_job, self.token, on_error="ignore")
                for mark in self._marks:
                    Event(mark, self._dask).clear()


def _find_scheduler(cluster: Client | ClientExecutor) -> _Scheduler:
    if isinstance(cluster, Client):
        try:
            cluster.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except TimeoutError:
            raise RequestError(_NO_WORKERS) from None
        return _scheduler_of(cluster)
    asked = cluster.submit(_scheduler_of, None)
    if not wait([asked], CONNECT_SECONDS).done:
        asked.cancel()
        raise RequestError("No worker of the Dask cluster answers. Start some, or pass the client itself.")
    return asked.result()


def _scheduler_of(client: Client | None) -> _Scheduler:
    """With None, that of the worker in which this runs."""
    client = client or get_client()
    info = client.scheduler_info()
    return _Scheduler(info["id"], info["address"], max(1, len(client.nthreads())))
