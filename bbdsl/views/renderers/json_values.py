"""A document's data as the values that strict JSON can hold."""

from __future__ import annotations

import math
from collections.abc import Mapping
from fractions import Fraction

import attrs
import numpy as np


def json_value(value: object) -> object:
    """JSON has no infinity and no NaN, so they become None. A record's fields become keys."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    elif attrs.has(kind := type(value)):
        value = {field.name: getattr(value, field.name) for field in attrs.fields(kind)}
    elif isinstance(value, tuple) and hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, Mapping):
        return {str(key): json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [json_value(item) for item in value]
    if isinstance(value, float | Fraction):
        return float(value) if math.isfinite(value) else None
    return value if value is None or isinstance(value, int) else str(value)
