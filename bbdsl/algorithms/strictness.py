"""The warnings that the caller has turned into errors. A fit may catch one, and then take another way."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np


class Strictness:
    """Goes with the algorithm to other processes, which would otherwise only warn."""

    def __init__(self) -> None:
        filters: list[Any] = list(warnings.filters)
        strict = tuple(category for action, _, category, *_ in filters if action == "error")
        self._filters = [
            (action, _text(message), category, _text(module), line)
            for action, message, category, module, line in filters
            if issubclass(category, strict) or any(issubclass(each, category) for each in strict)
        ]
        self._arithmetic: dict[str, Any] = {kind: way for kind, way in np.geterr().items() if way == "raise"}

    def apply(self) -> np.errstate:
        """Call it within `warnings.catch_warnings`, and enter what it gives."""
        for entry in reversed(self._filters):
            warnings.filterwarnings(*entry)
        return np.errstate(**self._arithmetic)


def _text(pattern: object) -> str:
    return str(getattr(pattern, "pattern", pattern or ""))
