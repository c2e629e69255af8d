import os
from pathlib import Path

import pytest

import bbdsl
from tests.tools.support import MISTYPED, OPEN_ENDED, PROVED, UNPROVED, UNTIDY, bbdsl_command


@pytest.fixture
def script(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.bbt").write_text(UNTIDY)
    return Path("a.bbt")


def test_check_changes_nothing_and_says_what_would_change(script):
    result = bbdsl_command("fmt", "--check", script)
    assert (result.exit_code, result.stdout, script.read_text()) == (1, "Would reformat a.bbt\n", UNTIDY)
    assert bbdsl_command("fmt", script).exit_code == 0
    assert script.read_text() == PROVED
    assert bbdsl_command("fmt", "--check", script).exit_code == 0


@pytest.mark.parametrize("text", [OPEN_ENDED, UNPROVED])
def test_a_script_need_not_be_proved_to_be_formatted(script, text):
    script.write_text(text.replace(" = ", "="))
    assert bbdsl_command("fmt", script).exit_code == 0
    assert script.read_text() == text


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (MISTYPED.encode(), "E203"),
        (UNTIDY.encode() + b"let (", "E101"),
        (UNTIDY.encode() + b"# long\n" * 200_000, "E102"),
        (UNTIDY.encode() + b"# \xe9", "UTF-8"),
    ],
    ids=["type", "syntax", "size", "encoding"],
)
def test_a_file_with_errors_is_left_alone_and_the_others_are_formatted(script, content, words):
    Path("bad.bbt").write_bytes(content)
    result = bbdsl_command("fmt", "bad.bbt", script)
    assert result.exit_code == 2
    assert words in result.stderr
    assert (Path("bad.bbt").read_bytes(), script.read_text()) == (content, PROVED)


def test_a_full_disk_loses_nothing(script, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    result = bbdsl_command("fmt", script)
    assert (result.exit_code, script.read_text(), os.listdir()) == (2, UNTIDY, ["a.bbt"])
    assert "No space left" in result.stderr


def test_links_and_permissions_are_kept(script):
    script.chmod(0o640)
    Path("link.bbt").symlink_to(script)
    bbdsl_command("fmt", "link.bbt")
    assert Path("link.bbt").is_symlink()
    assert (script.read_text(), script.stat().st_mode & 0o777) == (PROVED, 0o640)


def test_a_folder_is_searched_but_not_its_environments(script):
    others = [Path(folder, "b.bbt") for folder in ("inner", ".hidden", "venv")]
    for path in others:
        path.parent.mkdir()
        path.write_text(UNTIDY)
    Path("venv/pyvenv.cfg").touch()
    assert bbdsl_command("fmt").exit_code == 0
    assert [path.read_text() for path in (script, *others)] == [PROVED, PROVED, UNTIDY, UNTIDY]


def test_stdin_from_windows():
    text = f"\ufeff# ε\tδ\n{UNTIDY}".replace("\n", "\r\n")
    assert bbdsl_command("fmt", "-", stdin=text.encode()).stdout_bytes == f"# ε\tδ\n{PROVED}".encode()


@pytest.mark.parametrize("name", ["mine", "my model.bbt", "2nd-try", "for"])
def test_the_starter_is_proved_without_a_warning(script, name):
    assert bbdsl_command("new", name).exit_code == 0
    analysis = bbdsl.load(name.removesuffix(".bbt") + ".bbt").check()
    assert analysis.proved
    assert not analysis.diagnostics


def test_new_overwrites_nothing(script):
    assert (bbdsl_command("new", "a").exit_code, script.read_text()) == (2, UNTIDY)
