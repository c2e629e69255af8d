"""Runs the examples of the README and of every page of the manual."""

import doctest
import itertools
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import bbdsl
from bbdsl.cli import main

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w+)[^\n]*\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# A block whose first line is a comment with a file's name is also saved under that name.
FILE_NAME = re.compile(r"# ([\w-]+\.(?:py|bbt))\n")


def blocks(page, *languages):
    """Each with its language, its text, the lines before it, and the ```text block right after it, if any."""
    text = page.read_text(encoding="utf-8")
    fences = list(FENCE.finditer(text))
    for fence, following in itertools.zip_longest(fences, fences[1:]):
        if fence[1] in languages:
            is_output = (
                following and following[1] == "text" and not text[fence.end() : following.start()].strip()
            )
            yield fence[1], fence[2], text.count("\n", 0, fence.start(2)), following[2] if is_output else None


def run_commands(block):
    printed = ""
    for line in block.replace("\\\n", " ").splitlines():
        if line.startswith("$ bbdsl"):
            command, _, comment = line[2:].partition(" # ")
            done = subprocess.run(command, shell=True, capture_output=True, text=True)
            # Any status but 0 must be announced, as in `# exits with 2`.
            stated = re.search(r"exits with (\d)", comment)
            assert done.returncode == (int(stated[1]) if stated else 0), (
                f"{line}\n{done.stdout}\n{done.stderr}"
            )
            assert "Traceback" not in done.stderr
            printed += done.stdout or done.stderr
    return printed


def shows(shown, printed):
    """Lines may be wrapped otherwise, and `...` stands for anything."""
    return doctest.OutputChecker().check_output(
        shown, printed, doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    )


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if any(blocks(page, "python", "bbt", "console"))],
    ids=lambda page: page.name,
)
def test_the_examples_of_a_page_run(page, tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])
    namespace = {"__name__": "__main__"}
    for language, block, lines_before, shown in blocks(page, "python", "bbt", "console"):
        if named := FILE_NAME.match(block):
            Path(named[1]).write_text(block, encoding="utf-8")
        if language == "python":
            exec(compile("\n" * lines_before + block, str(page), "exec"), namespace)
            printed = capsys.readouterr().out
        elif language == "bbt":
            analysis = bbdsl.parse(block).check()
            assert not analysis.errors, f"{page.name}, line {lines_before}:\n{analysis}"
            printed = repr(analysis)
        else:
            printed = run_commands(block)
        assert shown is None or shows(shown, printed), f"{page.name}, line {lines_before} prints:\n{printed}"


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.+)$", FENCE.sub("", page.read_text(encoding="utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCE.sub("", page.read_text(encoding="utf-8")))
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)", prose):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


def test_the_readme_leads_to_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_manual_names_every_option_and_every_function():
    manual = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)
    commands = [main.get_command(None, name) for name in main.list_commands(None)]
    options = [param.opts for command in commands for param in command.params if param.opts[0][0] == "-"]
    functions = [[name] for name in dir(bbdsl) if name in bbdsl.__all__]
    missing = {
        names[0]
        for names in options + functions
        if not any(re.search(rf"(?<![\w-]){name}(?![\w-])", manual) for name in names)
    }
    assert missing == set()
