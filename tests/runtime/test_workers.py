import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd
import psutil
import pytest
from scipy import sparse
from sklearn.tree import DecisionTreeClassifier

from bbdsl.algorithms.learner import Learner
from bbdsl.data.dataset import Dataset
from bbdsl.errors import AlgorithmError, RunError
from bbdsl.runtime.backends import large_tables, automatic
from bbdsl.runtime.backends.job import Job
from bbdsl.runtime.fits import RoundError
from tests.runtime.support import PAIR, SEQUENTIAL, TRANSPARENT, Spy, run, shifted_mean

FORTY = f"repeat 20 {{{PAIR}}}\ncertify when true"


def at_round_27(action):
    """Late enough that cheap fits are by then sent in batches."""
    unlucky = run(FORTY).rounds[26].seed
    return lambda rows, seed: action() if (seed, len(rows)) == (unlucky, 6) else None


@pytest.mark.parametrize(
    ("action", "timeout", "message"),
    [
        (lambda: os._exit(0), None, "ended with status 0"),
        (lambda: os.kill(os.getpid(), signal.SIGKILL), None, "killed by signal 9"),
        (lambda: time.sleep(600), 1.5, "timed out after 1.5 s"),
    ],
)
def test_a_fit_that_dies_or_hangs_is_one_failed_round(tmp_path, action, timeout, message):
    spy = Spy(tmp_path, trouble=at_round_27(action))
    record = run(FORTY, spy, jobs=2, timeout=timeout, failures="moved")
    (failed,) = record.failed
    assert failed.number == 27 and message in failed.message
    assert len(spy.calls()) == record.used.fits == 40


def test_a_time_out_with_one_job_ends_the_fit_and_its_children(tmp_path):
    def hang():
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
        (tmp_path / "pid").write_text(str(child.pid))
        child.wait()

    with pytest.raises(RoundError, match=r"timed out.*\nRound 27 "):
        run(FORTY, Spy(tmp_path, trouble=at_round_27(hang)), timeout=1.5)
    assert has_ended(int((tmp_path / "pid").read_text()))


def has_ended(pid):
    for _ in range(200):
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.05)
    return False


def test_a_run_resumes_after_a_dead_worker(tmp_path):
    marker = str(tmp_path / "died")

    def die_once():
        if not os.path.exists(marker):
            os.mkdir(marker)
            os._exit(1)

    spy, path = Spy(tmp_path, trouble=at_round_27(die_once)), tmp_path / "journal"
    with pytest.raises(RoundError, match="Round 27 "):
        run(FORTY, spy, jobs=2, journal=path)
    record = run(FORTY, spy, jobs=2, journal=path)
    assert record == run(FORTY) and record.resumed >= 26


def test_a_broken_executor_is_an_error_even_where_failures_move():
    with (
        ProcessPoolExecutor(1, get_context("spawn")) as pool,
        pytest.raises(RunError, match=r"(?s)lost.*Round 1 "),
    ):
        run(FORTY, lambda X, y, seed: os._exit(1), executor=pool, failures="moved")


def test_a_time_out_on_an_executor_ends_the_run(tmp_path):
    spy = Spy(tmp_path, seconds=0.5)
    with ThreadPoolExecutor(1) as pool, pytest.raises(RunError, match=r"timed out.*\nRound 1 "):
        run(FORTY, spy, executor=pool, timeout=0.05)


def test_the_table_is_sent_once_and_cheap_fits_are_batched():
    sizes = []

    class Weighing(ProcessPoolExecutor):
        def submit(self, function, *arguments):
            sizes.append(len(pickle.dumps(arguments)))
            return super().submit(function, *arguments)

    wide = Dataset.of(np.zeros((600, 500)), np.zeros(600))
    with Weighing(1, get_context("spawn")) as pool:
        record = run(f"repeat {{{PAIR}}}\ncertify when true", dataset=wide, executor=pool)
    assert sum(sizes) < 1.2 * wide.x.data.nbytes
    assert len(sizes) < record.used.fits / 4


@pytest.mark.parametrize("container", [np.array, pd.DataFrame, sparse.csr_matrix])
def test_a_large_table_stays_here_and_gives_the_same_record(monkeypatch, container):
    X = np.random.default_rng(0).normal(size=(600, 300))
    # The last class is in none of the first rows.
    dataset = Dataset.of(container(X), np.array(["a", "b", "c"])[np.arange(600) // 200])
    tree = DecisionTreeClassifier()
    whole = len(Job.of(Learner.of(tree, dataset), False).pack())
    monkeypatch.setattr(large_tables, "LARGE_CELLS", 0)
    assert len(Job.of(Learner.of(tree, dataset), False).pack()) < whole / 4
    assert run(SEQUENTIAL, tree, dataset=dataset, jobs=2) == run(SEQUENTIAL, tree, dataset=dataset)


def test_auto_moves_slow_fits_to_workers_and_keeps_cheap_ones(tmp_path, monkeypatch):
    monkeypatch.setattr("loky.cpu_count", lambda: 2)
    spy = Spy(tmp_path)
    run(FORTY, spy, jobs="auto")
    assert {call["pid"] for call in spy.calls()} == {os.getpid()}
    monkeypatch.setattr(automatic, "START_SECONDS", 0.0)
    spy = Spy(tmp_path, seconds=0.005)
    assert run(FORTY, spy, jobs="auto") == run(FORTY)
    assert spy.calls()[-1]["pid"] != os.getpid()


def test_an_algorithm_that_cannot_be_sent(monkeypatch):
    lock = threading.Lock()

    def locked(X, y, seed):
        with lock:
            time.sleep(0.001)
            return shifted_mean(X, y, seed)

    with pytest.raises(AlgorithmError, match="cannot be sent"):
        run(FORTY, locked, jobs=2)
    monkeypatch.setattr(automatic, "START_SECONDS", 0.0)
    assert run(FORTY, locked, jobs="auto") == run(FORTY)


def test_workers_run_the_module_as_this_process_holds_it(tmp_path, monkeypatch):
    source = "LEVEL = 1\ndef fit(X, y, seed):\n    return lambda P: P[:, 1] * y.mean() * LEVEL\n"
    (tmp_path / "my_model.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    module = __import__("my_model")
    for module.LEVEL in (2, 3):
        assert run(SEQUENTIAL, module.fit, jobs=2) == run(SEQUENTIAL, module.fit)


def test_real_estimators_in_workers():
    from lightgbm import LGBMRegressor
    from sklearn.linear_model import Ridge

    # Its threads would hang a forked worker.
    LGBMRegressor(n_jobs=2, verbose=-1, n_estimators=2).fit(np.eye(50), np.arange(50))
    booster = LGBMRegressor(n_estimators=3, min_child_samples=1, min_data_in_bin=1, verbose=-1)
    assert run(SEQUENTIAL, booster, jobs=2) == run(SEQUENTIAL, booster)

    shared = Ridge()

    def refit(X, y, seed):
        shared.fit(X, y)
        return lambda P: shared.predict(P)

    body = f"""evidence e = betting(5, alpha)
repeat 5 {{{PAIR}
    observe min(1, max(abs(predict(full.model, probe) - predict(reduced.model, probe)))) into e
}}
certify when true"""
    expected = run(body, refit, TRANSPARENT)
    assert expected.evidence["e"].total > 0
    assert run(body, refit, TRANSPARENT, jobs=2) == expected
