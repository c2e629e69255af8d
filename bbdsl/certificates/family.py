"""Several verdicts under one error level, so that picking among them afterwards keeps the guarantee."""

from __future__ import annotations

from fractions import Fraction


def level_of_each(alpha: float | Fraction, members: int) -> Fraction:
    """By the union bound, which needs no independence, so the members may share their draws."""
    whole = alpha if isinstance(alpha, Fraction) else Fraction(repr(float(alpha)))
    return whole / members
