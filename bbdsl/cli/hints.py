"""What to say when a command is given what belongs to another."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import click

_CLAIM = ("n", "epsilon", "delta", "alpha")
_TABLES = ("--data", "--holdout", "--unlabeled")


def usage_hint(error: click.ClickException, args: Sequence[str]) -> str:
    command = args[0] if args else ""
    name = error.option_name.lstrip("-") if isinstance(error, click.NoSuchOption) else ""
    if command in ("run", "check", "audit") and name in _CLAIM:
        return f"A script's values are given with --set, as in --set {name}=VALUE."
    if name in ("model", "estimator"):
        return "The model is given as --algorithm package.module:Name or --algorithm file.py:name."
    if command == "plan" and name in ("epsilon", "eps"):
        return "ε plays no part in a plan. What counts is how often a move exceeds it, which --at gives."
    if command in ("certify", "estimate"):
        for before, word in pairwise(args):
            if (word.endswith(".bbt") or word.startswith("std:")) and before not in _TABLES:
                return f"`bbdsl {command}` takes no script. To run one, use `bbdsl run {word}`."
    return ""
