"""Finds the header among a file's first lines, and with it the separator and any titles."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice, takewhile

from bbdsl.data.files import limits
from bbdsl.data.files.options import Evident
from bbdsl.errors import DataError

# The number of a line in the file, and its cells.
Line = tuple[int, list[str]]
# The layout is judged from this many filled lines, or fewer long ones, among the file's first lines.
_FIRST_LINES, _FIRST_CELLS, _SEARCHED_LINES = 60, 20_000, 100_000
_SEPARATORS = {";": "';'", "\t": "tab", "|": "'|'", ",": "','"}


def first_lines(lines: Iterable[Line], separator: str | None) -> list[Line]:
    """The header and some rows."""
    first: list[Line] = []
    for line in filled(islice(lines, _SEARCHED_LINES)):
        limits.check_shape(1, len(line[1]))
        first.append(line)
        if len(first) >= max(6, min(_FIRST_LINES, _FIRST_CELLS // len(line[1]))):
            break
    if not first:
        raise DataError("It holds no table.")
    _check_header(first, separator)
    if len(first) == 1:
        raise DataError("It has a header but no rows.")
    return first


def filled(lines: Iterable[Line]) -> Iterator[Line]:
    return (line for line in lines if "".join(line[1]).strip())


def _check_header(first: list[Line], separator: str | None) -> None:
    number, header = first[0]
    if any("\0" in cell for cell in header):
        raise DataError("It is not plain text. If it is UTF-16, give --encoding utf-16-le or utf-16-be.")
    if separator is not None:
        texts = [separator.join(cells) for _, cells in first]
        if stated := re.fullmatch(r"sep=(.)", texts[0]):
            mark = _SEPARATORS.get(stated[1], repr(stated[1]))
            message = f"Line {number} is not a header. Give --skip-rows {number} --separator {mark}."
            raise Evident(message, skip_rows=number, separator=stated[1])
        for mark, spelled in _SEPARATORS.items():
            if mark != separator and _is_separated_by(mark, first, texts):
                message = f"Its cells seem to be separated by {mark!r}. Give --separator {spelled}."
                raise Evident(message, separator=mark)
    # A title fills fewer cells than the table below it. One unnamed column is a saved index.
    counts = [sum(map(bool, map(str.strip, cells))) for _, cells in first]
    usual = Counter(counts[len(counts) // 2 :]).most_common(1)[0][0]
    if counts[0] < usual - 1 or (counts[0] == 1 < usual and header[0].strip()):
        below = next(line for line, count in zip(first, counts, strict=True) if count >= max(2, usual - 1))
        if any(re.fullmatch(r"[-+]?[\d.,]+", cell.strip()) for cell in below[1]):
            return
        raise Evident(
            f"Line {number} ({shown(header)}) looks like a title, and line {below[0]} like the header. "
            f"Give --skip-rows {below[0] - 1}.",
            skip_rows=below[0] - 1,
        )


def _is_separated_by(mark: str, first: list[Line], texts: list[str]) -> bool:
    """Whether the header is one run of cells with this mark between them, as the lines below it are."""
    # Titles may stand above, so the header is the first line from which every line holds the mark.
    below = len(list(takewhile(lambda text: mark in text, reversed(texts[:-1] or texts))))
    header = first[max(len(texts) - 1, 1) - max(below, 1)][1]
    above = max((len(trimmed(cells)) for _, cells in first[: len(texts) - 1 - below]), default=0)
    is_joined = mark in header[0] and (len(header) == 1 or header[0].count(mark) > 1)
    return is_joined and 2 * below >= len(texts) - 1 and above <= header[0].count(mark)


def trimmed(cells: list[str]) -> list[str]:
    end = len(cells)
    while not cells[end - 1].strip():
        end -= 1
    return cells[:end]


def shown(cells: list[str]) -> str:
    text = ", ".join(trimmed(cells))
    return repr(text if len(text) <= 50 else text[:50] + "…")
