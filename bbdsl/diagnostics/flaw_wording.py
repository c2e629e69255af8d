"""Turns a flaw into a diagnostic, with the words of flaws.toml."""

from __future__ import annotations

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

from bbdsl.diagnostics.codes import Code
from bbdsl.diagnostics.flaws import Flaw
from bbdsl.diagnostics.model import Diagnostic, Label


@cache
def _words() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("flaws.toml").read_text(encoding="utf-8"))


def worded(flaw: Flaw) -> Diagnostic:
    entry = _words()[flaw.fault]
    parts: dict[str, object] = {"here": flaw.span} | {place.role: place.span for place in flaw.places}
    parts.update(flaw.details)
    labels = _words()["labels"] | entry.get("labels", {})
    related = tuple(
        Label(place.span, labels[place.role].format(note=place.note, **parts))
        for place in flaw.places
        if place.role in labels and place.span != flaw.span
    )
    message, hint = (entry[text].format(**parts) for text in ("message", "hint"))
    return Diagnostic(Code(entry["code"]), flaw.span, message, hint, related)
