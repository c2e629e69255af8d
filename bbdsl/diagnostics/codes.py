"""The stable codes. A code keeps its meaning for good; its first letter gives the severity."""

from enum import StrEnum


class Code(StrEnum):
    # The text
    SYNTAX = "E101"
    LIMIT = "E102"
    STRUCTURE = "E103"
    # Names, types and values
    UNKNOWN_NAME = "E201"
    DUPLICATE_NAME = "E202"
    TYPE_MISMATCH = "E203"
    BAD_FIELD = "E204"
    NOT_MUTABLE = "E205"
    MISSING_VALUE = "E206"
    OUT_OF_RANGE = "E207"
    NOT_CONSTANT = "E208"
    BLACK_BOX = "E209"
    NOT_VISIBLE = "E210"
    NO_VALUE = "E211"
    BAD_OVERRIDE = "E212"
    # Validity
    TRAINING_ROWS = "E301"
    SEED = "E302"
    POINTS = "E303"
    REUSE = "E304"
    PEEKING = "E305"
    OBSERVED_VALUE = "E306"
    SELECTIVE = "E307"
    NOT_BINARY = "E308"
    OVERSPENT = "E309"
    UNBACKED_DECISION = "E310"
    SIZE_TOO_LARGE = "E311"
    TOO_COMPLEX = "E312"
    SEARCH_PROTOCOL = "E313"
    LATE_STAKE = "E314"
    CENSUS = "E315"
    # Cost and power
    ENDLESS_LOOP = "E401"
    IMPOSSIBLE_POWER = "E402"
    # Warnings
    NEVER_CERTIFIES = "W501"
    COIN_FLIP = "W502"
    FAILS_IF_REACHED = "W503"
    SPACE_TOO_LARGE = "W504"

    @property
    def severity(self) -> str:
        return "error" if self.startswith("E") else "warning"

    @property
    def concerns_validity(self) -> bool:
        """A script with only these errors is well formed, and runs where unproved scripts are allowed."""
        return self.startswith("E3")
