"""Reports, notebook views and plots. Their libraries are imported on first use."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from bbdsl.views import files

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from bbdsl.planning.analysis import Analysis
    from bbdsl.planning.plan import Plan
    from bbdsl.results.run import Result


def write(path: str | os.PathLike[str], *subjects: Result | Analysis) -> None:
    """Writes one self-contained page. It replaces an earlier report, and no other file."""
    from bbdsl.views.pages import page

    files.check_path(path)
    files.save(path, page(subjects))


def view(subject: Result | Analysis | Plan) -> str:
    """A short piece of HTML for a notebook."""
    from bbdsl.views.pages import fragment

    return fragment(subject)


def plot(subject: Result | Analysis | Plan) -> Figure:
    """The subject's charts, side by side, in a figure that pyplot does not know of."""
    from bbdsl.views.pages import figure

    return figure(subject)
