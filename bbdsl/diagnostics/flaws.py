"""What the prover finds wrong, as data. flaws.toml has the message for each fault."""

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

    UNKNOWN_ROWS = "it is not known which rows these are"
    NO_ROWS = "there are none"
    OUT_OF_RANGE = "this is out of range"
    WHOLE_POOL = "these are read from the whole pool, not taken"
    MADE = "this makes new ones"
    FROM_A_SEARCH = "a search made these"
    FIXED = "these belong to one fixed table"
    CHANGED_IN_A_LOOP = "these rows are carried from one iteration of this loop to the next"
    BUILT_IN_A_LOOP = "these rows are built by this loop"
    BOOTSTRAP = "`bootstrap` draws with replacement"
    TWICE = "these rows may be included twice"


class Obstacle(StrEnum):
    """Why a script's exact size is not known to be at most α. Each follows the word "because"."""

    BAD_CHANCE = "a coin's chance leaves [0, 1] on some path"
    BAD_INDEX = "an index is out of range on some path"
    BAD_SLICE = "a number of rows or a slice is out of range on some path"
    EMPTY_LIST = "a list is empty on some path"
    ERROR_ON_A_PATH = "some path ends in an error, such as a division by zero"
    INFINITE_COUNTER = "a counter becomes infinite"
    LARGE_COUNTER = "a counter grows past 2^31"
    LISTED_CHANGES = "`next_change` is not random"
    LOOSE_BOUND = "with several points to a pair, the bound on its size is {bound:.4g}"
    MANY_STATES = "it passes the limit of {states:,} states at once, or {visits:,} in all"
    MANY_STEPS = "it takes too many steps"
    MANY_TRIALS = "it passes the limit of {trials:,} trials"
    NEAR_TIE = "its size is within rounding error of alpha; leave a little room"
    NEGATIVE_COUNT = "a loop's count is negative on some path"
    NOT_0_OR_1 = "an observation is neither 0 nor 1 on some path"
    NOT_A_COUNTER = "a rule reads evidence that is no counter"
    NOT_ONE_PAIR = "an observation is not exactly one pair at one point"
    ONE_ROUND_FOR_BOTH = "one `round` makes both full fits and refits"
    READS_A_DRAW = "a rule depends on the value of a random number; `coin(p)` can be followed"
    READS_AN_EXTERN = "a rule depends on an extern"
    READS_AN_ORDER = "a rule reads a long list of results; keep counters instead"
    READS_DATA = "a rule depends on the data or on predictions, and not only on counters"
    READS_DISTANCES = (
        "a list of distances can be read only by `len`, `max`, `min`, `sort(ds)[k]` or `sum(ds > epsilon)`"
    )
    READS_WEALTH = "a rule reads evidence that bets"
    ROUNDING_DECIDES = "rounding error decides one of its comparisons; count with ints instead"
    SEVERAL_RATES = "its pairs differ in their points or thresholds, and so in their rates"
    THRESHOLD_ABOVE_EPSILON = "it sets distances against a threshold above epsilon"
    UNCLEAN_TRIALS = "its trials are not clean"
    UNKNOWN_REFIT = "the budget may end it at a refit on an unknown number of rows"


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
