"""Fills the templates. Every value is escaped, but for the charts and the highlighted script."""

from __future__ import annotations

import math
import re
import reprlib
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache
from typing import TYPE_CHECKING, Any

import jinja2
from markupsafe import Markup, escape

from bbdsl.diagnostics.model import plain_lines
from bbdsl.diagnostics.render import printable
from bbdsl.errors import RequestError
from bbdsl.planning.analysis import Analysis
from bbdsl.planning.plan import Plan
from bbdsl.results.run import Result
from bbdsl.version import __version__
from bbdsl.views import contents, plan_wording

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from bbdsl.views.drawing import Chart


def page(subjects: Sequence[Result | Analysis]) -> str:
    parts = [_contents(subject) | {"charts": _charts(subject)} for subject in subjects]
    written = datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC")
    return _templates().get_template("report.html").render(parts=parts, written=written, version=__version__)


def fragment(subject: Result | Analysis | Plan) -> str:
    if isinstance(subject, Plan):
        return _templates().get_template("plan.html").render(plan=subject, words=plan_wording)
    return _templates().get_template("view.html").render(part=_contents(subject))


def figure(subject: Result | Analysis | Plan) -> Figure:
    from bbdsl.views.drawing import side_by_side

    charts = _charts(subject)
    if not any(chart.draw for chart in charts):
        raise RequestError(f"There is nothing to plot. {' '.join(chart.caption for chart in charts)}")
    return side_by_side([chart for chart in charts if chart.draw])


def _contents(subject: Result | Analysis) -> dict[str, Any]:
    return contents.of_result(subject) if isinstance(subject, Result) else contents.of_analysis(subject)


def _charts(subject: Result | Analysis | Plan) -> list[Chart]:
    """The power chart is last."""
    from bbdsl.views import power_charts, run_charts

    if isinstance(subject, Plan):
        return [power_charts.plan_power(subject)]
    if isinstance(subject, Analysis):
        return [power_charts.script_power(subject)]
    # A run's own analysis leaves out the exact power.
    power = power_charts.script_power(subject.test.check())
    return [run_charts.curve(subject), *run_charts.evidence(subject), power]


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("bbdsl.views.publishing"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"amount": _amount, "prose": _prose, "highlighted": _highlighted, "brief": _brief}
    return environment


def _visible(value: Any) -> Any:
    """Characters that reorder or hide text cannot change what a page seems to say."""
    if isinstance(value, Markup) or not isinstance(value, str):
        return value
    return "\n".join(printable(line.expandtabs(4)) for line in plain_lines(value))


def _amount(value: float) -> str:
    return "no limit" if value == math.inf else f"{value:,}" if value < 10**18 else "above 10^18"


def _brief(value: Any) -> str:
    if isinstance(value, int) and value.bit_length() > 200:
        return f"about 2^{value.bit_length() - 1}"
    return reprlib.repr(value) if isinstance(value, list) else f"{value}"


def _prose(text: str) -> Markup:
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(_visible(text)))))


def _highlighted(source: str) -> list[Markup]:
    from pygments import highlight
    from pygments.formatters.html import HtmlFormatter

    from bbdsl.syntax.highlight import BbtLexer

    html = highlight(_visible(source), BbtLexer(stripnl=False), HtmlFormatter(nowrap=True))
    return [Markup(line) for line in html.rstrip("\n").split("\n")]
