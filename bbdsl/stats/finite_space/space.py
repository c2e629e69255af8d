"""The training sets that listed xs and ys can make."""

import math
from collections.abc import Sequence

from attrs import frozen

from bbdsl import limits


@frozen
class Space:
    n: int
    xs: Sequence[object]
    ys: Sequence[object]

    @property
    def cells(self) -> int:
        return len(self.xs) * len(self.ys)

    @property
    def cases(self) -> float:
        """The number of training sets, up to order."""
        fewer = min(self.n, self.cells - 1)
        return math.comb(self.n + self.cells - 1, fewer) if fewer < 64 else math.inf

    @property
    def is_searchable(self) -> bool:
        return self.cases * self.cells <= limits.SEARCH_COUNTS
