"""A document for the terminal."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from bbdsl.diagnostics.model import plain_lines
from bbdsl.diagnostics.render import printable
from bbdsl.views.document import (
    ESTIMATE_MARK,
    Block,
    Bullets,
    Code,
    Document,
    Facts,
    KeyFigures,
    Section,
    Table,
    Text,
)


def as_text(document: Document) -> str:
    banner = document.banner
    lines = [banner.sentence, *banner.remarks] if banner else []
    lines += _lines(document.summary)
    return harmless("\n".join(lines).strip("\n").replace("\n\n\n", "\n\n"))


def harmless(text: str) -> str:
    """Characters that steer a terminal, or reorder or hide text, cannot change what the text seems to say."""
    return "\n".join(printable(line.expandtabs(4)) for line in plain_lines(text))


def _lines(blocks: Sequence[Block]) -> Iterator[str]:
    after_section = False
    for block in blocks:
        if after_section or isinstance(block, Section):
            yield ""
        yield from _block(block)
        after_section = isinstance(block, Section)


def _block(block: Block) -> Iterator[str]:
    """A chart has no text form."""
    match block:
        case Text():
            yield block.text
        case Bullets():
            yield from (f"  - {item}".replace("\n", "\n    ") for item in block.items)
        case Facts():
            yield from _aligned(block.rows, "ll")
        case KeyFigures():
            yield from _aligned(block.items, "ll")
        case Table():
            yield from _aligned([block.header, *block.rows] if block.header else block.rows, block.align)
            if block.note:
                yield block.note
        case Code():
            yield f"\n{block.text}\n"
        case Section():
            if block.title:
                yield f"{_heading(block)}:"
            yield from _lines(block.blocks)


def _heading(section: Section) -> str:
    return f"{section.title} ({ESTIMATE_MARK})" if section.estimate else section.title


def _aligned(rows: Sequence[Sequence[str]], align: str) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (
            cell.rjust(width) if side == "r" else cell.ljust(width)
            for cell, width, side in zip(row, widths, align, strict=True)
        )
        yield printable("  " + "  ".join(cells)).rstrip()
