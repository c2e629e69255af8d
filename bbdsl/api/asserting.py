"""Stability as an assertion, for test suites."""

from __future__ import annotations

import os
from typing import Any

from bbdsl.api.certifying import certify
from bbdsl.api.options import Algorithm
from bbdsl.api.results import Result
from bbdsl.api.test import Test, load
from bbdsl.errors import RequestError
from bbdsl.foreign import Table

_CLAIM = ("n", "epsilon", "delta", "alpha")


def assert_stable(
    algorithm: Algorithm,
    X: Table,
    y: Table,
    *,
    script: Test | str | os.PathLike[str] | None = None,
    allow_constant: bool = False,
    **options: Any,
) -> Result:
    """Returns the result if it is a certificate, and otherwise fails with the verdict's explanation.

    It takes the arguments of `bbdsl.certify`. With `script` it runs that test, and takes those of
    `Test.run`, and `n`, `epsilon`, `delta` and `alpha` as overrides. A model that predicts a constant, or
    whose scores all lie on one side of the threshold, is stable, but fails unless `allow_constant` is true.
    """
    __tracebackhide__ = True
    options["check_constant"] = not allow_constant
    if script is not None:
        test = script if isinstance(script, Test) else load(script)
        claim = {name: options.pop(name) for name in _CLAIM if name in options}
        result = test.with_values(claim).run(algorithm, X, y, **options)
    elif options.get("output") != "labels" and all(
        options.get(name) is None for name in ("epsilon", "threshold", "top_k")
    ):
        # Without an epsilon, `certify` finds one that holds, and the assertion could hardly fail.
        raise RequestError("assert_stable needs the claim to assert: give epsilon, threshold or top_k.")
    else:
        result = certify(algorithm, X, y, **options)
    if not result.certified:
        raise AssertionError(repr(result))
    if (result.constant or result.one_sided) and not allow_constant:
        same = "constant predictions" if result.constant else "constant decisions"
        raise AssertionError(f"{result!r}\n\nIf {same} are what you want, give allow_constant=True.")
    return result
