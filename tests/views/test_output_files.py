import os

import pytest

from bbdsl.errors import RequestError
from bbdsl.output_files import NameTakenError, anchored, whole_file


def write(path, text, replace):
    with whole_file(path, replace=replace) as file:
        file.write(text)


@pytest.mark.parametrize("earlier", [None, "old"])
def test_a_write_that_is_cut_off_changes_nothing(earlier, tmp_path):
    path = tmp_path / "out.txt"
    if earlier:
        path.write_text(earlier)
    with pytest.raises(KeyboardInterrupt), whole_file(path, replace=True) as file:
        file.write("half")
        file.flush()
        raise KeyboardInterrupt
    assert [each.read_text() for each in tmp_path.iterdir()] == ([earlier] if earlier else [])


def test_a_new_file_replaces_nothing_even_if_that_appears_meanwhile(tmp_path):
    path = tmp_path / "out.txt"
    with pytest.raises(NameTakenError), whole_file(path, replace=False) as file:
        file.write("ours")
        path.write_text("theirs")
    with pytest.raises(NameTakenError, match="already exists"):
        write(path, "ours", replace=False)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["theirs"]


def test_a_link_stays_a_link_and_its_file_keeps_its_mode(tmp_path):
    real, link = tmp_path / "real.txt", tmp_path / "link.txt"
    real.write_text("old")
    real.chmod(0o640)
    link.symlink_to(real)
    write(link, "ε\r\n", replace=True)
    assert (link.is_symlink(), real.read_bytes(), real.stat().st_mode & 0o777) == (
        True,
        "ε\r\n".encode(),
        0o640,
    )


def test_a_change_of_directory_does_not_move_an_anchored_path(tmp_path, monkeypatch):
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path)
    path = anchored("out.txt")
    os.chdir("elsewhere")
    write(path, "text", replace=False)
    assert (tmp_path / "out.txt").read_text() == "text"


@pytest.mark.parametrize("name", ["absent/out.txt", ".", "a\0b"])
def test_a_bad_path_gets_a_message(name, tmp_path):
    with pytest.raises(RequestError, match="cannot be written"):
        write(os.path.join(tmp_path, name), "text", replace=True)
