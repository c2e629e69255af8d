"""A whole diagnosis: what each kind of change does, and which rows do most."""

from __future__ import annotations

import math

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
    reseeded = [Refit(table, points, int(random.integers(SEED_LIMIT))) for _ in range(each)]
    reordered = [Refit(table[random.permutation(len(table))], points) for _ in range(each)]
    shifts = {
        "drop": search.sample(sampled.tolist()),
        "seed": refitting.shifts(reseeded),
        "order": refitting.shifts(reordered),
        "repeat": refitting.shifts([Refit(table, points)]),
    }
    search.try_alone(list(dict.fromkeys(refitting.unit_of_row[list(odd)].tolist())))
    search.run(random)

    is_given = epsilon is not None
    if epsilon is None:
        has_scale = shifts["drop"] and measure.has_epsilon and learner.output != "labels"
        epsilon = _cause(shifts["drop"], 0.0, delta).epsilon_at_delta if has_scale else 0.0
    ranked = sorted(filter(search.influence, search.alone), key=search.influence, reverse=True)
    shown = [unit for place, unit in enumerate(ranked) if place < _SHOWN or search.stands_out(unit)]
    return Findings(
        rows=tuple(_influence(unit, search, dataset, odd, epsilon) for unit in shown),
        causes={name: _cause(found, epsilon, delta) for name, found in shifts.items() if found},
        epsilon=epsilon,
        epsilon_given=is_given,
        delta=delta,
        measure=measure,
        groups=dataset.groups,
        failed=refitting.failed,
        warnings=refits.warnings,
    )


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
    unit: int, search: InfluenceSearch, dataset: Dataset, odd: dict[int, dict[str, float]], epsilon: float
) -> Influence:
    shift, rows = search.alone[unit], np.flatnonzero(search.refitting.unit_of_row == unit).tolist()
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
