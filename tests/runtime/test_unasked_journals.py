import os
import sqlite3

import pytest

from bbdsl.runtime.journal import unasked
from bbdsl.runtime.journal.replay import replay_journal
from bbdsl.runtime.journal.store import Store
from tests.runtime.support import SEQUENTIAL, interrupted, run
from tests.runtime.test_confirming import reads_setting


@pytest.fixture(autouse=True)
def every_run_is_long(monkeypatch):
    monkeypatch.setattr(unasked, "LONG_RUN_SECONDS", 0.0)


def test_a_short_run_keeps_none(tmp_path, monkeypatch):
    monkeypatch.setattr(unasked, "LONG_RUN_SECONDS", 600.0)
    assert run(SEQUENTIAL, journal_folder=tmp_path).journal is None and not os.listdir(tmp_path)


def test_only_an_unfinished_one_is_resumed(tmp_path):
    interrupted(SEQUENTIAL, None, None, 20, journal_folder=tmp_path)
    resumed = run(SEQUENTIAL, journal_folder=tmp_path)
    assert resumed.resumed == 20 and replay_journal(resumed.journal) == resumed
    assert run(SEQUENTIAL, journal_folder=tmp_path).resumed == 0


def test_they_do_not_pile_up_and_other_files_are_left(tmp_path):
    interrupted(SEQUENTIAL, None, None, 5, journal_folder=tmp_path, seed=8)
    (tmp_path / "mine.journal").touch()
    for file in tmp_path.iterdir():
        os.utime(file, (0, 0))
    announced = []
    interrupted(SEQUENTIAL, None, None, 5, journal_folder=tmp_path, seed=9, on_journal=announced.append)
    latest = [run(SEQUENTIAL, journal_folder=tmp_path, seed=seed).journal for seed in range(3)][-1]
    assert set(tmp_path.iterdir()) == {latest, *announced, tmp_path / "mine.journal"}


@pytest.mark.parametrize("trouble", ["damaged", "altered", "changed setting"])
def test_one_that_cannot_be_trusted_is_replaced(tmp_path, monkeypatch, trouble):
    interrupted(SEQUENTIAL, reads_setting, None, 9, journal_folder=tmp_path)
    (file,) = tmp_path.iterdir()
    if trouble == "damaged":
        file.write_bytes(b"damaged" * 100)
    elif trouble == "altered":
        database = sqlite3.connect(file, isolation_level=None)
        database.execute("UPDATE rounds SET seconds = 1 WHERE number = 3")
        database.close()
    else:
        monkeypatch.setenv("SETTING", "1")
    record = run(SEQUENTIAL, reads_setting, journal_folder=tmp_path)
    assert record.resumed == 0 and record == run(SEQUENTIAL, reads_setting) == replay_journal(record.journal)


def test_one_that_is_in_use_is_left_to_its_run(tmp_path):
    def intrude(used):
        if used.fits == 3:
            assert run(SEQUENTIAL, journal_folder=tmp_path).journal is None

    record = run(SEQUENTIAL, journal_folder=tmp_path, progress=intrude)
    assert replay_journal(record.journal) == record


@pytest.mark.parametrize("last_row", ["header", 7])
def test_one_that_cannot_be_written_is_given_up(tmp_path, monkeypatch, caplog, last_row):
    (tmp_path / "file").touch()
    assert run(SEQUENTIAL, journal_folder=tmp_path / "file" / "folder") == run(SEQUENTIAL)
    insert = Store._insert

    def fills_up(store, table, row):
        if row[0] == last_row:
            raise sqlite3.OperationalError("database or disk is full")
        insert(store, table, row)

    monkeypatch.setattr(Store, "_insert", fills_up)
    assert run(SEQUENTIAL, journal_folder=tmp_path) == run(SEQUENTIAL)
    assert os.listdir(tmp_path) == ["file"] and "without a journal: database or disk is full" in caplog.text
