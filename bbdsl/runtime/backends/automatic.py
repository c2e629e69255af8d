"""The back end of `jobs="auto"`: this process at first, then as many workers as pay and as memory holds."""

from __future__ import annotations

from bbdsl.algorithms.files.folder_watch import FolderWatch
from bbdsl.algorithms.learner import Learner
from bbdsl.errors import AlgorithmError, RunError
from bbdsl.runtime.backends import memory
from bbdsl.runtime.backends.processes import Processes
from bbdsl.runtime.fits import Backend, Fit

# Workers pay once the fits will take this long: about the time to start them.
START_SECONDS = 2.0
_SLOWEST_FIT_NOT_WORTH_SENDING = 5e-4
# Hardly any test of the population decides in fewer fits.
_FEWEST_FITS = 60
_FITS_WEIGHED = 2
# An interpreter with the usual libraries loaded.
_WORKER_BYTES = 250 << 20
_MARGIN = 1.3
# A wider table is likely to be sparse.
_DENSE_COLUMNS = 200


class Automatic(Processes):
    def __init__(self, learner: Learner, keep_models: bool, workers: int) -> None:
        super().__init__(learner, keep_models, workers, None)
        self._fits_here = 0
        # The first fit is left out of this: it also pays for imports.
        self._seconds_here = 0.0
        self._fit_bytes = 0
        self._tried = self._parallel = False
        self._watch: FolderWatch | None = None

    def open(self) -> None:
        """Nothing is packed until it is needed."""

    def submit(self, fit: Fit) -> None:
        if self._parallel:
            super().submit(fit)
            return
        if self._fits_here < _FITS_WEIGHED:
            with memory.Growth() as growth:
                Backend.submit(self, fit)
            # A fit that keeps the interpreter's lock cannot be watched, but it does get a copy of its rows.
            copied = 8 * len(fit.data) * min(len(self.learner.dataset.x.names), _DENSE_COLUMNS)
            self._fit_bytes = max(self._fit_bytes, growth.peak, copied)
        else:
            Backend.submit(self, fit)
        self._seconds_here += fit.seconds if self._fits_here else 0.0
        self._fits_here += 1
        is_slow = fit.seconds > START_SECONDS
        if self.learner.files.may_clash:
            return
        if self.crew or (not self._tried and (is_slow or self._pays()) and not self._may_clash_unseen()):
            try:
                self._prepare(wait=is_slow)
            except (AlgorithmError, RunError):
                # The algorithm works here and cannot work there, so it stays here.
                self.close(finished=False)

    def _may_clash_unseen(self) -> bool:
        """A program may write a file and read it back. It takes one more fit here to see that."""
        if self.learner.is_sealed:
            return False
        if self._watch is None:
            self._watch = self.learner.reach.watch_folders()
            return len(self._watch) > 0
        self._tried = bool(self._watch.files_reworked())
        return self._tried

    def _pays(self) -> bool:
        mean = self._seconds_here / max(1, self._fits_here - 1)
        expected = max(self._seconds_here, (self.fewest_fits or _FEWEST_FITS) * mean)
        return mean > _SLOWEST_FIT_NOT_WORTH_SENDING and expected > START_SECONDS

    def _prepare(self, wait: bool) -> None:
        """With `wait`, another fit here would take longer than the workers' start."""
        if not self._tried:
            self._tried = True
            # Asked twice, since the shared copy of the table takes memory too.
            if _affordable(self._fit_bytes, unshared_bytes=0) < 2:
                return
            workers = min(self.workers, _affordable(self._fit_bytes, self.shared_job().unshared_bytes))
            if workers < 2:
                self.close(finished=False)
                return
            self.workers = workers
            self.hire()
        self.listen(0)
        while wait and not any(worker.ready for worker in self.crew):
            self.listen(None)
        self._parallel = any(worker.ready for worker in self.crew)


class Growing(Processes):
    """With a time-out no fit may run here. So one worker shows how many more the memory holds."""

    def __init__(self, learner: Learner, keep_models: bool, workers: int, timeout: float) -> None:
        super().__init__(learner, keep_models, 1, timeout)
        self._cores: int | None = workers

    def submit(self, fit: Fit) -> None:
        if self._cores is None:
            super().submit(fit)
            return
        with memory.Growth() as growth:
            super().submit(fit)
            self.wait(fit)
        self.workers, self._cores = max(1, min(self._cores, _affordable(growth.peak, 0))), None


def _affordable(fit_bytes: int, unshared_bytes: int) -> int:
    # Unpickled objects take several times the room of their pickle.
    return int(memory.available() / (_WORKER_BYTES + 4 * unshared_bytes + _MARGIN * fit_bytes))
