"""The verdict of a run: certified, unstable or undecided, at the claim's ε or at the smallest that holds."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import takewhile

import numpy as np
from attrs import evolve, frozen
from numpy.typing import NDArray

from bbdsl.certificates.certificate import Certificate, Outcome, Tested
from bbdsl.checker.program import EvidenceDeclaration, Program
from bbdsl.claims.claim import Claim
from bbdsl.proof.prove import Proof
from bbdsl.runtime.monitor import Breach
from bbdsl.runtime.predictions import LARGEST_EPSILON
from bbdsl.runtime.record import RunRecord
from bbdsl.stats import bounds
from bbdsl.stats.evidence import Evidence, two_sided

_DATES = (
    "The dates in the index count as part of each row, so the dropped row is a random one, not the newest."
)
_UNSET_SEEDS = (
    "Any seed that the algorithm does not set itself, as where `np.random.seed` is called beforehand, comes "
    "from the run's. A model with another seed is not tested."
)
_LABELS = "The other rows keep their labels in the index. They are not numbered anew after a change."
_REPEATABLE = "A fit depends on its rows and seed alone, so that one refit shows all that a change does."
_FROM_BEFORE = (
    "The numbers that the algorithm held or could read before the run stay as they are. If they were "
    "computed from these rows, that step is not tested."
)
_ONE_RUN = "The algorithm, the claim and the seed were not chosen by trying them on these rows."


@frozen
class Bounds:
    """Confidence bounds from a run that made every trial. Each holds at level α by itself.

    At the claim's ε, δ* lies above `delta_low` and at or below `delta_high`. `epsilon` is the smallest
    that is certified at the claim's δ. None means that nothing is certified, or that it was not sought.
    """

    delta_low: float
    delta_high: float | None
    epsilon: float | None


@frozen(slots=False, eq=False)
class Judgement:
    """What one run shows. `program`, `proof` and `record` are as they ran."""

    program: Program
    proof: Proof
    record: RunRecord
    origin: str
    output: str
    # The parts of the algorithm that came to it already fitted.
    frozen_parts: Sequence[str] = ()
    date_index: bool = False
    # Whether the same trials can speak of every ε, as those of the standard scripts can.
    any_epsilon: bool = False
    # Whether the run was made to find the smallest ε, in place of testing its script's.
    seeks_epsilon: bool = False
    # Whether two equal fits agreed. None where that was not tried.
    reproducible: bool | None = None
    discrete_target: bool = False
    own_code: bool = False
    may_read_index: bool = False

    @cached_property
    def certificate(self) -> Certificate:
        claim, resources = self.claim, self.program.resources
        basis = Tested(self.origin, exact=self._is_exact)
        assumptions = list(claim.scope.assumptions)
        if any(declared.kind.searches for declared in self.program.evidence):
            assert isinstance(resources.x_space, list) and isinstance(resources.y_space, list)
            sizes = f"{len(resources.x_space):,} and {len(resources.y_space):,}"
            assumptions.append(f"x and y take only the {sizes} values that are listed.")
        if self.date_index and claim.scope.draws_rows:
            assumptions.append(_DATES)
        assumptions.append(_REPEATABLE if basis.exact else _ONE_RUN)
        if self.own_code:
            assumptions.append(_FROM_BEFORE)
        if not claim.scope.draws_rows:
            assumptions.append(_UNSET_SEEDS)
            if self.may_read_index and not claim.change.reseeds:
                assumptions.append(_LABELS)
        return Certificate(claim, self.outcome, basis, tuple(assumptions))

    @property
    def certified(self) -> bool:
        return self.outcome == "certified"

    def __bool__(self) -> bool:
        # Otherwise `assert bbdsl.certify(...)` would pass for every algorithm.
        return self.certified

    @cached_property
    def outcome(self) -> Outcome:
        if self.decision:
            return "certified" if self.is_sound and self.withheld is None else "undecided"
        # A failed round that counted as a move says nothing about how far predictions move.
        if self.evidence is None or self.record.failed_count or not self.observations:
            return "undecided"
        if self._census_is_noisy:
            return "undecided"
        claim, kind = self.claim, two_sided(self.evidence.kind)
        against = bounds.replayed(kind, self.evidence.trials, claim.alpha, claim.delta, self.observations)
        return "unstable" if against.refutes else "undecided"

    @property
    def is_sound(self) -> bool:
        """Whether the script is proved, and so can certify."""
        return self.proof.validity == "proved"

    @cached_property
    def breach(self) -> Breach | None:
        """The monitor's first finding against anything that the proof relies on."""
        found = [breach for name, breach in self.record.breaches.items() if name in self.proof.clean]
        if self.proof.by_exact_size and self.record.unclean_comparison is not None:
            found.append(self.record.unclean_comparison)
        if self.record.second_answer is not None:
            found.append(Breach(self.record.second_answer, "it gave two answers at one point"))
        return found[0] if found else None

    @cached_property
    def withheld(self) -> str | None:
        """Why a proved script's yes is no certificate."""
        if not (self.decision and self.is_sound):
            return None
        if self.record.second_answer is not None:
            return (
                f"The model of the round on line {self.record.second_answer} of the script gave two "
                "different answers at one point, and the proof holds only for one. Ask each model at each "
                "point once and keep the answer with `let`, and fit a table's full round once. Or draw all "
                "the model's randomness in the fit, from its seed."
            )
        if self.breach is not None:
            return (
                f"The monitor found that a trial on line {self.breach.line} of the script was not clean: "
                f"{self.breach.reason}. The proof should have found that, so this is a fault in bbdsl."
            )
        if self.proof.by_exact_size and self.record.failure_spread:
            return (
                "A failure counted as a move at all the points that its model was asked at, so the pairs "
                "need not move equally often, as the exact size assumes. Observe the trials into evidence, "
                "or mend the algorithm so that it does not fail."
            )
        if self.frozen_parts and self.record.comparisons and not self.record.refits_differ:
            return (
                f"The algorithm holds a model that is already fitted ({', '.join(self.frozen_parts)}), and "
                "no refit changed any prediction, so the fitting was never tested. Give an unfitted model."
            )
        if self._census_is_noisy:
            return (
                "Each change was tried once, which settles nothing where two equal fits differ. Draw all the "
                "algorithm's randomness from its seed."
            )
        return empty_claim(self.claim, self._output_as_seen, self.program.resources.unlabeled)

    @property
    def _output_as_seen(self) -> str:
        """A function does not say that its values are probabilities, but they may show it."""
        low, high = self.record.score_range or (-1.0, -1.0)
        are_shares = self.discrete_target and self.record.constant is False and low >= 0 and high <= 1
        return "probabilities" if self.output == "values" and are_shares else self.output

    @property
    def _census_is_noisy(self) -> bool:
        return self.reproducible is False and self.evidence is not None and self.evidence.kind.lists_changes

    @cached_property
    def claim(self) -> Claim:
        return evolve(self.program.claim, epsilon=self.epsilon or 0.0)

    @cached_property
    def epsilon(self) -> float | None:
        """None where one was sought and none could be certified."""
        if not self.seeks_epsilon:
            return self.program.claim.epsilon
        found = self._smallest_epsilon()
        largest = min(self.program.claim.measure.largest_move(self._output_as_seen), LARGEST_EPSILON)
        return found if found is not None and found < largest else None

    def _smallest_epsilon(self) -> float | None:
        evidence, claim = self.evidence, self.program.claim
        if evidence is None or not self.distances:
            return None
        level = min(evidence.level, claim.alpha)
        return bounds.smallest_epsilon(
            self.distances, evidence.trials, claim.delta, level, two_sided(evidence.kind)
        )

    @property
    def decision(self) -> bool:
        return self.epsilon is not None if self.seeks_epsilon else self.record.decision

    @cached_property
    def evidence(self) -> EvidenceDeclaration | None:
        """The evidence that estimates and bounds come from: its observations have the mean δ* itself."""
        declared = {each.variable.name: each for each in self.program.evidence}
        # The first that was observed: whether a later one is observed at all may depend on what it showed.
        usable = [
            declared[name]
            for name, observed in self.record.observations.items()
            if observed and name in self.proof.unbiased and name not in self.record.breaches
        ]
        # A census is exact, so it speaks first once it has an answer.
        exact = (e for e in usable if e.kind.lists_changes and self.record.evidence[e.variable.name].decided)
        sampled = (e for e in usable if not e.kind.lists_changes)
        return next(exact, None) or next(sampled, None)

    @cached_property
    def distances(self) -> list[NDArray[np.float64]]:
        """Each trial's distances, or none where the observations are not their shares above ε."""
        recorded = self.record.observations[self.evidence.variable.name] if self.evidence else []
        kept = list(takewhile(lambda trial: trial.comparisons, recorded))
        if not all(found.is_pair for trial in kept for found in trial.comparisons or ()):
            return []
        trials = [_joined([found.distances for found in trial.comparisons or ()]) for trial in kept]
        shares = bounds.shares(trials, self.program.claim.epsilon) if trials else []
        return trials if np.allclose(shares, [trial.value for trial in kept], rtol=0, atol=1e-12) else []

    @cached_property
    def observations(self) -> list[float]:
        """Each trial's share of moves above `epsilon`."""
        if self.evidence is None or self.epsilon is None:
            return []
        if self.seeks_epsilon:
            return bounds.shares(self.distances, self.epsilon)
        return [trial.value for trial in self.record.observations[self.evidence.variable.name]]

    @cached_property
    def states(self) -> Mapping[str, Evidence]:
        """Each evidence object at the end of the run, as it would have been at `epsilon`."""
        if not self.seeks_epsilon or self.evidence is None or self.epsilon is None:
            return self.record.evidence
        evidence, kind = self.evidence, two_sided(self.evidence.kind)
        state = bounds.replayed(kind, evidence.trials, evidence.level, self.claim.delta, self.observations)
        return {**self.record.evidence, evidence.variable.name: state}

    @cached_property
    def exact_instability(self) -> float | None:
        """δ* itself, where every change was tried once."""
        if self.evidence is None or not self._is_exact or len(self.observations) < self.evidence.trials:
            return None
        return float(np.mean(self.observations))

    @property
    def _is_exact(self) -> bool:
        evidence = self.evidence
        if evidence is None or not evidence.kind.lists_changes:
            return False
        if not self.is_sound or self.record.failed_count or self._census_is_noisy:
            return False
        # A script may certify by other evidence, and by bad luck, what its census refutes.
        return self.states[evidence.variable.name].rejects == self.decision

    @cached_property
    def bounds(self) -> Bounds | None:
        evidence, trials, claim = self.evidence, self.distances, self.claim
        if evidence is None or len(trials) < evidence.trials or not self.is_sound or self.breach:
            return None
        # What differs between equal fits may be left over from earlier ones, and hide moves.
        if self.reproducible is False or self.record.bounds_are_doubted:
            return None
        # A bound on δ* holds for an ε fixed beforehand, not for one chosen from the same trials.
        if self.seeks_epsilon:
            return None
        at = (trials, len(trials), claim.epsilon, claim.alpha, two_sided(evidence.kind))
        return Bounds(
            0.0 if self.record.failed_count else bounds.delta_lower_bound(*at),
            bounds.smallest_delta(*at),
            self._smallest_epsilon() if self.any_epsilon else None,
        )


def empty_claim(claim: Claim, output: str, points: int) -> str | None:
    """Why every algorithm would pass, if it would."""
    if claim.measure.has_epsilon and claim.epsilon >= claim.measure.largest_move(output):
        return (
            f"No probability can move by more than 1, so every algorithm is stable at ε = {claim.epsilon:g} "
            "and a certificate would be vacuous. Use an ε well below 1: for 5 points in a hundred, 0.05."
        )
    if (share := claim.measure.largest_share(points)) < 1 and share <= claim.delta:
        return (
            f"With {points:,} holdout points, a share of at most {float(share):.3g} can move under "
            f"`{claim.measure}`, so every algorithm would pass at δ = {float(claim.delta):g}. Give a larger "
            "holdout."
        )
    return None


def _joined(parts: list[NDArray[np.float64]]) -> NDArray[np.float64]:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
