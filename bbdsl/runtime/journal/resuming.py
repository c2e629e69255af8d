"""Answers a run from its journal where it can, once the algorithm has proved to be the recorded one.

A run is a fixed function of its script, its seed and what it is told: predictions, cells, attributes
and externs' results. So to resume is to run the script from the start, telling it what was recorded.

No hash covers all the settings that an algorithm may read. So some recorded rounds are fitted again, or
all of them if a file that it was seen to read has changed. Until they have agreed, nothing is written and
no verdict is given.
"""

from __future__ import annotations

import json
import math
import random
from collections.abc import Callable

import numpy as np

from bbdsl.algorithms.files.file_watch import content_digest
from bbdsl.errors import FitError, JournalError, RunError
from bbdsl.runtime.backends.confirming import Pairing, agree
from bbdsl.runtime.fits import Backend, Fit, Forwarding, Question, T
from bbdsl.runtime.journal.digests import digest
from bbdsl.runtime.journal.entries import Entry, entries_of, fact, restore
from bbdsl.runtime.journal.recording import Journal

# This many random pairs show a change that touches a tenth of all pairs, with a chance of 95%.
_MOST_RANDOM_PAIRS = 29
# One random pair for this many recorded rounds, where the algorithm's hash matched and where there is none.
_ROUNDS_A_PAIR, _ROUNDS_A_PAIR_UNHASHED = 200, 8
# The questions that the user's code answers, and how many of each kind are asked again.
_ASKED_AGAIN, _TIMES_ASKED_AGAIN = ("predict", "attribute", "extern"), 2
_REFITS_AT_ONCE = 64


class Sample:
    """The pair that moved most, where a change shows best, and others drawn anew each time."""

    def __init__(self, random_pairs: int) -> None:
        self._pairing, self._random = Pairing(), random.Random()
        self._room, self._seen = random_pairs, 0
        self._drawn: list[tuple[Fit, Fit]] = []
        self._most_moved: tuple[Fit, ...] = ()
        self._largest_move = -math.inf
        self._unpaired: list[Fit] = []

    def add(self, fit: Fit) -> None:
        if not len(fit.points):
            return
        pair = self._pairing.add(fit)
        if pair is None:
            self._unpaired = [*self._unpaired[-1:], fit]
            return
        full, move = pair
        if move > self._largest_move:
            self._most_moved, self._largest_move = (full, fit), move
        self._seen += 1
        if len(self._drawn) < self._room:
            self._drawn.append((full, fit))
        elif (place := self._random.randrange(self._seen)) < self._room:
            self._drawn[place] = (full, fit)

    def rounds(self) -> list[Fit]:
        fits = {*self._most_moved, *(fit for pair in self._drawn for fit in pair)} or self._unpaired
        return sorted(fits, key=lambda fit: fit.number)


class Journaled(Forwarding):
    """Gives a back end only the rounds that the journal lacks, and records them."""

    def __init__(self, inner: Backend, journal: Journal, failures_move: bool, epsilon: float) -> None:
        super().__init__(inner)
        self._journal, self._epsilon = journal, epsilon
        self.resumed = 0
        # A failure that ends the run is left out, so that the same round is tried again on resuming.
        self._recorded_kinds = (np.ndarray, FitError) if failures_move else (np.ndarray,)
        inner.on_finish = self._record
        store = journal.store
        self._last_recorded = 0 if store is None else store.last_round()
        # What waits to be written until the algorithm is confirmed; None after that.
        self._held: list[Entry] | None = [] if self._last_recorded else None
        self._sample = Sample(self._random_pairs())
        self._refits: set[Fit] = set()
        recorded_files = json.loads((store and store.fact("files")) or "{}")
        # The digest of each of the user's files that a fit has read, as it is now.
        self._files = {path: _file_digest(path) for path in recorded_files}
        self._refits_all = self._files != recorded_files
        self._due: list[Fit] = []
        self._to_ask_again = dict.fromkeys(_ASKED_AGAIN, math.inf if self._refits_all else _TIMES_ASKED_AGAIN)
        self._has_output = False
        if store is not None and (output := store.output()):
            self.learner.settle_output(output)

    def _random_pairs(self) -> int:
        if not self._journal.header.hashes_whole_algorithm:
            return min(math.ceil(self._last_recorded / _ROUNDS_A_PAIR_UNHASHED), _MOST_RANDOM_PAIRS)
        if self.learner.is_sealed:
            return 0
        return min(math.ceil(self._last_recorded / _ROUNDS_A_PAIR), _MOST_RANDOM_PAIRS)

    def submit(self, fit: Fit) -> None:
        store = self._journal.store
        if store is not None and fit.number <= self._last_recorded and restore(store, fit):
            self.resumed += 1
            if self._refits_all:
                self._due.append(fit)
            else:
                self._sample.add(fit)
        else:
            super().submit(fit)
        if fit.number == self._last_recorded:
            self.confirm()
        elif len(self._due) == _REFITS_AT_ONCE:
            self._refit(self._due)

    def confirm(self) -> None:
        """Fits the sample again. A run that stops before the journal's last round calls this itself."""
        if self._held is None:
            return
        self._refit(self._due or self._sample.rounds())
        held, self._held, self._sample = self._held, None, Sample(0)
        for entry in held:
            self._write(entry)
        if self._refits_all:
            self._write(fact("files", self._files))

    def _refit(self, fits: list[Fit]) -> None:
        refits = {fit: fit.unfitted() for fit in fits}
        self._refits = set(refits.values())
        for again in refits.values():
            self.inner.submit(again)
        for fit, again in refits.items():
            self.inner.wait(again)
            self.inner.settled(again)
            if not agree(fit.result, again.result, self._epsilon):
                failed = isinstance(again.result, RunError)
                how = f"now fails ({again.result})" if failed else "now gives other predictions"
                raise self._changed(f"Round {fit.number} {how}.")
            fit.model = again.model
            self._check_files(again)
        self._due, self._refits = [], set()

    def _check_files(self, again: Fit) -> None:
        """A sample cannot vouch for a file that the recorded rounds never read."""
        for path in set(again.files_read) - self._files.keys():
            content = _file_digest(path)
            is_new = self._journal.header.hashes_whole_algorithm and content not in self._files.values()
            if is_new and not self._refits_all:
                raise self._changed(f"Round {again.number} now reads {path}.")
            self._files[path] = content

    def ask(self, question: Question, answer: Callable[[], T]) -> T:
        key, store = digest(question), self._journal.store
        recorded = None if store is None else store.answer(key)
        if recorded is None:
            found = answer()
            self._write(("reads", (key, json.dumps(found))))
            return found
        found = json.loads(recorded)
        if self._last_recorded and self._to_ask_again.get(kind := str(question[0])):
            self._to_ask_again[kind] -= 1
            if not self._same_answer(found, answer()):
                raise self._changed(f"A call of `{name_of(question)}` now gives another result.")
        return found

    def _same_answer(self, recorded: object, again: object) -> bool:
        try:
            return json.dumps(recorded) == json.dumps(again) or agree(
                np.array(recorded, np.float64), np.array(again, np.float64), self._epsilon
            )
        except (TypeError, ValueError):
            return False

    def _changed(self, finding: str) -> JournalError:
        return JournalError(
            f"The journal {self._journal.path} belongs to another algorithm, and was left as it is. "
            f"{finding} Either something that {self.learner.name} reads has changed, or its fits are "
            "not fixed by their rows and seed. Name another file."
        )

    def _record(self, fit: Fit) -> None:
        if fit in self._refits or not isinstance(fit.result, self._recorded_kinds):
            return
        if isinstance(fit.result, np.ndarray) and not self._has_output:
            # What a function's output is can be known only from a fit, so the header may hold a guess.
            self._write(fact("output", self.learner.output))
            self._has_output = True
        if unseen := set(fit.files_read) - self._files.keys():
            self._files |= {path: _file_digest(path) for path in unseen}
            self._write(fact("files", self._files))
        for entry in entries_of(fit):
            self._write(entry)

    def _write(self, entry: Entry) -> None:
        if self._held is None:
            self._journal.add(entry)
        else:
            self._held.append(entry)


def _file_digest(path: str) -> str:
    return (content_digest(path) or b"").hex()


def name_of(question: Question) -> str:
    return str(question[1] if question[0] == "extern" else question[0])
