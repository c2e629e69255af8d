"""Charts as SVG or a figure, without pyplot."""

from __future__ import annotations

import io
import math
import re
import textwrap
import warnings
from collections.abc import Sequence

import matplotlib.axis
import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, PercentFormatter

from bbdsl.diagnostics.render import printable
from bbdsl.views.chart import Axis, Bars, Chart, Line, Mark, Points, Ranges, Rule
from bbdsl.views.document import cut

# They differ in lightness, and the lines in their dashes, so that a grey print can be read.
_COLOURS = {"main": "#1f6fb2", "limit": "#1c2530", "target": "#c8640a", "aside": "#7d8793"}
_INCHES = (4.3, 3.1)
_ACROSS = 3
_LONGEST_NAME = 32
_REPORT_STYLE = {"svg.fonttype": "none", "font.size": 9}


class Plot(Figure):
    """Shows itself in a notebook where pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def as_figure(charts: Sequence[Chart]) -> Figure:
    width, height = _INCHES if len(charts) > 1 else (6.4, 3.8)
    down = math.ceil(len(charts) / _ACROSS)
    across = math.ceil(len(charts) / down)
    figure = Plot(figsize=(width * across, (height + 0.5) * down), layout="constrained")
    for place, chart in enumerate(charts, 1):
        axes = figure.add_subplot(down, across, place)
        _draw(chart, axes)
        title = f"{chart.title} (estimate)" if chart.estimate else chart.title
        axes.set_title(textwrap.fill(_plain(title), 44), fontsize="medium")
    return figure


def as_svg(chart: Chart, salt: str) -> str:
    """For the inside of an HTML page. `salt` keeps the names in one chart apart from those in the others."""
    text = io.StringIO()
    # The user's own style, a dark one say, must not reach a page that is filed.
    style = matplotlib.style.context(["default", _REPORT_STYLE | {"svg.hashsalt": salt}])
    with style, warnings.catch_warnings():
        # The browser draws the text, with its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = Figure(figsize=_INCHES, layout="constrained")
        _draw(chart, figure.add_subplot())
        figure.savefig(text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    # Inside HTML, it needs no prologue and no namespaces, and its groups' names would repeat.
    opening, rest = text.getvalue()[text.getvalue().index("<svg") :].split(">", 1)
    return re.sub(r' xmlns(:\w+)?="[^"]*"', "", opening) + ">" + re.sub(r'(?<=<g) id="[^"]*"', "", rest)


def _draw(chart: Chart, axes: Axes) -> None:
    axes.set(xscale="log" if chart.x.log else "linear", yscale="log" if chart.y.log else "linear")
    for mark in chart.marks:
        _draw_mark(mark, axes)
    axes.set_xlim(chart.x.low, chart.x.high)
    _label(chart.x, axes.xaxis)
    if not any(isinstance(mark, Bars) for mark in chart.marks):
        axes.set_ylim(chart.y.low, chart.y.high)
        _label(chart.y, axes.yaxis)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_axisbelow(True)
    if any(mark.label for mark in chart.marks):
        axes.legend(loc="upper center", bbox_to_anchor=(0.47, -0.2), ncols=2, frameon=False, fontsize="small")


def _draw_mark(mark: Mark, axes: Axes) -> None:
    colour, label = _COLOURS[mark.role], _plain(mark.label)
    match mark:
        case Line():
            axes.plot(
                mark.x,
                mark.y,
                {"dashed": "--", "dots": ".--"}.get(mark.style, "-"),
                drawstyle="steps-post" if mark.style == "steps" else "default",
                linewidth=2 if mark.role == "main" else 1.1,
                markersize=4,
                color=colour,
                label=label,
            )
        case Ranges(band=True):
            axes.fill_between(mark.x, mark.low, mark.high, color=colour, alpha=0.3, linewidth=1, label=label)
        case Ranges():
            # One path with gaps is far smaller in SVG than a path for each stroke.
            ends = np.column_stack([mark.low, mark.high, np.full(np.shape(mark.x), np.nan)])
            width = 0.7 if len(ends) > 50 else 2
            axes.plot(np.repeat(mark.x, 3), ends.ravel(), color=colour, lw=width, alpha=0.6, label=label)
        case Points():
            face = colour if mark.filled else "white"
            size = 6 if np.size(mark.x) <= 30 else 3
            axes.plot(mark.x, mark.y, "o", color=colour, mfc=face, ms=size, label=label, clip_on=False)
            for name, x, y in zip(mark.names, np.ravel(mark.x), np.ravel(mark.y), strict=False):
                axes.annotate(
                    _plain(cut(name, _LONGEST_NAME)),
                    (x, y),
                    (5, 4),
                    textcoords="offset points",
                    fontsize="small",
                )
        case Bars():
            places = range(len(mark.names))
            axes.barh(places, mark.lengths, height=0.6, color=colour, label=label)
            axes.set_yticks(places, [_plain(cut(name, _LONGEST_NAME)) for name in mark.names])
            axes.yaxis.set_inverted(True)
        case Rule():
            draw = axes.axvline if mark.upright else axes.axhline
            draw(mark.value, color=colour, linestyle=":", label=label)


def _label(axis: Axis, drawn: matplotlib.axis.Axis) -> None:
    drawn.set_label_text(_plain(axis.label))
    drawn.grid(alpha=0.2)
    if axis.log:
        low, high = drawn.get_view_interval()
        drawn.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
        drawn.set_minor_locator(NullLocator())
    else:
        drawn.set_major_locator(MaxNLocator(5, integer=axis.whole, steps=[1, 2, 2.5, 5, 10]))
    drawn.set_major_formatter(PercentFormatter(1) if axis.percent else "{x:,.7g}")


def _plain(text: str) -> str:
    """matplotlib would read what stands between two dollar signs as a formula."""
    return printable(text).replace("$", r"\$")
