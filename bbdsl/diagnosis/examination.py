"""A whole diagnosis: what each kind of change does, and which rows do most."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from bbdsl.algorithms.learner import Learner
from bbdsl.algorithms.process import SEED_LIMIT
from bbdsl.claims.measures import Measure
from bbdsl.data.dataset import Dataset
from bbdsl.diagnosis.odd_cells import odd_rows
from bbdsl.diagnosis.refitting import Refitting, Shift, root_mean_square
from bbdsl.diagnosis.search import InfluenceSearch
from bbdsl.results.diagnosis import Cause, Findings, Influence
from bbdsl.runtime.refits import Refit, Refits

FEWEST_FITS = 20
_SHOWN = 5


def examine(
    refits: Refits,
    learner: Learner,
    seed: int,
    measure: Measure,
    epsilon: float | None,
    delta: float,
    most_fits: int,
) -> Findings:
    dataset, random = learner.dataset, np.random.default_rng(seed)
    # A fifth of the fits compare the causes and try the odd rows. The rest are the search's.
    each = min(max(1, most_fits // 25), 20)
    odd = odd_rows(dataset, each)
    refitting = Refitting(refits, learner, measure, watched=[] if dataset.groups else list(odd))
    table, points = refitting.table, refitting.points
    search = InfluenceSearch(refitting, most_fits, has_groups=bool(dataset.groups))
    sampled = random.choice(refitting.units, min(each + 2, refitting.units), replace=False)
    shifts: dict[str, Sequence[Shift | None]] = {
        "drop": search.sample(sampled.tolist()),
        "seed": refitting.shifts(
            [Refit(table, points, int(random.integers(SEED_LIMIT))) for _ in range(each)]
        ),
        "order": refitting.shifts(
            [Refit(table[random.permutation(len(table))], points) for _ in range(each)]
        ),
        "repeat": refitting.shifts([Refit(table, points)]),
    }
    search.try_alone(list(dict.fromkeys(refitting.unit_of_row[list(odd)].tolist())))
    search.run(random)

    succeeded = {name: [shift for shift in found if shift is not None] for name, found in shifts.items()}
    judged_at = (
        epsilon
        if epsilon is not None
        else _default_epsilon(succeeded["drop"], measure, learner.output, delta)
    )
    ranked = sorted(
        (unit for unit in search.alone if search.influence(unit)), key=search.influence, reverse=True
    )
    shown = [unit for place, unit in enumerate(ranked) if place < _SHOWN or search.stands_out(unit)]
    return Findings(
        rows=tuple(_influence(unit, search, refitting, dataset, odd, judged_at) for unit in shown),
        causes={name: _cause(found, judged_at, delta) for name, found in succeeded.items() if found},
        epsilon=judged_at,
        epsilon_given=epsilon is not None,
        delta=delta,
        measure=measure,
        groups=dataset.groups,
        failed=refitting.failed,
        warnings=refits.warnings,
    )


def _default_epsilon(drops: list[Shift], measure: Measure, output: str, delta: float) -> float:
    if not drops or not measure.has_epsilon or output == "labels":
        return 0.0
    return _cause(drops, 0.0, delta).epsilon_at_delta


def _cause(shifts: list[Shift], epsilon: float, delta: float) -> Cause:
    distances = np.concatenate([shift.distances for shift in shifts])
    return Cause(
        refits=len(shifts),
        move=root_mean_square(np.concatenate([shift.moves for shift in shifts])),
        epsilon_at_delta=float(np.quantile(distances, 1 - delta, method="higher")),
        moved=float(np.mean(distances > epsilon)),
        distances=distances,
    )


def _influence(
    unit: int,
    search: InfluenceSearch,
    refitting: Refitting,
    dataset: Dataset,
    odd: dict[int, dict[str, float]],
    epsilon: float,
) -> Influence:
    shift, rows = search.alone[unit], np.flatnonzero(refitting.unit_of_row == unit).tolist()
    return Influence(
        row=int(dataset.training_positions[rows[0]]),
        group=dataset.group_names[unit] if dataset.groups else None,
        move=shift.root_mean_square,
        largest_move=float(shift.moves.max()),
        moved=float(np.mean(shift.distances > epsilon)),
        own_move=shift.own_moves.get(unit),
        times_typical=search.influence(unit) / search.typical if search.typical else math.inf,
        stands_out=search.stands_out(unit),
        odd_cells={name: cell for row in rows for name, cell in odd.get(row, {}).items()},
    )
