"""Refuses, before any fit, a test that has errors, is not proved, or could never certify."""

from __future__ import annotations

import re
from collections.abc import Iterable

from bbdsl.api.test import Test
from bbdsl.checker.program import Program
from bbdsl.diagnostics import Code, Diagnostic
from bbdsl.diagnostics.render import render
from bbdsl.errors import ScriptError
from bbdsl.planning.analysis import Analysis
from bbdsl.planning.remedies import Search

_MEANINGS = {
    "n": "It is the number of training rows.",
    "epsilon": "It is the largest move that counts as stable.",
    "delta": "It is the chance of a larger move that is tolerated.",
    "alpha": (
        "It is the chance of a false certificate. For the algorithm's own alpha, give "
        '--param alpha=VALUE (params={"alpha": VALUE} in Python).'
    ),
}


def refuse_arguments(test: Test) -> None:
    """For a script that the caller never saw: a bad value is named, with no excerpt of the script."""
    for found in test.checked.diagnostics:
        if rule := re.match(r"`([\w.]+)` as overridden (must .*?)(, but this .*|\.)$", found.message):
            name, demand = rule[1], rule[2].replace("an int", "a whole number")
            if name in test.overrides:
                wrong = f"{name} {demand}, not {test.overrides[name]!r:.60}."
                raise ScriptError(f"{wrong} {_MEANINGS.get(name, '')}".rstrip())
        elif found.code == Code.BAD_OVERRIDE:
            raise ScriptError(f"{found.message} {found.hint}")


def refuse_errors(test: Test) -> Program:
    if test.checked.program is None:
        raise ScriptError(_rendered(test, test.checked.diagnostics))
    return test.checked.program


def refuse_for_any_table(test: Test) -> None:
    """Raises for errors that no row count could mend, so that no table need be read first."""
    hard = [found for found in test.checked.mistakes if found.code not in (Code.OUT_OF_RANGE, Code.NO_VALUE)]
    if hard and set(hard) & set(test.sized({"given.labeled": 1, "given.unlabeled": 1}).checked.mistakes):
        raise ScriptError(_rendered(test, test.checked.mistakes))


def refuse_endless(test: Test) -> Analysis:
    """The analysis of a test that can be run to its end, proved or not."""
    refuse_errors(test)
    analysis = test.proof
    if endless := [found for found in analysis.errors if found.code == Code.ENDLESS_LOOP]:
        raise ScriptError(_rendered(test, endless))
    return analysis


def admit(test: Test, allow_unproved: bool) -> Analysis:
    # Too few rows can leave a header with no trials, which is an error only for want of rows.
    for_want_of_rows = {found.code for found in test.checked.diagnostics} == {Code.OUT_OF_RANGE}
    if for_want_of_rows and (search := Search(test)).needs:
        raise search.refusal()
    refuse_errors(test)
    analysis = test.proof
    invalid = [found for found in analysis.errors if found.code.concerns_validity]
    others = [found for found in analysis.errors if not found.code.concerns_validity]
    # Too few rows also dash an `expect power`, which then is not the first thing to fix.
    malformed = any(found.code != Code.IMPOSSIBLE_POWER for found in others)
    if not allow_unproved and not malformed and (invalid or (not analysis.proved and not others)):
        raise ScriptError(
            f"{_rendered(test, analysis.errors)}\n\n{test.origin} is not proved, so it could give a false "
            "certificate. To see its decision all the same, give --allow-unproved (allow_unproved=True)."
        )
    if not analysis.can_certify and not malformed:
        raise Search(test).refusal()
    if others:
        raise ScriptError(_rendered(test, analysis.errors))
    return analysis


def _rendered(test: Test, diagnostics: Iterable[Diagnostic]) -> str:
    return render(diagnostics, test.source, test.origin)
