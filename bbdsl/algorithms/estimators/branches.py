"""Unions and ensembles with several jobs. Each job has copies of its own, which one job would share."""

from __future__ import annotations

import sys

from bbdsl.algorithms.estimators.cloning import copied, is_plain
from bbdsl.algorithms.estimators.parts import estimators_in, is_known, libraries
from bbdsl.foreign import Estimator


def part_branches(part: Estimator) -> None:
    """A union with several jobs fits a copy of each branch."""
    if _has_several_jobs(part) and hasattr(part, "transformer_list"):
        part.transformer_list = [(name, copied(branch)) for name, branch in part.transformer_list]


def may_share_changed_rows(part: Estimator) -> bool:
    """Whether, with one job in place of its several, a branch may change the rows that the next one gets."""
    # A search takes new rows for each fold, and a stabilized model for each part.
    if not _has_several_jobs(part) or hasattr(part, "refit") or "bbdsl" in libraries(part):
        return False
    # Its jobs share no rows, but each of them draws from a copy of its generator.
    if isinstance(part, getattr(sys.modules.get("sklearn.decomposition"), "LatentDirichletAllocation", ())):
        return True
    return any(_may_write_in_place(branch) for branch in estimators_in(part) if branch is not part)


def _has_several_jobs(part: Estimator) -> bool:
    return (is_plain(part) or is_known(part)) and getattr(part, "n_jobs", None) not in (None, 1)


def _may_write_in_place(part: Estimator) -> bool:
    skips_its_copy = any(not getattr(part, name, True) for name in ("copy", "copy_X", "copy_x"))
    return skips_its_copy or not is_plain(part) or getattr(part, "func", None) is not None
