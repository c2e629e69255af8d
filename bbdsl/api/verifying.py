"""What a journal can tell after its run."""

from __future__ import annotations

import os
from typing import Unpack

from bbdsl.api.options import Algorithm, TableOptions, refuse_unknown
from bbdsl.api.request import Request
from bbdsl.api.results import Replay, Result
from bbdsl.api.running import judged, scope_of
from bbdsl.api.test import Test
from bbdsl.errors import RequestError
from bbdsl.foreign import Table
from bbdsl.results.provenance import Provenance
from bbdsl.runtime.journal.header import JournalHeader
from bbdsl.runtime.journal.replay import read_journal, replay_journal, replay_round


def verify(journal: str | os.PathLike[str]) -> Result:
    """The result of a journal's run, derived again: the script is proved afresh, and nothing is fitted."""
    info = read_journal(journal)
    return judged(
        _test_of(info),
        replay_journal(journal),
        Provenance.from_header(info),
        any_epsilon=bool(info.notes.get("any_epsilon")),
        seeks_epsilon=bool(info.notes.get("epsilon_found")),
    )


def replay(
    journal: str | os.PathLike[str],
    round: int,
    algorithm: Algorithm,
    X: Table,
    y: Table,
    unlabeled: Table = None,
    **options: Unpack[TableOptions],
) -> Replay:
    """Fits one round of a journal's run again, in this process, with the same rows and seed."""
    refuse_unknown(options, TableOptions, replay)
    info = read_journal(journal)
    test, given = _test_of(info), dict(options)
    if given.get("output", "auto") == "auto":
        if info.output == "vector":
            raise RequestError(
                "This run compared a vector of the model. Give the same function as its output."
            )
        given["output"] = info.output
    request = Request.of(scope_of(test), algorithm, X, y, unlabeled, info.seed, 1, given)
    dataset, learner, resources = request.dataset, request.learner, test.program().resources
    dataset.check_spaces(resources.x_space, resources.y_space)
    found = replay_round(journal, round, dataset, learner)
    received = dataset.features(found.data), dataset.targets(found.data), dataset.features(found.points)
    return Replay(found, *received, learner.fingerprint() == info.hashes["algorithm"])


def _test_of(info: JournalHeader) -> Test:
    origin = str(info.notes.get("origin", "<script>"))
    return Test.from_source(info.source, origin).with_values(info.overrides)
