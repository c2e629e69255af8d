"""The public result of `check`. It stands apart from the others, so that a check loads no runtime."""

from __future__ import annotations

from bbdsl.planning import analysis
from bbdsl.views.document import Document
from bbdsl.views.documents import analysis as analysis_view
from bbdsl.views.shown import Shown


class Analysis(Shown, analysis.Analysis):
    """What `check` finds."""

    def __bool__(self) -> bool:
        # Otherwise `assert test.check()` would pass for every script.
        return self.proved and not self.errors

    def document(self) -> Document:
        return analysis_view.document(self)
