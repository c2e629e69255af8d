"""Diagnostics as plain text, with the source line and the place marked."""

from collections.abc import Iterable

from bbdsl import limits
from bbdsl.diagnostics.model import Diagnostic, Label, plain_lines

_WIDTH = 120


def render(diagnostics: Iterable[Diagnostic], source: str, origin: str) -> str:
    lines = plain_lines(source[: limits.SCRIPT_CHARACTERS])
    return "\n\n".join(_render_one(diagnostic, lines, origin) for diagnostic in diagnostics)


def printable(text: str) -> str:
    """The text with each character that could steer a terminal replaced by a space."""
    return "".join(character if character.isprintable() else " " for character in text)


def _render_one(diagnostic: Diagnostic, lines: list[str], origin: str) -> str:
    marked = [(Label(diagnostic.span, ""), "^"), *((label, "-") for label in diagnostic.related)]
    marked.sort(key=lambda entry: entry[0].span)
    gutter = " " * len(str(marked[-1][0].span.line))
    out = [
        f"{diagnostic.severity}[{diagnostic.code}]: {diagnostic.message}",
        f"{gutter}--> {origin}:{diagnostic.line}:{diagnostic.column}",
    ]
    for label, mark in marked:
        span = label.span
        text = lines[span.line - 1] if span.line <= len(lines) else ""
        end = span.end_column if span.end_line == span.line else len(text) + 1
        left = span.column - _WIDTH // 2 if span.column > _WIDTH else 0
        underline = " " * (span.column - 1 - left) + mark * max(1, min(end - span.column, _WIDTH))
        out.append(f"{span.line:>{len(gutter)}} | {text[left : left + 2 * _WIDTH]}".rstrip())
        out.append(f"{gutter} | {underline} {label.text}".rstrip())
    out.append(f"{gutter} = hint: {diagnostic.hint}")
    return "\n".join(map(printable, out))
