import os

import pytest

from bbdsl.errors import RequestError, RunError
from tests.runtime.support import SEQUENTIAL, Spy, run

distributed = pytest.importorskip("distributed")
LOCAL = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1, "silence_logs": 100}


def test_a_cluster_with_no_workers_gets_a_message(monkeypatch):
    monkeypatch.setattr("bbdsl.runtime.backends.cluster.CONNECT_SECONDS", 1.0)
    with distributed.LocalCluster(n_workers=0, **LOCAL) as cluster, cluster.get_client() as client:
        for place in ({"executor": client}, {"executor": client.get_executor()}):
            with pytest.raises(RequestError, match="Start some"):
                run(SEQUENTIAL, **place)


@pytest.mark.parametrize("is_bare", [False, True])
def test_a_cluster_that_loses_all_its_workers_ends_the_run(monkeypatch, tmp_path, is_bare):
    in_threads = {"processes": False, "protocol": "tcp", "local_directory": tmp_path}
    with (
        distributed.LocalCluster(n_workers=1, **in_threads, **LOCAL) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):

        def lose_the_workers(used):
            if used.fits == 1:
                monkeypatch.setattr("bbdsl.runtime.backends.cluster.CONNECT_SECONDS", 0.5)
                cluster.sync(cluster.workers[0].close)

        with pytest.raises(RunError, match="has no workers"):
            run(SEQUENTIAL, executor=client.get_executor() if is_bare else client, progress=lose_the_workers)


@pytest.fixture(scope="module")
def restarting(tmp_path_factory):
    """The client of a cluster that replaces its one worker when that dies."""
    folder = tmp_path_factory.mktemp("dask")
    with (
        distributed.LocalCluster(n_workers=1, local_directory=folder, **LOCAL) as cluster,
        cluster.get_client() as client,
    ):
        yield client


def test_a_run_outlives_a_dask_worker_and_reports_what_was_run_again(tmp_path, restarting):
    marker, expected = str(tmp_path / "died"), run(SEQUENTIAL)
    unlucky = expected.rounds[10].seed

    def die_once(rows, seed):
        if seed == unlucky and not os.path.exists(marker):
            os.mkdir(marker)
            os._exit(1)

    spy = Spy(tmp_path, trouble=die_once)
    record = run(SEQUENTIAL, spy, executor=restarting)
    assert record == expected
    assert record.used.fits < len(spy.calls()) <= record.used.fits + record.discarded.fits


@pytest.mark.parametrize(("budget", "fits", "message"), [(5, 1, "budget has no room"), (99, 2, "died twice")])
def test_a_fit_that_kills_its_dask_worker_is_a_failed_round(tmp_path, restarting, budget, fits, message):
    spy = Spy(tmp_path, trouble=lambda rows, seed: os._exit(1))
    body = "round { data = labeled[0:3], seed = 0, eval = labeled[4] }\ncertify when true"
    (failed,) = run(body, spy, {"budget.train": budget}, executor=restarting, failures="moved").failed
    assert message in failed.message and len(spy.calls()) == fits


def test_a_client_and_its_executor_both_serve(dask_address):
    with distributed.Client(dask_address, set_as_default=False) as client:
        assert run(SEQUENTIAL, executor=client) == run(SEQUENTIAL, executor=client.get_executor())
