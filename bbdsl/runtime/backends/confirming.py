"""Confirms, before a certificate, that a fit did not depend on the fits before it.

Each fit gets a fresh copy of the user's code, but not of the libraries under it. So one round is fitted
again, alone in a new process. It is the one that moved least, since state that hides a move makes a
round stiller than it should be.
"""

from __future__ import annotations

import math
import os
from collections import deque
from collections.abc import Callable
from functools import partial
from itertools import chain, filterfalse

import numpy as np
from attrs import evolve

from bbdsl.algorithms.checks.idle_fits import check_uses_no_store
from bbdsl.algorithms.checks.registry import checks_for
from bbdsl.algorithms.checks.time_limit import patience
from bbdsl.algorithms.checks.variants import after_a_decoy, without_a_trace
from bbdsl.algorithms.files.as_found import FilesAsFound, is_open_database
from bbdsl.algorithms.files.file_watch import cache_error
from bbdsl.algorithms.files.folder_watch import FolderWatch, Listing
from bbdsl.algorithms.files.reuse import reuse_since
from bbdsl.algorithms.files.run_files import FileUse
from bbdsl.algorithms.files.traceless import clearing_up
from bbdsl.algorithms.learner import Learner
from bbdsl.algorithms.outputs import ROUNDING
from bbdsl.claims.claim import Claim
from bbdsl.errors import FitError, RunError
from bbdsl.runtime.backends.second_opinions import Findings, second_opinions_for
from bbdsl.runtime.fits import Backend, Fit, Forwarding, RoundError, model_of

_OWN_POINTS = 20
# This many pairs show a difference in a tenth of all pairs, with a chance of 95%.
_PAIRS_AFTER_A_FILE = 29
_MOST_DECOYS = 5
_FILES_NAMED = 3
_WHAT_A_FIT_MAY_USE = (
    "A fit must depend on its rows and seed only. Draw all randomness from the seed, keep nothing from one "
    "fit to the next (in a library or a file), make any setting of a library inside the fit, and sort any "
    "set of names, whose order differs between processes."
)
_WHAT_A_COPY_LACKS = (
    "A copy has empty caches, and holds only what the code refers to by name. List the classes and functions "
    "that it needs, in place of searching for them, and compare objects by value, not by `id` or `is`."
)
_IN_A_NEW_PROCESS = (
    "That was in a new process, where one round is confirmed before a certificate. A library's settings and "
    "extensions reach it only if the fit itself makes them."
)
_WITHOUT_A_FILE = (
    "That round was given nothing of what the fits had written to {}, since they read it too. Let them "
    "only add to such a file, and never read it."
)


class UnconfirmedError(RunError):
    """A round gave other predictions in a new process."""


class _ReworkedFilesError(Exception):
    """Compiled code reads and changes files that the run has made. They may be scratch files, or a cache."""

    def __init__(self, paths: set[str]) -> None:
        self.paths = paths


class Pairing:
    """Takes the first round at some points as the full fit, and the next ones at those points as changed."""

    def __init__(self) -> None:
        self._full: Fit | None = None

    def add(self, fit: Fit) -> tuple[Fit, float] | None:
        """For a changed round, its full fit and the largest move between the two."""
        full = self._full
        if full is None or not full.points.same_points(fit.points):
            self._full = fit
            return None
        before, after = full.result, fit.result
        if isinstance(before, np.ndarray) and isinstance(after, np.ndarray) and before.shape == after.shape:
            return full, float(np.abs(after - before).max(initial=0.0))
        return None


def agree(recorded: object, again: object, epsilon: float) -> bool:
    """Whether two results of one round differ by no more than rounding, and by far less than ε."""
    if not isinstance(recorded, np.ndarray) or not isinstance(again, np.ndarray):
        return isinstance(recorded, FitError) and isinstance(again, FitError)
    tolerance = min(ROUNDING * np.abs(recorded).max(initial=0.0), epsilon / 100 or math.inf)
    return recorded.shape == again.shape and bool(np.allclose(recorded, again, rtol=0, atol=tolerance))


def _decoys_for(learner: Learner) -> int:
    """A program is a new process each time. One decoy may make the same choice as the run, by chance."""
    if learner.is_program:
        return 0
    return _MOST_DECOYS if learner.reach.may_remember else 1


class Confirming(Forwarding):
    """Watches a run's rounds for the one to confirm."""

    def __init__(self, inner: Backend, claim: Claim) -> None:
        super().__init__(inner)
        self._epsilon, self._is_difference = claim.epsilon, claim.measure.is_difference
        self._second_opinions = second_opinions_for(self.learner, claim)
        self._at_the_start = Listing(
            () if self.learner.is_sealed else {os.getcwd(), *self.learner.reach.folders()}
        )
        self._pairing = Pairing()
        self._chosen: Fit | None = None
        self._from_a_worker: Fit | None = None
        # A file that fits read and change may hold a model, and one round may agree by chance.
        self._after_a_file = deque[tuple[Fit, Fit]](maxlen=_PAIRS_AFTER_A_FILE)
        self.saw_a_constant = self.doubts_bounds = self._hides_reworked_files = False
        self._rank: tuple[float, ...] = ()
        self._has_moved, self._reseeds = False, claim.change.reseeds

    def submit(self, fit: Fit) -> None:
        super().submit(fit)
        if not self.runs_ahead:
            self._consider(fit)

    def settled(self, fit: Fit) -> None:
        super().settled(fit)
        self._consider(fit)

    def _consider(self, fit: Fit) -> None:
        points = len(fit.points)
        if not isinstance(fit.result, np.ndarray) or not (points or self.keep_models):
            return
        if fit.was_sent_to_a_worker and points:
            self._from_a_worker = fit
        pair = self._pairing.add(fit)
        if pair is not None and self._second_opinions is not None:
            self._second_opinions.add(pair[0], fit)
        if pair is not None and points and not self.learner.is_sealed:
            self._after_a_file.append((pair[0], fit))
        self._has_moved = self._has_moved or (pair is not None and pair[1] > 0)
        # Only several points can show that an answer depends on the other points.
        rank = (min(points, 2), -math.inf if pair is None else -pair[1], points)
        if rank >= self._rank:
            self._chosen, self._rank = fit, rank

    def confirm(self, findings: Findings, timeout: float | None) -> None:
        if self._chosen is None:
            return
        if self.learner.is_sealed:
            with self.learner.session():
                here = Backend(self.learner, False)
                self._compare_with_a_worker(here)
                self._ask_second_opinions(here, findings)
            return
        fit = self._with_points(self._chosen)
        self.learner.check_shared_arrays()
        try:
            self._confirm_as_found(fit, findings, timeout)
        except _ReworkedFilesError as found:
            paths, self._hides_reworked_files = found.paths, True
            self.learner.files.use.add(FileUse(passed_on=paths, rewritten=paths))
            self.learner.files.use.originals |= dict.fromkeys(paths)
            self._confirm_as_found(fit, findings, timeout)

    def _compare_with_a_worker(self, here: Backend) -> None:
        """A worker imports each library anew, and so lacks whatever the caller has changed in it."""
        fit = self._from_a_worker
        if fit is not None and not agree(
            fit.result, here.refit(fit, variant=without_a_trace).result, self._epsilon
        ):
            raise UnconfirmedError(
                f"{self.learner.name} cannot be certified: round {fit.number} gave other predictions in a "
                "worker than in this process. A library or a setting may have been changed here. Use one "
                "job and no time-out."
            )

    def _confirm_as_found(self, fit: Fit, findings: Findings, timeout: float | None) -> None:
        with FilesAsFound(self.learner.files) as files:
            try:
                self._confirm(fit, files, findings, timeout)
            except UnconfirmedError as error:
                # A run that has not passed may end with no error, and so with no word of any file.
                for note in files.leave_so() if findings.passed_at is not None else ():
                    error.add_note(note)
                raise

    def _confirm(self, fit: Fit, files: FilesAsFound, findings: Findings, timeout: float | None) -> None:
        from bbdsl.runtime.backends.forked import fit_the_original
        from bbdsl.runtime.backends.processes import Processes

        # First, since it may give up after it has saved half a model.
        files.reset()
        original = fit_the_original(self.learner, fit)
        self.saw_a_constant = original is not None and original.is_constant
        if original is None and (lacks := self.learner.reach.copies_lack):
            raise UnconfirmedError(
                f"{self.learner.name} cannot be certified: each fit gets a copy of it, which lacks "
                f"{lacks[0]}. It could not be compared with the original."
            )
        watch = self.learner.reach.watch_folders()
        learner = self.learner.cut_off()
        if self._is_difference:
            learner.negligible = (findings.passed_at or self._epsilon) / 100
        with clearing_up(learner.files), Processes(learner, False, 1, timeout) as apart:
            self._refit(apart, files, fit, checks=checks_for(self._reseeds, self._has_moved))
            for other in dict.fromkeys(chain(*self._after_a_file)) if learner.files.use.passed_on else ():
                self._refit(apart, files, other)
            self._check_unseen_files(watch, partial(self._refit, apart, files, fit), fit)
            if original is not None and not agree(fit.result, original.predictions, self._epsilon):
                raise UnconfirmedError(
                    f"{learner.name} cannot be certified: each fit gets a copy of it, and in round "
                    f"{fit.number} the copy predicted otherwise than your own object does. "
                    f"{_WHAT_A_COPY_LACKS}"
                )
            self._ask_second_opinions(apart, findings)
        seconds = patience(fit.seconds)
        longest = timeout and timeout + seconds
        for draw in range(_decoys_for(learner)):
            with clearing_up(learner.files), Processes(learner, False, 1, longest) as apart:
                self._refit(apart, files, fit, variant=partial(after_a_decoy, draw=draw, seconds=seconds))
        if original is None and fit.was_sent_to_a_worker and not self.learner.is_program:
            files.reset()
            with self.learner.session():
                self._compare_with_a_worker(Backend(self.learner, False))

    def _check_unseen_files(self, watch: FolderWatch, refit: Callable[..., None], fit: Fit) -> None:
        """For those that a program or compiled code has read since the watch began."""
        files = self.learner.files
        known = files.use.rewritten | files.use.passed_on
        reuse = reuse_since(watch, self.learner.reach.watch_folders, refit, known)
        if used := reuse.caches or reuse.checkpoints:
            # Only these are surely the fits' own, and may be renamed.
            files.caches |= reuse.caches
            files.new_caches |= set(filter(self._at_the_start.lacked, reuse.caches))
            raise UnconfirmedError(f"Round {fit.number} is not confirmed. {cache_error(min(used))}")
        # An older file may have other writers, and a database must not be parted from its log.
        movable = set(filterfalse(is_open_database, filter(self._at_the_start.lacked, reuse.reworked)))
        if movable and not self._hides_reworked_files:
            raise _ReworkedFilesError(movable)
        if others := reuse.reworked - movable:
            refit(checks=(partial(check_uses_no_store, min(others)),))

    def _ask_second_opinions(self, backend: Backend, findings: Findings) -> None:
        if self._second_opinions is not None and not self._second_opinions.check(backend, findings):
            self.doubts_bounds = True

    def _with_points(self, fit: Fit) -> Fit:
        """A script that reads the model itself may have asked it at none."""
        if len(fit.points):
            return fit
        points = fit.data[:_OWN_POINTS]
        return evolve(fit, points=points, result=self.learner.predict(model_of(fit, self.learner), points))

    def _refit(self, apart: Backend, files: FilesAsFound, fit: Fit, **changes: object) -> None:
        files.reset()
        again = apart.refit(fit, **changes)
        if isinstance(again.result, RunError):
            error = RoundError.of(fit.failure(again.result))
            error.add_note(_IN_A_NEW_PROCESS)
            if passed_on := self.learner.files.use.passed_on:
                error.add_note(_WITHOUT_A_FILE.format(", ".join(sorted(passed_on)[:_FILES_NAMED])))
            raise error
        if not agree(fit.result, again.result, self._epsilon):
            raise UnconfirmedError(
                f"{self.learner.name} cannot be certified: round {fit.number} gave other predictions "
                f"when it was fitted again in a new process. {_WHAT_A_FIT_MAY_USE}"
            )
