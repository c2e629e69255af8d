"""Writes a caller's overrides into a script's text."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import accumulate

from bbdsl.checker.header import SECTIONS, qualified
from bbdsl.syntax import nodes


def inline(
    source: str, script: nodes.Script, overrides: Mapping[str, object], values: Mapping[str, object]
) -> str:
    """A script that means without overrides what this one, which has no errors, means with them."""
    starts = [0, *accumulate(len(line) + 1 for line in source.split("\n"))]
    texts = {name: _spelling(name, given, values[name]) for name, given in overrides.items()}
    edits: list[tuple[int, int, str]] = []

    def extent(node: nodes.Node) -> tuple[int, int]:
        line, column, end_line, end_column = node.span
        return starts[line - 1] + column - 1, starts[end_line - 1] + end_column - 1

    def replace(node: nodes.Field | nodes.Param, name: str) -> None:
        if name in texts:
            edits.append((extent(node.name)[1], extent(node.value or node.name)[1], f" = {texts.pop(name)}"))

    def unwritten(section: str) -> list[str]:
        names = {field: qualified(section, field) for field in SECTIONS[section]}
        return [f"{field} = {texts.pop(name)}" for field, name in names.items() if name in texts]

    for node in script.statements:
        if isinstance(node, nodes.Param):
            replace(node, node.name.text)
        elif isinstance(node, nodes.HeaderSection):
            for entry in node.record.entries:
                assert isinstance(entry, nodes.Field)
                replace(entry, qualified(node.keyword, entry.name.text))
            if added := unwritten(node.keyword):
                entries = node.record.entries
                place = extent(entries[0])[0] if entries else extent(node.record)[0] + 1
                edits.append((place, place, ", ".join(added) + (", " if entries else "")))
    after_title = starts[script.statements[0].span.end_line] - 1
    for section in SECTIONS:
        if added := unwritten(section):
            edits.append((after_title, after_title, f"\n{section} {{ {', '.join(added)} }}"))
    for start, end, text in sorted(edits, reverse=True):
        source = source[:start] + text + source[end:]
    return source


def _spelling(name: str, given: object, value: object) -> str:
    if name == "given.models" or name.startswith("claim."):
        return str(value)
    # A text that did not become a string was read as an expression.
    return given if isinstance(given, str) and not isinstance(value, str) else _literal(given)


def _literal(value: object) -> str:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple | range):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, str):
        return '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'
    return f"{value:_}" if type(value) is int else str(value).lower()
