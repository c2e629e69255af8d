"""Turns charts into SVG or a figure, without pyplot."""

from __future__ import annotations

import io
import re
from collections.abc import Callable, Sequence

import matplotlib.style
from attrs import frozen
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# They differ in lightness, and the lines in their dashes, so that a grey print can be read.
INK, BLUE, ORANGE, GREY = "#1c2530", "#1f6fb2", "#c8640a", "#7d8793"
_SIZE = (4.3, 3.2)
_REPORT_STYLE = {"svg.fonttype": "none", "font.size": 9}


@frozen
class Chart:
    """`draw` is None where there is nothing to draw, and `caption` then says why."""

    title: str
    caption: str
    draw: Callable[[Axes], None] | None = None

    def svg(self) -> Markup:
        if self.draw is None:
            return Markup()
        text = io.StringIO()
        # The user's own style, a dark one say, must not reach a page that is filed.
        with matplotlib.style.context(["default", _REPORT_STYLE | {"svg.hashsalt": self.title}]):
            figure = Figure(figsize=_SIZE, layout="constrained")
            self.draw_on(figure.add_subplot())
            figure.savefig(text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
        # Inside HTML, it needs no prologue and no namespaces, and its groups' names would repeat.
        body = text.getvalue()[text.getvalue().index("<svg") :]
        return Markup(re.sub(r' xmlns(:\w+)?="[^"]*"|(?<=<g) id="[^"]*"', "", body))

    def draw_on(self, axes: Axes) -> None:
        if self.draw is not None:
            self.draw(axes)
            axes.spines[["top", "right"]].set_visible(False)
            axes.grid(alpha=0.2)
            axes.legend(
                loc="upper center", bbox_to_anchor=(0.47, -0.2), ncols=2, frameon=False, fontsize="small"
            )


class Plot(Figure):
    """Shows itself in a notebook where pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def side_by_side(charts: Sequence[Chart]) -> Figure:
    width, height = _SIZE if len(charts) > 1 else (6.4, 3.8)
    figure = Plot(figsize=(width * len(charts), height + 0.4), layout="constrained")
    for chart, axes in zip(charts, figure.subplots(1, len(charts), squeeze=False)[0], strict=True):
        chart.draw_on(axes)
        axes.set_title(chart.title, parse_math=False)
    return figure
