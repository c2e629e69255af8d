import json
import subprocess
import sys
import time

import pytest


@pytest.fixture(scope="session")
def dask_address(tmp_path_factory):
    """A real scheduler and two worker processes on this machine."""
    distributed = pytest.importorskip("distributed")
    folder = tmp_path_factory.mktemp("dask")
    card = folder / "scheduler.json"

    def start(*arguments):
        common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", "dask", *arguments, *common, "--scheduler-file", card]
        return subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    worker = ("worker", "--nthreads", "1", "--no-nanny", "--local-directory", folder)
    processes = [start("scheduler", "--port", "0"), start(*worker), start(*worker)]
    try:
        deadline = time.monotonic() + 120
        while not (card.exists() and card.read_text().endswith("}")) and time.monotonic() < deadline:
            time.sleep(0.1)
        address = json.loads(card.read_text())["address"]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield address
    finally:
        for process in processes:
            process.kill()
            process.wait()
