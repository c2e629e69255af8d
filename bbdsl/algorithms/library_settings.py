"""The settings of scikit-learn and torch that hold for a whole process, and change what a model learns."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from attrs import frozen


@frozen
class LibrarySettings:
    # None if it is not loaded.
    of_sklearn: dict[str, Any] | None
    torch_type: str

    @classmethod
    def now(cls) -> LibrarySettings:
        sklearn, torch = sys.modules.get("sklearn"), sys.modules.get("torch")
        torch_type = str(torch.get_default_dtype()).removeprefix("torch.") if torch else "float32"
        return cls(sklearn.get_config() if sklearn else None, torch_type)

    def restore(self) -> None:
        """In those of the libraries that are loaded."""
        if self.of_sklearn is not None and (sklearn := sys.modules.get("sklearn")):
            sklearn.set_config(**self.of_sklearn)
        if torch := sys.modules.get("torch"):
            torch.set_default_dtype(getattr(torch, self.torch_type))

    @contextmanager
    def applied(self) -> Iterator[None]:
        before = LibrarySettings.now()
        self.restore()
        try:
            yield
        finally:
            before.restore()
