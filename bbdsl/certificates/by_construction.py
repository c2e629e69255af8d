"""The layout of an average over random parts, and the certificate that the theorem gives it.

docs/stabilized.md has the proof. Nothing here sees a row: only counts of rows and of classes.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from fractions import Fraction

from attrs import evolve, frozen

from bbdsl.certificates.certificate import Certificate, Theorem
from bbdsl.claims.claim import Claim
from bbdsl.errors import RequestError
from bbdsl.phrases import listed, number
from bbdsl.stats.ensemble_bound import Layout, Outputs, chance_of_move, largest_parts, smallest_move

# Predictions use this share of their range, so that 20 parts meet ε = 0.05 however 0.05 is rounded.
USED_SHARE = 1 - 2**-40
_ROUNDING_ALLOWANCE = 1 + 2**-44


class StabilizeError(RequestError, ValueError):
    """A stabilized estimator cannot keep its promise as it was asked. scikit-learn expects a ValueError."""


@frozen
class EnsembleRequest:
    """`width` is the length of the range of an output. Either `epsilon` or `layout` is given, or both."""

    width: float
    epsilon: float | None
    delta: float
    layout: Layout | None
    most_models: int
    # In [0, 1), from the seed alone: where between two powers of 2 the layout may change.
    step_place: float

    @property
    def follows_table(self) -> bool:
        """Whether the layout depends on the number of rows and of classes."""
        return self.layout is None and self.delta > 0

    @property
    def move(self) -> float:
        """ε as a share of the range."""
        assert self.epsilon is not None
        return self.epsilon / self.width * _ROUNDING_ALLOWANCE

    def step(self, power_of_2: int) -> int:
        """The fewest rows that are planned for as this many."""
        return power_of_2 + int(self.step_place * power_of_2)


@frozen
class Construction:
    """The ensemble that a request gets on a table, and the ε that it has there."""

    request: EnsembleRequest
    rows: int
    outputs: Outputs
    layout: Layout
    epsilon: float
    # A table with these outputs gets the same layout from this many rows up to `rows`.
    fewest_rows: int

    @property
    def largest_move(self) -> float:
        """No row moves a prediction further, while the layout stays."""
        largest = self.request.width / self.layout.parts
        return min(largest, self.epsilon) if self.request.delta == 0 else largest

    def delta_at(self, epsilon: float) -> float:
        """What the theorem gives this layout, held fixed, at any ε."""
        move = evolve(self.request, epsilon=epsilon).move
        return chance_of_move(self.layout, move, self.rows, self.outputs)


@frozen
class Fitting:
    """What was seen while the parts were fitted."""

    base: str
    settings: str
    # The steps of the estimator that were fitted beforehand, and stay as they are.
    fitted_steps: tuple[str, ...]
    seed: int
    # "probabilities" or "values", and the range of each.
    output: str
    bounds: tuple[float, float]
    # Whether the seed came from a generator, so that the next fit draws another.
    seed_was_drawn: bool
    # Whether two fits of one part, with one seed, gave the same answers.
    repeatable: bool
    empty_parts: int
    # Parts whose model gives one answer at all of the rows that it was asked about, the empty ones included.
    constant_parts: int
    targets_outside_bounds: int
    # Why no fit could be repeated in a new process.
    untried: str | None = None
    # Whether the estimator's constructor drew numbers from a generator that nobody had seeded.
    made_unseeded: bool = False


@frozen(repr=False)
class ConstructionCertificate(Certificate):
    basis: Theorem
    construction: Construction
    fitting: Fitting
    # Why the theorem does not apply, where it does not.
    obstacles: tuple[str, ...]

    @property
    def epsilon(self) -> float:
        return self.claim.epsilon

    @property
    def delta(self) -> float:
        return float(self.claim.delta)

    @property
    def constant(self) -> bool:
        return self.fitting.constant_parts == self.construction.layout.models


def construct(request: EnsembleRequest, rows: int, outputs: Outputs) -> Construction:
    if request.layout is not None:
        epsilon = _epsilon_of(request.layout, request, rows, outputs)
        return Construction(request, rows, outputs, request.layout, epsilon, fewest_rows=0)
    assert request.epsilon is not None
    if request.move * request.most_models < 1:
        raise StabilizeError(
            f"epsilon={number(request.epsilon)} on a range of {number(request.width)} needs at least "
            f"{number(request.width / request.epsilon)} models, and max_models is {request.most_models:,}. "
            "Raise epsilon or max_models."
        )
    planned = 1 << (rows.bit_length() - 1)
    if rows < request.step(planned):
        planned //= 2
    layout = _layout_for(request, planned, outputs)
    while planned and _layout_for(request, planned // 2, outputs) == layout:
        planned //= 2
    return Construction(request, rows, outputs, layout, request.epsilon, request.step(planned))


def _layout_for(request: EnsembleRequest, planned_rows: int, outputs: Outputs) -> Layout:
    certain = Layout(math.ceil(1 / request.move))
    # One row fewer is planned for differently with a chance of at most 1/planned_rows, which δ must cover.
    if request.delta * planned_rows <= 1:
        return certain
    delta = request.delta - 1 / planned_rows
    return largest_parts(request.move, delta, planned_rows, outputs, request.most_models) or certain


def _epsilon_of(layout: Layout, request: EnsembleRequest, rows: int, outputs: Outputs) -> float:
    if request.epsilon is not None and chance_of_move(layout, request.move, rows, outputs) <= request.delta:
        return request.epsilon
    least = request.width * smallest_move(layout, request.delta, rows, outputs)
    if request.epsilon is not None:
        raise StabilizeError(
            f"parts={layout.parts} and repeats={layout.repeats} on {rows:,} rows give epsilon="
            f"{number(least)} at delta={number(request.delta)}, not {number(request.epsilon)}. Leave out "
            "parts and repeats to have them chosen, or leave out epsilon."
        )
    return least


def certify_construction(construction: Construction, fitting: Fitting) -> ConstructionCertificate:
    delta = Fraction(repr(construction.request.delta))
    obstacles = tuple(_obstacles(construction, fitting))
    return ConstructionCertificate(
        claim=Claim(construction.rows, construction.epsilon, delta, alpha=Fraction(0)),
        outcome="undecided" if obstacles else "certified",
        basis=_AVERAGE_OF_REPEATS if delta else _AVERAGE_OF_PARTS,
        assumptions=tuple(_assumptions(construction, fitting)),
        construction=construction,
        fitting=fitting,
        obstacles=obstacles,
    )


def _obstacles(construction: Construction, fitting: Fitting) -> Iterator[str]:
    if not fitting.repeatable:
        yield (
            f"Two fits of {fitting.base} to the same rows with the same seed gave different answers, or a "
            "model did when it was asked again. So a refit changes every model, and not only those that held "
            "the dropped row. Make it draw from its `random_state`, keep nothing from one fit to the next, "
            "in memory or in a file, and sort any set of names."
        )
    if fitting.untried is not None:
        yield f"A fit of {fitting.base} could not be repeated in a new process. {fitting.untried}"
    if fitting.made_unseeded:
        yield (
            f"Each new {fitting.base} draws other numbers in its constructor or its network, so running "
            "your program again would change every model. Let it draw them in `fit`, from its "
            "`random_state`, or seed the global generators before you make it."
        )
    if construction.rows == construction.fewest_rows:
        layout = construction.layout
        yield (
            f"With this seed, {construction.rows:,} rows is just where the number of models changes, so one "
            f"row fewer would get another ensemble. Give `parts={layout.parts}, repeats={layout.repeats}` "
            "to keep this one."
        )


def _assumptions(construction: Construction, fitting: Fitting) -> Iterator[str]:
    request, bounds = construction.request, ", the bounds" if fitting.output == "values" else ""
    yield (
        f"Nothing was learned from these rows beforehand: the estimator's settings{bounds} and each row's "
        "cells and weight would be the same without any other row. A scaler or an encoder belongs inside "
        "the estimator."
    )
    yield "A fit of the estimator depends on its own rows and seed alone. Two fits of one part were compared."
    if fitting.fitted_steps:
        yield f"What was fitted beforehand ({listed(fitting.fitted_steps)}) never saw these rows."
    if fitting.seed_was_drawn:
        yield f"A refit is given `random_state={fitting.seed}`, which this fit drew."
    if request.delta > 0:
        yield "The seed was chosen without regard to the rows or to the results."
        if request.layout is not None and construction.outputs.exempt_rows:
            yield "For Definition 1, the population has no class that this table lacks."


_AVERAGE_OF_PARTS = Theorem(
    "an average over disjoint parts",
    "Each repeat deals the rows into K parts by their content, and each part's model answers within a fixed "
    "range. A row is in one of every K models, so dropping it moves the mean by at most 1/K of the range.",
)
_AVERAGE_OF_REPEATS = Theorem(
    "an average over independent repeats of disjoint parts",
    f"{_AVERAGE_OF_PARTS.statement} That move is a mean of R independent terms, one for each repeat. By "
    "Bessel's inequality few rows can have terms whose mean is far from 0, and no term is more spread out "
    "than a coin of ±1 with its mean. So the tails of R such coins bound the chance of a move beyond ε.",
)
