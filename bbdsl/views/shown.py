"""How results show themselves. The one place that imports upward, and only when a view is asked for."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Viewable:
    __slots__ = ()

    def plot(self: Any) -> Figure:
        """Its charts side by side: power under the ceiling, and for a run the ε–δ curve and the evidence."""
        from bbdsl.views.publishing import plot

        return plot(self)

    def _repr_html_(self: Any) -> str:
        from bbdsl.views.publishing import view

        return view(self)


class Reportable(Viewable):
    __slots__ = ()

    def report(self: Any, path: str | os.PathLike[str]) -> None:
        """Writes one self-contained HTML page. It replaces an earlier report, and no other file."""
        from bbdsl.views.publishing import write

        write(path, self)
