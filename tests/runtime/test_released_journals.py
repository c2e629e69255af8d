import shutil
from pathlib import Path

import pytest
from sklearn.linear_model import Ridge

import bbdsl
from bbdsl.errors import JournalError
from bbdsl.runtime.journal.header import JournalHeader
from bbdsl.runtime.journal.replay import UnfinishedJournalError, export_rounds
from tests.runtime import released_runs as runs

# What the release printed: whether it certified, its fits and its ε.
VERDICTS = {
    runs.certify_with_epsilon: (True, 88, 3),
    runs.certify_without_epsilon: (True, 1440, 0.305),
    runs.binomial_classifier: (True, 34, 0.4),
    runs.kim_barber_function: (False, 36, 0.1),
}
each_run = pytest.mark.parametrize("run", VERDICTS)


@pytest.fixture
def copy(tmp_path, monkeypatch):
    # The libraries here may be newer than those that wrote the files.
    monkeypatch.setattr(JournalHeader, "other_versions", lambda *_: [])
    folder = Path(__file__).with_name("released")
    return lambda run, state="": Path(shutil.copy(folder / f"{run.__name__}{state}.sqlite", tmp_path))


def verdict(result):
    return result.certified, result.used.fits, result.claim.epsilon


@each_run
def test_a_finished_one_verifies_exports_and_answers(copy, run, tmp_path):
    path = copy(run)
    before = path.read_bytes()
    assert verdict(bbdsl.verify(path)) == VERDICTS[run]
    assert export_rounds(path, tmp_path / "rounds.csv") == VERDICTS[run][1]
    again = run(journal=path)
    assert verdict(again) == VERDICTS[run] and again.record.resumed == again.used.fits
    assert path.read_bytes() == before


@each_run
def test_an_unfinished_one_resumes_with_its_own_seed_and_script(copy, run):
    path = copy(run, ".unfinished")
    with pytest.raises(UnfinishedJournalError):
        bbdsl.verify(path)
    result = run(journal=path)
    assert result.record.resumed == 21
    assert verdict(result) == verdict(bbdsl.verify(path)) == VERDICTS[run]


def test_a_round_replays(copy):
    assert bbdsl.replay(copy(runs.certify_with_epsilon), 5, Ridge(), *runs.table(700)).matches
    assert bbdsl.replay(copy(runs.kim_barber_function), 5, runs.level, *runs.table(200)).matches


@pytest.mark.parametrize("state", ["", ".unfinished"])
def test_another_algorithm_is_refused(copy, state):
    with pytest.raises(JournalError, match="another algorithm"):
        runs.certify_with_epsilon(Ridge(alpha=1.01), journal=copy(runs.certify_with_epsilon, state))


def test_another_version_of_a_library_is_refused(copy, monkeypatch):
    path = copy(runs.kim_barber_function)
    monkeypatch.undo()
    monkeypatch.setattr("platform.python_version", lambda: "9.9")
    with pytest.raises(JournalError, match=r"It ran with python 3\.11\.7"):
        runs.kim_barber_function(journal=path)
