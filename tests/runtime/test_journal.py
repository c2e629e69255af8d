import csv
import errno
import os
import random
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import bbdsl
from bbdsl.algorithms.learner import Learner
from bbdsl.data.dataset import Dataset
from bbdsl.errors import EvaluationError, JournalError, RequestError
from bbdsl.runtime.fits import RoundError
from bbdsl.runtime.journal.replay import (
    UnfinishedJournalError,
    export_rounds,
    read_journal,
    recorded_header,
    replay_journal,
    replay_round,
)
from bbdsl.runtime.journal.store import AlteredJournalError
from tests.runtime.support import (
    HEADER,
    PAIR,
    SEQUENTIAL,
    TRANSPARENT,
    Spy,
    generated,
    interrupted,
    run,
    shifted_mean,
    table,
    whole_table,
)
from tests.runtime.victim import BODY

KILLS = int(os.environ.get("BBDSL_KILLS", 4))
ROOT = Path(__file__).parents[2]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a run?#.journal"


def test_a_replay_gives_the_record_with_no_data(tmp_path):
    replayed = 0
    for seed in range(25):
        body, budgets = generated(seed)
        try:
            record = run(body, None, budgets, seed=seed, journal=tmp_path / str(seed))
        except EvaluationError:
            continue
        assert replay_journal(tmp_path / str(seed)) == record == run(body, None, budgets, seed=seed)
        replayed += 1
    assert replayed > 15


def test_the_header_comes_back(path):
    overrides = {
        "delta": Fraction(1, 3),
        "given.x_space": 2**20_000,
        "budget.train": np.inf,
        "n": np.int64(5),
    }
    run(SEQUENTIAL, None, overrides, seed=7, journal=path, notes={"by": ["me"]})
    info = read_journal(path)
    assert (info.source, info.overrides, info.seed) == (HEADER + SEQUENTIAL, overrides, 7)
    assert info.notes == {"by": ["me"]}
    assert info.hashes["data"] == table().fingerprint()
    assert [file.name for file in path.parent.iterdir()] == [path.name]


def test_resuming_repeats_only_the_pairs_that_confirm_it(path, tmp_path):
    spy = Spy(tmp_path)
    interrupted(SEQUENTIAL, spy, path, 9)
    with pytest.raises(UnfinishedJournalError, match="has 9 rounds"):
        replay_journal(path)
    record = run(SEQUENTIAL, spy, journal=path)
    assert (record, record.resumed) == (run(SEQUENTIAL), 9)
    assert run(SEQUENTIAL, spy, journal=path) == record
    assert 2 + 2 <= len(spy.calls()) - record.used.fits <= 4 + 4


def test_resuming_refits_only_the_models_that_get_new_questions(path, tmp_path):
    body = f"""evidence e = betting(6, alpha)
repeat 6 {{{PAIR}
    observe min(1, max(abs(predict(full.model, rows) - predict(reduced.model, rows)))) into e
}}
certify when e.rejects"""
    spy = Spy(tmp_path)
    interrupted(body, spy, path, 7, overrides=TRANSPARENT)
    assert run(body, spy, TRANSPARENT, journal=path) == run(body, None, TRANSPARENT)
    # The round that was cut short, the pair that is asked again, and at most two pairs that confirm.
    assert len(spy.calls()) <= 12 + 1 + 2 + 4


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"body": SEQUENTIAL.replace("70", "60")}, "another script"),
        ({"overrides": {"epsilon": 2}}, "another value of epsilon"),
        ({"dataset": Dataset.of(np.ones((600, 2)), np.ones(600))}, "another table"),
        ({"algorithm": lambda X, y, seed: shifted_mean(X, 2 * y, seed)}, "another algorithm"),
        ({"seed": 1}, "another seed"),
    ],
)
def test_another_runs_journal_is_refused_and_left_alone(path, change, message):
    run(SEQUENTIAL, journal=path)
    before = path.read_bytes()
    with pytest.raises(JournalError, match=message):
        run(**{"body": SEQUENTIAL, **change}, journal=path)
    assert path.read_bytes() == before


@pytest.mark.parametrize("content", [b"x", b"a,b\n1,2\n" * 100, None])
def test_no_other_file_is_overwritten(path, content):
    if content is None:
        with closing(sqlite3.connect(path)) as database:
            database.execute("CREATE TABLE rounds (x)")
        content = path.read_bytes()
    path.write_bytes(content)
    for action in (lambda: run(SEQUENTIAL, journal=path), lambda: replay_journal(path)):
        with pytest.raises(JournalError, match="not a bbdsl journal"):
            action()
    assert path.read_bytes() == content


def test_a_second_writer_is_refused(path):
    def intrude(used):
        if used.fits == 3:
            with pytest.raises(JournalError, match="in use"):
                run(SEQUENTIAL, journal=path)

    assert run(SEQUENTIAL, journal=path, progress=intrude) == replay_journal(path)


@pytest.mark.parametrize(
    ("statement", "error"),
    [
        ("UPDATE rounds SET predictions = zeroblob(16) WHERE number = 3", AlteredJournalError),
        ("DELETE FROM rounds WHERE number = 3", AlteredJournalError),
        ("UPDATE facts SET json = replace(json, 'epsilon = 0.3', 'epsilon = 9')", AlteredJournalError),
        ("CREATE VIEW extra AS SELECT 1", AlteredJournalError),
        ("DELETE FROM facts WHERE name = 'ending'", UnfinishedJournalError),
        ("PRAGMA user_version = 2", JournalError),
    ],
)
def test_a_changed_journal_gives_no_verdict(path, statement, error):
    run(SEQUENTIAL, journal=path)
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute(statement)
    with pytest.raises(JournalError) as caught:
        replay_journal(path)
    assert caught.type is error


def test_a_journal_of_format_1_still_replays(tmp_path):
    """It pins the file format, the random streams and the hashes of values. Never write it anew."""
    record = replay_journal(shutil.copy(Path(__file__).with_name("format_1.sqlite"), tmp_path))
    assert (record.decision, record.ended_by, record.used.fits) == (True, "end", 12)


def test_a_journal_stays_where_it_was_named(tmp_path, monkeypatch):
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path)
    record = run(SEQUENTIAL, journal="file:j?x", progress=lambda used: os.chdir(tmp_path / "elsewhere"))
    assert replay_journal(tmp_path / "file:j?x") == record and not os.listdir(tmp_path / "elsewhere")


def test_a_file_system_without_locks_is_not_taken_for_another_run(path, monkeypatch):
    record, connect = run(SEQUENTIAL, journal=path), sqlite3.connect

    def busy(file, *arguments, **options):
        if file != path:
            return connect(file, *arguments, **options)
        error = sqlite3.OperationalError("database is locked")
        error.sqlite_errorcode = sqlite3.SQLITE_BUSY
        raise error

    def no_locks(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(sqlite3, "connect", busy)
    monkeypatch.setattr(os, "lockf", no_locks)
    assert replay_journal(path) == record
    with pytest.raises(JournalError, match="has no locks"):
        run(SEQUENTIAL, journal=path)


def test_a_killed_runs_journal_is_read_where_sqlite_cannot_open_it(path, tmp_path, monkeypatch):
    mounted = tmp_path / "mounted"
    mounted.mkdir()

    def copy_the_wreck(used):
        for file in tmp_path.glob("*.journal*") if used.fits == 9 else ():
            shutil.copy(file, mounted)

    run(SEQUENTIAL, journal=path, progress=copy_the_wreck)
    before, connect = {file: file.read_bytes() for file in mounted.iterdir()}, sqlite3.connect

    def without_locks(file, *arguments, **options):
        if mounted in file.parents:
            raise sqlite3.OperationalError("disk I/O error")
        return connect(file, *arguments, **options)

    monkeypatch.setattr(sqlite3, "connect", without_locks)
    with pytest.raises(UnfinishedJournalError, match="has 9 rounds"):
        replay_journal(mounted / path.name)
    assert len(before) == 2 and {file: file.read_bytes() for file in mounted.iterdir()} == before


def test_the_recorded_seed_is_told_only_where_there_is_a_journal(path):
    assert recorded_header(path) is None and not path.exists()
    run(SEQUENTIAL, seed=2**100, journal=path)
    assert recorded_header(path).seed == 2**100


def test_a_table_claims_journal_holds_no_rows_and_replays(path):
    X, y = whole_table(40_000)
    result = bbdsl.certify(shifted_mean, X, y, holdout=X[:5] - 0.5, epsilon=1, journal=path)
    assert result.used.fits == 30 and path.stat().st_size < 60_000
    again = bbdsl.replay(path, 7, shifted_mean, X, y, holdout=X[:5] - 0.5)
    assert again.matches and len(again.X) == 39_999


def test_one_round_is_replayed_also_the_one_that_failed(path, tmp_path):
    unlucky = run(SEQUENTIAL).rounds[4].seed
    spy = Spy(tmp_path, trouble=lambda rows, seed: 1 / (seed - unlucky))
    with pytest.raises(RoundError):
        run(SEQUENTIAL, spy, journal=path)
    fourth, dataset = spy.calls()[3], table()
    again = replay_round(path, 4, dataset, Learner.of(spy, dataset))
    assert again.matches and spy.calls()[-1] == fourth
    with pytest.raises(RoundError, match=r"(?s)ZeroDivisionError.*Round 5 "):
        replay_round(path, 5, dataset, Learner.of(spy, dataset))


def test_exported_text_stays_text(path, tmp_path):
    def fit(X, y, seed):
        assert len(y) == 6, "oops"
        return shifted_mean(X, y, seed)

    fit.__name__ = "=1+1"
    record, target = run(SEQUENTIAL, fit, journal=path, failures="moved"), tmp_path / "rounds.csv"
    assert export_rounds(path, target) == record.used.fits
    lines = list(csv.DictReader(target.open(newline="")))
    assert [int(line["seed"]) for line in lines] == [entry.seed for entry in record.rounds]
    assert "=1+1" in lines[1]["error"]
    assert not any(cell.startswith(tuple("=+-@")) for line in lines for cell in line.values())
    assert replay_journal(path) == record
    with pytest.raises(RequestError, match="exists"):
        export_rounds(path, target)


def victim(folder, jobs, **options):
    command = [sys.executable, "-m", "tests.runtime.victim", folder, str(jobs)]
    return subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)


def recorded(folder):
    """The seed and size of each recorded round, read from a copy so that the next run finds the wreck."""
    copy = shutil.copytree(folder, folder.with_name("copy"), dirs_exist_ok=False)
    try:
        with closing(sqlite3.connect(copy / "journal")) as database:
            return set(database.execute("SELECT seed, train FROM rounds"))
    except sqlite3.OperationalError:
        return set()
    finally:
        shutil.rmtree(copy)


def resume(folder):
    spy, kept = Spy(folder, seconds=0.003), recorded(folder)
    spy.forget()
    record = run(BODY, spy, journal=folder / "journal")
    assert record == run(BODY) == replay_journal(folder / "journal")
    assert len(kept & {(call["seed"], len(call["rows"])) for call in spy.calls()}) <= 4
    return record.resumed


@pytest.mark.parametrize("case", range(KILLS))
def test_a_killed_run_resumes_to_the_same_record(tmp_path, case):
    rng, folder = random.Random(case), tmp_path / "run"
    folder.mkdir()
    spy, fits = Spy(folder), rng.randrange(100) if case % 8 != 2 else 0
    process = victim(folder, jobs=1 + case % 2)
    process.stdout.readline()
    while process.poll() is None and (len(spy.calls()) < fits or not (folder / "journal").exists()):
        time.sleep(0.001)
    time.sleep(rng.random() / 200)
    process.send_signal(signal.SIGINT if case % 5 == 3 else signal.SIGKILL)
    # The workers hold the pipes too, so this also shows that none outlives the run.
    process.communicate(timeout=60)
    assert resume(folder) >= fits - 15


def test_a_full_disk_ends_the_run_and_loses_nothing(tmp_path):
    folder = tmp_path / "run"
    folder.mkdir()
    process = victim(folder, 1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000,) * 2))
    assert b"RunError: The journal" in process.communicate()[1]
    fitted = len(Spy(folder).calls())
    assert resume(folder) == fitted - 1 > 5
