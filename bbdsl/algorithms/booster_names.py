"""LightGBM and XGBoost accept any parameter name and ignore those that they do not know."""

from __future__ import annotations

import difflib
import json
import warnings
from collections.abc import Collection
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np

from bbdsl.algorithms.kinds import parameters
from bbdsl.algorithms.parts import BOOSTERS, libraries
from bbdsl.errors import AlgorithmError

# XGBoost lists only the parameters of the parts in use, so each part that has some is asked.
_XGBOOST_PARTS: tuple[dict[str, Any], ...] = (
    {"booster": "dart"},
    {"booster": "gblinear", "updater": "coord_descent"},
    {"tree_method": "exact"},
    {"objective": "reg:quantileerror", "quantile_alpha": 0.5},
    *({"objective": name} for name in ("reg:pseudohubererror", "reg:tweedie", "survival:aft", "rank:ndcg")),
)


def refuse_unknown(estimators: list[Any], given: Collection[str]) -> None:
    """Raises if one of these `set_params` names reached a booster that has no use for it."""
    for part in estimators:
        if not given or not libraries(part) & BOOSTERS:
            continue
        declared = {name for kind in type(part).__mro__ for name in parameters(kind)}
        for name in sorted(part.get_params(deep=False).keys() - declared):
            if any(f"__{path}".endswith(f"__{name}") for path in given) and name not in _native(part):
                close = difflib.get_close_matches(name, declared | _native(part), 1)
                hint = f" Did you mean {close[0]!r}?" if close else ""
                raise AlgorithmError(f"{type(part).__name__} has no parameter {name!r}.{hint}")


def _native(part: Any) -> set[str]:
    if "lightgbm" in libraries(part):
        from lightgbm.basic import _ConfigAliases

        return {name for names in _ConfigAliases._get_all_param_aliases().values() for name in names}
    return _xgboost_names(part.objective if isinstance(part.objective, str) else "reg:squarederror")


@cache
def _xgboost_names(objective: str) -> set[str]:
    import xgboost

    names = set(xgboost.get_config())
    table = xgboost.DMatrix(np.eye(2), label=np.arange(2), nthread=1)
    for setting in ({"objective": objective}, *_XGBOOST_PARTS):
        # A release may lack a part, or warn of it.
        with warnings.catch_warnings(action="ignore"), suppress(xgboost.core.XGBoostError):
            json.loads(xgboost.Booster(setting, [table]).save_config(), object_hook=names.update)
    return names
