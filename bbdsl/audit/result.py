"""What an audit found."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from attrs import asdict, field, frozen

from bbdsl.audit.adversary import Adversary
from bbdsl.audit.search import ERROR
from bbdsl.audit.witness import write_new
from bbdsl.claims.claim import Claim
from bbdsl.errors import RequestError
from bbdsl.planning.analysis import Analysis


@frozen
class Attempt:
    """One adversary's runs. `low` and `high` bound its chance of a false certificate."""

    name: str
    description: str
    instability: float
    runs: int
    certified: int
    rate: float
    low: float
    high: float
    # The runs that ended in an error of the script, and the first such error.
    failed: int
    failure: str | None
    adversary: Adversary = field(repr=False, eq=False)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self, recurse=False, filter=lambda attribute, _: attribute.name != "adversary")


@frozen(repr=False)
class Audit:
    """`adversaries` has the strongest evidence first. All their intervals hold together, at 99.9%."""

    analysis: Analysis = field(eq=False)
    claim: Claim
    seed: int
    adversaries: tuple[Attempt, ...]
    # Adversaries for which the work did not last.
    untried: tuple[str, ...]
    rounds: int
    witness: Attempt | None
    # The text of the witness's Python file, and where it was written, if it was.
    witness_source: str | None
    witness_file: Path | None = None

    @property
    def refuted(self) -> bool:
        return self.witness is not None

    def write_witness(self, path: str | os.PathLike[str]) -> Path:
        """Writes the witness as a Python file. If the name is taken, a number is added to it."""
        if self.witness_source is None:
            raise RequestError("This audit found no witness, so there is none to write.")
        return write_new(self.witness_source, path)

    def to_dict(self) -> dict[str, Any]:
        return {
            "script": self.analysis.origin,
            "refuted": self.refuted,
            "validity": self.analysis.validity,
            "claim": self.claim.to_dict(),
            "false_refutation_chance": ERROR,
            "witness": self.witness and self.witness.name,
            "witness_file": self.witness_file and str(self.witness_file),
            "adversaries": [attempt.to_dict() for attempt in self.adversaries],
            "untried": list(self.untried),
            "rounds": self.rounds,
            "seed": self.seed,
        }

    def __repr__(self) -> str:
        return "\n".join([*self._verdict(), "", *self._table(), *self._caveats()])

    def _verdict(self) -> list[str]:
        origin, witness = self.analysis.origin, self.witness
        alpha, delta = f"α = {float(self.claim.alpha):.12g}", f"δ = {float(self.claim.delta):.12g}"
        if witness is None:
            runs = sum(attempt.runs for attempt in self.adversaries)
            return [
                f"{origin}: no witness found. In {runs:,} runs, none of {len(self.adversaries)} unstable "
                f"algorithms was shown to be certified more often than {alpha}.",
                f"This is not a proof. {self._what_check_says()}",
            ]
        lines = [
            f"{origin}: refuted. It certified an unstable algorithm in {witness.certified:,} of "
            f"{witness.runs:,} runs. The chance is at least {witness.low:.3g}, and must be at most {alpha}.",
            f"The witness is {witness.name}, with δ* = {witness.instability:.8g} above {delta}. "
            + witness.description,
        ]
        if self.witness_file is not None:
            lines.append(f"To see it again, run the Python file {self.witness_file}.")
        if self.analysis.proved:
            lines.append(
                f"`bbdsl check` proves this script. Unless an extern breaks its rules, or another seed shows "
                f"that this was the audit's {ERROR:g} chance of error, that is a fault in bbdsl."
            )
        return lines

    def _what_check_says(self) -> str:
        if self.analysis.validity == "refuted":
            return f"`bbdsl check` refutes the script: its exact size is {self.analysis.size:.6g}."
        if self.analysis.proved:
            return "The proof comes from `bbdsl check`, which proves this script."
        return "`bbdsl check` does not prove the script, so it may still give false certificates."

    def _table(self) -> list[str]:
        width = max(len("adversary"), *(len(attempt.name) for attempt in self.adversaries))
        return [
            f"  {'adversary':<{width}}  {'δ*':>10}  {'runs':>7}  {'rate':>6}  interval",
            *(
                f"  {a.name:<{width}}  {a.instability:>10.6g}  {a.runs:>7,}  {a.rate:>6.3f}  "
                f"{a.low:.3f} to {a.high:.3f}"
                for a in self.adversaries
            ),
            f"The intervals are exact, and hold together with chance {1 - ERROR:.1%}.",
        ]

    def _caveats(self) -> list[str]:
        lines = []
        if failing := [attempt for attempt in self.adversaries if attempt.failed]:
            lines.append(
                f"{sum(attempt.failed for attempt in failing):,} runs ended in an error, and count as not "
                f"certified. Against {failing[0].name}: {failing[0].failure}"
            )
        if self.untried:
            lines.append(f"The work ran out before {', '.join(self.untried)}. Raise the effort to try them.")
        return lines
