"""Solves for one quantity, for the ceiling and for each standard test."""

from __future__ import annotations

from attrs import frozen

from bbdsl.planning.setting import (
    BETTING,
    BINOMIAL,
    CEILING,
    KIM_BARBER,
    Axis,
    Setting,
)
from bbdsl.stats.binomial import binomial_cdf, threshold
from bbdsl.stats.design import USUAL_POWER, USUAL_SLACK
from bbdsl.stats.sawtooth import Sawtooth, nearest


@frozen
class Answer:
    """What one test makes of the unknown. `value` is None where nothing reaches the target power.

    `lasting` is where the saw-toothed power stays reached for every easier value. An `estimate` lies
    between `best` and `worst`; its `value` is what usual algorithms need or, where that is not known,
    the worst case. `trials` is the most that the test makes at `value`.
    """

    value: float | None
    lasting: float | None = None
    best: float | None = None
    worst: float | None = None
    estimate: bool = False
    trials: int | None = None


def powers(setting: Setting) -> dict[str, Answer]:
    worst, best = setting.betting_range()
    usual = max(worst, USUAL_POWER) if setting.is_usual and _usually_wins(setting) else worst
    return {
        CEILING: Answer(setting.ceiling().ceiling),
        BETTING: Answer(usual, best=best, worst=worst, estimate=True, trials=setting.trials(BETTING)),
        **{s: Answer(setting.exact_power(s), trials=setting.trials(s)) for s in (KIM_BARBER, BINOMIAL)},
    }


def solve(setting: Setting, name: str) -> dict[str, Answer]:
    axis = Axis.of(setting, name)

    def answer(script: str, index: int | None, estimate: bool = False, **others: int | None) -> Answer:
        values = {field: axis.value(other) for field, other in others.items()}
        return Answer(
            axis.value(index), estimate=estimate, trials=index and axis[index].trials(script), **values
        )

    coin, first, lasting = _binomial(axis)
    usual, best, worst = _betting(axis, coin)
    return {
        CEILING: Answer(axis.value(axis.hardest(lambda s: s.ceiling().ceiling >= s.power))),
        BETTING: answer(BETTING, usual or worst, estimate=True, best=best, worst=worst),
        KIM_BARBER: answer(KIM_BARBER, coin),
        BINOMIAL: answer(BINOMIAL, first, lasting=lasting),
    }


def recommend(setting: Setting, name: str) -> tuple[float, str] | None:
    """A value that gives the target power, and the script that has it. Nothing is simulated."""
    axis = Axis.of(setting, name)
    script, index = (BETTING, _usual(axis)) if _has_usual(axis) else (BINOMIAL, _binomial(axis)[1])
    return None if index is None else (axis.value(index), script)


def _usually_wins(setting: Setting) -> bool:
    return setting.steady_betting_wins(USUAL_SLACK)


def _has_usual(axis: Axis) -> bool:
    return axis.name != "budget" and axis.setting.is_usual and axis.setting.power <= USUAL_POWER


def _usual(axis: Axis) -> int | None:
    return axis.hardest(lambda setting: setting.is_usual and _usually_wins(setting))


def _betting(axis: Axis, coin: int | None) -> tuple[int | None, int | None, int | None]:
    """The usual, the best and the worst case."""
    steady = axis.hardest(Setting.steady_betting_wins)
    if steady is None:
        return None, None, None

    def safe(index: int) -> bool:
        return axis[index].betting_range(rough=True)[0] >= axis.setting.power

    # The worst case is a little easier than Kim and Barber's answer, and each look is a simulation.
    easier = min if axis.harder > 0 else max
    bad = easier(steady, coin or steady) + axis.harder
    good, growth = bad, 1.2
    while True:
        step = round(500 * (growth - 1)) if axis.name == "delta" else max(1, round(good * (growth - 1)))
        good = max(1, round(good / growth) - 1) if axis.harder > 0 else min(axis.easiest, good + step)
        if safe(good) or good == axis.easiest:
            break
        bad, growth = good, growth**2
    # Values within a few percent are not worth a simulation each.
    stride = 20 if axis.name == "delta" else max(1, good // 40)
    worst = None
    if safe(good):
        steps = nearest(lambda k: safe(good + axis.harder * stride * k), 0, -(-abs(good - bad) // stride))
        worst = good + axis.harder * stride * steps
    usual = _usual(axis) if _has_usual(axis) else None
    if usual and worst and easier(usual, worst) == usual:
        usual = worst
    return usual, steady, worst


def _binomial(axis: Axis) -> tuple[int | None, int | None, int | None]:
    """With the coin; without it, first; and without it, for good."""
    if axis.name == "delta":
        return _binomial_delta(axis)
    setting = axis.setting
    teeth = Sawtooth(*setting.exactly, setting.instability, setting.power)
    fewest = teeth.with_coin()
    if fewest is None:
        return None, None, None

    def making(trials: int) -> int | None:
        return axis.hardest(lambda setting: setting.trials(BINOMIAL) >= trials)

    # One step can add several trials, and land past the part of a tooth that reaches the target.
    first = making(teeth.first(fewest))
    while first and not teeth.reaches(trials := axis[first].trials(BINOMIAL)):
        first = making(teeth.first(trials))
    # Steps that skip every low point, or a budget that caps the trials, keep the target from earlier.
    lasting, probe = making(teeth.lasting(fewest)), axis.easiest
    while (probe := lasting + axis.harder if lasting else probe) != axis.beyond:
        if not teeth.reaches(trials := axis[probe].trials(BINOMIAL)):
            break
        lasting = making(trials)
    return making(fewest), first, lasting


def _binomial_delta(axis: Axis) -> tuple[int | None, int | None, int | None]:
    target, trials = axis.setting.power, axis.setting.trials(BINOMIAL)
    coin = axis.hardest(lambda setting: setting.exact_power(KIM_BARBER) >= target)
    first = lasting = None
    for index in range(coin, axis.easiest + 1) if coin else ():
        setting = axis[index]
        allowed = threshold(trials, *setting.exactly)[0]
        if binomial_cdf(allowed, trials, setting.instability) < target:
            lasting = None
            continue
        first, lasting = first or index, lasting or index
        if binomial_cdf(allowed - 1, trials, setting.instability) >= target:
            break
    return coin, first, lasting
