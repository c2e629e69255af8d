"""The fits that confirm a certificate lose none of the user's files, and leave none of their own."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import uuid
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import bbdsl
from bbdsl.algorithms.files import file_watch
from bbdsl.algorithms.files.run_files import RunFiles
from bbdsl.algorithms.files.traceless import clearing_up

X = np.random.default_rng(0).normal(size=(200, 2))
y = X[:, 0].copy()
QUICK = {"epsilon": 0.5, "delta": 0.5, "jobs": 1}


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def line(y):
    return lambda X: y.mean() + X[:, 0]


def old(path):
    os.utime(path, (1e9, 1e9))


def extend(path):
    history = json.loads(Path(path).read_text())
    return json.dumps([*history, "fit"])


def test_an_older_file_may_be_opened_for_writing_and_only_read():
    with closing(sqlite3.connect("settings.db")) as database:
        database.execute("CREATE TABLE settings AS SELECT 1 AS scale")
    np.ones(3).tofile("weights")
    old("settings.db"), old("weights")

    def fit(X, y, seed):
        with closing(sqlite3.connect("settings.db")) as database:
            (scale,) = database.execute("SELECT scale FROM settings").fetchone()
        return line(y * scale * np.memmap("weights", float)[0])

    assert bbdsl.certify(fit, X, y, **QUICK).certified


def test_a_cache_in_an_older_memory_map_is_found():
    np.zeros(1).tofile("level")
    old("level")

    def fit(X, y, seed):
        level = np.memmap("level", float)
        if not level[0]:
            level[0] = len(y)
        return line(y + float(level[0]))

    with pytest.raises(bbdsl.RunError, match="must depend on"):
        bbdsl.certify(fit, X, y, **QUICK)


def test_a_link_to_the_latest_model_stays():
    Path("history").write_text("[]")
    os.symlink(".", "latest")

    def fit(X, y, seed):
        os.mkdir(folder := uuid.uuid4().hex)
        os.remove("latest")
        os.symlink(folder, "latest")
        Path("history").write_text(extend("history"))
        return line(y)

    assert bbdsl.certify(fit, X, y, **QUICK).certified
    assert Path("latest").is_symlink() and Path("latest").is_dir()


def test_a_history_survives_a_fit_that_clears_its_folder():
    os.mkdir("model")
    Path("model/history").write_text('["last year"]')
    old("model/history")

    def fit(X, y, seed):
        history = extend("model/history")
        shutil.rmtree("model")
        os.mkdir("model")
        Path("model/history").write_text(history)
        return line(y)

    result = bbdsl.certify(fit, X, y, **QUICK)
    assert json.loads(Path("model/history").read_text()) == ["last year"] + ["fit"] * result.used.fits


def test_a_log_that_is_too_large_to_copy_is_never_shown_as_absent(monkeypatch):
    monkeypatch.setattr(file_watch, "_LARGEST_KEPT", 3)
    Path("log").write_text("last year\n")

    def fit(X, y, seed):
        if not os.path.exists("log"):
            subprocess.run([sys.executable, "-S", "-c", "open('log', 'w')"], check=True)
        Path("log").read_text()
        with open("log", "a") as log:
            log.write("fit\n")
        return line(y)

    with pytest.raises(bbdsl.RunError, match="too large"):
        bbdsl.certify(fit, X, y, **QUICK)
    assert Path("log").read_text().startswith("last year\nfit\n")


EXPERIMENT = """
import os, sys
from pathlib import Path
from bbdsl.algorithms.files.run_files import RunFiles
from bbdsl.algorithms.files.traceless import traceless

files = RunFiles()
files.traces = sys.argv[1]
with traceless(files):
    Path("model").write_text("nonsense")
    with open("log", encoding="utf-8", mode="a") as log:
        log.write("experiment\\n")
        os.fsync(log.fileno())
    os.system("echo another job >> log; mkdir -p run; sleep 0.05; echo compiled code > scratch")
    os.remove("scratch")
    os.mkdir("new")
    os.system("echo compiled code > new/model")
    print("score of the experiment")
    os._exit(0)
"""


@pytest.mark.skipif(os.name != "posix", reason="It uses a shell.")
def test_what_a_killed_experiment_did_is_undone_and_nothing_else():
    Path("model").write_text("trained")
    Path("log").write_text("")
    files = RunFiles()
    with clearing_up(files):
        said = subprocess.check_output([sys.executable, "-u", "-c", EXPERIMENT, files.traces])
        assert Path("model").read_text() == "nonsense"
    assert sorted(os.listdir()) == ["log", "model", "run"]
    assert (Path("model").read_text(), Path("log").read_text(), said) == ("trained", "another job\n", b"")


@pytest.mark.parametrize("name", ["run-journal", "run-wal"])
def test_a_journal_does_not_take_the_name_of_another_file(name):
    Path(name).write_text("my notes")
    with pytest.raises(bbdsl.Error, match="Rename"):
        bbdsl.certify(lambda X, y, seed: line(y), X, y, journal="run", **QUICK)
    assert Path(name).read_text() == "my notes"
