"""`bbdsl fmt`."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

import click

from bbdsl import limits
from bbdsl.cli import output
from bbdsl.errors import RequestError, ScriptError
from bbdsl.output_files import whole_file


@click.command("fmt")
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path(exists=True, allow_dash=True))
@click.option("--check", is_flag=True, help="Change nothing, and exit with 1 if a file would change.")
def command(paths: tuple[str, ...], check: bool) -> int:
    """Rewrite scripts in the one layout. A file with syntax or type errors is left alone.

    A folder stands for the .bbt files under it, and is the working folder if no path is given.
    With -, it reads stdin and prints the result.

    \b
    Examples:
      bbdsl fmt my_test.bbt
      bbdsl fmt --check .
    """
    status = output.OK
    for name in _scripts(paths or (".",)):
        try:
            changes = _format(name, check)
        except RequestError as error:
            output.note(f"{error}\n\n{name} was left as it is.")
            status = output.REFUSED
            continue
        if changes and check:
            output.say(f"Would reformat {name}")
            status = max(status, output.FOUND)
        elif changes and name != "-":
            output.say(f"Reformatted {name}")
    return status


def _scripts(paths: tuple[str, ...]) -> Iterator[str]:
    for path in paths:
        if path == "-" or not os.path.isdir(path):
            yield path
            continue
        for folder, inner, files in os.walk(path):
            # Hidden folders and virtual environments hold other people's files.
            own = (name for name in inner if not name.startswith("."))
            inner[:] = sorted(name for name in own if not Path(folder, name, "pyvenv.cfg").exists())
            yield from (str(Path(folder, name)) for name in sorted(files) if name.endswith(".bbt"))


def _format(name: str, check: bool) -> bool:
    from bbdsl.api.editing import formatted
    from bbdsl.api.test import load, parse

    test = parse(_read_stdin()) if name == "-" else load(name)
    text = formatted(test)
    if name == "-" and not check:
        click.echo(text.encode(), nl=False)
    elif text != test.source and not check:
        with whole_file(name, replace=True) as file:
            file.write(text)
    return text != test.source


def _read_stdin() -> str:
    try:
        return click.open_file("-", encoding="utf-8").read(limits.SCRIPT_CHARACTERS + 1)
    except UnicodeError as error:
        raise ScriptError("The input is not UTF-8 text.") from error
