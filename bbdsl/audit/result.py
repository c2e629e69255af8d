"""What an audit found."""

from __future__ import annotations

import os
from pathlib import Path

from attrs import field, frozen

from bbdsl.audit.witness import write_new
from bbdsl.claims.claim import Claim
from bbdsl.errors import RequestError
from bbdsl.planning.analysis import Analysis


@frozen
class AdversaryScore:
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


@frozen
class Audit:
    """`adversaries` has the strongest evidence first. All their intervals hold together, at 99.9%."""

    analysis: Analysis = field(eq=False)
    claim: Claim
    seed: int
    adversaries: tuple[AdversaryScore, ...]
    # Adversaries for which the work did not last.
    untried: tuple[str, ...]
    rounds: int
    witness: AdversaryScore | None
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
