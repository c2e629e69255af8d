"""What is shown of a result, apart from the form that it is shown in.

All strings are plain text, which the renderers escape. In them, `backticks` mark code, except in `Verbatim`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Literal

from attrs import field, frozen

from bbdsl.views.chart import Chart

# "certified" is for a certificate and nothing else, "proved" for a script, "plain" for what is no verdict.
Tone = Literal["certified", "proved", "open", "bad", "plain"]

ESTIMATE_MARK = "estimates, with no guarantee"


class Verbatim(str):
    """A user's own text, such as a note or a column's name. Nothing in it is markup."""

    __slots__ = ()


@frozen
class Banner:
    """The answer. Text has no `headline`, so `sentence` must stand alone."""

    tone: Tone
    headline: str
    sentence: str
    remarks: Sequence[str] = ()


@frozen
class Text:
    """A paragraph. An `aside` is set small."""

    text: str
    aside: bool = False


@frozen
class Bullets:
    items: Sequence[str]


@frozen
class Facts:
    """Names, each with its value."""

    rows: Sequence[tuple[str, str]]


@frozen
class KeyFigures:
    """A few values set large, each with its meaning."""

    items: Sequence[tuple[str, str]]


@frozen
class Tabular:
    """`align` has an "l" or an "r" for each column. `header` may be empty."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    align: str
    note: str = ""


@frozen
class Listing:
    """Lines that keep their layout. A `script` is in the .bbt language, and gets colours and line numbers."""

    text: str
    script: bool = False


def present(blocks: Iterable[Block]) -> tuple[Block, ...]:
    """The blocks that hold something, so that a builder need not ask before it adds one."""
    return tuple(block for block in blocks if not _is_empty(block))


@frozen
class Section:
    """One with nothing in it is left out. One of `estimate`s is marked as having no guarantee."""

    title: str
    blocks: Sequence[Block] = field(converter=present)
    estimate: bool = False


Block = Text | Bullets | Facts | KeyFigures | Tabular | Listing | Chart | Section


@frozen
class Document:
    """The terminal and a notebook show the banner and the `summary`. JSON is `data`.

    A report shows the banner, the `body` (by default the summary) and the `appendix`. `plot()` draws the
    charts that those two hold. What can take long is a function, called only for a form that needs it.
    """

    title: str
    banner: Banner | None
    summary: Sequence[Block] = field(converter=present)
    data: Callable[[], Mapping[str, object]]
    body: Callable[[], Iterable[Block]] | None = None
    appendix: Callable[[], Iterable[Block]] = tuple
    # What the user gave for the top of the report.
    own_title: str | None = None
    notes: str | None = None

    def report_blocks(self) -> Sequence[Block]:
        return self.summary if self.body is None else present(self.body())

    def charts(self) -> list[Chart]:
        return list(_charts_among([*self.report_blocks(), *self.appendix()]))


def cut(text: str, longest: int) -> Verbatim:
    return Verbatim(text if len(text) <= longest else f"{text[: longest - 1]}…")


def bulleted(title: str, items: Iterable[str], estimate: bool = False) -> Section:
    return Section(title, [Bullets(list(items))], estimate)


def _is_empty(block: Block) -> bool:
    match block:
        case Text(text) | Listing(text):
            return not text
        case Bullets(items) | KeyFigures(items):
            return not items
        case Facts(rows) | Tabular(rows=rows):
            return not rows
        case Section(blocks=blocks):
            return not blocks
    return False


def _charts_among(blocks: Iterable[Block]) -> Iterator[Chart]:
    for block in blocks:
        if isinstance(block, Chart):
            yield block
        elif isinstance(block, Section):
            yield from _charts_among(block.blocks)
