"""What a run found."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import cached_property
from itertools import takewhile
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from attrs import asdict, frozen
from numpy.typing import NDArray

from bbdsl.api.test import Test
from bbdsl.checker.program import EvidenceDeclaration, Program
from bbdsl.claims.claim import Claim
from bbdsl.planning.analysis import Analysis
from bbdsl.results.moves import Moves
from bbdsl.results.provenance import Facts
from bbdsl.runtime.record import RoundRecord, RunRecord, Used
from bbdsl.stats import bounds
from bbdsl.stats.betting import Betting
from bbdsl.views import wording
from bbdsl.views.shown import Reportable

if TYPE_CHECKING:
    import pandas as pd

Outcome = Literal["certified", "unstable", "undecided"]


@frozen
class Bounds:
    """Confidence bounds from a run that made every trial. Each holds at level α by itself.

    At the claim's ε, δ* lies above `delta_low` and at or below `delta_high`. `epsilon` is the smallest
    that is certified at the claim's δ. None means that nothing is certified, or that it was not sought.
    """

    delta_low: float
    delta_high: float | None
    epsilon: float | None


@frozen(repr=False, slots=False, eq=False)
class Result(Reportable):
    """`test` and `analysis` hold the real row counts. `record` has every round and observation."""

    test: Test
    analysis: Analysis
    record: RunRecord
    facts: Facts
    # Whether the claim's ε was found from this run, and whether the same trials can speak of other ε.
    epsilon_found: bool = False
    any_epsilon: bool = False
    # Whether two equal fits agreed. None where that was not tried.
    reproducible: bool | None = None

    @property
    def program(self) -> Program:
        assert self.analysis.program is not None
        return self.analysis.program

    @property
    def claim(self) -> Claim:
        return self.program.claim

    @property
    def epsilon(self) -> float | None:
        """The claim's ε. None where one was sought and none could be certified."""
        return None if self.epsilon_found and not self.decision else self.claim.epsilon

    @property
    def decision(self) -> bool:
        return self.record.decision

    @property
    def certified(self) -> bool:
        return self.decision and self.analysis.proved and not self.analysis.errors

    @property
    def used(self) -> Used:
        return self.record.used

    @property
    def ended_by(self) -> str:
        return self.record.ended_by

    @property
    def seed(self) -> int:
        return self.facts.seed

    @property
    def values(self) -> Mapping[str, Any]:
        return self.test.values

    @property
    def script(self) -> str:
        """The script that ran, with its values in place."""
        return self.test.to_script()

    @cached_property
    def evidence(self) -> EvidenceDeclaration | None:
        """The first evidence whose observations have the mean δ*. Estimates and bounds come from it."""
        return next((e for e in self.program.evidence if e.variable.name in self.analysis.unbiased), None)

    @cached_property
    def observations(self) -> list[float]:
        if self.evidence is None or self.epsilon is None:
            return []
        return self.record.observations[self.evidence.variable.name].values.tolist()

    @cached_property
    def distances(self) -> list[NDArray[np.float64]]:
        """Each trial's distances, or none where the observations are not their shares above ε."""
        recorded = self.record.observations[self.evidence.variable.name] if self.evidence else ()
        kept = list(takewhile(lambda trial: trial.comparisons, recorded))
        trials = [np.concatenate([found.distances for found in trial.comparisons or ()]) for trial in kept]
        shares = bounds.shares(trials, self.claim.epsilon) if trials else []
        return trials if np.allclose(shares, [trial.value for trial in kept], rtol=0, atol=1e-12) else []

    @cached_property
    def outcome(self) -> Outcome:
        if self.certified:
            return "certified"
        # A failed round that counted as a move says nothing about how far predictions move.
        if self.evidence is None or self.record.failed_count:
            return "undecided"
        against = Betting.start(self.evidence.trials, self.claim.alpha, self.claim.delta)
        for value in self.observations:
            against = against.observe(value)
        return "unstable" if against.refutes else "undecided"

    @property
    def instability(self) -> float | None:
        """An estimate of δ*, with no guarantee."""
        return float(np.mean(self.observations)) if self.observations else None

    @cached_property
    def rows_to_decide(self) -> int | None:
        """For an undecided run, an estimate of the labelled rows with which a new one would decide."""
        if self.outcome != "undecided" or self.record.failed_count or not self.analysis.proved:
            return None
        trials = bounds.trials_to_decide(self.observations, self.claim.delta, self.claim.alpha)
        return trials and math.ceil(trials * self.used.labeled / len(self.observations))

    @cached_property
    def bounds(self) -> Bounds | None:
        trials, claim = self.distances, self.claim
        if self.evidence is None or len(trials) < self.evidence.trials or not self.analysis.proved:
            return None
        # A bound on δ* holds for an ε fixed beforehand, not for one chosen from the same trials.
        if self.epsilon_found:
            return None
        at = (trials, len(trials), claim.epsilon, claim.alpha)
        return Bounds(
            0.0 if self.record.failed_count else bounds.delta_lower_bound(*at),
            bounds.smallest_delta(*at),
            bounds.smallest_epsilon(trials, len(trials), claim.delta, claim.alpha)
            if self.any_epsilon
            else None,
        )

    @cached_property
    def moves(self) -> Moves | None:
        return Moves.of(self.record, self.claim.n)

    @property
    def rounds(self) -> pd.DataFrame:
        """One row a round. The later round of a comparison also has its dropped row and largest move."""
        import pandas as pd

        frame = pd.DataFrame(list(self.record.rounds), columns=RoundRecord._fields)
        compared = {max(found.first, found.second): found for found in self.record.comparisons}
        found = [compared.get(number) for number in frame["number"]]
        frame["dropped_row"] = pd.array([each and each.dropped for each in found], dtype="Int64")
        frame["move"] = [each.distances.max() if each else np.nan for each in found]
        return frame.rename(columns={"number": "round"})

    @property
    def verdict(self) -> str:
        return wording.verdict(self)

    @property
    def caveats(self) -> list[str]:
        return wording.caveats(self)

    def to_dict(self) -> dict[str, Any]:
        record = self.record
        estimates = {
            "instability": self.instability,
            "rows_to_decide": self.rows_to_decide,
            "moves": self.moves and self.moves.to_dict(),
        }
        evidence = {
            name: {"count": int(state.count), "total": float(state.total), "rejects": bool(state.rejects)}
            for name, state in record.evidence.items()
        }
        return {
            "certified": self.certified,
            "decision": self.decision,
            "outcome": self.outcome,
            "verdict": self.verdict,
            "claim": self.claim.to_dict() | {"epsilon": self.epsilon},
            "epsilon_found": self.epsilon_found,
            "used": asdict(self.used),
            "ended_by": self.ended_by,
            "evidence": evidence,
            "bounds": self.bounds and asdict(self.bounds),
            "estimates": estimates,
            "caveats": self.caveats,
            "failed_rounds": record.failed_count,
            "constant_predictions": record.constant,
            "reproducible": self.reproducible,
            "script": self.test.origin,
            "validity": self.analysis.validity,
            **self.facts.to_dict(),
            "discarded": asdict(record.discarded),
            "resumed": record.resumed,
            "journal": record.journal and str(record.journal),
        }

    def __bool__(self) -> bool:
        # Otherwise `assert bbdsl.certify(...)` would pass for every algorithm.
        return self.certified

    def __repr__(self) -> str:
        return wording.describe(self)
