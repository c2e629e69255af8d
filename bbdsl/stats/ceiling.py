"""The power ceilings: Theorems 1 and 2 of Luo and Barber term by term, and the limit for one table."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sized
from fractions import Fraction
from numbers import Integral, Real

from attrs import frozen

from bbdsl.errors import RequestError

Amount = int | float

_RELAXED_BY = {
    "compute": "a larger training budget, or a smaller n",
    "y_samples": "more labelled rows, or a smaller n",
    "x_samples": "more rows, labelled or not, or a smaller n",
    "eval": "more rows, labelled or not, or a smaller n",
    "refits": "more refits",
}
_THEOREM_TERMS = ("compute", "y_samples", "x_samples", "eval")


@frozen
class Ceiling:
    """No valid test has power above `ceiling` when δ* is `at`. It is α times the least term, capped at 1.

    `theorem` is 1 or 2 for Definition 1, and None for the limit on a claim about one table.
    """

    at: float
    theorem: int | None
    terms: Mapping[str, float]
    binding: str
    ceiling: float

    @property
    def relaxed_by(self) -> str:
        return _RELAXED_BY[self.binding]

    def to_dict(self) -> dict[str, object]:
        names = self.terms if self.theorem is None else _THEOREM_TERMS
        terms = {name: self.terms.get(name, math.inf) for name in names}
        return {
            "at": self.at,
            "theorem": self.theorem,
            "terms": {name: term if math.isfinite(term) else None for name, term in terms.items()},
            "binding": self.binding,
            "ceiling": self.ceiling,
        }


def power_ceiling(
    *,
    n: int,
    delta: float,
    alpha: float,
    at: float,
    labeled: Amount,
    unlabeled: Amount = 0,
    train: Amount = math.inf,
    eval: Amount = math.inf,
    x_space: Amount | Sized = math.inf,
    y_space: Amount | Sized = math.inf,
    models: str = "black_box",
    seeds: Amount = math.inf,
) -> Ceiling:
    """The most power that any valid test can have when the true instability δ* is `at`.

    `seeds` is the number of distinct seeds that reach a fit of exactly n rows, where that is known.
    """
    if models not in ("black_box", "transparent"):
        raise RequestError(f'models must be "black_box" or "transparent", not {models!r}.')
    if not isinstance(n, Real) or not 1 <= n < math.inf or n % 1:
        raise RequestError(f"n must be a whole number of at least 1, not {n!r}.")
    if not (isinstance(delta, Real) and isinstance(alpha, Real) and 0 <= delta < 1 and 0 < alpha < 1):
        raise RequestError(f"The ceiling needs 0 ≤ delta < 1 and 0 < alpha < 1, not {delta!r} and {alpha!r}.")
    if not isinstance(at, Real) or not 0.0 <= float(at) <= float(delta):
        raise RequestError(f"Power is defined for a true instability from 0 to delta = {delta}, not {at!r}.")
    n, delta, at = int(n), float(delta), float(at)
    labeled, unlabeled = _amount("labeled", labeled), _amount("unlabeled", unlabeled)
    train, eval = _amount("train", train), _amount("eval", eval)
    xs, ys = _amount("x_space", x_space, least=1), _amount("y_space", y_space, least=1)
    rows = _add(labeled, unlabeled)

    log_ratio = math.log1p((delta - at) / (1 - delta))
    slack = delta * float(Fraction(1, n)) / math.e
    room = 1 - delta - slack
    terms = {
        "compute": _term(log_ratio, min(_ratio(train, n), _ratio(seeds, 1)), 1.0),
        "y_samples": _term(log_ratio, _ratio(labeled, n), _unseen(train, ys)),
        "x_samples": _term(math.log1p((delta - at + slack) / room), _ratio(rows, n), _unseen(train, xs))
        if room > 0
        else math.inf,
    }
    if models == "black_box":
        terms["eval"] = _term(log_ratio, _ratio(rows, n + 1), _unseen(_add(train, eval), xs))
    binding = min(terms, key=terms.__getitem__)
    return Ceiling(at, 2 if models == "black_box" else 1, terms, binding, min(1.0, alpha * terms[binding]))


def table_ceiling(*, delta: float, alpha: float, at: float, refits: Amount, largest_chance: float) -> Ceiling:
    """The most power that a valid test of one table can have with this many refits.

    No one change is likelier than `largest_chance`. As that falls to 0, the ceiling falls to
    α·((1 − δ*)/(1 − δ))^refits. docs/planning.md has the proof.
    """
    room = 1 - delta - (refits + 2) * largest_chance if largest_chance else 1 - delta
    term = _term(math.log1p((delta - at + largest_chance) / room), refits, 1.0) if room > 0 else math.inf
    return Ceiling(at, None, {"refits": term}, "refits", min(1.0, alpha * term))


def _amount(name: str, value: object, least: int = 0) -> Amount:
    if isinstance(value, Sized) and not isinstance(value, str) and least:
        value = len(value)
    if not isinstance(value, Real) or value < least or value != value:
        raise RequestError(f"{name} must be a number of at least {least}, or math.inf, not {value!r}.")
    return int(value) if isinstance(value, Integral) else float(value)


def _add(left: Amount, right: Amount) -> Amount | Fraction:
    return math.inf if math.inf in (left, right) else Fraction(left) + Fraction(right)


def _ratio(amount: Amount | Fraction, size: int) -> float:
    return math.inf if amount == math.inf or amount > size * 10**300 else float(Fraction(amount) / size)


def _unseen(budget: Amount | Fraction, space: Amount) -> float:
    """1 − min(1, budget / space): the share of a space that the budget cannot visit."""
    if space == math.inf:
        return 1.0
    return 0.0 if budget >= space else float(1 - Fraction(budget) / Fraction(space))


def _term(log_ratio: float, exponent: float, unseen: float) -> float:
    if unseen == 0:
        return math.inf
    try:
        return (math.exp(log_ratio * exponent) if log_ratio else 1.0) / unseen
    except OverflowError:
        return math.inf
