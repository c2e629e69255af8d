import mmap
import os
import pickle
import signal
import subprocess
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
import pandas as pd
import psutil
import pytest
from scipy import sparse
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeClassifier

import bbdsl
from bbdsl.algorithms.learner import Learner
from bbdsl.data.dataset import Dataset
from bbdsl.errors import RunError
from bbdsl.rows import Rows
from bbdsl.runtime.backends import automatic, large_tables, memory
from bbdsl.runtime.backends.job import Job
from bbdsl.runtime.backends.second_opinions import Findings
from bbdsl.runtime.fits import Fit, RoundError
from bbdsl.runtime.journal.replay import read_journal, replay_journal
from bbdsl.runtime.refits import Refit, Refits
from bbdsl.runtime.run import open_backend
from tests.runtime.support import (
    PAIR,
    SEQUENTIAL,
    TRANSPARENT,
    Spy,
    has_ended,
    run,
    shifted_mean,
    whole_table,
)

FORTY = f"repeat 20 {{{PAIR}}}\ncertify when true"


def test_a_worker_sees_the_arguments_of_each_run(monkeypatch):
    def says_its_argument(X, y, seed):
        raise ValueError(f"It got {sys.argv[1:]}")

    for argument in ("first", "second"):
        monkeypatch.setattr(sys, "argv", ["train.py", argument])
        (failed, *_) = run(FORTY, says_its_argument, timeout=30, failures="moved").failed
        assert f"It got ['{argument}']" in failed.message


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
@pytest.mark.slow
def test_a_large_table_stays_here_and_gives_the_same_record(monkeypatch, container):
    X = np.random.default_rng(0).normal(size=(600, 300))
    # The last class is in none of the first rows.
    dataset = Dataset.of(container(X), np.array(["a", "b", "c"])[np.arange(600) // 200])

    def tree(X, y, seed):
        return DecisionTreeClassifier(random_state=seed).fit(X, y)

    whole = len(Job.of(Learner.of(tree, dataset), False).pack())
    monkeypatch.setattr(large_tables, "LARGE_CELLS", 0)
    assert len(Job.of(Learner.of(tree, dataset), False).pack()) < whole / 4
    found = run(SEQUENTIAL, tree, dataset=dataset, jobs=2, findings=lambda record: Findings(None))
    assert found == run(SEQUENTIAL, tree, dataset=dataset)


def test_auto_moves_slow_fits_to_workers_and_keeps_cheap_ones(tmp_path, monkeypatch):
    monkeypatch.setattr("loky.cpu_count", lambda: 2)
    spy = Spy(tmp_path)
    run(FORTY, spy, jobs="auto")
    assert {call["pid"] for call in spy.calls()} == {os.getpid()}
    monkeypatch.setattr(automatic, "START_SECONDS", 0.0)
    spy = Spy(tmp_path, seconds=0.005)
    assert run(FORTY, spy, jobs="auto") == run(FORTY)
    assert spy.calls()[-1]["pid"] != os.getpid()


class Homebound:
    """Can be copied within the process that made it, but not loaded in another."""

    def __init__(self):
        self.home = os.getpid()

    def __setstate__(self, state):
        assert state["home"] == os.getpid(), "not here"
        vars(self).update(state)

    def __call__(self, X, y, seed):
        time.sleep(0.02)
        return shifted_mean(X, y, seed)


def test_an_algorithm_that_workers_cannot_load_stays_here_under_auto(monkeypatch):
    with pytest.raises(RunError, match=r"cannot load.*not here"):
        run(FORTY, Homebound(), jobs=2)
    monkeypatch.setattr("loky.cpu_count", lambda: 2)
    monkeypatch.setattr(automatic, "START_SECONDS", 0.0)
    assert run(FORTY, Homebound(), jobs="auto") == run(FORTY)


@pytest.mark.parametrize(("free", "timeout", "processes"), [(0, None, 1), (0, 60, 1), (2**40, None, 3)])
def test_auto_starts_only_the_workers_that_memory_holds(tmp_path, monkeypatch, free, timeout, processes):
    monkeypatch.setattr("loky.cpu_count", lambda: 2)
    monkeypatch.setattr(automatic, "START_SECONDS", 0.0)
    monkeypatch.setattr(memory, "available", lambda: free)
    spy = Spy(tmp_path, seconds=0.02)
    run(FORTY, spy, jobs="auto", timeout=timeout)
    assert min(processes, 2) <= len({call["pid"] for call in spy.calls()}) <= processes


@pytest.mark.parametrize(
    ("membership", "folder", "names"),
    [
        ("0::/pod/app", "pod", ("memory.max", "memory.current", "inactive_file")),
        (
            "3:cpu:/\n4:memory:/hidden",
            "memory",
            ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
        ),
    ],
)
def test_a_containers_limit_on_memory_counts(tmp_path, membership, folder, names):
    limit, used, cache = names
    files = {limit: "1000", used: "700", "memory.stat": f"anon 5\n{cache} 200\n", f"app/{limit}": "max"}
    for name, text in {**files, tmp_path / "proc/self/cgroup": membership}.items():
        file = tmp_path / "sys/fs/cgroup" / folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    assert memory.available(tmp_path) == 500


def test_a_fits_memory_is_seen_though_it_is_freed():
    # A new mapping, since an array may get memory that the process holds already.
    with memory.Growth() as growth, mmap.mmap(-1, 80 << 20) as held:
        np.frombuffer(held).fill(1)
        time.sleep(0.5)
    assert growth.peak > 60 << 20


@pytest.mark.parametrize("jobs", [2, 4])
def test_where_nothing_moves_few_fits_are_wasted(tmp_path, jobs):
    spy = Spy(tmp_path, seconds=0.01)
    result = bbdsl.certify(spy, *whole_table(), epsilon=1, jobs=jobs)
    assert result.certified and result.used.fits == 30
    assert len(spy.calls()) <= 33


def test_a_round_on_a_whole_table_travels_as_a_few_numbers():
    X, y = whole_table(50_000)
    job = Job.of(Learner.of(shifted_mean, Dataset.of_table(X, y, seed=0)), False)
    everything = np.arange(48_000)
    resample = np.random.default_rng(0).choice(48_000, 48_000)
    for index, most_bytes in [(np.delete(everything, [0, 7, 900]), 1_000), (resample, 100_000)]:
        sent = pickle.dumps(job.task(Fit(1, None, Rows(index), 0.0, 0, Rows(everything[:2_000] + 48_000))))
        assert len(sent) < most_bytes
        assert pickle.loads(sent).data.index.tobytes() == index.tobytes()


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere each worker has its own copy.")
def test_workers_share_one_copy_of_the_table():
    def fit(X, y, seed):
        sizes = [part.size for part in psutil.Process().memory_maps() if "bbdsl-table" in part.path]
        return lambda points: np.full(len(points), sum(sizes))

    X, y = whole_table(50_000)
    learner = Learner.of(fit, Dataset.of_table(X, y, X[:1] - 1, seed=0))
    with open_backend(learner, jobs=2) as backend:
        round_ = Fit(1, None, Rows(np.arange(9)), 0.0, 0, Rows(np.arange(1)))
        backend.submit(round_)
        backend.wait(round_)
    assert round_.result[0] >= X.nbytes + y.nbytes


def test_warnings_come_back_from_workers_and_journals(tmp_path):
    def fit(X, y, seed):
        warnings.warn("few rows", stacklevel=1)
        return shifted_mean(X, y, seed)

    for jobs in (2, 1):
        assert run(FORTY, fit, jobs=jobs, journal=tmp_path / "j").warnings == {"UserWarning: few rows": 40}
    assert replay_journal(tmp_path / "j").warnings == {"UserWarning: few rows": 40}


def test_a_functions_output_is_settled_by_workers_and_journals(tmp_path):
    def fit(X, y, seed):
        return DecisionTreeClassifier(random_state=0).fit(X, y)

    X, y = whole_table()
    certify = partial(bbdsl.certify, fit, X, np.where(y > 0, "a", "b"), epsilon=0.5)
    expected, journal = certify(jobs=1), tmp_path / "journal"
    for found in (certify(jobs=2, journal=journal), certify(journal=journal), bbdsl.verify(journal)):
        assert found.record == expected.record
    assert read_journal(journal).output == "probabilities"


def test_a_script_with_no_main_guard_runs_once(tmp_path):
    (tmp_path / "job.py").write_text(
        "import bbdsl, numpy as np\n"
        "print('started')\n"
        "X = np.random.default_rng(0).normal(size=(200, 2))\n"
        "fit = lambda X, y, seed: lambda points: points[:, 0] + y.mean()\n"
        "print(bbdsl.certify(fit, X, X[:, 1], epsilon=1, jobs=2).certified)\n"
    )
    done = subprocess.run([sys.executable, tmp_path / "job.py"], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("started\nTrue\n", "")


@pytest.mark.skipif(os.name != "posix", reason="It closes the streams through a shell.")
def test_a_process_with_no_standard_streams_has_workers():
    script = (
        "import bbdsl, numpy as np\n"
        "X = np.random.default_rng(0).normal(size=(9_000, 2))\n"
        "fit = lambda X, y, seed: print(seed) or (lambda points: points[:, 0] + y.mean())\n"
        "assert bbdsl.certify(fit, X, X[:, 1], epsilon=1, jobs=2).certified\n"
    )
    assert subprocess.run(["sh", "-c", '"$0" -c "$1" <&- >&- 2>&-', sys.executable, script]).returncode == 0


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


def test_a_waiting_worker_serves_no_run_with_another_hash_seed(monkeypatch):
    def hashed(seed):
        monkeypatch.setenv("PYTHONHASHSEED", seed)
        learner = Learner.of(lambda X, y, seed: lambda X: [hash("text") % 10**9], Dataset.of([[0]], [0]))
        with open_backend(learner, jobs=2) as backend:
            return Refits(backend, 0).predict([Refit(Rows.between(0, 1), Rows.between(0, 1))])[0].item()

    assert hashed("1") != hashed("2")


def test_a_library_that_only_the_caller_has_patched_is_not_certified_by_workers(monkeypatch):
    X = np.random.default_rng(0).normal(size=(300, 1))
    monkeypatch.setattr("scipy.linalg.lstsq", lambda X, y, **_: (np.array([len(y)]), None, 1, np.ones(1)))
    claim = {"epsilon": 0.01, "delta": 0.3}
    assert bbdsl.certify(LinearRegression(), X, X[:, 0], jobs=1, **claim).outcome == "unstable"
    with pytest.raises(RunError, match="other predictions in a worker"):
        bbdsl.certify(LinearRegression(), X, X[:, 0], jobs=2, **claim)
