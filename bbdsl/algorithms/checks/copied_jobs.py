"""A joblib back end that gives each job a copy of its arguments, as processes would.

The jobs run in turn and in this process, since real ones would draw other numbers for a part with no seed.
"""

from __future__ import annotations

import copy
import sys
from collections.abc import Callable
from typing import Any

from joblib import ParallelBackendBase

Job = tuple[Callable[[], Any], Callable[[Any], None] | None]


class CopiedJobs(ParallelBackendBase):
    def effective_n_jobs(self, n_jobs: int | None) -> int:
        return 2 if n_jobs is not None and n_jobs < 0 else n_jobs or 1

    def submit(self, func: Callable[[], Any], callback: Callable[[Any], None] | None = None) -> Job:
        return func, callback

    def retrieve_result(self, out: Job, timeout: float | None = None) -> Any:
        job, callback = out
        # scikit-learn gives some jobs a module, which cannot be copied.
        modules = {id(module): module for module in list(sys.modules.values())}
        result = copy.deepcopy(job, modules)()
        if callback is not None:
            callback(result)
        return result

    def get_nested_backend(self) -> tuple[CopiedJobs, None]:
        return CopiedJobs(nesting_level=0), None
