"""Refuses, before any fit, a test that has errors, is not proved, or could never certify."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterable

from bbdsl.analysis.result import Analysis
from bbdsl.api.test import Test
from bbdsl.api.wording import counted, number, roughly
from bbdsl.checker.program import Program
from bbdsl.diagnostics import Code, Diagnostic
from bbdsl.diagnostics.render import render
from bbdsl.errors import HopelessError, ScriptError
from bbdsl.stats.binomial import Binomial

_RESOURCES = {
    "given.labeled": "labelled rows",
    "given.unlabeled": "unlabelled rows",
    "budget.train": "training rows in budget.train",
    "budget.eval": "evaluation points in budget.eval",
}
_MOST = 10**13
_SEARCH_SECONDS = 5.0
_GOOD_CHANCE = 0.8
# Betting on blocks that all show the same δ* is the best case; real ones need about this many more.
_BETTING_SLACK = 1.15


def refuse_errors(test: Test) -> Program:
    if test.checked.program is None:
        raise ScriptError(_rendered(test, test.checked.diagnostics))
    return test.checked.program


def admit(test: Test, allow_unproved: bool) -> Analysis:
    refuse_errors(test)
    analysis = test.check(thorough=False)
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
        raise _Search(test).refusal(analysis)
    if others:
        raise ScriptError(_rendered(test, analysis.errors))
    return analysis


def _rendered(test: Test, diagnostics: Iterable[Diagnostic]) -> str:
    return render(diagnostics, test.source, test.origin)


class _Search:
    """Finds what would work, by analysing the same script with other values."""

    def __init__(self, test: Test) -> None:
        self.test, self.values = test, test.values

    def refusal(self, analysis: Analysis) -> HopelessError:
        n, rows = self.values["n"], self.values["given.labeled"]
        lines = [
            f"With {counted(rows, 'labelled row')}, this test could never certify at n = {n:,}, "
            "whatever the algorithm, so nothing was fitted."
        ]
        needs, largest_n = self._needs(), self._largest_n(_possible)
        for name, least in needs.items():
            lines.append(
                f"  - It needs at least {least:,} {_RESOURCES[name]}, and has {self.values[name]:,}."
            )
        roomy = {name: _MOST for name in needs if name != "given.labeled"}
        if good := self._least("given.labeled", _likely, roomy) if "given.labeled" in needs else None:
            lines.append(f"  - About {roughly(good)} labelled rows give {self._good_chance}.")
        if largest_n:
            comfortable = self._largest_n(_likely)
            chance = f"; n = {comfortable:,} has {'that chance' if good else self._good_chance}"
            lines.append(
                f"  - The largest n that can work here is {largest_n:,}{chance * bool(comfortable)}."
            )
        elif needs:
            lines.append("  - No smaller n would work here either.")
        else:
            reasons = [found for found in analysis.diagnostics if found.code == Code.NEVER_CERTIFIES]
            lines += ["  - More rows or budget would not help.", _rendered(self.test, reasons)]
        if "given.labeled" in needs:
            lines.append("Each trial needs n fresh rows, and no valid test can get around that.")
        lines.append(
            "`bbdsl estimate` (bbdsl.estimate) can still measure the instability, with no guarantee."
        )
        error = HopelessError("\n".join(filter(None, lines)))
        error.needs, error.largest_n = needs, largest_n
        return error

    @property
    def _good_chance(self) -> str:
        half = number(self.values["delta"] / 2)
        return f"an {_GOOD_CHANCE:.0%} chance to certify an algorithm whose true instability is {half}"

    def _needs(self) -> dict[str, int]:
        """The least of each resource that falls short."""
        roomy = {name: _MOST for name in _RESOURCES if self.values[name] < _MOST}
        if not self._holds(_possible, roomy):
            return {}
        # Unlabelled rows come first, so that they are named only where nothing else would do.
        for name in sorted(roomy, key=lambda name: name != "given.unlabeled"):
            rest = {other: _MOST for other in roomy if other != name}
            roomy = rest if self._holds(_possible, rest) else roomy
        needs: dict[str, int] = {}
        for name in roomy:
            needs[name] = self._least(name, _possible, roomy | needs) or _MOST
        return needs

    def _least(self, name: str, goal: Callable[[Analysis], bool], others: dict[str, int]) -> int | None:
        def enough(amount: int) -> bool:
            return self._holds(goal, others | {name: amount})

        low = self.values[name]
        if not enough(_MOST):
            return None
        while not enough(high := min(_MOST, 4 * low + 4)):
            low = high
        return _boundary(enough, high, low)

    def _largest_n(self, goal: Callable[[Analysis], bool]) -> int | None:
        def works(n: int) -> bool:
            return self._holds(goal, {"n": n})

        high = self.values["n"]
        while (low := (high + 2) // 4 or high - 1) and not works(low):
            high = low
        return _boundary(works, low, high) if low else None

    def _holds(self, goal: Callable[[Analysis], bool], values: dict[str, int]) -> bool:
        return goal(self.test.with_values(values).check(thorough=False))


def _boundary(holds: Callable[[int], bool], good: int, bad: int) -> int:
    """The value nearest to `bad` that holds; a little short of it where each analysis is slow."""
    deadline = time.monotonic() + _SEARCH_SECONDS
    while abs(good - bad) > 1 and time.monotonic() < deadline:
        middle = (good + bad) // 2
        good, bad = (middle, bad) if holds(middle) else (good, middle)
    return good


def _possible(analysis: Analysis) -> bool:
    return analysis.program is not None and analysis.can_certify


def _likely(analysis: Analysis) -> bool:
    """Whether a test with one evidence object has a good chance at δ* = δ/2."""
    program = analysis.program
    if program is None or not analysis.can_certify or len(program.evidence) != 1:
        return False
    (evidence,), claim = program.evidence, program.claim
    at = claim.delta / 2
    if issubclass(evidence.kind, Binomial):
        return evidence.kind.power(evidence.trials, evidence.level, claim.delta, float(at)) >= _GOOD_CHANCE
    trials = min(evidence.trials, program.resources.labeled // claim.n)
    return trials * math.log((1 - at) / (1 - claim.delta)) >= _BETTING_SLACK * math.log(1 / evidence.level)
