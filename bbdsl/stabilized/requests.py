"""Checks the settings of a stabilized estimator."""

from __future__ import annotations

import math
from numbers import Integral, Real

import numpy as np
from sklearn.utils import check_random_state

from bbdsl.certificates.by_construction import EnsembleRequest, StabilizeError
from bbdsl.phrases import number
from bbdsl.stabilized.dealing import drawn_from
from bbdsl.stats.ensemble_bound import MOST_REPEATS, Layout

MOST_MODELS = 100_000
_DEFAULT_PARTS = 20


def seed_of(random_state: object) -> tuple[int, bool]:
    """The seed, and whether it was drawn from a generator."""
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31 - 1)), True
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int(check_random_state(random_state).randint(2**31 - 1)), True
    return _whole("random_state", random_state, 0, math.inf), False


def bounds_of(bounds: tuple[float, float] | None) -> tuple[float, float]:
    try:
        low, high = map(float, () if bounds is None else bounds)
    except (TypeError, ValueError):
        low = high = math.nan
    if not 0 < high - low < math.inf:
        raise StabilizeError(
            f"bounds must be two finite numbers (low, high) with low < high, not {bounds!r}. Each "
            "prediction is kept within them. Take them from what you know of the target, and not from this "
            "table, whose own range can change when a row is dropped."
        )
    return low, high


def request_of(settings: dict[str, object], width: float, seed: int) -> EnsembleRequest:
    epsilon, delta, parts, repeats = (settings[name] for name in ("epsilon", "delta", "parts", "repeats"))
    if not isinstance(delta, Real) or not 0 <= float(delta) < 1:
        raise StabilizeError(f"delta must be at least 0 and below 1, such as 0.1 for 10%, not {delta!r}.")
    if epsilon is None and parts is None:
        epsilon = width / _DEFAULT_PARTS
    asked = None if epsilon is None else _epsilon(epsilon, width)
    if parts is None and repeats is not None:
        raise StabilizeError("repeats needs parts as well. Give both, or give epsilon alone.")
    layout = None
    if parts is not None:
        repeats = 1 if repeats is None else repeats
        layout = Layout(_whole("parts", parts, 2, MOST_MODELS), _whole("repeats", repeats, 1, MOST_REPEATS))
        _whole("parts × repeats", layout.models, 2, MOST_MODELS)
    most_models = _whole("max_models", settings["max_models"], 2, MOST_MODELS)
    step_place = (drawn_from(seed, "step") >> 11) / 2**53
    return EnsembleRequest(width, asked, float(delta), layout, most_models, step_place)


def _epsilon(epsilon: object, width: float) -> float:
    if not isinstance(epsilon, Real) or not float(epsilon) > 0:
        raise StabilizeError(f"epsilon must be a number above 0, not {epsilon!r}.")
    if float(epsilon) >= width:
        raise StabilizeError(
            f"No prediction can move by more than its whole range of {number(width)}, so epsilon="
            f"{number(epsilon)} would say nothing. Try {number(width / _DEFAULT_PARTS)}."
        )
    return float(epsilon)


def _whole(name: str, value: object, least: int, most: float) -> int:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        allowed = f"from {least} to {most:,}" if most < math.inf else f"of at least {least}"
        raise StabilizeError(f"{name} must be a whole number {allowed}, not {value!r}.")
    return int(value)
