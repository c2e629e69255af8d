import json
from pathlib import Path

import pandas as pd
import pytest

TABLE = "--data t.csv --target y"
RIDGE = "--algorithm sklearn.linear_model:Ridge"
CERTIFY = f"certify {TABLE} -n 10 --jobs 1 --set pairs=1 --json"


@pytest.mark.parametrize("claim", ["", "--epsilon 3", "--epsilon 0.001"])
def test_verify_gives_the_verdict_of_the_run(cli, claim):
    run = cli(f"{CERTIFY} {RIDGE} {claim} --journal a.journal")
    Path("t.csv").unlink()
    again = cli("verify a.journal --json")
    assert again.exit_code == run.exit_code == (claim == "--epsilon 0.001")
    assert json.loads(again.stdout) | {"resumed": 0} == json.loads(run.stdout)


def test_a_round_is_replayed_and_the_rounds_exported(cli):
    fits = json.loads(cli(f"{CERTIFY} {RIDGE} --epsilon 3 --journal a.journal").stdout)["used"]["fits"]
    same = cli(f"verify a.journal --replay 4 {TABLE} {RIDGE} --json")
    found = json.loads(same.stdout)
    assert (same.exit_code, len(found["rows"]), found["same_algorithm"]) == (0, 9, True)
    other = cli(f"verify a.journal --replay 4 {TABLE} {RIDGE} --param alpha=50")
    assert (other.exit_code, "not the algorithm" in other.stdout) == (1, True)
    assert cli("verify a.journal --csv rounds.csv").exit_code == 0
    assert len(pd.read_csv("rounds.csv")) == fits
    assert cli("verify a.journal --csv rounds.csv").exit_code == 2


def test_a_long_run_keeps_a_journal_that_only_an_unfinished_run_resumes(cli, folder, monkeypatch):
    Path("flaky.py").write_text(
        "import os\n"
        "def fit(X, y, seed):\n"
        "    with open('fits', 'a') as log:\n"
        "        log.write('.')\n"
        "    if os.path.getsize('fits') == 6:\n"
        "        raise KeyboardInterrupt\n"
        "    return lambda X: X['a']\n"
    )
    assert json.loads(cli(f"{CERTIFY} {RIDGE} --epsilon 3").stdout)["journal"] is None
    monkeypatch.setattr("bbdsl.runtime.journal.unasked.LONG_RUN_SECONDS", 0.0)
    line = f"{CERTIFY} --algorithm flaky.py:fit --epsilon 1"
    broken = cli(line)
    assert (broken.exit_code, str(folder / "state" / "bbdsl") in broken.stderr) == (130, True)
    resumed, fresh = json.loads(cli(line).stdout), json.loads(cli(line).stdout)
    assert (resumed["resumed"], fresh["resumed"]) == (5, 0)
    assert cli("verify", resumed["journal"]).exit_code == 0
    assert json.loads(cli(f"{line} --no-journal").stdout)["journal"] is None
