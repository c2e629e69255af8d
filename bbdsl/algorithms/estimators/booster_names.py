"""LightGBM and XGBoost accept any parameter name and ignore those that they do not know."""

from __future__ import annotations

import ctypes
import ctypes.util
import json
import warnings
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np

from bbdsl.algorithms.estimators.parts import libraries
from bbdsl.algorithms.kinds import parameters
from bbdsl.errors import AlgorithmError
from bbdsl.foreign import Estimator
from bbdsl.phrases import did_you_mean

# XGBoost lists only the parameters of the parts in use, so each part that has some is asked.
_XGBOOST_PARTS: tuple[Mapping[str, str | float], ...] = (
    {"booster": "dart"},
    {"booster": "gblinear", "updater": "coord_descent"},
    {"tree_method": "exact"},
    {"objective": "reg:quantileerror", "quantile_alpha": 0.5},
    *({"objective": name} for name in ("reg:pseudohubererror", "reg:tweedie", "survival:aft", "rank:ndcg")),
)


def refuse_unknown(estimators: list[Estimator], given: Collection[str]) -> None:
    """Raises if one of these `set_params` names reached a booster that has no use for it."""
    for part in estimators:
        if not given or not libraries(part) & {"lightgbm", "xgboost"}:
            continue
        declared = _declared(part)
        for name in sorted(part.get_params(deep=False).keys() - declared):
            if _is_among(name, given):
                native = _native(part)
                if native and name not in native:
                    hint = did_you_mean(name, declared | native)
                    raise AlgorithmError(f"{type(part).__name__} has no parameter {name!r}. {hint}".strip())


def refuse_hidden(estimators: list[Estimator], given: Collection[str]) -> None:
    """Of two names for one setting, LightGBM takes one and ignores the other."""
    for part in estimators:
        if not given or "lightgbm" not in libraries(part):
            continue
        settings, declared = part.get_params(deep=False), _declared(part)
        asked = [name for name in settings if _is_among(name, given)]
        for names in _lightgbm_aliases():
            # One that its constructor declares is there whether or not the user has set it.
            others = sorted(names & settings.keys() - declared)
            for name, other in product(names.intersection(asked), others):
                if name != other and settings[name] != settings[other]:
                    raise AlgorithmError(
                        f"This {type(part).__name__} has {other}={settings[other]!r}, which is another name "
                        f"for {name} and may override it. Set {other} instead."
                    )


def _declared(part: Estimator) -> set[str]:
    return {name for kind in type(part).__mro__ for name in parameters(kind)}


def _is_among(name: str, paths: Collection[str]) -> bool:
    return any(f"__{path}".endswith(f"__{name}") for path in paths)


def _native(part: Estimator) -> set[str]:
    if "lightgbm" in libraries(part):
        return set().union(*_lightgbm_aliases())
    return _xgboost_names(part.objective if isinstance(part.objective, str) else "reg:squarederror")


@cache
def _lightgbm_aliases() -> list[set[str]]:
    """Only LightGBM's C interface lists them. Empty if its library is not in either usual place."""
    import lightgbm

    bundled = Path(lightgbm.__file__).parent.glob("*/lib_lightgbm.*")
    path = next(bundled, None) or ctypes.util.find_library("_lightgbm")
    if path is None:
        return []
    text, length = ctypes.create_string_buffer(1 << 20), ctypes.c_int64()
    ctypes.CDLL(str(path)).LGBM_DumpParamAliases(ctypes.c_int64(len(text)), ctypes.byref(length), text)
    return [{main, *aliases} for main, aliases in json.loads(text.value).items()]


@cache
def _xgboost_names(objective: str) -> set[str]:
    import xgboost

    names = set(xgboost.get_config())
    table = xgboost.DMatrix(np.eye(2), label=np.arange(2), nthread=1)
    for setting in ({"objective": objective}, *_XGBOOST_PARTS):
        # A release may lack a part, or warn of it.
        with warnings.catch_warnings(action="ignore"), suppress(xgboost.core.XGBoostError):
            json.loads(xgboost.Booster(dict(setting), [table]).save_config(), object_hook=names.update)
    return names
