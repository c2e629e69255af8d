"""What each built-in does to what is known. One without a rule taints its result with all it was given."""

# Importing a module registers its rules.
from bbdsl.proof.flow.rules import changes, distances, fits, numbers, randomness, rows  # noqa: F401
from bbdsl.proof.flow.rules.registry import apply

__all__ = ["apply"]
