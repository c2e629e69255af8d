"""The built-in functions, each declared once, and the standard scripts."""

# Importing a module registers its built-ins.
from bbdsl.prelude import changes, data, lists, numbers, rounds  # noqa: F401
from bbdsl.prelude.builtin import BUILTINS, Builtin, Effect, Work

__all__ = ["BUILTINS", "Builtin", "Effect", "Work"]
