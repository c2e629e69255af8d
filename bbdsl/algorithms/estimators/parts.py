"""Walks through an estimator's parts, and tells what each is: fitted, frozen, a seed or a library's."""

from __future__ import annotations

import copy
import functools
import inspect
import keyword
import random
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from enum import EnumType
from types import MappingProxyType, MemberDescriptorType
from typing import Any, NamedTuple

import numpy as np

from bbdsl.algorithms.installed import KNOWN, is_library, package_of
from bbdsl.algorithms.kinds import parameters
from bbdsl.errors import FitError
from bbdsl.foreign import Estimator

THREADS = {"n_jobs", "nthread", "nthreads", "num_thread", "num_threads", "thread_count"}
GENERATORS = (np.random.RandomState, np.random.Generator, random.Random)
# These hold data or are given a generator by their caller; there is nothing to set inside.
_OPAQUE = {"builtins", "logging", "numpy", "pandas", "polars", "scipy", "threading", "torch"}
SEQUENCES = (list, tuple, range, np.ndarray)
WHOLE = "the whole estimator"
BOOSTERS = {"catboost", "lightgbm", "xgboost"}


def libraries(value: object) -> set[str]:
    return {package_of(cls.__module__) for cls in type(value).__mro__}


def is_known(value: object, method: str = "fit") -> bool:
    """Whether this method is that of a library whose ways bbdsl knows, with no override by the user."""
    definer = next((cls for cls in type(value).__mro__ if method in vars(cls)), None)
    return definer is not None and package_of(definer.__module__) in KNOWN and is_library(definer.__module__)


def is_thread_count(name: str) -> bool:
    return name.rpartition("__")[2] in THREADS


def is_seed_name(name: object) -> bool:
    return isinstance(name, str) and f"_{name.lower()}".endswith(("_seed", "_random_state"))


def is_estimator(value: object) -> bool:
    return not inspect.isclass(value) and not inspect.ismodule(value) and hasattr(type(value), "fit")


def lists_parameters(value: Any) -> bool:
    """Whether it has scikit-learn's `get_params`, and not some other method of that name."""
    try:
        inspect.signature(type(value).get_params).bind(value, deep=False)
    except (AttributeError, TypeError, ValueError):
        return False
    return True


def is_frozen(value: object) -> bool:
    """Whether `clone` keeps it as it is, as it does a FrozenEstimator."""
    frozen_module = sys.modules.get("sklearn.frozen")
    return frozen_module is not None and isinstance(value, frozen_module.FrozenEstimator)


def attributes(value: object) -> dict[str, object]:
    """With those that the user's class keeps in slots."""
    state = dict(getattr(value, "__dict__", {}))
    for cls in type(value).__mro__:
        if (slots := slots_of(cls)) and not is_library(cls.__module__):
            state |= {name: getattr(value, name) for name in slots if hasattr(value, name)}
    return state


def slots_of(cls: type) -> list[str]:
    """Those that this very class declares."""
    members = vars(cls).items() if vars(cls).get("__slots__") else ()
    return [name for name, member in members if isinstance(member, MemberDescriptorType)]


def looks_fitted(value: Any) -> bool:
    if "catboost" in libraries(value):
        return bool(value.is_fitted())
    if libraries(value) & BOOSTERS:
        return bool(value.__sklearn_is_fitted__())
    state = attributes(value)
    learned = {name for name in state if name.endswith("_") and not name.startswith("_")}
    # A parameter such as `lambda_` ends so only because Python has taken its name.
    learned -= {name for name in learned if keyword.iskeyword(name[:-1]) and name in parameters(type(value))}
    # A constructor may keep its clone of a library's estimator under such a name.
    learned -= {name for name in learned if is_known(state[name]) and not holds_a_fit(state[name])}
    return not all(is_blank(state[name]) for name in learned)


def has_learned(value: Any) -> bool:
    """For an object that cannot be cloned: whether it holds what a newly made one does not."""
    return bool(filled_attributes(value))


def filled_attributes(value: Any) -> dict[str, object]:
    """Those that a fit or the user has filled, and that are blank in a new one."""
    state, accepted = attributes(value), parameters(type(value))
    given = {name: state[name] for name in accepted if name in state}
    try:
        if lists_parameters(value):
            # A subclass of a booster takes most of its parameters as keywords.
            given |= value.get_params(deep=False)
        new = attributes(type(value)(**copy.deepcopy(given)))
    except Exception:
        return {}
    return {name: part for name, part in state.items() if is_blank(new.get(name)) and not is_blank(part)}


def is_patched(estimator: Estimator) -> bool:
    """Whether a method of a library's estimator has been replaced by other code."""
    methods = (
        getattr(type(estimator), name, None) for name in ("fit", "predict", "predict_proba", "transform")
    )
    homes = (method.__globals__.get("__name__") for method in methods if inspect.isfunction(method))
    return any(package_of(home) not in KNOWN for home in homes)


def is_blank(value: object) -> bool:
    if isinstance(value, np.ndarray):
        return not value.size
    return value is None or (isinstance(value, int | float | str | list | dict | set | tuple) and not value)


def holds_a_fit(estimator: Estimator) -> bool:
    if is_frozen(estimator) or looks_fitted(estimator):
        return True
    # In the user's own class, `steps` may as well be a count.
    steps = getattr(estimator, "steps", None)
    return _are_steps(steps) and any(holds_a_fit(step[1]) for step in steps or () if _is_step(step))


def own_parts(estimator: Estimator) -> list[Estimator]:
    """Those whose `fit` is no known library's and that are not frozen, each before its own parts."""
    return [part for part in unfrozen_parts(estimator) if not is_known(part)]


def unfrozen_parts(estimator: Estimator) -> list[Estimator]:
    parts = estimators_in(estimator)
    kept = {id(inner) for part in parts if is_frozen(part) for inner in estimators_in(part)}
    return [part for part in parts if id(part) not in kept]


def estimators_in(value: object) -> list[Estimator]:
    return list(filter(is_estimator, _all_in(value)))


def holds_own_function(value: object) -> bool:
    """Or a method. Either may refer to another part, and would go on doing so in a clone."""
    parts = _all_in(value)
    functions = filter(inspect.isfunction, parts)
    return any(map(inspect.ismethod, parts)) or not all(is_library(each.__module__) for each in functions)


def _all_in(value: object) -> list[object]:
    pending, seen = [value], {}
    while pending:
        if id(part := pending.pop()) not in seen:
            seen[id(part)] = part
            pending += [child for _, _, child in children_of(part)]
    return list(seen.values())


class Place(NamedTuple):
    holder: Any
    key: Any
    value: object


def places_in(value: object) -> list[Place]:
    return [Place(holder, key, child) for holder in _all_in(value) for key, _, child in children_of(holder)]


def paired_places(original: object, twin: object) -> Iterator[tuple[Any, Any, Any, Any]]:
    """Each place in a copy: its holder and key, what the original has there, and what the copy has."""
    pending, seen = [(original, twin)], {}
    while pending:
        original, twin = pending.pop()
        if twin is not original and id(twin) not in seen:
            seen[id(twin)] = twin
            held = {key: child for key, _, child in children_of(original)}
            for key, _, child in children_of(twin):
                if key in held:
                    yield twin, key, held[key], child
                    pending.append((held[key], child))


def assign(holder: Any, key: Any, value: Any) -> None:
    if isinstance(holder, MappingProxyType):
        raise FitError(f"The setting {key!r} cannot be replaced in a read-only mapping. Use a dict.")
    if is_dict(holder) or isinstance(holder, list):
        holder[key] = value
    elif inspect.isclass(holder):
        setattr(holder, key, value)
    elif _keeps_own_parameters(holder) and lists_parameters(holder) and key in holder.get_params(deep=False):
        holder.set_params(**{key: value})
    elif getattr(getattr(type(holder), key, None), "fset", True) is not None:  # Else a read-only property.
        object.__setattr__(holder, key, value)


def is_dict(value: object) -> bool:
    """Other mappings of settings keep a dict in an attribute. Hydra's wrap each value in a node."""
    is_hydras = isinstance(value, Mapping) and "omegaconf" in libraries(value)
    return isinstance(value, dict | MappingProxyType) or is_hydras


def _keeps_own_parameters(holder: object) -> bool:
    """scikit-learn's `set_params` only sets the attribute, slowly. A booster's does more."""
    return not getattr(getattr(type(holder), "set_params", None), "__module__", "sklearn.").startswith(
        "sklearn."
    )


def holds_seed(holder: object, key: object, value: object) -> bool:
    if isinstance(holder, tuple):
        return False
    if isinstance(value, (*GENERATORS, np.random.SeedSequence)):
        return not isinstance(value, random.SystemRandom)
    if seed_fields(value):
        return True
    if is_list_of_seeds(key, value):
        return True
    if key == "rng":
        # SciPy's name for a seed. Where it is None, it may as well stand for a generator to come.
        return type(value) is int
    if not is_seed_name(key) or (
        callable(getattr(holder, "split", None)) and getattr(holder, "shuffle", True) is False
    ):
        return False
    if isinstance(value, str):
        # As it comes from the environment. The boosters take it so.
        return value.strip().isdecimal()
    return all(x is None or _is_whole(x) for x in (value if isinstance(value, SEQUENCES) else [value]))


def is_list_of_seeds(name: object, value: object) -> bool:
    """A count, such as `n_seeds`, is none."""
    is_plural = isinstance(name, str) and name.endswith("s") and is_seed_name(name[:-1])
    return is_plural and isinstance(value, SEQUENCES) and len(value) > 0 and all(map(_is_whole, value))


def _is_whole(value: object) -> bool:
    return isinstance(value, int | np.integer) and not isinstance(value, bool)


def seed_fields(value: object) -> list[str]:
    """Those of a named tuple, which can only be replaced as a whole."""
    fields = getattr(value, "_fields", ()) if isinstance(value, tuple) else ()
    return [name for name in fields if is_seed_name(name) and type(getattr(value, name)) is int]


def children_of(value: Any) -> list[tuple[Any, str, Any]]:
    """Each child's key in its holder, its step in a parameter path, and the child."""
    if isinstance(value, dict):
        return [(key, str(key), child) for key, child in value.items()]
    if is_dict(value):
        return [(key, str(key), value[key]) for key in value if _can_be_read(value, key)]
    if isinstance(value, list | tuple):
        if _is_step(value):
            return [(1, value[0], value[1])]
        return [(i, "" if _is_step(child) else str(i), child) for i, child in enumerate(value)]
    if isinstance(value, np.ndarray) and value.ndim == 1 and value.size and is_estimator(value[0]):
        return [(i, str(i), child) for i, child in enumerate(value)]
    if isinstance(value, functools.partial):
        return [("keywords", "", value.keywords), ("func", "", value.func), ("args", "", value.args)]
    if inspect.ismethod(value):
        return [("__self__", "", value.__self__)]
    if inspect.isclass(value):
        # A class may serve as a list of settings.
        return [(name, name, seed) for name, seed in _class_seeds(value).items()]
    if package_of(type(value).__module__) in _OPAQUE:
        return []
    # These libraries' estimators derive everything else from their parameters when they are fitted.
    by_parameters = libraries(value) & BOOSTERS or type(value).__module__.startswith("sklearn.")
    state = {} if by_parameters and lists_parameters(value) else _class_seeds(value) | attributes(value)
    if lists_parameters(value):
        # It may hand out copies, in which a new seed would be lost.
        state = value.get_params(deep=False) | state
    # As in `set_params`, a named step stands directly under its pipeline.
    return [(key, "" if _are_steps(child) else key, child) for key, child in state.items()]


def _can_be_read(settings: Mapping[object, object], key: object) -> bool:
    """One of Hydra's values may still be missing, or refer to one that is."""
    with suppress(Exception):
        settings[key]
        return True
    return False


def _class_seeds(value: object) -> dict[str, object]:
    """The seeds written in the body of the user's class, which an attribute of the object can override."""
    if not hasattr(value, "__dict__") or isinstance(value, EnumType):
        return {}
    kind = value if inspect.isclass(value) else type(value)
    classes = [cls for cls in reversed(kind.__mro__) if not is_library(cls.__module__)]
    named = {name: held for cls in classes for name, held in vars(cls).items() if is_seed_name(name)}
    return {name: held for name, held in named.items() if holds_seed(value, name, held)}


def _is_step(value: object) -> bool:
    if not isinstance(value, list | tuple) or len(value) < 2:
        return False
    return isinstance(value[0], str) and is_estimator(value[1])


def _are_steps(value: object) -> bool:
    return isinstance(value, list | tuple) and any(map(_is_step, value))
