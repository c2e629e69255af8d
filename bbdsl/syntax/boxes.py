"""Fits text to a width, by Wadler's rule: a box stays on one line if it can, or else breaks at every gap."""

from __future__ import annotations

from attrs import frozen

_INDENT = 4


@frozen
class Gap:
    """A place for a line break, and what stands there if there is none. With None, there always is one."""

    flat: str | None


@frozen
class Box:
    content: Text


@frozen
class Indented:
    content: Text


@frozen
class CommentText:
    """A comment. It takes no room, and must be followed by a gap, at which the line always breaks."""

    text: str


Text = str | list["Text"] | Gap | Box | Indented | CommentText
SPACE, JOINT, BREAK = Gap(" "), Gap(""), Gap(None)


def fit(text: Text, width: int) -> str:
    out: list[str] = []
    column = 0
    pending: list[tuple[Text, int, bool]] = [(text, 0, False)]
    while pending:
        part, indent, flat = pending.pop()
        match part:
            case str():
                out.append(part)
                column += len(part)
            case CommentText():
                out.append(part.text)
            case list():
                pending += [(item, indent, flat) for item in reversed(part)]
            case Indented():
                pending.append((part.content, indent + _INDENT, flat))
            case Box():
                room = width - column
                pending.append((part.content, indent, flat or _fits(part, room, pending)))
            case Gap(flat=str(filler)) if flat:
                pending.append((filler, indent, flat))
            case Gap():
                out.append("\n" + " " * indent)
                column = indent
    return "\n".join(line.rstrip(" ") for line in "".join(out).split("\n"))


def _fits(box: Box, room: int, following: list[tuple[Text, int, bool]]) -> bool:
    """Whether the box, and what follows it up to the next gap, fit in the room."""
    for position in range(len(following), -1, -1):
        inside = position == len(following)
        pending = [box if inside else following[position][0]]
        while pending:
            match part := pending.pop():
                case str():
                    room -= len(part)
                case list():
                    pending += reversed(part)
                case Box() | Indented():
                    pending.append(part.content)
                case Gap(flat=str(filler)) if inside:
                    room -= len(filler)
                case _:
                    return not inside
            if room < 0:
                return False
    return True
