"""Neither a journal nor a process's leftovers may answer in place of the algorithm."""

import multiprocessing
import os
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import bbdsl
from bbdsl.errors import JournalError
from bbdsl.runtime.backends.confirming import UnconfirmedError, agree
from bbdsl.runtime.backends.second_opinions import Findings
from bbdsl.runtime.journal.replay import UnfinishedJournalError, replay_journal
from tests.runtime.support import (
    PAIR,
    SEQUENTIAL,
    TRANSPARENT,
    Line,
    Spy,
    interrupted,
    run,
    shifted_mean,
    whole_table,
)


def setting():
    return float(os.environ.get("SETTING", 0))


def reads_setting(X, y, seed):
    return Line(y.mean() + setting() * y[-1], 1)


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("fits", [1, 9, None])
def test_a_changed_setting_is_refused_and_the_journal_left_alone(tmp_path, monkeypatch, fits, jobs):
    path = tmp_path / "journal"
    if fits is None:
        run(SEQUENTIAL, reads_setting, journal=path)
    else:
        interrupted(SEQUENTIAL, reads_setting, path, fits)
    before = path.read_bytes()
    monkeypatch.setenv("SETTING", "0.001")
    with pytest.raises(JournalError, match="another algorithm"):
        run(SEQUENTIAL, reads_setting, journal=path, jobs=jobs)
    assert path.read_bytes() == before
    monkeypatch.delenv("SETTING")
    assert run(SEQUENTIAL, reads_setting, journal=path) == run(SEQUENTIAL, reads_setting)


def test_a_change_that_touches_only_the_pair_that_moved_is_seen(tmp_path, monkeypatch):
    body = f"repeat 60 {{{PAIR}}}\ncertify when true"
    unlucky = run(body).rounds[50].seed

    def fit(X, y, seed):
        return Line((1 + setting()) * len(y) if seed == unlucky else 0, 1)

    run(body, fit, journal=tmp_path / "journal")
    monkeypatch.setenv("SETTING", "1")
    with pytest.raises(JournalError, match="Round 51 "):
        run(body, fit, journal=tmp_path / "journal")


def test_a_change_in_how_seeds_are_used_is_seen(tmp_path, monkeypatch):
    X, y = whole_table()
    spy = Spy(tmp_path)
    bbdsl.certify(spy, X, y, epsilon=1, change="seed", seed=0)
    own = spy.calls()[0]["seed"]

    def fit(X, y, seed):
        return Line(setting() * (seed != own), 1)

    options = {"epsilon": 0.5, "change": "seed", "seed": 0, "journal": tmp_path / "journal"}
    assert bbdsl.certify(fit, X, y, **options).certified
    monkeypatch.setenv("SETTING", "1")
    with pytest.raises(JournalError, match="another algorithm"):
        bbdsl.certify(fit, X, y, **options)


def test_a_script_that_only_reads_models_is_confirmed_by_its_questions(tmp_path, monkeypatch):
    body = """var level = 1000.0
round full { data = take(labeled, n), seed = 0 }
level = attribute(full.model, "coef_")[0]
certify when level < 100"""
    options = {"journal": tmp_path / "journal", "findings": lambda record: Findings(None)}
    assert run(body, reads_setting, TRANSPARENT, **options) == run(
        body, reads_setting, TRANSPARENT, **options
    )
    monkeypatch.setenv("SETTING", "1")
    with pytest.raises(JournalError, match="`attribute` now gives"):
        run(body, reads_setting, TRANSPARENT, **options)


def unseeded(X, y, seed):
    return Line(np.random.default_rng().random() / 1000, 1)


def test_an_algorithm_that_does_not_repeat_itself_cannot_resume(tmp_path):
    interrupted(SEQUENTIAL, unseeded, tmp_path / "journal", 9)
    with pytest.raises(JournalError, match="not fixed by their rows and seed"):
        run(SEQUENTIAL, unseeded, journal=tmp_path / "journal")


def reads_settings_files(X, y, seed):
    """Only the fits that hold the rows which the files name depend on them."""
    named = [int(file.read_text().split()[0]) for file in sorted(Path().glob("*.txt"))]
    return Line(y.mean() + 1e-3 * np.isin(X[:, 0], named).sum(), 1)


def write_settings(name, text):
    Path(name).write_text(text)
    os.utime(name, (0, 0))


def test_a_settings_file_that_touches_one_pair_is_found_out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    spy = Spy(tmp_path)
    run(SEQUENTIAL, spy)
    rare_row = str(spy.calls()[4]["rows"][0])
    again = partial(run, SEQUENTIAL, reads_settings_files, journal="journal")
    write_settings("a.txt", "-1")
    record = again()
    write_settings("b.txt", rare_row)
    with pytest.raises(JournalError, match=r"now reads .*b\.txt|Round 5 now gives"):
        again()
    os.remove("b.txt")
    write_settings("a.txt", rare_row)
    with pytest.raises(JournalError, match="Round 5 now gives"):
        again()
    write_settings("a.txt", "-1 and a comment")
    assert again() == record == again(jobs=2)


def remembers_in_a_library(X, y, seed):
    level = vars(np).setdefault("_levels", {}).setdefault(seed, y.sum())
    return Line(level, 1)


@pytest.mark.parametrize("options", [{"n": 5}, {}, {"jobs": 2}, {"epsilon": None}])
def test_state_in_a_library_gets_no_certificate_at_any_try(tmp_path, monkeypatch, options):
    monkeypatch.setattr(np, "_levels", {}, raising=False)
    options = {"epsilon": 0.01, "journal": tmp_path / "journal"} | options
    for _ in range(2):
        try:
            result = bbdsl.certify(remembers_in_a_library, *whole_table(), **options)
        except (UnconfirmedError, JournalError):
            with pytest.raises(UnfinishedJournalError):
                replay_journal(tmp_path / "journal")
        else:
            # Two workers have a memory each, so their fits may be seen to differ.
            assert "jobs" in options and not result.certified


def test_one_fit_in_a_new_process_confirms_a_certificate_and_is_not_counted(tmp_path):
    spy, processes = Spy(tmp_path), {os.getpid()}
    for _ in range(3):
        spy.forget()
        record = run(SEQUENTIAL, spy, findings=lambda record: Findings(None))
        *own, last = spy.calls()
        assert len(own) == record.used.fits and len(last["rows"]) == 5
        assert last["pid"] not in processes
        processes.add(last["pid"])
    spy.forget()
    assert run(SEQUENTIAL, spy, findings=lambda record: None).used.fits == len(spy.calls())


def certified(_):
    return bbdsl.certify(shifted_mean, *whole_table(), epsilon=1).certified


def test_a_pools_worker_can_certify():
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.map(certified, [0]) == [True]


@pytest.mark.parametrize(
    ("recorded", "again", "epsilon", "expected"),
    [
        (1.0, 1 + 1e-13, 0.1, True),
        (1e-12, 2e-12, 0, False),
        (1e12, 1e12 + 1, 0.5, False),
        (0.0, 0.0, 0, True),
    ],
)
def test_agreement_is_relative_and_finer_than_epsilon(recorded, again, epsilon, expected):
    assert agree(np.array([recorded]), np.array([again]), epsilon) == expected
