"""What the prover finds wrong, as data. flaws.toml has the words."""

from __future__ import annotations

from enum import StrEnum, auto
from typing import NamedTuple

from attrs import evolve, frozen

from bbdsl.diagnostics.model import Span


class Fault(StrEnum):
    # A pair for the population
    WRONG_SIZE = auto()
    VARYING_SIZE = auto()
    FOREIGN_ROWS = auto()
    REPEATED_ROWS = auto()
    WRONG_REDUCTION = auto()
    OTHER_ROWS = auto()
    CONSTANT_SEED = auto()
    DERIVED_SEED = auto()
    OTHER_SEED = auto()
    SAME_SEED = auto()
    NO_POINTS = auto()
    FOREIGN_POINTS = auto()
    TRAINING_POINTS = auto()
    # A pair for this table
    NOT_THE_TABLE = auto()
    NOT_OWN_SEED = auto()
    NOT_A_CHANGE = auto()
    NOT_THE_CHANGES_SEED = auto()
    NOT_THE_HOLDOUT = auto()
    # Any pair
    DIFFERENT_POINTS = auto()
    REFIT_FIRST = auto()
    NOT_THE_MEASURE = auto()
    HIGH_THRESHOLD = auto()
    # A trial
    REUSED_ROWS = auto()
    REUSED_SEED = auto()
    REUSED_CHANGE = auto()
    PEEKING = auto()
    POOL_READ = auto()
    TABLE_FACT = auto()
    SELECTIVE = auto()
    LIGHT_WEIGHTS = auto()
    NOT_A_SHARE = auto()
    NOT_BINARY = auto()
    LATE_STAKE = auto()
    LISTED_CHANGE = auto()
    RANDOM_IN_CENSUS = auto()
    CENSUS_SIZE = auto()
    # A search of a finite space
    SURVEYED_ROWS = auto()
    UNMARKED_POINTS = auto()
    NOT_THE_CASE = auto()
    NOT_THE_SPACE = auto()
    # The decision
    OVERSPENT = auto()
    UNBACKED = auto()
    OWN_MARTINGALE = auto()
    OWN_PRODUCT = auto()
    OWN_BOUND = auto()
    OWN_COUNT = auto()
    OWN_USE_OF_EVIDENCE = auto()
    OWN_USE_OF_WEALTH = auto()
    WEALTHS_APART = auto()
    WEALTHS_SHARE = auto()
    SIZE_TOO_LARGE = auto()
    TOO_MANY_STATES = auto()
    TOO_MANY_STEPS = auto()
    # The run
    ENDLESS_LOOP = auto()
    FAILS_IF_REACHED = auto()


class Reason(StrEnum):
    """Why some rows may not be distinct draws from the data."""

    UNKNOWN_ROWS = auto()
    NO_ROWS = auto()
    OUT_OF_RANGE = auto()
    WHOLE_POOL = auto()
    MADE = auto()
    FROM_A_SEARCH = auto()
    FIXED = auto()
    CHANGED_IN_A_LOOP = auto()
    BUILT_IN_A_LOOP = auto()
    BOOTSTRAP = auto()
    TWICE = auto()


class Obstacle(StrEnum):
    """Why a script's exact size is not known to be at most α."""

    BAD_CHANCE = auto()
    BAD_INDEX = auto()
    BAD_SLICE = auto()
    EMPTY_LIST = auto()
    ERROR_ON_A_PATH = auto()
    INFINITE_COUNTER = auto()
    LARGE_COUNTER = auto()
    LISTED_CHANGES = auto()
    LOOSE_BOUND = auto()
    MANY_STATES = auto()
    MANY_STEPS = auto()
    MANY_TRIALS = auto()
    NEAR_TIE = auto()
    NEGATIVE_COUNT = auto()
    NOT_0_OR_1 = auto()
    NOT_A_COUNTER = auto()
    NOT_ONE_PAIR = auto()
    ONE_ROUND_FOR_BOTH = auto()
    READS_A_DRAW = auto()
    READS_AN_EXTERN = auto()
    READS_AN_ORDER = auto()
    READS_DATA = auto()
    READS_DISTANCES = auto()
    READS_WEALTH = auto()
    ROUNDING_DECIDES = auto()
    SEVERAL_RATES = auto()
    THRESHOLD_ABOVE_EPSILON = auto()
    UNCLEAN_TRIALS = auto()
    UNKNOWN_REFIT = auto()


class RelatedSpan(NamedTuple):
    role: str
    span: Span
    note: object = None


@frozen
class Flaw:
    fault: Fault
    span: Span
    places: tuple[RelatedSpan, ...] = ()
    details: tuple[tuple[str, object], ...] = ()

    @classmethod
    def of(cls, fault: Fault, span: Span, **parts: object) -> Flaw:
        """Each part is another place in the script, or a detail such as a count."""
        places = tuple(RelatedSpan(role, part) for role, part in parts.items() if isinstance(part, Span))
        details = tuple((name, part) for name, part in parts.items() if not isinstance(part, Span))
        return cls(fault, span, places, details)

    def also_at(self, role: str, span: Span, note: object = None) -> Flaw:
        return evolve(self, places=(*self.places, RelatedSpan(role, span, note)))
