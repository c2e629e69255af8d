"""On the command line, the user's code neither sets the exit status nor outlives the command."""

import json
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from tests.runtime.support import has_ended

UNSTABLE = "def fit(X, y, seed):\n    level = len(y)\n    return lambda points: points['a'] + level\n"
STUCK_IN_C = """import ctypes, os, subprocess, sys
def fit(X, y, seed):
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"])
    with open("pids", "a") as file:
        print(os.getpid(), child.pid, file=file)
    # This call keeps the interpreter's lock, and resumes after a signal.
    libc = ctypes.PyDLL(None)
    mutex = ctypes.create_string_buffer(64)
    libc.pthread_mutex_lock(mutex), libc.pthread_mutex_lock(mutex)
"""
ORPHANING = """import os, time
def fit(X, y, seed):
    os.system("sleep 60 >/dev/null 2>&1 & echo $! >> pids")
    time.sleep(60)
"""
CERTIFY = "certify --algorithm model.py:fit --data t.csv --target y --epsilon 0.5 --no-journal --json"


@pytest.fixture
def start(tmp_path):
    rows = np.random.default_rng(0).normal(size=(100, 2))
    np.savetxt(tmp_path / "t.csv", rows, delimiter=",", header="a,y", comments="")
    started = []

    def start(model, options="", program=("-m", "bbdsl")):
        (tmp_path / "model.py").write_text(model)
        command = [sys.executable, *program, *f"{CERTIFY} {options}".split()]
        started.append(
            subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        )
        return started[-1]

    yield start
    for process in started:
        process.kill()


@pytest.mark.parametrize(
    ("model", "status"),
    [
        ("import os\nos._exit(0)\n", 3),
        ("import ctypes\ndef fit(X, y, seed):\n    ctypes.CDLL(None).exit(0)\n", 3),
        (f"import atexit, os\natexit.register(os._exit, 0)\n{UNSTABLE}", 1),
    ],
    ids=["import", "fit", "exit handler"],
)
def test_the_users_code_cannot_set_the_exit_status(start, model, status):
    process = start(model)
    assert json.loads(process.communicate(timeout=120)[0])["certified"] is False
    assert process.returncode == status


def test_a_models_file_does_not_see_the_commands_arguments(start):
    process = start("import sys\nraise ValueError(f'It got {sys.argv[1:]}')")
    assert b"It got []" in process.communicate(timeout=120)[0]


def test_a_models_file_that_changes_the_folder_does_not_change_the_table(start, tmp_path):
    (tmp_path / "project").mkdir()
    (tmp_path / "project" / "t.csv").write_text("a,y\n1,2\n")
    process = start(f"import os\nos.chdir('project')\n{UNSTABLE}")
    assert b"Read 100 rows" in process.communicate(timeout=120)[1]


def test_a_system_without_fork_gives_the_same_status(start):
    program = "from bbdsl.cli import main, supervision; supervision._CAN_FORK = False; main()"
    process = start(f"import atexit, os\natexit.register(os._exit, 0)\n{UNSTABLE}", program=("-c", program))
    assert "error" not in json.loads(process.communicate(timeout=120)[0])
    assert process.returncode == 1


@pytest.mark.parametrize(
    ("jobs", "number", "status"),
    [(1, signal.SIGKILL, -9), (1, signal.SIGINT, 130), (2, signal.SIGTERM, -15), (2, signal.SIGINT, 130)],
)
def test_nothing_outlives_the_command(start, tmp_path, jobs, number, status):
    process = start(STUCK_IN_C, f"--jobs {jobs}")
    pids = stuck_processes(process, tmp_path)
    process.send_signal(number)
    # Every process holds the pipes, so this returns only once all have ended.
    process.communicate(timeout=60)
    assert process.returncode == status and process.pid not in pids
    assert all(map(has_ended, pids))


def test_workers_stuck_in_c_end_with_a_killed_python(tmp_path):
    script = STUCK_IN_C + "import bbdsl, numpy\nX = numpy.eye(50)\n"
    script += "bbdsl.certify(fit, X, X[0], epsilon=1, jobs=2)"
    process = subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path)
    pids = stuck_processes(process, tmp_path)
    os.kill(process.pid, signal.SIGKILL)
    assert all(map(has_ended, pids))
    process.wait()


def test_a_program_whose_parent_is_gone_ends_after_a_signal_to_the_whole_group(tmp_path):
    script = (
        f"{ORPHANING}import bbdsl, numpy\nX = numpy.eye(50)\nbbdsl.certify(fit, X, X[0], epsilon=1, jobs=2)"
    )
    process = subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, start_new_session=True)
    pids = stuck_processes(process, tmp_path)
    os.killpg(process.pid, signal.SIGKILL)
    assert all(map(has_ended, pids))
    process.wait()


def test_a_program_ends_with_the_command_whose_fit_crashed(start, tmp_path):
    process = start(ORPHANING.replace("time.sleep(60)", "os._exit(1)"), "--jobs 1")
    process.communicate(timeout=60)
    assert has_ended(int((tmp_path / "pids").read_text()))


def test_a_killed_stabilized_fit_leaves_no_worker_and_no_rows(tmp_path):
    script = f"""{STUCK_IN_C}import bbdsl, numpy
caller = os.getpid()
class Stuck:
    def fit(self, X, y):
        return self if os.getpid() == caller else fit(X, y, 0)
    def predict(self, X):
        return X[:, 0]
X = numpy.random.default_rng(0).normal(size=(1_000, 400))
bbdsl.StabilizedRegressor(Stuck(), bounds=(0, 1), parts=2, n_jobs=2).fit(X, X[:, 0])"""
    environment = os.environ | {"JOBLIB_TEMP_FOLDER": str(tmp_path)}
    process = subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, env=environment)
    pids = stuck_processes(process, tmp_path)
    assert not list(tmp_path.rglob("*.pkl"))
    process.kill()
    assert all(map(has_ended, pids))
    process.wait()


def stuck_processes(process, folder):
    file = folder / "pids"
    while not (file.exists() and file.read_text()):
        assert process.poll() is None, process.communicate()
        time.sleep(0.02)
    time.sleep(0.1)
    return [int(word) for word in file.read_text().split()]
