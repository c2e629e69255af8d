"""Gives a result its four forms. jinja2 and matplotlib are imported only for the forms that need them."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Self

import attrs

from bbdsl.errors import RequestError
from bbdsl.views.document import Document
from bbdsl.views.renderers.json_values import json_value
from bbdsl.views.renderers.text import as_text
from bbdsl.views.reports import write_report

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Shown:
    """A public result has this as its first base and its data as the second, and defines `document`."""

    __slots__ = ()

    @classmethod
    def showing(cls, data: attrs.AttrsInstance) -> Self:
        """The same data, as this class."""
        given = (field for field in attrs.fields(type(data)) if field.init)
        return cls(**{field.alias: getattr(data, field.name) for field in given})

    def document(self) -> Document:
        raise NotImplementedError

    def to_dict(self) -> dict[str, object]:
        """What `--json` prints."""
        return {str(key): json_value(value) for key, value in self.document().data().items()}

    def plot(self) -> Figure:
        """The charts of its report, in a figure that pyplot does not know of."""
        from bbdsl.views.renderers.figures import as_figure

        charts = self.document().charts()
        if drawn := [chart for chart in charts if chart.marks]:
            return as_figure(drawn)
        raise RequestError(" ".join(["There is nothing to plot.", *(chart.caption for chart in charts)]))

    def report(
        self, path: str | os.PathLike[str], title: str | None = None, notes: str | None = None
    ) -> None:
        """Writes one self-contained HTML page. It replaces an earlier report, and no other file."""
        write_report(path, [self.document()], title, notes)

    def __repr__(self) -> str:
        return as_text(self.document())

    def _repr_html_(self) -> str:
        from bbdsl.views.renderers.html import as_fragment

        return as_fragment(self.document())
