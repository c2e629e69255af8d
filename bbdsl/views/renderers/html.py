"""A document as HTML. Every value is escaped, but for the charts and the highlighted script."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import cache
from itertools import count, groupby

import jinja2
from markupsafe import Markup, escape

from bbdsl.version import __version__
from bbdsl.views.chart import Chart
from bbdsl.views.document import ESTIMATE_MARK, Block, Document, Verbatim, present
from bbdsl.views.renderers.text import harmless


def as_fragment(document: Document) -> str:
    """For a notebook."""
    return _templates().get_template("fragment.html").render(document=document, salts=count())


def as_page(documents: Sequence[Document], title: str | None, notes: str | None) -> str:
    written = datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC")
    given = {"title": title or documents[0].own_title, "notes": notes or documents[0].notes}
    page = _templates().get_template("page.html")
    return page.render(documents=documents, written=written, version=__version__, salts=count(), **given)


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("bbdsl.views.renderers"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["estimate_mark"] = ESTIMATE_MARK
    environment.filters |= {
        "prose": _prose,
        "highlighted": _highlighted,
        "svg": _svg,
        "runs": _runs,
        "present": present,
    }
    return environment


def _visible(value: object) -> object:
    return harmless(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _prose(text: str) -> Markup:
    escaped = escape(harmless(text))
    if isinstance(text, Verbatim):
        return escaped
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escaped)))


def _runs(blocks: Sequence[Block]) -> Iterator[tuple[str, list[Block]]]:
    """Neighbours of one kind, with its name. Charts that follow each other are set side by side."""
    for kind, run in groupby(blocks, type):
        yield kind.__name__, list(run)


def _svg(chart: Chart, salts: Iterator[int]) -> Markup:
    from bbdsl.views.renderers.figures import as_svg

    return Markup(as_svg(chart, str(next(salts))))


def _highlighted(source: str) -> list[Markup]:
    from pygments import highlight
    from pygments.formatters.html import HtmlFormatter

    from bbdsl.syntax.highlight import BbtLexer

    html = highlight(harmless(source), BbtLexer(stripnl=False), HtmlFormatter(nowrap=True))
    return [Markup(line) for line in html.rstrip("\n").split("\n")]
