import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from sklearn.neighbors import KNeighborsRegressor

from bbdsl.algorithms.command import Command
from bbdsl.algorithms.learner import Learner
from bbdsl.data.dataset import Dataset
from bbdsl.errors import AlgorithmError, FitError
from bbdsl.rows import Rows
from tests.algorithms.support import ROOT, learner, predict, regression, rows


def python(code, *arguments, **options):
    return Command([sys.executable, "-S", "-c", f"import sys\n{code}", *arguments], **options)


def writing(text, **options):
    return python(f"open(sys.argv[4], 'w').write({text!r})", **options)


@pytest.mark.skipif(shutil.which("perl") is None, reason="needs perl")
def test_the_perl_example_agrees_with_scikit_learn():
    program = Path(__file__).parents[2] / "examples" / "nearest_neighbours.pl"
    assert np.allclose(
        predict(learner(Command(["perl", program, "7"]))), predict(learner(KNeighborsRegressor(7)))
    )


def test_the_protocol(tmp_path):
    code = """import json
record, seed, train, points, answer, text = sys.argv[1:]
json.dump([seed, open(train).read(), open(points).read(), text], open(record, "w"))
open(answer, "w").write('"b,c"')"""
    text = "$(echo no); * 'a b'"
    command = python(code, tmp_path / "record", "--seed={seed}", "{train}", "{eval}", "{predictions}", text)
    X = pd.DataFrame({"size": [0.1 + 0.2, np.nan], "note": ['say "x"', "y"]})
    subject = learner(command, X, pd.Series(["a", "b,c"], name="kind"))
    assert predict(subject, 7, rows(1, 0), rows(1)).tolist() == [1]
    train = 'size,note,kind\n,y,"b,c"\n0.30000000000000004,"say ""x""",a\n'
    assert json.loads((tmp_path / "record").read_text()) == ["--seed=7", train, "size,note\n,y\n", text]


def test_probabilities_are_aligned_by_class():
    subject = learner(writing("0.25,0.75\r\n", output="probabilities"), np.zeros(3), ["a", "b", "c"])
    assert predict(subject, 0, rows(2, 0), rows(1)).tolist() == [[0.25, 0, 0.75]]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (python("sys.exit('no luck')"), "(?s)status 1.*no luck"),
        (python("import os; os.kill(os.getpid(), 9)"), "signal 9"),
        (python("pass"), "without writing"),
        (writing("1\n" * 9), "one row per point"),
        (writing(""), "one row per point"),
        (writing("y\n" + "1\n" * 10), "no header"),
        (writing("NA\n" * 10), "not finite"),
    ],
)
def test_failures(command, message):
    with pytest.raises(FitError, match=message):
        predict(learner(command))


def test_the_time_out_ends_child_processes(tmp_path):
    code = """import subprocess, time
sleep = [sys.executable, "-S", "-c", "import time; time.sleep(60)"]
children = [subprocess.Popen(sleep, start_new_session=apart) for apart in (False, True)]
with open(sys.argv[1], "w") as file:
    print(*(child.pid for child in children), file=file)
time.sleep(60)"""
    with pytest.raises(FitError, match="timed out after 2 s"):
        predict(learner(python(code, tmp_path / "pids", timeout=2)))
    pids = (tmp_path / "pids").read_text().split()
    assert len(pids) == 2
    for pid in pids:
        with suppress(psutil.NoSuchProcess, psutil.TimeoutExpired):
            psutil.Process(int(pid)).wait(0.5)
        with suppress(psutil.NoSuchProcess):
            assert psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE


def test_an_edited_script_is_another_algorithm(tmp_path):
    prints = set()
    for text in ("1", "2", "1"):
        (tmp_path / "fit.py").write_text(text)
        prints.add(learner(Command([sys.executable, tmp_path / "fit.py"]), *regression()).fingerprint())
    assert len(prints) == 2


def test_bad_commands():
    for make in (lambda: Command("perl fit.pl"), lambda: Command([]), lambda: Command(["perl"], timeout=0)):
        with pytest.raises(AlgorithmError):
            make()
    with pytest.raises(AlgorithmError, match="not found"):
        learner(Command(["no-such-program-here"]))


VICTIM = """
import sys
from bbdsl.algorithms.command import Command
from tests.algorithms.support import learner, predict
script = 'sleep 60 & echo $$ $! > "$0.new"; mv "$0.new" "$0"; wait'
predict(learner(Command(["sh", "-c", script, sys.argv[1]])))
"""


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("ending", ["SIGKILL", "SIGTERM", "SIGINT"])
def test_nothing_outlives_the_caller(tmp_path, ending):
    (files := tmp_path / "files").mkdir()
    environment = os.environ | {"TMPDIR": str(files)}
    argv = [sys.executable, "-c", VICTIM, tmp_path / "pids"]
    with subprocess.Popen(argv, cwd=ROOT, env=environment, stderr=subprocess.DEVNULL) as caller:
        assert soon((tmp_path / "pids").exists)
        assert list(files.rglob("train.csv"))
        programs = [psutil.Process(int(pid)) for pid in (tmp_path / "pids").read_text().split()]
        caller.send_signal(getattr(signal, ending))
    assert soon(lambda: not list(files.iterdir()) and all(map(has_ended, programs)))


def has_ended(program):
    try:
        return program.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def soon(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


def test_a_blank_in_the_holdout_does_not_change_how_whole_numbers_are_spelled():
    table, holdout = (
        pd.DataFrame({"shop": [17, 18], "size": 2.0}),
        pd.DataFrame({"shop": [17, None], "size": 3.0}),
    )
    program = python(
        "lines = open(sys.argv[2]).read().split()[1:]\n"
        "open(sys.argv[4], 'w').write(''.join(f'{line in (\"17,3.0\", \",3.0\")}\\n' for line in lines))"
    )
    subject = Learner.of(program, Dataset.of_table(table, [0.5, 1.5], holdout, seed=0))
    assert subject.predict(subject.fit(Rows.between(0, 2), 0), Rows.between(2, 4)).tolist() == [1, 1]
