"""Charts as data. Only `renderers.figures` knows matplotlib."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from attrs import frozen

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

# What was measured, a limit on it, a value to reach, and what is there for comparison.
Role = Literal["main", "limit", "target", "aside"]


@frozen
class Axis:
    """An end that is None follows the data. The ticks of a `whole` axis are whole numbers."""

    label: str
    low: float | None = None
    high: float | None = None
    log: bool = False
    whole: bool = False
    percent: bool = False


@frozen(eq=False)
class _Series:
    label: str
    x: ArrayLike
    y: ArrayLike
    role: Role = "main"


@frozen(eq=False)
class Line(_Series):
    style: Literal["solid", "dashed", "steps", "dots"] = "solid"


@frozen(eq=False)
class Points(_Series):
    filled: bool = True
    # Written beside the points.
    names: Sequence[str] = ()


@frozen(eq=False)
class Ranges:
    """An upright stroke at each x or, for a `band`, the area that the strokes would sweep."""

    label: str
    x: ArrayLike
    low: ArrayLike
    high: ArrayLike
    role: Role = "main"
    band: bool = False


@frozen(eq=False)
class Bars:
    """Level bars, the first at the top. Their lengths are on the x axis."""

    label: str
    names: Sequence[str]
    lengths: ArrayLike
    role: Role = "main"


@frozen
class Rule:
    """A dotted line across the whole chart, at this y or, if `upright`, at this x."""

    label: str
    value: float
    role: Role = "target"
    upright: bool = False


Mark = Line | Ranges | Points | Bars | Rule


@frozen
class Chart:
    """With no marks there is nothing to draw, and `caption` says why. A mark with no label has no legend."""

    title: str
    caption: str = ""
    x: Axis = Axis("")
    y: Axis = Axis("")
    marks: Sequence[Mark] = ()
    estimate: bool = False
