"""What a diagnostic holds."""

from __future__ import annotations

import re
from typing import NamedTuple

from attrs import frozen

from bbdsl.diagnostics.codes import Code


class Span(NamedTuple):
    """Lines and columns count characters from 1; the end is excluded."""

    line: int
    column: int
    end_line: int
    end_column: int

    def to(self, other: Span) -> Span:
        return Span(self.line, self.column, other.end_line, other.end_column)


START = Span(1, 1, 1, 2)


def plain_lines(source: str) -> list[str]:
    """The lines that spans count: as editors show them, with any line ending and no byte-order mark."""
    return re.split(r"\r\n?|\n", source.removeprefix("\ufeff"))


@frozen
class Label:
    span: Span
    text: str


@frozen
class BadValue:
    """A header value that the caller gave, and what it must be instead: "above 0 and below 1"."""

    name: str
    demand: str


@frozen
class Diagnostic:
    code: Code
    span: Span
    message: str
    hint: str
    related: tuple[Label, ...] = ()
    bad_value: BadValue | None = None

    @property
    def severity(self) -> str:
        return self.code.severity

    @property
    def line(self) -> int:
        return self.span.line

    @property
    def column(self) -> int:
        return self.span.column

    def to_dict(self) -> dict[str, object]:
        return {
            "code": self.code.value,
            "severity": self.severity,
            "message": self.message,
            "line": self.line,
            "column": self.column,
            "hint": self.hint,
            "related": [
                {"line": label.span.line, "column": label.span.column, "message": label.text}
                for label in self.related
            ],
        }
