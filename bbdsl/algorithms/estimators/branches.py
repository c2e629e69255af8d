"""Unions and ensembles with several jobs. Each job has copies of its own, which one job would share."""

from __future__ import annotations

import copy

from bbdsl.algorithms.estimators.cloning import copied, is_plain
from bbdsl.algorithms.estimators.parts import estimators_in, is_estimator, is_known
from bbdsl.foreign import Estimator


def part_branches(part: Estimator) -> None:
    """A union with several jobs fits a copy of each branch."""
    if _parallel_branches(part) == "transformer_list":
        part.transformer_list = [(name, copied(branch)) for name, branch in part.transformer_list]


def may_share_changed_rows(part: Estimator) -> bool:
    """Whether, with one job in place of its several, a branch may change the rows that the next one gets."""
    name = _parallel_branches(part)
    return name is not None and any(map(_may_write_in_place, estimators_in(getattr(part, name))))


def part_rows(part: Estimator) -> None:
    """Gives each branch a copy of the rows, as several jobs would."""
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer

    def on_a_copy(branch: Estimator) -> Estimator:
        return make_pipeline(FunctionTransformer(copy.deepcopy), branch) if is_estimator(branch) else branch

    listed = "transformer_list" if hasattr(part, "transformer_list") else "estimators"
    setattr(part, listed, [(name, on_a_copy(branch)) for name, branch in getattr(part, listed)])


def _parallel_branches(part: Estimator) -> str | None:
    """The name of the parameter that lists them."""
    if not is_plain(part) or getattr(part, "n_jobs", None) in (None, 1):
        return None
    return next((name for name in ("transformer_list", "estimators") if hasattr(part, name)), None)


def _may_write_in_place(part: Estimator) -> bool:
    skips_its_copy = any(not getattr(part, name, True) for name in ("copy", "copy_X", "copy_x"))
    return skips_its_copy or not is_known(part) or getattr(part, "func", None) is not None
