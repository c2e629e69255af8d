"""A refuting adversary as a Python file that stands alone."""

from __future__ import annotations

import inspect
import os
import pprint
import textwrap
from pathlib import Path

from bbdsl.audit import standalone
from bbdsl.audit.adversary import OWN_SEED, Adversary, Recipe
from bbdsl.checker.program import Program
from bbdsl.output_files import NameTakenError, whole_file
from bbdsl.phrases import number

# What comes from the script goes in only as a literal, or as a comment of printable characters.
_FILE = '''\
"""An unstable algorithm that the script below certifies too often. Run this file to see it."""

{summary}

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

import bbdsl

Predictor = Algorithm = Trigger = Callable[..., Any]
Record = Sequence[float | str]

SCRIPT = (
{script}
)
INSTABILITY = {adversary.instability!r}
{externs}


{definitions}

generate = {data}
fit = {fit}
OPTIONS = {options}

if __name__ == "__main__":
    print(f"The true instability is {{INSTABILITY:.8g}}, so a valid test certifies at most α of the time.")
    test = bbdsl.parse(SCRIPT)
    print(test.simulate(fit, generate, runs={runs}, output="values", externs=EXTERNS, **OPTIONS))
'''
_WIDTH, _INDENT = 100, "    "


def witness_source(adversary: Adversary, program: Program, script: str, runs: int) -> str:
    claim, fit = program.claim, adversary.fit
    summary = (
        f"{adversary.description} Its true instability is {adversary.instability:.8g}, above "
        f"δ = {number(claim.delta)} (n = {claim.n}, ε = {number(claim.epsilon)}, α = {number(claim.alpha)})."
    )
    used, options = [*adversary.data.ingredients(), *fit.ingredients()], "{}"
    if not claim.scope.draws_rows:
        fit = Recipe(standalone.WithOwnSeed, algorithm=fit, random_state=OWN_SEED)
        used += [standalone.evenly, standalone.WithOwnSeed]
        if claim.groups:
            options = f'{{"groups": evenly({claim.n}, {claim.groups})}}'
    externs = f"EXTERNS: dict[str, Any] = {dict.fromkeys(program.externs)!r}"
    if program.externs:
        externs += "  # Put the script's functions here."
    printable = "".join(filter(str.isprintable, summary))
    return _FILE.format(
        summary=textwrap.fill(printable, _WIDTH, initial_indent="# ", subsequent_indent="# "),
        script="\n".join(f"    {line!r}" for line in script.splitlines(keepends=True)),
        adversary=adversary,
        externs=externs,
        definitions="\n\n".join(map(inspect.getsource, dict.fromkeys(used))),
        data=_source(adversary.data),
        fit=_source(fit),
        options=options,
        runs=runs,
    )


def _source(value: object) -> str:
    """Python that gives this value."""
    if not isinstance(value, Recipe):
        return pprint.pformat(value, width=_WIDTH, compact=True)
    arguments = [f"{name}={_source(argument)}" for name, argument in value.keywords.items()]
    if len(line := f"{value.func.__name__}({', '.join(arguments)})") <= _WIDTH and "\n" not in line:
        return line
    lines = "".join(f"{argument},\n" for argument in arguments)
    return f"{value.func.__name__}(\n{textwrap.indent(lines, _INDENT)})"


def write_new(source: str, path: str | os.PathLike[str]) -> Path:
    """Writes to `path`, or where that is taken to NAME_2.py, NAME_3.py and so on."""
    first = target = Path(path)
    copies = 1
    while True:
        try:
            with whole_file(target, replace=False) as file:
                file.write(source)
        except NameTakenError:
            copies += 1
            target = first.with_name(f"{first.stem}_{copies}{first.suffix}")
        else:
            return target
