import json
import os
from pathlib import Path

import numpy as np
import pytest

import bbdsl
from bbdsl.cli.certify import command

CERTIFY = "certify --data t.csv --target y -n 10 --epsilon 1 --jobs 1 --set pairs=1 --algorithm"


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        (f"{CERTIFY} sklearn.linear_model:Ridge(alpha=1)", "--param NAME=VALUE"),
        (f"{CERTIFY} m.joblib", "joblib.load('m.joblib')"),
        (f"{CERTIFY} models.py:pipeline", "It defines 'steady', 'broken', 'interrupted', 'noisy'."),
        (f"{CERTIFY} models.py:steady --alpha 10", "--param alpha="),
        (f"{CERTIFY} models.py:steady --report r.pdf", ".html or .htm"),
        (f"{CERTIFY} models.py:broken", "models.py:10, in broken\nRound 1 (script line"),
        (f"{CERTIFY} models.py:steady --epsilon 5%", "--epsilon 5% --relative"),
        (f"{CERTIFY} models.py:steady --relative --epsilon 5", "500% of the prediction. Write that, or 5%"),
        (f"{CERTIFY} models.py:steady --drop 100%", "leaves none"),
        (f"{CERTIFY} models.py:steady --threshold 0,2", "with a point"),
        ("stabilize --epsilon 5%", "write 0.05"),
        ("estimate --epsilon 5%", "write 0.05"),
        ("certify --model models.py:steady", "--algorithm file.py:name"),
        ("run s.bbt -n 200", "--set n="),
        ("certify s.bbt", "bbdsl run s.bbt"),
        ("plan --epsilon 1", "no part in a plan"),
        ("verify a.journal --csv r.csv --report r.html", "cannot go with"),
    ],
)
def test_a_mistake_gets_its_fix(cli, line, hint):
    done = cli(line, "--json")
    error = json.loads(done.stdout)["error"]
    assert hint in error["message"]
    assert hint in done.stderr
    assert error["type"] == "UsageError" or issubclass(getattr(bbdsl, error["type"]), bbdsl.Error)


def test_long_help_has_headings_and_loses_no_option(cli):
    shown = cli("certify --help").stdout
    assert shown.index("The algorithm:") < shown.index("The claim:") < shown.index("  --epsilon E")
    options = shown[shown.index("The algorithm:") :]
    assert all(f" {option.opts[0]}" in options for option in command.params)


def test_a_console_without_greek_gets_the_letters_by_name(process):
    done = process(f"{CERTIFY} models.py:steady", env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "epsilon = 1 with chance at most delta = 0.1" in done.stdout


def test_codes_are_read_in_any_case_and_listed_in_capitals(cli):
    assert cli("explain e304").stdout.startswith("E304")
    assert "'E304'" in cli("explain E999").stderr


def test_an_interrupt_says_whether_the_rounds_are_saved(cli):
    assert "saved" not in cli(f"{CERTIFY} models.py:interrupted").stderr
    assert "saved in a.journal" in cli(f"{CERTIFY} models.py:interrupted --journal a.journal").stderr
    assert json.loads(cli("verify a.journal --json").stdout)["error"]["type"] == "JournalError"


def test_a_journal_gives_a_report_and_names_the_versions_that_resume_it(cli, monkeypatch):
    line, version = f"{CERTIFY} models.py:steady --journal a.journal", np.__version__
    assert cli(line).exit_code == cli("verify a.journal --report r.htm").exit_code == 0
    assert "Certified" in Path("r.htm").read_text(encoding="utf-8")
    monkeypatch.setattr(np, "__version__", "99.0")
    assert f"numpy {version}: resume it under those versions" in cli(line).stderr


def test_a_finished_audit_has_no_error_key(cli):
    found = json.loads(cli("audit std:binomial --set n=5 --set epsilon=1 --effort 0.01 --json").stdout)
    assert ("error" in found, found["false_refutation_chance"]) == (False, 0.001)


def test_a_faulty_script_is_refused_before_the_table_is_read(cli):
    source = (
        "test t\nclaim { n = 2, epsilon = 0, delta = 0.1, alpha = 0.05 }\nlet x = 9^9^9\ncertify when false\n"
    )
    Path("huge.bbt").write_text(source)
    done = cli("run huge.bbt --algorithm sklearn.linear_model:Ridge --data absent.csv --target y")
    assert (done.exit_code, "E102" in done.stderr) == (2, True)
