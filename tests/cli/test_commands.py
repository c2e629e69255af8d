import json
import os
import pty
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from bbdsl.cli import main
from bbdsl.cli.group import COMMANDS

EXAMPLES = Path(__file__).parents[2] / "examples"
DATA = "--data t.csv --target y"
CERTIFY = f"certify {DATA} -n 20 --epsilon 1 --algorithm"


@pytest.mark.parametrize("name", ["", *COMMANDS])
def test_every_help_has_an_example(cli, name):
    done = cli(f"{name} --help")
    assert done.exit_code == 0
    assert f"bbdsl {name}" in done.stdout.partition("Example")[2]


@pytest.mark.parametrize(
    ("arguments", "heavy"),
    [
        (["--help"], ["numpy", "lark", "attrs", "rich"]),
        (["certify", "--help"], ["numpy", "lark", "rich"]),
        (["check", str(EXAMPLES / "binomial.bbt")], ["pandas", "sklearn", "scipy.stats", "matplotlib"]),
    ],
)
def test_quick_commands_import_nothing_heavy(arguments, heavy):
    command = [sys.executable, "-X", "importtime", "-m", "bbdsl", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "click" in imported
    assert not imported & set(heavy)


def test_check_gives_a_document_for_one_script_and_a_list_for_several(cli):
    one = cli("check std:binomial --set n=200 --set epsilon=0.5 --at 0.02 --json")
    assert (one.exit_code, json.loads(one.stdout)["power"]["at"]) == (0, 0.02)
    two = cli("check --json", str(EXAMPLES / "binomial.bbt"), str(EXAMPLES / "invalid_bootstrap.bbt"))
    assert two.exit_code == 1
    assert [found["validity"] for found in json.loads(two.stdout)] == ["proved", "unproved"]


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("chek", 2, "Did you mean check"),
        ("check missing.bbt", 2, "missing.bbt cannot be read"),
        ("check std:binomial --set n", 2, "NAME=VALUE"),
        ("check std:binomial --set m=3", 2, "no value m"),
        (f"run std:binomial {DATA} --algorithm models.py:steady", 2, "`n` has no value"),
        (f"run std:binomial {DATA}", 2, "--algorithm"),
        (f"{CERTIFY} models.py:stedy", 2, "Did you mean 'steady'"),
        (f"{CERTIFY.replace('t.csv', 'none.csv')} models.py:steady", 2, "none.csv"),
        (f"{CERTIFY} models.py:steady --data t.csv", 2, "--data is given 2 times"),
        (f"{CERTIFY} models.py:steady --jobs 0", 2, "--jobs"),
        (f"{CERTIFY} models.py:steady --epsilon nan", 2, "epsilon"),
        (f"{CERTIFY} models.py:steady -n 700", 2, "bbdsl estimate"),
        (f"{CERTIFY} models.py:broken", 3, "no fit today"),
        (f"{CERTIFY} models.py:interrupted", 130, "Interrupted"),
        ("verify t.csv", 2, "journal"),
    ],
)
def test_an_error_is_a_message_a_status_and_a_document(cli, line, status, message):
    done = cli(line, "--json")
    document = json.loads(done.stdout)
    assert done.exit_code == document["error"]["status"] == status
    assert message in document["error"]["message"]
    assert message in done.stderr
    assert not document.get("certified")


def test_a_fault_in_bbdsl_shows_no_traceback(cli, monkeypatch):
    monkeypatch.setattr("bbdsl.api.test.load", lambda *_: 1 / 0)
    done = cli("check a.bbt")
    assert (done.exit_code, "ZeroDivisionError" in done.stderr) == (3, True)


def test_parameters_reach_the_algorithm_and_the_status_follows_the_verdict(cli):
    assert cli(f"{CERTIFY} models.py:steady --param shift=0.5").exit_code == 0
    done = cli(f"{CERTIFY} models.py:steady --param shift=2")
    assert done.exit_code == 1
    assert done.stdout.startswith("Not certified, and shown to be unstable")
    assert "a, b (float64)" in done.stderr


def test_file_options_give_the_same_run_as_a_clean_file(cli):
    frame = pd.read_csv("t.csv").round(6)
    frame.to_csv("t.csv", index=False)
    Path("odd.csv").write_text("Title\n" + frame.assign(id="x").to_csv(index=False, sep=";", decimal=","))
    line = f"{CERTIFY} sklearn.linear_model:Ridge --json"
    clean = json.loads(cli(line).stdout)
    odd = cli(line.replace("t.csv", "odd.csv --separator ; --decimal , --skip-rows 1 --exclude id"))
    assert json.loads(odd.stdout) == clean | {"source": "odd.csv"}


def test_the_shown_script_runs(cli):
    Path("ran.bbt").write_text(cli(f"{CERTIFY} models.py:steady --show-script").stdout)
    assert cli(f"run ran.bbt {DATA} --algorithm models.py:steady").exit_code == 0


def test_a_program_is_an_algorithm_with_a_time_limit(cli):
    line = f"certify {DATA} -n 20 --epsilon 1 --jobs 1 --timeout"
    assert cli(line, "30", "--command", "sh -c 'sed \"1d; s/.*/0/\" $2 > $4' fit").exit_code == 0
    assert cli(line, "0.1", "--command", "sh -c 'sleep 30'").exit_code == 3


def test_estimate_takes_several_sizes(cli):
    done = cli(f"estimate {DATA} -n 10,699 -n 50 --trials 4 --json --algorithm models.py:steady")
    document = json.loads(done.stdout)
    assert (done.exit_code, "certified" in document) == (0, False)
    assert [size["n"] for size in document["estimates"]] == [10, 50, 699]


@pytest.mark.parametrize("jobs", [1, 2])
def test_stdout_holds_one_document_whatever_is_printed(process, jobs):
    done = process(f"{CERTIFY} models.py:noisy --json --jobs {jobs}")
    assert json.loads(done.stdout)["certified"]
    assert all(text in done.stderr for text in ("from Python", "from the descriptor", "from a child"))


def test_a_terminal_gets_a_progress_bar(process):
    ours, theirs = pty.openpty()

    def read_all():
        seen = b""
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                seen += chunk
        return seen

    with ThreadPoolExecutor(1) as pool:
        shown = pool.submit(read_all)
        done = process(f"{CERTIFY} models.py:steady", stderr=theirs, env=os.environ | {"TERM": "xterm"})
        os.close(theirs)
    os.close(ours)
    assert b"fits of at most" in shown.result()
    assert done.stdout.startswith("Certified")


def test_the_shell_completes_commands_and_standard_scripts(cli):
    assert "_BBDSL_COMPLETE" in cli("completion zsh").stdout
    for words, expected in (("bbdsl cer", "certify"), ("bbdsl check std:ki", "std:kim_barber")):
        asked = {"_BBDSL_COMPLETE": "bash_complete", "COMP_WORDS": words, "COMP_CWORD": str(words.count(" "))}
        assert CliRunner().invoke(main, [], env=asked).stdout == f"plain,{expected}\n"


@pytest.mark.slow
def test_the_demo_certifies(cli):
    done = cli("demo")
    assert (done.exit_code, done.stdout.startswith("Certified")) == (0, True)
