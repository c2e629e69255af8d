"""The reason for each code, with a wrong and a right example. The text is in explanations.toml."""

from __future__ import annotations

import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from textwrap import dedent
from typing import Any

from attrs import frozen

from bbdsl.diagnostics.codes import Code


@frozen
class Example:
    """A whole script, and the lines of it that matter."""

    script: str
    excerpt: str
    values: Mapping[str, str]


@frozen
class Explanation:
    code: Code
    title: str
    reason: str
    wrong: Example
    right: Example


@cache
def _catalogue() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def base_script() -> str:
    """The proved script of which each example changes a few lines."""
    return _example({}, set()).script


def explanation(code: Code) -> Explanation:
    entry = _catalogue()[code]
    wrong, right, both = (entry.get(side, {}) for side in ("wrong", "right", "both"))
    shown = {*wrong, *right, *entry.get("show", ())}
    reason = " ".join(entry["reason"].split())
    return Explanation(
        code, entry["title"], reason, _example(both | wrong, shown), _example(both | right, shown)
    )


def _example(changes: dict[str, Any], shown: set[str]) -> Example:
    values = changes.get("set", {})
    excerpt: list[str] = []
    parts, skipped = [], False
    for name, usual in _catalogue()["base"].items():
        if not (part := changes.get(name, usual).rstrip("\n")):
            continue
        parts.append(part)
        if name in shown:
            indent = part[: len(part) - len(part.lstrip(" "))]
            if skipped and excerpt:
                excerpt.append(f"{indent}...")
            excerpt.append(part)
        skipped = name not in shown
    options = "".join(f"\n# with --set {name}={value}" for name, value in values.items())
    return Example("\n".join(parts) + "\n", dedent("\n".join(excerpt)) + options, values)
