"""Stability as an assertion, for test suites."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

import bbdsl

if TYPE_CHECKING:
    from bbdsl.results.run import Result

_CLAIM = ("n", "epsilon", "delta", "alpha")


def assert_stable(
    algorithm: Any,
    X: Any,
    y: Any,
    *,
    script: bbdsl.Test | str | os.PathLike[str] | None = None,
    **options: Any,
) -> Result:
    """Returns the result if it is a certificate, and otherwise fails with the verdict's explanation.

    It takes the arguments of `bbdsl.certify`. With `script` it runs that test, and takes those of
    `Test.run`, and `n`, `epsilon`, `delta` and `alpha` as overrides.
    """
    __tracebackhide__ = True
    if script is not None:
        test = script if isinstance(script, bbdsl.Test) else bbdsl.load(script)
        claim = {name: options.pop(name) for name in _CLAIM if name in options}
        result = test.with_values(claim).run(algorithm, X, y, **options)
    elif options.get("n") is None or options.get("epsilon") is None:
        # Without an epsilon, `certify` finds one that holds, and the assertion could hardly fail.
        raise bbdsl.RequestError("assert_stable needs the claim to assert: give n and epsilon.")
    else:
        result = bbdsl.certify(algorithm, X, y, **options)
    if not result.certified:
        raise AssertionError(repr(result))
    return result
