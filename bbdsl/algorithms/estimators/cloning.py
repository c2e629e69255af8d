"""Makes an unfitted copy of an estimator, with every setting that the user gave it."""

from __future__ import annotations

import copy
import gc
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import PurePath
from types import BuiltinMethodType, FunctionType, MethodType
from typing import Any
from uuid import UUID

from bbdsl.algorithms.copying.anatomy import CACHE, chooses_its_state
from bbdsl.algorithms.copying.identity import Survey, fingerprint
from bbdsl.algorithms.copying.snapshot import Snapshot
from bbdsl.algorithms.estimators import links
from bbdsl.algorithms.estimators.parts import (
    BOOSTERS,
    GENERATORS,
    assign,
    attributes,
    estimators_in,
    holds_a_fit,
    holds_own_function,
    is_estimator,
    is_frozen,
    is_known,
    is_seed_name,
    libraries,
    lists_parameters,
)
from bbdsl.algorithms.estimators.slots import Parts
from bbdsl.algorithms.estimators.table_words import TableWords
from bbdsl.algorithms.installed import KNOWN, package_of
from bbdsl.algorithms.kinds import parameters
from bbdsl.errors import AlgorithmError
from bbdsl.foreign import Estimator

# Of functions that wrap one another.
_DEPTH = 4


def unfitted(estimator: Estimator, params: Mapping[str, object], is_spare: bool = False) -> Estimator:
    """A copy with these parameters. A spare estimator, which is one fit's own already, needs no copying.

    The copy may hold the original's generators, so only a snapshot of it may be fitted.
    """
    # `set_params` writes into an estimator that is itself among the parameters.
    params = {name: copied(value) if estimators_in(value) else value for name, value in params.items()}
    if is_cloned(estimator):
        estimator = _remade(estimator)
    elif not is_spare:
        estimator = copied(estimator)
    if not lists_parameters(estimator):
        return _with_what_they_decide(estimator, params) if params else estimator
    if not params:
        return estimator
    # A constructor may derive something from its parameters.
    _set_where_no_clone_will(estimator, params)
    return _remade(_with_parameters(estimator, params))


def _set_where_no_clone_will(estimator: Estimator, params: Mapping[str, object]) -> None:
    """scikit-learn cannot clone a part whose constructor changes an argument, as `list(columns)` does."""
    parts, by_path = {"": estimator, **estimator.get_params()}, defaultdict[str, dict[str, object]](dict)
    for name, value in params.items():
        path, _, own_name = name.rpartition("__")
        by_path[path][own_name] = value
    for path, own in by_path.items():
        part = parts.get(path)
        if is_estimator(part) and not is_frozen(part) and clone_of(part) is part:
            vars(part).update(vars(_with_what_they_decide(part, own)))


def is_cloned(estimator: Estimator) -> bool:
    """A clone with the user's own code may lack settings or links, so it is made only to be rid of a fit."""
    if not lists_parameters(estimator):
        return False
    parts = estimators_in(estimator)
    return any(map(holds_a_fit, parts)) or (all(map(is_plain, parts)) and not holds_own_function(estimator))


def parts_copied_whole(estimator: Estimator) -> list[Estimator]:
    """Those at any depth that list no parameters, so that a clone takes them with all they have learned."""
    parts = estimator.get_params().values() if lists_parameters(estimator) else ()
    return [part for part in parts if is_estimator(part) and not lists_parameters(part)]


def is_plain(part: Estimator) -> bool:
    """Whether it is a known library's, with no method set on the object itself."""
    kind, own = type(part), getattr(part, "__dict__", {})
    methods = (name for name, value in own.items() if callable(value) and callable(getattr(kind, name, None)))
    return package_of(kind.__module__) in KNOWN and not any(methods)


def copied(value: object) -> Any:
    """By deepcopy, where that is faithful.

    It fails on a lock, a module or an open file, and loses what a `__getstate__` leaves out. It also keeps
    each function, so a closure over `self` would go on reading the original.
    """
    # By the ids of their originals.
    copies: dict[int, object] = {}

    def leads_back(part: Estimator, depth: int = _DEPTH) -> bool:
        return any(id(held) in copies or (depth and leads_back(held, depth - 1)) for held in _bound_in(part))

    with suppress(Exception):
        twin = copy.deepcopy(value, copies)
        made = list(copies.values())
        if not any(map(_may_have_lost_state, made)) and not any(map(leads_back, gc.get_referents(*made))):
            return twin
    return (
        Snapshot(value, of_a_model=True, substitute=lambda code: None if leads_back(code) else code)
        .load()
        .value
    )


def _may_have_lost_state(twin: object) -> bool:
    return chooses_its_state(twin) or ("catboost" in libraries(twin) and not is_plain(twin))


def _bound_in(value: object) -> list[object]:
    """What a function or a method carries with it."""
    if isinstance(value, FunctionType):
        return gc.get_referents(*value.__closure__ or (), value.__defaults__, value.__kwdefaults__)
    if isinstance(value, MethodType | BuiltinMethodType):
        return [value.__self__]
    return [value.__wrapped__] if isinstance(value, CACHE) else []


def _remade(estimator: Estimator) -> Estimator:
    cloned = clone_of(estimator)
    links.share_steps(estimator, cloned)
    for original, twin in _own_parts(estimator, cloned):
        _refuse_lost_arguments(original, twin)
    # `clone` keeps a frozen part by reference, and we must not touch the caller's.
    originals = {id(part) for part in estimators_in(estimator)}
    cloned = copied(cloned) if any(id(part) in originals for part in estimators_in(cloned)) else cloned
    links.share_parameters(estimator, cloned)
    links.share_owners_of_methods(estimator, cloned)
    if holds_a_fit(estimator):
        _refuse_reading_back(cloned, originals)
    links.refuse_stale_copies(estimator, cloned)
    return cloned


def _refuse_reading_back(cloned: Estimator, originals: set[int]) -> None:
    """A function among the steps may read another step, and would go on reading the user's fitted one."""
    for part in Snapshot(cloned, of_a_model=True).instances:
        if id(part) in originals and holds_a_fit(part):
            raise AlgorithmError(
                f"This {type(cloned).__name__} must be made anew, but its code refers to your fitted "
                f"{type(part).__name__}, which would not be refitted. Give a function that makes it unfitted."
            )


def _with_parameters(estimator: Estimator, params: Mapping[str, object]) -> Estimator:
    if params and hasattr(estimator, "set_params"):
        estimator.set_params(**params)
        return estimator
    for name, value in params.items():
        if not hasattr(estimator, name):
            raise AlgorithmError(f"{type(estimator).__name__} has no parameter {name!r}.")
        if name not in parameters(type(estimator)):
            raise AlgorithmError(
                f"The constructor of {type(estimator).__name__} names no parameter {name!r}, and may have "
                "used that attribute already. Give a function that takes it and makes the estimator."
            )
        assign(estimator, name, value)
    return estimator


def constructor_arguments(estimator: Estimator) -> dict[str, object]:
    """Those that it keeps under their own names."""
    state = attributes(estimator)
    return {name: state[name] for name in parameters(type(estimator)) if name in state}


def _with_what_they_decide(estimator: Estimator, params: Mapping[str, object]) -> Estimator:
    """For an object that cannot be cloned, whose constructor may derive something from these parameters."""
    kind, given = type(estimator), constructor_arguments(estimator)
    changed = given | {name: value for name, value in params.items() if name in parameters(kind)}
    had, whole = _prints(estimator), fingerprint(estimator)
    estimator = _with_parameters(estimator, params)
    try:
        before, again, after = (kind(**copied(arguments)) for arguments in (given, given, changed))
    except Exception as error:
        if hasattr(estimator, "set_params") or not params.keys() & parameters(kind):
            return estimator
        raise _too_late(kind, "may derive something") from error
    first, second, has = _prints(before), _prints(again), _prints(estimator)
    derived = [name for name, now in _prints(after).items() if now != first.get(name) and name not in params]
    # Something may differ between any two objects, such as the time when each was made.
    stamps = [name for name in derived if first.get(name) != second.get(name) and _is_stamp(after, name)]
    stale = [name for name in derived if name not in stamps and has.get(name) == had.get(name)]
    if stale and fingerprint(before) != whole:
        raise _too_late(kind, f"derives its {stale[0]}")
    return _with_parameters(after, params) if stale else estimator


def _prints(estimator: Estimator) -> dict[str, str]:
    return {name: fingerprint(value) for name, value in attributes(estimator).items()}


def _is_stamp(estimator: Estimator, name: str) -> bool:
    return isinstance(getattr(estimator, name), (int, float, str, datetime, PurePath, UUID, *GENERATORS))


def _too_late(kind: type, doing: str) -> AlgorithmError:
    return AlgorithmError(
        f"The constructor of {kind.__name__} {doing} from these parameters, so they cannot be set "
        "afterwards. Pass them to the constructor, or give the class itself."
    )


def draws_when_made(estimator: Estimator) -> bool | None:
    """Whether its constructor draws something, such as first weights. None if it cannot be called again."""
    kind, given = type(estimator), constructor_arguments(estimator)

    def made(seed: int) -> Estimator:
        arguments = copied(given)
        reseed_settings(arguments, seed, TableWords())
        return kind(**arguments | {name: seed for name in parameters(kind) if is_seed_name(name)})

    if is_plain(estimator):
        return False
    try:
        first, again, other = made(1), made(1), made(2)
    except Exception:
        return None
    if _derived(first) == _derived(again):
        return _derived(first) != _derived(other)
    # No two are alike, which may be for a time stamp.
    return fingerprint(arrays_of(first)) != fingerprint(arrays_of(other))


def reseed_settings(arguments: dict[str, object], seed: int, words: TableWords) -> None:
    """For a constructor that reads its seed from an object or a dict of settings."""
    settings = {name: value for name, value in arguments.items() if not estimators_in(value)}
    for slot in Parts(settings).slots:
        if slot.holder is not settings and is_seed_name(slot.key):
            slot.fill(seed, words)


def _derived(estimator: Estimator) -> str:
    """A fingerprint of the attributes that a fit's own seeds do not reach."""
    given = constructor_arguments(estimator)
    held = [
        part
        for name, part in attributes(estimator).items()
        if not (is_seed_name(name) or _has_a_seed(given.get(name)))
    ]
    return fingerprint(
        [part for part in held if not isinstance(part, GENERATORS) and not estimators_in(part)]
    )


def _has_a_seed(value: object) -> bool:
    return not estimators_in(value) and bool(Parts(value).slots)


def arrays_of(estimator: Estimator) -> list[object]:
    """Those of signed numbers, and lists of numbers. The state of a generator is unsigned."""
    held = attributes(estimator).values()
    lists = [part for part in held if type(part) is list and part and type(part[0]) in (int, float)]
    return [*lists, *(array for array in Survey(list(held)).arrays if array.dtype.kind in "fci")]


def is_drawn_from_its_seed(estimator: Estimator) -> bool:
    """Whether its constructor draws something, and makes this very estimator again from its arguments."""
    if not draws_when_made(estimator):
        return False
    return fingerprint(constructed_anew(estimator)) == fingerprint(estimator)


def constructed_anew(estimator: Estimator) -> Estimator:
    return type(estimator)(**copied(constructor_arguments(estimator)))


def made_anew(estimator: Estimator) -> Estimator:
    """By a clone where it can be, since a booster's subclass keeps no argument under its own name."""
    twin = clone_of(estimator)
    return constructed_anew(estimator) if twin is estimator else twin


def can_be_made_anew(estimator: Estimator) -> bool:
    with suppress(Exception):
        made_anew(estimator)
        return True
    return False


def keeps_its_arguments(estimator: Estimator) -> bool:
    """Whether `made_anew` gives the constructor all that it once got."""
    is_listed = clone_of(estimator) is not estimator
    return is_listed or constructor_arguments(estimator).keys() == parameters(type(estimator)).keys()


def _own_parts(estimator: Estimator, cloned: Estimator) -> Iterator[tuple[Any, Any]]:
    """Each estimator in it whose ways are not known, with its clone."""
    twins = {"": cloned, **cloned.get_params()}
    for path, part in {"": estimator, **estimator.get_params()}.items():
        is_unknown = lists_parameters(part) and package_of(type(part).__module__) not in KNOWN
        if is_unknown and is_estimator(part) and twins.get(path, part) is not part:
            yield part, twins[path]


def clone_of(value: Estimator) -> Estimator:
    """scikit-learn's `clone`, which also takes CatBoost, and constructors that change their arguments."""
    from sklearn.base import clone

    if type(value) in (list, tuple):
        return type(value)(map(clone_of, value))
    if not is_estimator(value) or not lists_parameters(value) or is_frozen(value):
        return value
    if "catboost" in libraries(value):
        given = value.get_params()
        if value.is_fitted() and "cat_features" not in given and value.get_cat_feature_indices():
            # They were given to `fit`.
            given["cat_features"] = tuple(value.get_cat_feature_indices())
        return type(value)(given) if "params" in parameters(type(value)) else type(value)(**given)
    try:
        return clone(value)
    except (TypeError, RuntimeError) as error:
        if is_known(value):
            return type(value)(
                **{name: clone_of(part) for name, part in value.get_params(deep=False).items()}
            )
        # A copy is as good, unless it carries a fit along.
        if holds_a_fit(value):
            raise AlgorithmError(
                f"This {type(value).__name__} holds a fit, and cannot be made anew from its parameters "
                f"({error}). Give it unfitted."
            ) from error
        return value


def _refuse_lost_arguments(original: Estimator, clone: Estimator) -> None:
    """A clone is made from what `get_params` lists, which may not be all that the constructor took."""
    kind, listed = type(original), original.get_params(deep=False)
    accepted = parameters(kind)
    names = [name for name in accepted if name not in listed]
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values())
    if takes_any and not libraries(original) & BOOSTERS:
        names += [name for name in getattr(clone, "__dict__", ()) if name not in listed and name[-1] != "_"]

    def differs(other: object, name: str) -> bool:
        return fingerprint(getattr(other, name, None)) != fingerprint(getattr(clone, name, None))

    # Something may differ between any two clones, such as the time when each was made.
    if lost := [name for name in names if differs(original, name) and not differs(clone_of(clone), name)]:
        raise AlgorithmError(
            f"This {kind.__name__} must be made anew, but get_params does not list its {lost[0]}. Give it "
            "unfitted, with all its parameters already set."
        )
