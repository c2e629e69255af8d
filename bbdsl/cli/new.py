"""`bbdsl new`."""

from __future__ import annotations

import re
import shlex
from pathlib import Path

import click

from bbdsl.cli import output
from bbdsl.errors import RequestError
from bbdsl.output_files import NameTakenError, whole_file


@click.command("new")
@click.argument("name", default="stability.bbt", type=click.Path(dir_okay=False, allow_dash=True))
def command(name: str) -> None:
    """Write a commented starter script, which is proved as it stands. No file is overwritten.

    NAME defaults to stability.bbt. With -, the script is printed.

    \b
    Examples:
      bbdsl new
      bbdsl new tests/ridge.bbt
    """
    text = Path(__file__).with_name("starter.bbt").read_text(encoding="utf-8")
    if name == "-":
        output.say(text.rstrip())
        return
    path = Path(name if name.endswith(".bbt") else f"{name}.bbt")
    title = re.sub(r"\W+", "_", path.stem)
    title = title if title.isidentifier() else f"test_{title}"
    try:
        with whole_file(path, replace=False) as file:
            file.write(text.replace("test starter", f"test {title}"))
    except NameTakenError as error:
        raise RequestError(f"{path} already exists. Choose another name.") from error
    output.say(f"Wrote {path}. Next: bbdsl check {shlex.quote(str(path))}")
