import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import bbdsl
from tests.tools.support import MISTYPED, OPEN_ENDED, PROVED, UNPROVED, UNTIDY, bbdsl_command

HOOKS = Path(__file__).parents[2] / ".pre-commit-hooks.yaml"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_pytest(*arguments):
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-p",
        "no:hypothesispytest",
        "-p",
        "no:xdist",
        "-rA",
        *arguments,
    ]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout


def test_the_plugin_checks_each_script():
    for name, text in {"good": PROVED, "unproved": UNPROVED, "bad": MISTYPED, "open": OPEN_ENDED}.items():
        Path(f"{name}.bbt").write_text(text)
    printed = run_pytest()
    assert "2 failed, 1 passed, 1 skipped" in printed
    assert "PASSED good.bbt::check" in printed
    assert "error[E302]" in printed
    assert "error[E203]" in printed
    assert "pytest_plugin.py" not in printed.partition("short test summary")[0]


def test_sample_values_fill_only_what_a_script_leaves_open():
    Path("open.bbt").write_text(OPEN_ENDED)
    Path("pytest.ini").write_text("[pytest]\nbbdsl_values =\n  n = 20\n  alpha = 7\n  other = 1\n")
    assert "1 passed" in run_pytest()


def test_a_run_without_scripts_imports_nothing_heavy():
    Path("test_imports.py").write_text(
        "import sys\n"
        "def test_imports():\n"
        "    assert 'bbdsl.pytest_plugin' in sys.modules\n"
        "    assert not {'numpy', 'lark', 'click', 'bbdsl.api'} & set(sys.modules)\n"
    )
    assert "1 passed" in run_pytest()


def mean_of_labels(X, y, seed):
    return lambda X: X[:, 0] + y.mean()


def last_label(X, y, seed):
    return lambda X: np.full(len(X), y[-1])


@pytest.mark.parametrize("script", [None, "std:binomial"])
def test_assert_stable(script):
    X, y = np.random.default_rng(0).normal(size=(2, 3_000))
    claim = {"n": 20, "epsilon": 0.3, "script": script}
    assert bbdsl.assert_stable(mean_of_labels, X[:, None], y, **claim).certified
    with pytest.raises(AssertionError, match="n = 20"):
        bbdsl.assert_stable(last_label, X[:, None], y, **claim)


def test_assert_stable_needs_an_epsilon():
    with pytest.raises(bbdsl.RequestError, match="epsilon"):
        bbdsl.assert_stable(last_label, np.eye(3), np.ones(3), n=20)


def test_github_annotations_are_one_line_each_with_names_escaped():
    Path("a,b:100%.bbt").write_text(MISTYPED)
    result = bbdsl_command("check", "--format", "github", Path("a,b:100%.bbt").absolute())
    assert result.exit_code == 1
    (line,) = result.stdout.splitlines()
    assert line.startswith(
        "::error file=a%2Cb%3A100%25.bbt,line=10,endLine=10,col=31,endColumn=32,title=bbdsl E203::"
    )


def test_sarif():
    Path("my test.bbt").write_text(PROVED.replace("let xi", "let rows"))
    Path("good.bbt").write_text(PROVED)
    result = bbdsl_command("check", "--format", "sarif", "my test.bbt", "good.bbt")
    (run,) = json.loads(result.stdout)["runs"]
    first = run["results"][0]
    assert (result.exit_code, first["ruleId"], first["level"]) == (1, "E202", "error")
    assert first["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "my%20test.bbt"},
        "region": {"startLine": 8, "startColumn": 9, "endLine": 8, "endColumn": 13},
    }
    assert first["relatedLocations"][0]["physicalLocation"]["region"]["startLine"] == 6
    assert {rule["id"] for rule in run["tool"]["driver"]["rules"]} == {
        each["ruleId"] for each in run["results"]
    }
    clean = bbdsl_command("check", "--format", "sarif", "good.bbt")
    assert (clean.exit_code, json.loads(clean.stdout)["runs"][0]["results"]) == (0, [])


def test_the_pre_commit_hooks_are_commands_that_take_files():
    check, fmt = (shlex.split(entry) for entry in re.findall(r"entry: bbdsl (.*)", HOOKS.read_text()))
    Path("a.bbt").write_text(UNTIDY)
    Path("b.bbt").write_text(UNPROVED)
    assert bbdsl_command(*check, "a.bbt", "b.bbt").exit_code == 1
    assert bbdsl_command(*fmt, "a.bbt", "b.bbt").exit_code == 0
    assert Path("a.bbt").read_text() == PROVED
