"""A script's power: the theorem's ceiling, its own, the exact figure, and what closes the gaps."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import attrs
from attrs import frozen

from bbdsl.checker import program as ir
from bbdsl.diagnostics import Code, Diagnostic
from bbdsl.planning.analysis import Cost, Power
from bbdsl.proof.exact.programme import Behaviour
from bbdsl.proof.flow.findings import Findings
from bbdsl.stats import bernstein
from bbdsl.stats.binomial import Binomial
from bbdsl.stats.ceiling import power_ceiling

# A gap in power below this is not worth advice.
_NOTICEABLE = 0.01


@frozen
class PowerCurve:
    program: ir.Program
    findings: Findings
    cost: Cost
    behaviour: Behaviour | None

    def __call__(self, at: float) -> Power:
        claim, exact = self.program.claim, self.behaviour
        setting: dict[str, Any] = attrs.asdict(self.program.resources, recurse=False)
        setting |= {"n": claim.n, "delta": float(claim.delta), "alpha": float(claim.alpha)}
        # Above δ a valid test certifies with chance at most α, which is the ceiling at δ.
        setting["at"] = min(at, setting["delta"])
        theorem = power_ceiling(**setting)
        used = {
            name: min(getattr(self.cost, name), setting[name])
            for name in ("train", "eval", "labeled", "unlabeled")
        }
        declared = power_ceiling(**setting | used, seeds=self.findings.most["seeds"])
        if exact is None or not exact.rate_is_instability:
            return Power(at, theorem, declared, None, None)
        return Power(
            at,
            theorem,
            declared,
            min(1.0, bernstein.value_at(exact.certifies, at)),
            bernstein.value_at(exact.fits, at),
        )

    def broken_hopes(self, can_certify: bool) -> Iterator[Diagnostic]:
        for hope in self.program.expectations:
            for limit, whose, hint in self._limits(hope.at, can_certify):
                if limit < hope.power * (1 - 1e-12):
                    message = f"Power {hope.power:g} at δ* = {hope.at:g} cannot be met: {whose} {limit:.4g}."
                    yield Diagnostic(Code.IMPOSSIBLE_POWER, hope.span, message, hint)
                    break

    def _limits(self, at: float, can_certify: bool) -> Iterator[tuple[float, str, str]]:
        """Bounds on the power, the hardest to lift first, each with its wording and its cure."""
        claim = self.program.claim
        if at > float(claim.delta):
            yield (
                float(claim.alpha),
                "above delta, a valid test has at most",
                "Name an instability below delta.",
            )
            return
        power = self(at)
        theorem, advice = power.theorem, next(self.advice(power), "Run more trials, or expect less.")
        cure = f"The `{theorem.binding}` term binds: it takes {theorem.relaxed_by}. Try `bbdsl plan`."
        yield theorem.ceiling, f"by Theorem {theorem.theorem}, no valid test can exceed", cure
        if power.exact is not None:
            yield power.exact, "this test's exact power is", advice
        else:
            yield power.declared.ceiling * can_certify, "with what this script uses, it cannot exceed", advice

    def open_hopes(self) -> Iterator[str]:
        for hope in (
            self.program.expectations
            if self.behaviour is None or not self.behaviour.rate_is_instability
            else ()
        ):
            yield (
                f"The `expect power` on line {hope.span.line} is checked against the "
                "ceilings only, not confirmed."
            )

    def advice(self, power: Power) -> Iterator[str]:
        program, cost, most = self.program, self.cost, self.findings.most
        resources, n = program.resources, program.claim.n
        for evidence in program.evidence:
            if 0 < most[evidence] < evidence.trials and issubclass(evidence.kind, Binomial):
                yield (
                    f"`{evidence.variable.name}` plans {evidence.trials:,} trials, but "
                    f"{self._limit()} ends the run after "
                    f"{most[evidence]:,}, and those never made count against it. Plan "
                    f"{most[evidence]:,}, or lift that limit."
                )
        reached = power.declared.ceiling if power.exact is None else power.exact
        if power.theorem.ceiling - reached < _NOTICEABLE:
            return
        if (
            most["seeds"] < most["full_fits"]
            and power.declared.binding == "compute"
            and power.declared.ceiling < 1
        ):
            yield (
                f"Distinct seeds that reach a fit of n rows: {most['seeds']:,}. Draw a "
                "`fresh_seed()` for each trial."
            )
        if resources.labeled - cost.labeled > n:
            spare = resources.labeled - cost.labeled
            blocked = cost.train + 2 * n > resources.train or cost.eval + 2 > resources.eval
            cure = "Raise the budget, which ends the run first" if blocked else "Run more trials"
            yield f"{spare:,} of the {resources.labeled:,} labelled rows are never used. {cure}."
        if resources.unlabeled and not cost.unlabeled:
            yield (
                f"The {resources.unlabeled:,} unlabelled rows are never used. They "
                "can serve as evaluation points."
            )
        counts_bits = (
            any(issubclass(evidence.kind, Binomial) for evidence in program.evidence) or not program.evidence
        )
        if (
            power.exact is not None
            and counts_bits
            and power.declared.ceiling - power.exact >= _NOTICEABLE
            and cost.fits
        ):
            yield (
                "Each block gives one bit. `betting` evidence over several probes and pairs "
                "(`std:betting`) needs fewer rows."
            )

    def _limit(self) -> str:
        resources, cost = self.program.resources, self.cost
        shares = {
            "the training budget": (cost.train, resources.train),
            "the evaluation budget": (cost.eval, resources.eval),
            "the labelled pool": (cost.labeled, resources.labeled),
            "the unlabelled pool": (cost.unlabeled, resources.unlabeled),
        }
        trials = max(self.findings.most[evidence] for evidence in self.program.evidence)
        spent = [
            name
            for name, (used, cap) in shares.items()
            if used and cap < math.inf and used + used / trials > cap
        ]
        return spent[0] if spent else "the script"
