"""A document for the terminal."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from textwrap import TextWrapper

from bbdsl.diagnostics.model import plain_lines
from bbdsl.diagnostics.render import printable
from bbdsl.views.document import (
    ESTIMATE_MARK,
    Block,
    Bullets,
    Document,
    Facts,
    KeyFigures,
    Listing,
    Section,
    Tabular,
    Text,
)


def as_text(document: Document, width: int | None = None) -> str:
    """With a `width`, sentences are broken into lines between words."""
    banner = document.banner
    opening = [Text(sentence) for sentence in (banner.sentence, *banner.remarks)] if banner else []
    lines = _lines([*opening, *document.summary], width)
    return harmless("\n".join(lines).strip("\n").replace("\n\n\n", "\n\n"))


def harmless(text: str) -> str:
    """Characters that steer a terminal, or reorder or hide text, cannot change what the text seems to say."""
    return "\n".join(printable(line.expandtabs(4)) for line in plain_lines(text))


def _lines(blocks: Sequence[Block], width: int | None) -> Iterator[str]:
    after_section = False
    for block in blocks:
        if after_section or isinstance(block, Section):
            yield ""
        yield from _block(block, width)
        after_section = isinstance(block, Section)


def _block(block: Block, width: int | None) -> Iterator[str]:
    """A chart has no text form."""
    match block:
        case Text():
            yield _filled(block.text, width)
        case Bullets():
            yield from (_filled(f"  - {item}", width, "    ") for item in block.items)
        case Facts(rows=rows) | KeyFigures(items=rows):
            yield from _aligned(rows, "ll")
        case Tabular():
            yield from _aligned([block.header, *block.rows] if block.header else block.rows, block.align)
            if block.note:
                yield _filled(block.note, width)
        case Listing():
            yield f"\n{block.text}\n"
        case Section():
            if block.title:
                mark = f" ({ESTIMATE_MARK})" if block.estimate else ""
                yield _filled(f"{block.title}{mark}:", width)
            yield from _lines(block.blocks, width)


def _filled(text: str, width: int | None, indent: str = "") -> str:
    text = text.replace("\n", f"\n{indent}")
    if not width:
        return text
    wrapper = TextWrapper(width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False)
    return "\n".join(map(wrapper.fill, text.split("\n")))


def _aligned(rows: Sequence[Sequence[str]], align: str) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (
            cell.rjust(width) if side == "r" else cell.ljust(width)
            for cell, width, side in zip(row, widths, align, strict=True)
        )
        yield printable("  " + "  ".join(cells)).rstrip()
