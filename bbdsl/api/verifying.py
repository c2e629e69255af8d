"""What a journal can tell after its run."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from attrs import frozen

from bbdsl.algorithms.learner import Learner
from bbdsl.api.certifying import with_epsilon
from bbdsl.api.refusals import refuse_errors
from bbdsl.api.test import Test
from bbdsl.data.dataset import Dataset
from bbdsl.results.provenance import Facts
from bbdsl.results.run import Result
from bbdsl.runtime.journal.replay import (
    JournalInfo,
    ReplayedRound,
    read_journal,
    replay_journal,
    replay_round,
)

_SHOWN = 8


def verify(journal: str | os.PathLike[str]) -> Result:
    """The result of a journal's run, derived again: the script is proved afresh, and nothing is fitted."""
    info = read_journal(journal)
    record, test = replay_journal(journal), _test_of(info)
    marks = {name: bool(info.notes.get(name)) for name in ("epsilon_found", "any_epsilon")}
    return with_epsilon(Result(test, test.proof, record, Facts.from_header(info), **marks))


@frozen(repr=False)
class Replay:
    """One round, fitted again. `X`, `y` and `points` are what the algorithm received."""

    round: ReplayedRound
    X: Any
    y: Any
    points: Any
    same_algorithm: bool

    @property
    def matches(self) -> bool | None:
        """Whether the predictions are the recorded ones, up to rounding. None where none were recorded."""
        return None if self.round.recorded is None else self.round.matches

    def to_dict(self) -> dict[str, Any]:
        found = self.round
        return {
            "round": found.number,
            "line": found.line,
            "seed": found.seed,
            "rows": found.data.index.tolist(),
            "points": found.points.index.tolist(),
            "predictions": found.predictions.tolist(),
            "recorded": None if found.recorded is None else found.recorded.tolist(),
            "matches": self.matches,
            "same_algorithm": self.same_algorithm,
        }

    def __repr__(self) -> str:
        found = self.to_dict()
        place = f"script line {found['line']}, seed {found['seed']}"
        lines = [f"Round {found['round']} ({place}) was fitted again."]
        for name in ("rows", "points", "predictions", "recorded"):
            if items := found[name]:
                more = f" and {len(items) - _SHOWN:,} more" * (len(items) > _SHOWN)
                lines.append(f"  {name:<12}{', '.join(map(str, items[:_SHOWN]))}{more}")
        return "\n".join([*lines, self._finding()])

    def _finding(self) -> str:
        if self.matches is None:
            return "The journal holds no predictions for this round."
        if self.matches:
            return "The predictions match the journal's."
        if self.same_algorithm:
            return "The algorithm is not reproducible: the same rows and seed gave other predictions."
        return "The predictions differ, and this is not the algorithm that the journal recorded."


def replay(
    journal: str | os.PathLike[str],
    round: int,
    algorithm: Any,
    X: Any,
    y: Any,
    unlabeled: Any = None,
    *,
    output: str = "auto",
    params: Mapping[str, Any] | None = None,
) -> Replay:
    """Fits one round of a journal's run again, in this process, with the same rows and seed."""
    info, dataset = read_journal(journal), Dataset.of(X, y, unlabeled)
    learner = Learner.of(algorithm, dataset, info.output if output == "auto" else output, params)
    resources = refuse_errors(_test_of(info)).resources
    dataset.check_spaces(resources.x_space, resources.y_space)
    found = replay_round(journal, round, dataset, learner)
    received = dataset.features(found.data), dataset.targets(found.data), dataset.features(found.points)
    return Replay(found, *received, learner.fingerprint() == info.hashes["algorithm"])


def _test_of(info: JournalInfo) -> Test:
    return Test.from_source(info.source, info.notes.get("origin", "<script>")).with_values(info.overrides)
