"""Runs the examples of the README and of every page of the manual."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import bbdsl

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w+)[^\n]*\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# A block whose first line is a comment with a file's name is also saved under that name.
FILE_NAME = re.compile(r"# ([\w-]+\.(?:py|bbt))\n")


def blocks(page, *languages):
    text = page.read_text(encoding="utf-8")
    found = (match for match in FENCE.finditer(text) if match[1] in languages)
    return [(match[1], match[2], text.count("\n", 0, match.start(2))) for match in found]


def run_commands(block):
    for line in block.replace("\\\n", " ").splitlines():
        if line.startswith("$ bbdsl"):
            command, _, comment = line[2:].partition(" # ")
            done = subprocess.run(command, shell=True, capture_output=True, text=True)
            # A refusal or a failure must be announced, as in `# exits with 2`.
            stated = re.search(r"exits with (\d)", comment)
            expected = [int(stated[1])] if stated else [0, 1]
            assert done.returncode in expected, f"{line}\n{done.stdout}\n{done.stderr}"
            assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python", "bbt", "console")], ids=lambda page: page.name
)
def test_the_examples_of_a_page_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])
    namespace = {"__name__": "__main__"}
    for language, block, lines_before in blocks(page, "python", "bbt", "console"):
        if named := FILE_NAME.match(block):
            Path(named[1]).write_text(block, encoding="utf-8")
        if language == "python":
            exec(compile("\n" * lines_before + block, str(page), "exec"), namespace)
        elif language == "bbt":
            analysis = bbdsl.parse(block).check()
            assert not analysis.errors, f"{page.name}, line {lines_before}:\n{analysis}"
        else:
            run_commands(block)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCE.sub("", page.read_text(encoding="utf-8")))
    targets = re.findall(r"\]\((?!\w+:)([^)#\s]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
