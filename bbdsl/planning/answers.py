"""What the ceiling and each standard test make of a plan's unknown."""

from __future__ import annotations

from attrs import frozen

from bbdsl.planning.sawtooth import Sawtooth
from bbdsl.planning.scenario import BETTING, BINOMIAL, CEILING, KIM_BARBER, Scenario, value_of
from bbdsl.planning.solver import CaseScale
from bbdsl.stats.design import USUAL_POWER
from bbdsl.stats.evidence.binomial import binomial_cdf, threshold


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


def powers(scenario: Scenario) -> dict[str, Answer]:
    worst, best = scenario.betting_range()
    usual = max(worst, USUAL_POWER) if scenario.betting_usually_wins() else worst
    answers = {
        CEILING: Answer(scenario.ceiling().ceiling),
        BETTING: Answer(usual, best=best, worst=worst, estimate=True, trials=scenario.trials(BETTING)),
    }
    for script in (KIM_BARBER, BINOMIAL):
        answers[script] = Answer(scenario.exact_power(script), trials=scenario.trials(script))
    return answers


def solve(scenario: Scenario, name: str) -> dict[str, Answer]:
    scale = scenario.scale(name)
    if scale is None:
        return {
            test: Answer(None, estimate=test == BETTING) for test in (CEILING, BETTING, KIM_BARBER, BINOMIAL)
        }

    def value(number: int | None) -> float | None:
        return None if number is None else value_of(name, number)

    def trials(script: str, number: int | None) -> int | None:
        return None if number is None else scale.case(number).trials(script)

    with_coin, first, lasting = _binomial(scenario, name, scale)
    best = scale.hardest(Scenario.steady_betting_wins)
    worst = None if best is None else _worst_betting(scale, scale.easier_of(best, with_coin or best), name)
    usual = scale.hardest(Scenario.betting_usually_wins) if _has_usual(scenario, name) else None
    # Usual algorithms never need more than the worst case.
    if usual is None or (worst is not None and scale.easier_of(usual, worst) == usual):
        usual = worst
    return {
        CEILING: Answer(value(scale.beyond - scale.harder)),
        BETTING: Answer(
            value(usual), best=value(best), worst=value(worst), estimate=True, trials=trials(BETTING, usual)
        ),
        KIM_BARBER: Answer(value(with_coin), trials=trials(KIM_BARBER, with_coin)),
        BINOMIAL: Answer(value(first), lasting=value(lasting), trials=trials(BINOMIAL, first)),
    }


def recommend(scenario: Scenario, name: str) -> tuple[float, str] | None:
    """A value that gives the target power, and the script that has it. Nothing is simulated."""
    scale = scenario.scale(name)
    if scale is None:
        return None
    if _has_usual(scenario, name):
        script, number = BETTING, scale.hardest(Scenario.betting_usually_wins)
    else:
        script, (_, number, _) = BINOMIAL, _binomial(scenario, name, scale)
    return None if number is None else (value_of(name, number), script)


def _has_usual(scenario: Scenario, name: str) -> bool:
    return name != "budget" and scenario.is_usual and scenario.power <= USUAL_POWER


def _worst_betting(scale: CaseScale[Scenario], start: int, name: str) -> int | None:
    """It lies a little to the easy side of `start`, which is the best case or Kim and Barber's answer."""
    # Values within a few percent are not worth a simulation each. The numbers of δ are far denser.
    rest, within = scale.starting_at(start), 0.002 if name == "delta" else 0.02
    return rest.hardest(lambda case: case.betting_range(rough=True)[0] >= case.power, within)


def _binomial(
    scenario: Scenario, name: str, scale: CaseScale[Scenario]
) -> tuple[int | None, int | None, int | None]:
    """With the coin; without it, first; and without it, for good."""
    if name == "delta":
        return _binomial_delta(scenario, scale)
    teeth = Sawtooth(*scenario.exactly, scenario.instability, scenario.power)
    fewest = teeth.with_coin()
    if fewest is None:
        return None, None, None

    def making(trials: int) -> int | None:
        return scale.hardest(lambda case: case.trials(BINOMIAL) >= trials)

    # One step can add several trials, and land past the part of a tooth that reaches the target.
    first = making(teeth.first(fewest))
    while first and not teeth.reaches(trials := scale.case(first).trials(BINOMIAL)):
        first = making(teeth.first(trials))
    # Steps that skip every low point, or a budget that caps the trials, keep the target from earlier.
    lasting = making(teeth.lasting(fewest))
    while (harder := lasting + scale.harder if lasting else scale.easiest) != scale.beyond:
        if not teeth.reaches(trials := scale.case(harder).trials(BINOMIAL)):
            break
        lasting = making(trials)
    return making(fewest), first, lasting


def _binomial_delta(
    scenario: Scenario, scale: CaseScale[Scenario]
) -> tuple[int | None, int | None, int | None]:
    target, trials = scenario.power, scenario.trials(BINOMIAL)
    with_coin = scale.hardest(lambda case: case.exact_power(KIM_BARBER) >= target)
    first = lasting = None
    for number in range(with_coin, scale.easiest + 1) if with_coin else ():
        case = scale.case(number)
        allowed = threshold(trials, *case.exactly)[0]
        if binomial_cdf(allowed, trials, case.instability) < target:
            lasting = None
            continue
        first, lasting = first or number, lasting or number
        if binomial_cdf(allowed - 1, trials, case.instability) >= target:
            break
    return with_coin, first, lasting
