"""A run's verdict in plain words, with its caveats and the step that could follow it."""

from __future__ import annotations

from collections.abc import Iterator

from bbdsl.algorithms.estimators.parts import is_seed_name
from bbdsl.phrases import counted, number
from bbdsl.prelude import Effect
from bbdsl.results.run import RunResult
from bbdsl.views.document import Banner, Tone
from bbdsl.views.documents import claims
from bbdsl.views.documents.fits import fit_caveats, warning_lines
from bbdsl.views.documents.moves import three_digits


def verdict(result: RunResult) -> str:
    """One line, which can stand alone."""
    _, _, opening = _standing(result)
    sentences = [f"{opening} {_statement(result)}"]
    if result.withheld:
        sentences.append(result.withheld)
    if result.certified and result.table and result.table.reproduces and not result.table.reproduces.matches:
        sentences.append("That model is a refit, and differs from the fitted one that you gave.")
    if result.is_exact:
        sentences.append(
            f"This is exact: each of the {len(result.observations):,} possible changes was tried, the chance "
            f"is {result.exact_instability:.6g}, and no α was spent."
        )
    if result.constant and not result.certified:
        sentences.append("The predictions are constant.")
    if result.claim.scope.draws_rows:
        sentences.append("The claim is about n fresh rows from the population, not about one fitted model.")
    return " ".join(sentences)


def emptiness(result: RunResult) -> dict[str, str]:
    """Each reason why a certificate is true and yet says little, with what to check."""
    if not result.certified:
        return {}
    if result.constant:
        # `fit_caveats` has the rest, since it holds of an estimate too.
        return {"the predictions are constant": ""}
    reasons = {}
    if result.one_sided:
        reasons["all scores lie on one side of the threshold"] = (
            "This shows nothing about points near the threshold. Check that it is on the scores' scale."
        )
    if result.unchanged:
        given = "seed" if result.claim.change.reseeds else "rows"
        reasons["no refit changed any prediction"] = (
            f"No refit changed anything at all. Check that a fit makes use of the {given} that it gets."
        )
    if result.within_epsilon and result.record.score_range:
        low, high = map(three_digits, result.record.score_range)
        reasons["ε spans all the predictions"] = (
            f"All predictions lay between {low} and {high}, so no two were more than ε apart, even at "
            "different points. Check that ε is on their scale."
        )
    return reasons


def _scores_a_known_class(result: RunResult) -> bool:
    """A function or a program may give one probability a point, of either class."""
    shipped, facts = result.record.shipped, result.facts
    has_two_columns = not facts.own_code if shipped is None else shipped.predictions.shape[1:] == (2,)
    return has_two_columns and len(facts.classes) == 2


def for_which_class(result: RunResult) -> str:
    """Empty unless the claim is about the probability of one class, as a threshold's is."""
    is_of_one = not result.claim.measure.has_epsilon and result.facts.output == "probabilities"
    return f" for {result.facts.scored_class}" if is_of_one and _scores_a_known_class(result) else ""


def _statement(result: RunResult) -> str:
    claim, facts = result.claim, result.facts
    what = claims.compared(facts.output, facts.algorithm) + for_which_class(result)
    epsilon = "any one ε" if result.epsilon is None else result.epsilon
    event = claims.event(claim.measure, what, facts.output, epsilon)
    bound = "above" if result.outcome == "unstable" else "at most"
    level = "" if result.is_exact else f", at error level α = {number(claim.alpha)}"
    chance = f"with chance {bound} δ = {number(claim.delta)}"
    return f"{_setting(result)}{claim.change_phrase} {event} {chance}{level}."


def _setting(result: RunResult) -> str:
    claim, facts = result.claim, result.facts
    if claim.scope.draws_rows:
        return ""
    model = "this table's model" if claim.change.reseeds else "this table's model with its seeds held fixed"
    if facts.output == "vector":
        return f"for {model}, "
    points = counted(facts.points, "holdout point")
    where = f"at a random one of {points}" if claim.measure.pointwise else f"among {points}"
    source = "" if facts.set_aside is None else " set aside from the table"
    return f"for {model}, {where}{source}, "


def banner(result: RunResult) -> Banner:
    tone, headline, _ = _standing(result)
    if result.constant and not result.certified:
        headline += ", and the predictions are constant"
    return Banner(tone, headline, verdict(result), list(remarks(result)))


def _standing(result: RunResult) -> tuple[Tone, str, str]:
    """The banner's tone and headline, and the words that lead up to the claim."""
    if result.certified:
        but = next((f", but {reason}" for reason in emptiness(result)), "")
        tone: Tone = "open" if but else "certified"
        return tone, f"Certified for {result.claim.scope.phrase}{but}", f"Certified{but}:"
    if result.outcome == "unstable":
        return "bad", "Not certified: shown to be unstable", "Not certified, and shown to be unstable:"
    if result.withheld:
        opening = "Not certified: the script decided yes, but that does not show this claim:"
        return "bad", "Not certified: the certificate is withheld", opening
    opening = "Not certified, and undecided: the run did not show this claim:"
    if result.analysis.proved:
        return "open", "Not certified: undecided", opening
    if result.decision:
        opening = "Not certified: the script decided yes, but it is not proved, so it cannot show this claim:"
    return "bad", "Not certified: the script is not proved", opening


def remarks(result: RunResult) -> Iterator[str]:
    """What a reader needs beside the verdict to take it rightly."""
    if result.epsilon_found and result.certified:
        allowed = "" if result.is_exact else ", and the error level allows for that"
        yield f"This ε is the smallest that the run can certify{allowed}."
    if result.table and result.table.reproduces and result.table.reproduces.matches:
        yield "The full fit reproduces your fitted model on the holdout."
    yield from _chief_caveats(result)


def caveats(result: RunResult) -> list[str]:
    return [*_chief_caveats(result), *lesser_caveats(result)]


def _chief_caveats(result: RunResult) -> Iterator[str]:
    table = result.table
    if table and table.reproduces and not table.reproduces.matches:
        yield _not_reproduced(result, table.reproduces.largest_difference)
    yield from filter(None, emptiness(result).values())
    if result.certified and result.claim.measure.in_percent and result.claim.epsilon >= 1:
        slip = "" if result.epsilon_found else " For 5%, give ε = 0.05."
        yield f"A relative ε of 1 or more lets a prediction double or vanish, so this says little.{slip}"
    if table:
        yield "This is about a random change, not the worst, and not about other tables or the population."


def _not_reproduced(result: RunResult, difference: float) -> str:
    is_measured = result.output != "labels" and difference < float("inf")
    by = f" by up to {three_digits(difference)}" if is_measured else ""
    if result.facts.set_aside is None:
        cause = "Were its rows, their order, its seeds or the arguments of its `fit` different?"
    else:
        cause = "Give a holdout of your own, so that no rows are set aside, and fix the model's seeds."
    return (
        f"The full fit does not reproduce your fitted model: on the holdout they differ{by}. The verdict "
        f"is about the full fit, `result.model`. {cause}"
    )


def lesser_caveats(result: RunResult) -> Iterator[str]:
    claim = result.claim
    if not result.analysis.proved:
        yield f"The script is {result.analysis.validity}, so its decision is no certificate."
    if result.decision:
        yield from _decision_caveats(result)
    if result.outcome != "undecided" and claim.alpha >= 0.5 and not result.is_exact:
        yield (
            f"This verdict is weak: α = {number(claim.alpha)} is the chance of a false one, not the "
            "confidence. For 95% confidence, use α = 0.05."
        )
    if result.certified and claim.delta > 0.5:
        yield f"This verdict is weak: δ = {number(claim.delta)} lets most predictions move."
    yield from fit_caveats(result.facts, result.record, result.reproducible)
    if result.certified and claim.change.reseeds and not result.facts.seeds_set:
        yield (
            "No seed parameter was found, so only the global generators got new seeds. If the estimator has "
            "a seed, call it `seed` or `random_state`."
        )
    yield from warning_lines(result.warnings)
    if result.facts.set_aside is not None:
        yield (
            f"No holdout was given, so bbdsl set aside {counted(result.facts.points, 'row')}, and no fit "
            "trained on them. To test the model of all your rows, give a holdout."
        )
    if result.outcome == "undecided":
        yield "Not certified does not mean unstable. Trying seeds until one passes voids the error level."
    elif claim.scope.draws_rows:
        yield (
            "This assumes i.i.d. rows, and holds for this n only. Shuffling does not make time series or "
            "grouped rows i.i.d."
        )


def _decision_caveats(result: RunResult) -> Iterator[str]:
    program = result.program
    if any(state.rests_on_coin for state in result.record.evidence.values()):
        yield "A coin flip decided this: the same results could as well have gone uncertified."
    elif Effect.TOSSES_COIN in program.decision.usage.effects:
        yield "The script's decision tosses a coin, so a coin flip may have decided this."
    if any(declared.kind.searches for declared in program.evidence):
        yield "This assumes that x and y take only the values that the script lists."


def next_steps(result: RunResult) -> list[str]:
    if not result.analysis.proved:
        return ["`bbdsl check` says what keeps the script from being proved."]
    steps = [] if result.certified or result.withheld else list(_remedies(result))
    return [*steps, claims.TO_THE_TABLE] if result.claim.scope.draws_rows else steps


def _remedies(result: RunResult) -> Iterator[str]:
    claim = result.claim
    if result.record.failed_count:
        yield "Mend the failed rounds first: each counts as a move, however stable the other fits are."
    unset = [
        name for name, value in result.facts.parameters.items() if is_seed_name(name) and value == "None"
    ]
    if unset and result.own_code and not (claim.scope.draws_rows or claim.change.reseeds):
        yield f"Set {unset[0]}, if your code draws afresh while it is None. That noise counts as moves."
    if not result.uses_epsilon:
        yield "Claim less: a larger δ allows more moves."
    elif not result.epsilon_found:
        yield "Claim a larger ε. Without one, `certify` finds the smallest that holds."
    elif result.epsilon is None and not claim.measure.is_difference and not result.record.failed_count:
        yield "Where the full fit predicts 0, any move is beyond every relative ε. Claim an absolute one."
    yield "`diagnose` says why predictions move: a few influential rows, the seeds, or the rows' order."
    yield "`compare` tests other models or parameters under one α, so that you can pick the best."
    if claim.change.drops == "rows" and result.output != "vector":
        yield f"{claims.STABILIZE} can make it stable by construction."
