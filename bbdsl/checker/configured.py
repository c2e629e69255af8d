"""A script, with the values that its caller gave it."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from functools import cached_property, lru_cache
from types import MappingProxyType
from typing import Any, Self

from attrs import evolve, field, frozen

from bbdsl.checker.header import overridable
from bbdsl.checker.inlining import inline
from bbdsl.checker.program import Program
from bbdsl.checker.script import Checked, check_script
from bbdsl.checker.sources import read_script, suggest
from bbdsl.diagnostics.render import render
from bbdsl.errors import RequestError, ScriptError
from bbdsl.syntax import nodes
from bbdsl.syntax.parser import parse_script

# `certify` and `compare` load the same standard script for each call and each model.
_parsed = lru_cache(maxsize=8)(parse_script)


@frozen(repr=False, slots=False)
class ConfiguredScript:
    source: str
    origin: str
    script: nodes.Script = field(eq=False)
    _overrides: dict[str, object] = field(factory=dict, hash=False)

    @classmethod
    def from_source(cls, source: str, origin: str) -> Self:
        return cls(source, origin, _parsed(source))

    @classmethod
    def from_file(cls, name: str) -> Self:
        """From a path, or from the name of a standard script."""
        return cls.from_source(read_script(name), name)

    @property
    def overrides(self) -> Mapping[str, object]:
        return MappingProxyType(copy.deepcopy(self._overrides))

    @property
    def values(self) -> Mapping[str, Any]:
        """Every header value that is known, by the name that overrides it."""
        return MappingProxyType(copy.deepcopy(dict(self.checked.values)))

    @cached_property
    def checked(self) -> Checked:
        return check_script(self.script, self._overrides)

    def program(self) -> Program:
        """The typed program. Raises if the script has errors."""
        if self.checked.program is None:
            raise ScriptError(render(self.checked.diagnostics, self.source, self.origin))
        return self.checked.program

    def with_values(self, values: Mapping[str, object] | None = None, /, **more: object) -> Self:
        """This test with header values replaced: `with_values({"budget.train": 50_000}, n=100)`."""
        if not isinstance(values, Mapping | None):
            raise RequestError('Give the values by name, as in with_values({"budget.train": 50_000}).')
        known, given = overridable(self.script), {}
        for name, value in {**(values or {}), **more}.items():
            # `scope` means the claim's, unless the script has a param of that name.
            if name not in known and f"claim.{name}" in known:
                name = f"claim.{name}"
            # A syntax error may hide the declaration, and is the first thing to report.
            if name not in known and not self.script.diagnostics:
                raise ScriptError(f"{self.origin} has no value {name} to set. {suggest(str(name), known)}")
            given[name] = _detached(value)
        return evolve(self, overrides=self._overrides | given)

    def to_script(self) -> str:
        """The text of a script that has this test's values in place, and so needs no overrides."""
        return inline(self.source, self.script, self._overrides, self.program().values)


def _detached(value: object) -> object:
    """Arrays become lists, and nothing that the caller changes later changes the test."""
    if hasattr(value, "tolist"):
        return value.tolist()
    return copy.deepcopy(value) if isinstance(value, list) else value
