"""Refuses, before any fit, a test that has errors, is not proved or could never certify."""

from __future__ import annotations

import pickle
from collections.abc import Iterable
from functools import lru_cache

from bbdsl.checker.configured import ConfiguredScript
from bbdsl.diagnostics import Code, Diagnostic
from bbdsl.diagnostics.render import render
from bbdsl.errors import ScriptError
from bbdsl.planning.analysis import Analysis, analyze
from bbdsl.planning.refusal import refusal, shortfalls
from bbdsl.rows import TableFact

_MEANINGS = {
    "n": "It is the number of training rows.",
    "epsilon": "It is the largest move that counts as stable.",
    "delta": "It is the chance of a larger move that is tolerated.",
    "alpha": (
        "It is the chance of a false certificate. For the algorithm's own alpha, give "
        '--param alpha=VALUE (params={"alpha": VALUE} in Python).'
    ),
}


def analysis_for_a_run(script: ConfiguredScript, facts: frozenset[TableFact] = frozenset()) -> Analysis:
    """`check`, less the figures of power that the proof does not need. Raises if the script has errors."""
    script.program()
    return _analysis(script, pickle.dumps(dict(script.overrides)), facts)


@lru_cache(maxsize=16)
def _analysis(script: ConfiguredScript, overrides: bytes, facts: frozenset[TableFact]) -> Analysis:
    """`overrides` is only a key. It tells 1 from 1.0 and true, which the script's own equality does not."""
    return analyze(script, thorough=False, facts=facts)


def refuse_arguments(script: ConfiguredScript) -> None:
    """For a script that the caller never saw: a bad value is named, with no excerpt of the script."""
    for found in script.checked.diagnostics:
        if found.bad_value is not None and found.bad_value.name in script.overrides:
            name, wanted = found.bad_value.name, found.bad_value.demand
            wrong = f"{name} must be {wanted}, not {script.overrides[name]!r:.60}."
            raise ScriptError(f"{wrong} {_MEANINGS.get(name, '')}".rstrip())
        if found.code == Code.BAD_OVERRIDE:
            raise ScriptError(f"{found.message} {found.hint}")


def refuse_for_any_table(script: ConfiguredScript) -> None:
    """Raises for errors that no row count could mend, so that no table need be read first."""
    mistakes = script.checked.mistakes
    hard = {found for found in mistakes if found.code not in (Code.OUT_OF_RANGE, Code.NO_VALUE)}
    if hard and hard & set(script.with_values({"given.labeled": 1, "given.unlabeled": 1}).checked.mistakes):
        raise ScriptError(_rendered(script, mistakes))


def refuse_endless(script: ConfiguredScript) -> Analysis:
    """The analysis of a test that can be run to its end, proved or not."""
    analysis = analysis_for_a_run(script)
    if endless := [found for found in analysis.errors if found.code == Code.ENDLESS_LOOP]:
        raise ScriptError(_rendered(script, endless))
    return analysis


def admit(script: ConfiguredScript, facts: frozenset[TableFact], allow_unproved: bool) -> Analysis:
    # Too few rows can leave a header with no trials, which is an error only for want of rows.
    if {found.code for found in script.checked.diagnostics} == {Code.OUT_OF_RANGE} and shortfalls(script):
        raise refusal(script)
    analysis = analysis_for_a_run(script, facts)
    invalid = [found for found in analysis.errors if found.code.concerns_validity]
    others = [found for found in analysis.errors if not found.code.concerns_validity]
    # Too few rows also dash an `expect power`, which then is not the first thing to fix.
    malformed = any(found.code != Code.IMPOSSIBLE_POWER for found in others)
    if not allow_unproved and not malformed and (invalid or (not analysis.proved and not others)):
        raise ScriptError(
            f"{_rendered(script, analysis.errors)}\n\n{script.origin} is not proved, so it could give a "
            "false certificate. To see its decision all the same, give --allow-unproved "
            "(allow_unproved=True)."
        )
    if not analysis.can_certify and not malformed:
        raise refusal(script)
    if others:
        raise ScriptError(_rendered(script, analysis.errors))
    return analysis


def _rendered(script: ConfiguredScript, diagnostics: Iterable[Diagnostic]) -> str:
    return render(diagnostics, script.source, script.origin)
