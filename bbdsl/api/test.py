"""A script, with the values that the caller gave it."""

from __future__ import annotations

import copy
import io
import os
from collections.abc import Callable, Mapping
from functools import cached_property
from numbers import Real
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar, Unpack

from attrs import evolve, field, frozen

from bbdsl.api.sources import read_script, suggest
from bbdsl.checker.header import overridable
from bbdsl.checker.script import Checked, check_script
from bbdsl.errors import RequestError, ScriptError
from bbdsl.syntax import nodes
from bbdsl.syntax.parser import parse_script

if TYPE_CHECKING:
    from bbdsl.analysis.result import Analysis
    from bbdsl.api.options import RunOptions
    from bbdsl.api.result import Result
    from bbdsl.api.simulating import Generate, SimulateOptions, Simulation
    from bbdsl.audit.result import Audit


@frozen(repr=False, slots=False)
class Test:
    """An immutable test. Make one with `bbdsl.load` or `bbdsl.parse`."""

    __test__: ClassVar[bool] = False  # keeps pytest from collecting it

    source: str
    origin: str
    script: nodes.Script = field(eq=False)
    _overrides: dict[str, Any] = field(factory=dict, hash=False)

    @property
    def overrides(self) -> Mapping[str, Any]:
        return MappingProxyType(copy.deepcopy(self._overrides))

    @property
    def values(self) -> Mapping[str, Any]:
        """Every header value that is known, by the name that overrides it."""
        return MappingProxyType(copy.deepcopy(dict(self.checked.values)))

    @cached_property
    def checked(self) -> Checked:
        return check_script(self.script, self._overrides)

    @cached_property
    def proof(self) -> Analysis:
        """The analysis that a run needs: `check` without the exact power."""
        return self.check(thorough=False)

    def sized(self, counts: Mapping[str, int]) -> Test:
        """This test with a table's row counts. The last is kept, so that a rerun is not proved again."""
        last = vars(self).get("_last_sized")
        if last is None or any(last._overrides.get(name) != count for name, count in counts.items()):
            last = vars(self)["_last_sized"] = self.with_values(counts)
        return last

    def with_values(self, values: Mapping[str, Any] | None = None, /, **more: Any) -> Test:
        """This test with header values replaced: `with_values({"budget.train": 50_000}, n=100)`."""
        if not isinstance(values, Mapping | None):
            raise RequestError('Give the values by name, as in with_values({"budget.train": 50_000}).')
        given, known = {**(values or {}), **more}, overridable(self.script)
        # A syntax error may hide the declaration, and is the first thing to report.
        for name in () if self.script.diagnostics else given:
            if name not in known:
                raise ScriptError(f"{self.origin} has no value {name} to set. {suggest(str(name), known)}")
        # Arrays become lists, and nothing that the caller changes later changes the test.
        plain = {name: value.tolist() if hasattr(value, "tolist") else value for name, value in given.items()}
        lists = {name: copy.deepcopy(value) for name, value in plain.items() if isinstance(value, list)}
        return evolve(self, overrides=self._overrides | plain | lists)

    def check(self, at: float | None = None, *, thorough: bool = True) -> Analysis:
        """Types, cost, validity and the power when δ* is `at` (default δ/2). Runs no user code.

        `thorough=False` leaves out the exact power where the proof does not need it.
        """
        from bbdsl.analysis.analyze import analyze

        if at is not None and not (isinstance(at, Real) and 0 <= at <= 1):
            raise RequestError(f"`at` is a true instability, from 0 to 1, not {at!r}.")
        return analyze(self.checked, self.source, self.origin, at=at, thorough=thorough)

    def run(
        self,
        algorithm: Any,
        X: Any,
        y: Any,
        unlabeled: Any = None,
        seed: int = 0,
        jobs: int | str = 1,
        *,
        allow_unproved: bool = False,
        **options: Unpack[RunOptions],
    ) -> Result:
        """Runs the test. A script that is not proved, or could never certify, is refused before any fit."""
        from bbdsl.api.running import Request

        return Request.of(algorithm, X, y, unlabeled, seed, jobs, options).run(self, allow_unproved)

    def audit(
        self,
        *,
        seed: int = 0,
        effort: float = 1.0,
        externs: Mapping[str, Callable[..., Any]] | None = None,
        witness: str | os.PathLike[str] | None = None,
        progress: Callable[[float], None] | None = None,
    ) -> Audit:
        """Searches for an unstable algorithm that this test certifies too often. Finding none is no proof.

        `effort` multiplies the work. A witness is written to the file `witness`, if one is named.
        """
        from bbdsl.api.auditing import audit

        return audit(self, seed, effort, externs, witness, progress)

    def simulate(
        self,
        algorithm: Any,
        generate: Generate,
        runs: int = 200,
        seed: int = 0,
        **options: Unpack[SimulateOptions],
    ) -> Simulation:
        """The power and the cost for this algorithm. `generate(rng, size)` gives each run a new X and y."""
        from bbdsl.api.simulating import simulate

        return simulate(self, algorithm, generate, runs, seed, options)

    def to_script(self) -> str:
        """The text of a script that has this test's values in place, and so needs no overrides."""
        from bbdsl.api.inlining import inline
        from bbdsl.api.refusals import refuse_errors

        return inline(self.source, self.script, self._overrides, refuse_errors(self).values)

    def __repr__(self) -> str:
        given = "".join(f", {name}={value!r}" for name, value in self._overrides.items())
        return f"<bbdsl.Test {self.origin}{given}>"


def load(script: str | os.PathLike[str], values: Mapping[str, Any] | None = None, /, **more: Any) -> Test:
    """The test in a .bbt file, or a standard one such as "std:binomial", with header values replaced.

    Errors in the script are reported by `check` and raised by `run`.
    """
    return from_source(read_script(script), os.fspath(script)).with_values(values, **more)


def parse(text: str, values: Mapping[str, Any] | None = None, /, **more: Any) -> Test:
    """As `load`, from the script's text."""
    if not isinstance(text, str):
        raise ScriptError(f"parse takes a script's text, not {type(text).__name__}. For a file, use load.")
    return from_source(io.StringIO(text.removeprefix("\ufeff"), newline=None).read(), "<script>").with_values(
        values, **more
    )


def from_source(source: str, origin: str) -> Test:
    return Test(source, origin, parse_script(source))
