"""Several models' verdicts under one error level."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from attrs import frozen

from bbdsl.phrases import did_you_mean
from bbdsl.results.run import RunResult
from bbdsl.runtime.record import Used

if TYPE_CHECKING:
    import pandas as pd


class Score(NamedTuple):
    """Higher is better. `value` is NaN where there are no labels, or where scoring had a `problem`."""

    name: str
    value: float
    problem: str | None = None


@frozen(repr=False, slots=False, eq=False)
class Comparison(Mapping[str, RunResult]):
    """Each result's claim has its own share of `alpha`."""

    results: Mapping[str, RunResult]
    alpha: float
    scores: Mapping[str, Score]

    def __getitem__(self, name: str) -> RunResult:
        if name not in self.results:
            raise KeyError(f"There is no model {name!r}. {did_you_mean(str(name), self.results)}".strip())
        return self.results[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    def __bool__(self) -> bool:
        """Whether some model is certified."""
        return any(self.results.values())

    @property
    def used(self) -> Used:
        return Used.together([result.used for result in self.values()])

    @property
    def table(self) -> pd.DataFrame:
        """One row a model. `epsilon` is NaN where none is certified. The other figures are estimates."""
        import pandas as pd

        rows = {
            name: {
                "certified": result.certified,
                "outcome": result.outcome,
                "epsilon": result.epsilon if result.certified and result.any_epsilon else np.nan,
                "score": self.scores[name].value,
                "instability": np.nan if result.instability is None else result.instability,
                "constant": result.constant,
                "fits": result.used.fits,
            }
            for name, result in self.items()
        }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("name")

    @property
    def frontier(self) -> list[str]:
        """The certified models that no other beats in both ε and score, the most stable first."""
        table = self.table.query("certified and not constant").fillna({"epsilon": 0.0, "score": -np.inf})
        names: list[str] = []
        for name, row in table.sort_values(["epsilon", "score"], ascending=[True, False]).iterrows():
            if not names or row["score"] > table.loc[names[-1], "score"]:
                names.append(str(name))
        return names
