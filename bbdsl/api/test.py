"""A script, with the values that the caller gave it."""

from __future__ import annotations

import io
import os
from collections.abc import Callable, Mapping
from numbers import Real
from typing import TYPE_CHECKING, ClassVar, Unpack

from attrs import frozen

from bbdsl.checker.configured import ConfiguredScript
from bbdsl.checker.sources import read_script
from bbdsl.errors import RequestError, ScriptError
from bbdsl.foreign import Table

if TYPE_CHECKING:
    from bbdsl.api.analysis import Analysis
    from bbdsl.api.auditing import Audit
    from bbdsl.api.options import Algorithm, RunOptions
    from bbdsl.api.results import Result, Simulation
    from bbdsl.api.simulating import Generate, SimulateOptions


@frozen(repr=False, slots=False)
class Test(ConfiguredScript):
    """An immutable test. Make one with `bbdsl.load` or `bbdsl.parse`."""

    __test__: ClassVar[bool] = False  # keeps pytest from collecting it

    def check(self, at: float | None = None, *, thorough: bool = True) -> Analysis:
        """Types, cost, validity and the power when δ* is `at` (default δ/2). Runs no user code.

        `thorough=False` leaves out the exact power where the proof does not need it.
        """
        from bbdsl.api.analysis import Analysis
        from bbdsl.planning.analysis import analyze

        if at is not None and not (isinstance(at, Real) and 0 <= at <= 1):
            raise RequestError(f"`at` is a true instability, from 0 to 1, not {at!r}.")
        return Analysis.showing(analyze(self, at, thorough))

    def run(
        self,
        algorithm: Algorithm,
        X: Table,
        y: Table,
        unlabeled: Table = None,
        seed: int | None = None,
        jobs: int | str | None = None,
        *,
        allow_unproved: bool = False,
        **options: Unpack[RunOptions],
    ) -> Result:
        """Runs the test. A script that is not proved, or could never certify, is refused before any fit."""
        from bbdsl.api.options import RunOptions, refuse_unknown
        from bbdsl.api.request import Request
        from bbdsl.api.running import as_in_journal, run, scope_of

        refuse_unknown(options, RunOptions, Test.run)
        request = Request.of(scope_of(self), algorithm, X, y, unlabeled, seed, jobs, options)
        return run(as_in_journal(self, request), request, allow_unproved)

    def audit(
        self,
        *,
        seed: int = 0,
        effort: float = 1.0,
        externs: Mapping[str, Callable[..., object]] | None = None,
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
        algorithm: Algorithm,
        generate: Generate,
        runs: int = 200,
        seed: int = 0,
        **options: Unpack[SimulateOptions],
    ) -> Simulation:
        """The power and the cost for this algorithm. `generate(rng, size)` gives each run a new X and y."""
        from bbdsl.api.options import refuse_unknown
        from bbdsl.api.simulating import SimulateOptions, simulate

        refuse_unknown(options, SimulateOptions, Test.simulate)
        return simulate(self, algorithm, generate, runs, seed, options)

    def __repr__(self) -> str:
        given = "".join(f", {name}={value!r}" for name, value in self._overrides.items())
        return f"<bbdsl.Test {self.origin}{given}>"


def load(
    script: str | os.PathLike[str], values: Mapping[str, object] | None = None, /, **more: object
) -> Test:
    """The test in a .bbt file, or a standard one such as "std:binomial", with header values replaced.

    Errors in the script are reported by `check` and raised by `run`.
    """
    return Test.from_source(read_script(script), os.fspath(script)).with_values(values, **more)


def parse(text: str, values: Mapping[str, object] | None = None, /, **more: object) -> Test:
    """As `load`, from the script's text."""
    if not isinstance(text, str):
        raise ScriptError(f"parse takes a script's text, not {type(text).__name__}. For a file, use load.")
    source = io.StringIO(text.removeprefix("\ufeff"), newline=None).read()
    return Test.from_source(source, "<script>").with_values(values, **more)
