"""The language's types, and when one may stand for another."""

from __future__ import annotations

from typing import NamedTuple


class Type(NamedTuple):
    """`element` is what a list holds, or what a round was evaluated at."""

    name: str
    element: Type | None = None

    def __str__(self) -> str:
        if self.name != "list":
            return self.name
        return "list" if self.element == NOTHING else f"list[{self.element}]"

    @property
    def is_list(self) -> bool:
        return self.name == "list"

    @property
    def item(self) -> Type:
        """What a list holds. Anything else stands for itself."""
        return self.element if self.is_list and self.element else self

    @property
    def holds_rows(self) -> bool:
        return self.innermost in (ROWS, POINTS)

    @property
    def depth(self) -> int:
        return 0 if self.element is None else 1 + self.element.depth

    @property
    def innermost(self) -> Type:
        return self.item.innermost if self.is_list else self


INT = Type("int")
REAL = Type("real")
BOOL = Type("bool")
STRING = Type("string")
ROWS = Type("rows")
POINTS = Type("points")
MODEL = Type("model")
EVIDENCE = Type("evidence")
CHANGE = Type("change")
# An x or a y of the user's data: a number, a bool, a string, or a list of these.
VALUE = Type("value")
# Any one type, in the signature of a built-in.
ANY = Type("T")
# The elements of `[]`, of which there are none.
NOTHING = Type("nothing")
# The type of an expression with an error. It fits everywhere, so that one mistake is reported once.
UNKNOWN = Type("unknown")


def list_of(element: Type) -> Type:
    return UNKNOWN if element == UNKNOWN else Type("list", element)


def round_at(points: Type) -> Type:
    return Type("round", points)


ROUND = round_at(POINTS)
NUMBERS = (INT, REAL, BOOL)
NAMED = {type_.name: type_ for type_ in (INT, REAL, BOOL, STRING, ROWS, POINTS, MODEL)}


def fits(found: Type, wanted: Type) -> bool:
    if found == wanted or found in (NOTHING, UNKNOWN) or wanted == UNKNOWN:
        return True
    if wanted == VALUE:
        return found.innermost in (INT, REAL, BOOL, STRING, VALUE, NOTHING) and found.depth <= 1
    if found.name == wanted.name and found.element and wanted.element:
        return fits(found.element, wanted.element)
    return (found, wanted) in ((INT, REAL), (ROWS, POINTS))


def join(left: Type, right: Type) -> Type | None:
    """The narrowest type that both fit, if there is one."""
    if UNKNOWN in (left, right):
        return UNKNOWN
    if fits(left, right):
        return right
    if fits(right, left):
        return left
    if left.name == right.name and left.element and right.element:
        element = join(left.element, right.element)
        return None if element is None else Type(left.name, element)
    return None
