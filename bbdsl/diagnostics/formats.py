"""Diagnostics for machines: GitHub's workflow commands, and SARIF 2.1.0."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from bbdsl.diagnostics.explanations import explanation
from bbdsl.diagnostics.model import Diagnostic, Span
from bbdsl.version import __version__

# Each diagnostic with the path of its script.
Located = Sequence[tuple[str, Diagnostic]]

_IN_MESSAGE = {ord(mark): f"%{ord(mark):02X}" for mark in "%\r\n"}
_IN_PROPERTY = {ord(mark): f"%{ord(mark):02X}" for mark in "%\r\n:,"}


def github(located: Located) -> str:
    return "\n".join(_annotation(origin, found) for origin, found in located)


def _annotation(origin: str, found: Diagnostic) -> str:
    span = found.span
    properties = {"file": _path(origin).as_posix(), "line": span.line, "endLine": span.end_line}
    # GitHub takes columns only for a place within one line.
    if span.line == span.end_line:
        properties |= {"col": span.column, "endColumn": span.end_column}
    properties["title"] = f"bbdsl {found.code}"
    listed = ",".join(f"{name}={str(value).translate(_IN_PROPERTY)}" for name, value in properties.items())
    related = [f"Line {label.span.line}: {label.text}" for label in found.related]
    message = "\n".join([found.message, *related, found.hint])
    return f"::{found.severity} {listed}::{message.translate(_IN_MESSAGE)}"


def sarif(located: Located) -> dict[str, object]:
    rules = [
        {
            "id": code.value,
            "shortDescription": _message(explanation(code).title),
            "fullDescription": _message(explanation(code).reason),
            "defaultConfiguration": {"level": code.severity},
        }
        for code in sorted({found.code for _, found in located})
    ]
    results = [
        {
            "ruleId": found.code.value,
            "level": found.severity,
            "message": _message(f"{found.message} {found.hint}"),
            "locations": [_location(origin, found.span)],
            "relatedLocations": [
                {"id": number, "message": _message(label.text), **_location(origin, label.span)}
                for number, label in enumerate(found.related)
            ],
        }
        for origin, found in located
    ]
    driver = {"name": "bbdsl", "version": __version__, "rules": rules}
    run = {"tool": {"driver": driver}, "columnKind": "unicodeCodePoints", "results": results}
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _message(text: str) -> dict[str, str]:
    """In SARIF a single brace starts a placeholder."""
    return {"text": text.replace("{", "{{").replace("}", "}}")}


def _location(origin: str, span: Span) -> dict[str, object]:
    path = _path(origin)
    uri = path.as_uri() if path.is_absolute() else quote(path.as_posix(), errors="surrogateescape")
    region = dict(zip(("startLine", "startColumn", "endLine", "endColumn"), span, strict=True))
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}


def _path(origin: str) -> Path:
    """Relative to the working folder where it is inside it, as code hosts expect."""
    path = Path(origin)
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
