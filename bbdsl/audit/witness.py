"""A refuting adversary as a Python file that stands alone."""

from __future__ import annotations

import inspect
import itertools
import os
import textwrap
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from attrs import asdict

from bbdsl.audit import parts
from bbdsl.audit.adversary import Adversary
from bbdsl.checker.program import Program
from bbdsl.errors import RequestError

# What comes from the script goes in only as a literal, or as a comment of printable characters.
_FILE = '''\
"""An unstable algorithm that the script below certifies too often. Run this file to see it."""

{summary}

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

import bbdsl

SCRIPT = (
{script}
)
INSTABILITY = {adversary.instability!r}
{externs}


{definitions}

generate = Population(
    x=Values({x}),
    y=Values({y}),
    mass={adversary.mass!r},
)
trigger = {adversary.trigger.__name__}(generate{settings})
fit = jumping(trigger, n={adversary.n!r}, heights={adversary.heights!r}, base={adversary.base!r})
{attributes}
if __name__ == "__main__":
    print(f"The true instability is {{INSTABILITY:.8g}}, so a valid test certifies at most α of the time.")
    print(bbdsl.parse(SCRIPT).simulate(fit, generate, runs={runs}, output="values", externs=EXTERNS))
'''


def witness_source(adversary: Adversary, program: Program, script: str, runs: int) -> str:
    claim = program.claim
    summary = (
        f"{adversary.description} Its true instability is {adversary.instability:.8g}, above "
        f"δ = {float(claim.delta):.12g} (n = {claim.n}, ε = {claim.epsilon:.12g}, "
        f"α = {float(claim.alpha):.12g})."
    )
    used: list[Any] = [parts.Values, parts.Population, adversary.trigger, parts.jumping]
    attributes = ""
    if adversary.attributes:
        used.append(parts.with_attributes)
        attributes = f"fit = with_attributes(fit, {adversary.attributes!r}, {len(adversary.x.rare)})\n"
    externs = f"EXTERNS: dict[str, Any] = {dict.fromkeys(program.externs)!r}"
    printable = "".join(filter(str.isprintable, summary))
    return _FILE.format(
        summary=textwrap.fill(printable, 100, initial_indent="# ", subsequent_indent="# "),
        script="\n".join(f"    {line!r}" for line in script.splitlines(keepends=True)),
        adversary=adversary,
        externs=externs + "  # Put the script's functions here." * bool(program.externs),
        definitions="\n\n".join(map(inspect.getsource, used)),
        x=", ".join(_keywords(asdict(adversary.x))),
        y=", ".join(_keywords(asdict(adversary.y))),
        settings="".join(f", {setting}" for setting in _keywords(adversary.settings)),
        attributes=attributes,
        runs=runs,
    )


def _keywords(values: Mapping[str, Any]) -> Iterable[str]:
    return (f"{name}={value!r}" for name, value in values.items())


def write_new(source: str, path: str | os.PathLike[str]) -> Path:
    """Writes to `path`, or where that is taken to NAME_2.py, NAME_3.py and so on."""
    first = target = Path(path)
    try:
        for number in itertools.count(2):
            try:
                with target.open("x", encoding="utf-8") as file:
                    file.write(source)
                break
            except FileExistsError:
                target = first.with_stem(f"{first.stem}_{number}")
    except (OSError, ValueError) as error:
        raise RequestError(f"The witness cannot be written to {target}: {error}") from error
    return target
