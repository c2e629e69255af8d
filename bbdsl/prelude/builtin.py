"""How a built-in is declared: its signatures are the type rule, its docstring the reference."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable
from enum import Enum, auto
from functools import lru_cache
from typing import Any

from attrs import frozen

from bbdsl.prelude import types
from bbdsl.prelude.types import Type
from bbdsl.rows import TableFact

_UNNAMED = (types.ANY, types.VALUE, types.EVIDENCE, types.ROUND, types.CHANGE)
_SIGNATURE_TYPES = types.NAMED | {type_.name: type_ for type_ in _UNNAMED}


class Effect(Enum):
    """What a built-in does besides computing. The analyzer has one rule for each."""

    NONE = auto()
    INSPECTS = auto()  # reads its arguments' values: rows, predictions, models
    READS_POOL = auto()
    READS_TABLE = auto()  # which is fixed, unlike a pool
    DRAWS_CHANGE = auto()
    TAKES_CHANGE = auto()
    DRAWS_ROWS = auto()
    DRAWS_SEED = auto()
    TOSSES_COIN = auto()
    REARRANGES = auto()  # at random, without looking

    @property
    def is_pure(self) -> bool:
        """Whether it gives the same result, and changes nothing, whenever in a run it is evaluated."""
        return self in (Effect.NONE, Effect.INSPECTS, Effect.READS_TABLE)


class Work(Enum):
    """What a call's time grows with. A script is charged for it, so that none computes for ever."""

    CONSTANT = auto()
    ITEMS = auto()  # of its lists, if it has any
    COPIES = auto()  # the same, but it only copies references
    DIGITS = auto()  # of its result, and the items of its lists
    ROWS = auto()  # that it moves, or the items of its lists
    HEAVY = auto()  # constant, but far more than an addition


@frozen(eq=False)
class Signature:
    text: str
    parameters: tuple[Type, ...]
    result: Type
    repeats_last: bool

    @classmethod
    def parse(cls, text: str) -> Signature:
        """Reads `(xs: list[T], x: T) -> list[T]`. A final `...` repeats the last parameter."""
        inside, result = text.split("->")
        parameters = tuple(map(_parse_type, re.findall(r": ([\w\[\]]+)", inside)))
        return cls(text, parameters, _parse_type(result.strip()), "..." in text)

    def takes(self, count: int) -> bool:
        return count >= len(self.parameters) if self.repeats_last else count == len(self.parameters)

    def for_count(self, count: int) -> tuple[Type, ...]:
        return self.parameters + self.parameters[-1:] * (count - len(self.parameters))

    @lru_cache(maxsize=4096)  # noqa: B019 (signatures last as long as the program)
    def match(self, *found: Type) -> tuple[tuple[Type, ...], Type] | None:
        """The types that the arguments widen to, and the result's type, if the arguments fit."""
        if not self.takes(len(found)):
            return None
        parameters = self.for_count(len(found))
        bound: Type | None = types.NOTHING
        for wanted, argument in zip(parameters, found, strict=True):
            if wanted.innermost == types.ANY and bound is not None:
                bound = types.join(bound, (argument.element or types.NOTHING) if wanted.is_list else argument)
        if bound is None:
            return None
        parameters = tuple(_substitute(wanted, bound) for wanted in parameters)
        if not all(map(types.fits, found, parameters)):
            return None
        return parameters, _substitute(self.result, bound)


@frozen(eq=False)
class Builtin:
    """What `@builtin` makes of a function. Other packages refer to this object, and never to its name.

    A body whose first parameter is `host` is passed the run's `Host` there.
    """

    name: str
    group: str
    signatures: tuple[Signature, ...]
    body: Callable[..., Any]
    doc: str
    needs_host: bool
    effect: Effect = Effect.NONE
    elementwise: bool = False
    # Names that the core language does not fix stay free for users' own variables.
    reserved: bool = True
    work: Work = Work.ITEMS
    reveals: tuple[TableFact, ...] = ()
    # Whether the analyzer reads more from the call than from its result, even with constant arguments.
    stays_a_call: bool = False
    gives_predictions: bool = False

    def __reduce__(self) -> tuple[Callable[[str], Builtin], tuple[str]]:
        """A copy is the very same object, since built-ins are told apart by identity."""
        return _named, (self.name,)

    @property
    def only_moves_items(self) -> bool:
        """Whether it takes lists of any type, and so cannot look at what they hold."""
        return any(wanted.innermost == types.ANY for each in self.signatures for wanted in each.parameters)

    @property
    def is_function(self) -> bool:
        """False for operators, for fields, and for the names of this table."""
        return not (self.is_field or self.group == "Operators" or self.effect is Effect.READS_TABLE)

    @property
    def is_field(self) -> bool:
        return self.name.startswith(".")


BUILTINS: dict[str, Builtin] = {}


def _named(name: str) -> Builtin:
    return BUILTINS[name]


def builtin(
    name: str, group: str, *signatures: str, doc: str = "", **traits: Any
) -> Callable[[Callable[..., object]], Builtin]:
    """`traits` are the fields that have defaults. `doc` is for a body that has no docstring of its own."""

    def register(body: Callable[..., object]) -> Builtin:
        needs_host = inspect.isfunction(body) and "host" in inspect.signature(body).parameters
        parsed, text = tuple(map(Signature.parse, signatures)), doc or inspect.getdoc(body) or ""
        BUILTINS[name] = Builtin(name, group, parsed, body, text, needs_host, **traits)
        return BUILTINS[name]

    return register


def _parse_type(text: str) -> Type:
    return types.list_of(_parse_type(text[5:-1])) if text.startswith("list[") else _SIGNATURE_TYPES[text]


def _substitute(type_: Type, bound: Type) -> Type:
    if type_.is_list:
        return types.list_of(_substitute(type_.item, bound))
    return bound if type_ == types.ANY else type_
