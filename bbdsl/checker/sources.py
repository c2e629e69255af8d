"""Finds the text of a script."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from bbdsl import limits
from bbdsl.errors import ScriptError
from bbdsl.phrases import did_you_mean

STANDARD = "std:"
# What other libraries call these.
_ELSEWHERE = {"eps": "epsilon", "n_jobs": "jobs", "workers": "jobs", "random_state": "seed", "rng": "seed"}
_FOLDER = Path(__file__).parent.parent / "prelude" / "std"


def standard_scripts() -> list[str]:
    return sorted(STANDARD + path.stem for path in _FOLDER.glob("*.bbt"))


def read_script(script: str | os.PathLike[str]) -> str:
    """The text of a file or a standard script. Past the size limit, just enough for the parser to refuse."""
    if not isinstance(script, str | os.PathLike):
        raise ScriptError(f"A script is a path or a name such as std:binomial, not {type(script).__name__}.")
    name, known = os.fspath(script), standard_scripts()
    if "\n" in name:
        raise ScriptError("This looks like the text of a script, not its path. Use bbdsl.parse(text).")
    if name.startswith(STANDARD) and name not in known:
        raise ScriptError(f"There is no standard script {name}. {suggest(name, known)}")
    path = _FOLDER / f"{name.removeprefix(STANDARD)}.bbt" if name in known else Path(name)
    try:
        with path.open(encoding="utf-8-sig") as file:
            return file.read(limits.SCRIPT_CHARACTERS + 1)
    except OSError as error:
        hint = f" Did you mean {STANDARD}{name}?" if STANDARD + name in known else ""
        raise ScriptError(f"{name} cannot be read: {error.strerror}.{hint}") from error
    except ValueError as error:
        raise ScriptError(f"{name} is not UTF-8 text. Save it with the encoding UTF-8.") from error


def suggest(name: str, known: Iterable[str]) -> str:
    known = list(known)
    close = [other for other in known if other.endswith(f".{name}") or other == _ELSEWHERE.get(name)]
    return did_you_mean(close[0] if close else name, known, f"The choices are {', '.join(known)}.", quote="")
