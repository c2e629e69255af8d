"""Finds what would let a hopeless test certify, by analysing the same script with other values."""

from __future__ import annotations

import time
from collections.abc import Callable

from bbdsl.api.test import Test
from bbdsl.errors import HopelessError
from bbdsl.planning.analysis import Analysis
from bbdsl.stats.binomial import Binomial
from bbdsl.stats.design import USUAL_POWER, USUAL_SLACK, steady_wins
from bbdsl.stats.sawtooth import nearest
from bbdsl.views.wording import counted, number, roughly

Goal = Callable[[Analysis], bool]

_RESOURCES = {
    "given.labeled": "labelled rows",
    "given.unlabeled": "unlabelled rows",
    "budget.train": "training rows in budget.train",
    "budget.eval": "evaluation points in budget.eval",
}
_MOST = 10**13
_SEARCH_SECONDS = 5.0


class Search:
    def __init__(self, test: Test) -> None:
        self.test, self.values = test, test.values
        self.needs = self._needs() if {"n", "delta", *_RESOURCES} <= set(self.values) else {}

    def refusal(self) -> HopelessError:
        n, rows = self.values["n"], self.values["given.labeled"]
        largest_n = self._largest_n(_possible)
        lines = [
            f"With {counted(rows, 'labelled row')}, this test could never certify at n = {n:,}, "
            "whatever the algorithm, so nothing was fitted.",
            *(f"  - {line}" for line in self._remedies(largest_n)),
        ]
        if "given.labeled" in self.needs:
            lines.append("Each trial needs n fresh rows, since reusing rows can give false certificates.")
        lines.append(
            "`bbdsl estimate` (bbdsl.estimate) can still measure the instability, with no guarantee."
        )
        error = HopelessError("\n".join(lines))
        error.needs, error.largest_n = self.needs, largest_n
        return error

    def _remedies(self, largest_n: int | None) -> list[str]:
        if not self.needs and not largest_n:
            if self.values["delta"] == 0:
                return ["No number of trials can show that a move never happens. Use a delta above 0."]
            return ["More rows or budget would not help. Plan more trials, or check the script's decision."]
        lines = [
            f"It needs at least {least:,} {_RESOURCES[name]}, and has {self.values[name]:,}."
            for name, least in self.needs.items()
        ]
        half = number(self.values["delta"] / 2)
        chance = f"an {USUAL_POWER:.0%} chance to certify an algorithm whose true instability is {half}"
        if "given.labeled" in self.needs:
            budgets = {name: _MOST for name in self.needs if name.startswith("budget.")}
            if good := self._least("given.labeled", _likely, self.needs | budgets):
                lines.append(f"About {roughly(good)} labelled rows give {chance}.")
                chance = "that chance"
        if not largest_n:
            return [*lines, "No smaller n would work here either."]
        comfortable = self._largest_n(_likely)
        better = f"; n = {comfortable:,} has {chance}" if comfortable else ""
        return [*lines, f"The largest n that can work here is {largest_n:,}{better}."]

    def _needs(self) -> dict[str, int]:
        """The least of each resource that falls short."""
        # In steps, since a script may build lists as long as its number of trials.
        for blocks in (10**3, 10**5, 10**9):
            plenty = min(_MOST, blocks * self.values["n"])
            raised = {name: plenty for name in _RESOURCES if self.values[name] < plenty}
            if self._holds(_possible, raised):
                break
        else:
            return {}
        # Unlabelled rows come first, so that they are named only where nothing else would do.
        for name in sorted(raised, key=lambda name: name != "given.unlabeled"):
            rest = {other: plenty for other in raised if other != name}
            raised = rest if self._holds(_possible, rest) else raised
        for name in raised:
            raised[name] = self._least(name, _possible, raised) or plenty
        return raised

    def _least(self, name: str, goal: Goal, others: dict[str, int]) -> int | None:
        def enough(amount: int) -> bool:
            return self._holds(goal, others | {name: amount})

        low = self.values[name]
        while not enough(high := 4 * low + 4):
            if (low := high) > _MOST:
                return None
        return _boundary(enough, high, low)

    def _largest_n(self, goal: Goal) -> int | None:
        def works(n: int) -> bool:
            return self._holds(goal, {"n": n})

        high = self.values["n"]
        while (low := (high + 2) // 4) and not works(low):
            high = low
        return _boundary(works, low, high) if low else None

    def _holds(self, goal: Goal, values: dict[str, int]) -> bool:
        return goal(self.test.with_values(values).proof)


def _boundary(holds: Callable[[int], bool], good: int, bad: int) -> int:
    """The value nearest to `bad` that holds; a little short of it where each analysis is slow."""
    deadline = time.monotonic() + _SEARCH_SECONDS
    return nearest(lambda value: time.monotonic() < deadline and holds(value), good, bad)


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
        return evidence.kind.power(evidence.trials, evidence.level, claim.delta, float(at)) >= USUAL_POWER
    trials = min(evidence.trials, program.resources.labeled // claim.n)
    return steady_wins(trials / USUAL_SLACK, float(evidence.level), float(claim.delta), float(at))
