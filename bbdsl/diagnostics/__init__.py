"""Spans, stable codes, and their rendering."""

from bbdsl.diagnostics.codes import Code
from bbdsl.diagnostics.model import Diagnostic, Label, Span

__all__ = ["Code", "Diagnostic", "Label", "Span"]
