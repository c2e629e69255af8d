"""Unions and ensembles with several jobs. Each job has copies of its own, which one job would share."""

from __future__ import annotations

import copy

from bbdsl.algorithms.estimators.cloning import copied, is_plain
from bbdsl.algorithms.estimators.parts import estimators_in, is_estimator, is_known
from bbdsl.foreign import Estimator, Table

_LISTS = ("transformer_list", "transformers", "estimators")


def part_branches(part: Estimator) -> None:
    """A union with several jobs fits a copy of each branch."""
    if _has_several_jobs(part) and hasattr(part, "transformer_list"):
        part.transformer_list = [(name, copied(branch)) for name, branch in part.transformer_list]


def may_share_changed_rows(part: Estimator) -> bool:
    """Whether, with one job in place of its several, a branch may change the rows that the next one gets."""
    if not _has_several_jobs(part):
        return False
    return any(map(_may_write_in_place, estimators_in(list(_branch_lists(part).values()))))


def part_rows(part: Estimator) -> None:
    """Gives each branch a copy of the rows, as several jobs would."""
    from sklearn.pipeline import Pipeline
    from sklearn.preprocessing import FunctionTransformer

    class OnACopy(Pipeline):
        def fit(self, X: Table, y: Table = None, **options: object) -> Estimator:
            # An ensemble gives its members weights, which a pipeline takes only by a step's name.
            return super().fit(X, y, **{f"branch__{name}": value for name, value in options.items()})

    def on_a_copy(branch: Estimator) -> Estimator:
        steps = [("copy", FunctionTransformer(copy.deepcopy)), ("branch", branch)]
        return OnACopy(steps) if is_estimator(branch) else branch

    for parameter, listed in _branch_lists(part).items():
        setattr(part, parameter, [(name, on_a_copy(branch), *columns) for name, branch, *columns in listed])


def _has_several_jobs(part: Estimator) -> bool:
    return is_plain(part) and getattr(part, "n_jobs", None) not in (None, 1)


def _branch_lists(part: Estimator) -> dict[str, list[tuple[Estimator, ...]]]:
    return {parameter: getattr(part, parameter) for parameter in _LISTS if hasattr(part, parameter)}


def _may_write_in_place(part: Estimator) -> bool:
    skips_its_copy = any(not getattr(part, name, True) for name in ("copy", "copy_X", "copy_x"))
    return skips_its_copy or not is_known(part) or getattr(part, "func", None) is not None
