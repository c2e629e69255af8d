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


def test_dask_does_not_run_a_round_again_after_its_worker_died(tmp_path):
    spy = Spy(tmp_path, trouble=lambda rows, seed: os._exit(1))
    body = "round { data = labeled[0:3], seed = 0, eval = labeled[4] }\ncertify when true"
    with (
        distributed.LocalCluster(n_workers=1, local_directory=tmp_path, **LOCAL) as cluster,
        cluster.get_client() as client,
        pytest.raises(RunError, match="worker died"),
    ):
        run(body, spy, executor=client, failures="moved")
    assert len(spy.calls()) == 1


def test_a_client_and_its_executor_both_serve(dask_address):
    with distributed.Client(dask_address, set_as_default=False) as client:
        assert run(SEQUENTIAL, executor=client) == run(SEQUENTIAL, executor=client.get_executor())
