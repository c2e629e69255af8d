"""Constants from the text, and from the values that callers override with."""

from __future__ import annotations

import math
import re
from decimal import Decimal
from fractions import Fraction
from numbers import Integral, Rational, Real

from bbdsl import limits
from bbdsl.checker import program as ir
from bbdsl.checker.context import Context, constant
from bbdsl.checker.evaluator import widened
from bbdsl.diagnostics import Code, Span
from bbdsl.prelude import types
from bbdsl.prelude.types import Type
from bbdsl.syntax import nodes

_LONGEST_NUMBER = 4_000


def literal(context: Context, node: nodes.Literal) -> ir.Expression:
    text = node.text
    if text in ("true", "false"):
        return constant(node.span, types.BOOL, text == "true")
    if text.startswith('"'):
        return constant(node.span, types.STRING, re.sub(r"\\(.)", r"\1", text[1:-1]))
    exponent = text.lower().partition("e")[2].lstrip("+-0")
    if len(text) > _LONGEST_NUMBER or len(exponent) > 3 or int(exponent or 0) > 308:
        message = f"A number has at most {_LONGEST_NUMBER:,} digits, and an exponent of at most 308."
        hint = "Write a large int as a power, such as `2^4096`."
        return context.report(Code.LIMIT, node.span, message, hint)
    if text.replace("_", "").isdigit():
        return constant(node.span, types.INT, int(text))
    return constant(node.span, types.REAL, Fraction(Decimal(text)))


def from_python(value: object, span: Span) -> ir.Constant | None:
    """The caller's value as a constant, if the language has such values."""
    converted = _convert(value, limits.NESTING)
    return None if converted is None else constant(span, *converted)


def _convert(value: object, depth: int) -> tuple[Type, object] | None:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, bool | str):
        return (types.BOOL if isinstance(value, bool) else types.STRING), value
    if isinstance(value, Integral):
        return (types.INT, int(value)) if int(value).bit_length() <= limits.INTEGER_BITS else None
    if isinstance(value, Rational):
        return types.REAL, Fraction(value)
    if isinstance(value, Real | Decimal) and not math.isnan(value):
        # The shortest decimal that reads back as this float is the number that the caller meant.
        return (types.INT, float(value)) if math.isinf(value) else (types.REAL, Fraction(repr(float(value))))
    if not isinstance(value, list | tuple | range) or not depth or value[limits.LIST_LENGTH :]:
        return None
    items = [item for item in (_convert(item, depth - 1) for item in value) if item is not None]
    element = element_type([type_ for type_, _ in items], mixed=True)
    if len(items) < len(value) or element is None:
        return None
    exact = [item for _, item in items]
    return types.list_of(element), widened(exact, Fraction) if element.innermost == types.REAL else exact


def element_type(found: list[Type], mixed: bool) -> Type | None:
    """The type of a list of these. With `mixed`, numbers and strings may share it, as in a row of a table."""
    joined: Type | None = types.NOTHING
    for type_ in found:
        joined = joined and types.join(joined, type_)
    if joined is None and mixed and all(types.fits(type_, types.VALUE) for type_ in found):
        return types.VALUE
    return joined
