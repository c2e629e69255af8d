"""Rounds and predictions in the exact analysis: each carries its pair's coin to the comparison.

Whatever is not followed here becomes hidden, so a comparison never sees half of a pair.
"""

from __future__ import annotations

from typing import Any

from bbdsl.checker import program as ir
from bbdsl.proof.exact.operations import as_real, is_number
from bbdsl.proof.exact.states import DATA, SEED, Fitted, Moves, Outputs

# What a true comparison says of the pair, with the distance or the moves on its left.
MOVED_IF = {">": True, ">=": True, "!=": True, "<": False, "<=": False, "==": False}
MIRRORED = {"<": ">", ">": "<", "<=": ">=", ">=": "<="}


def of_fits(node: ir.Call, arguments: list[Any], is_pair_site: bool, single: bool) -> Any:
    """`is_pair_site`: the flow analysis found a clean pair at this call. `single`: each has one point."""
    name, first, kinds = node.builtin.name, arguments[0], [type(argument) for argument in arguments]
    if name == "unstable":
        if not is_pair_site or kinds != [Fitted, Fitted]:
            return DATA
        moved = first.moved | arguments[1].moved
        return as_real(moved) if single else Moves(moved)
    if name == "distances":
        return Outputs(first.moved | arguments[1].moved) if kinds == [Fitted, Fitted] else DATA
    if name in MOVED_IF:
        return _compared(node, arguments, is_pair_site, single)
    if kinds[0] is Fitted:
        fields = {".data": first.data, ".eval": first.points, ".model": first, ".seed": SEED}
        return Outputs(first.moved) if name in (".predictions", "predict") else fields.get(name, DATA)
    if kinds == [Moves]:
        return first.moved if name == "any" else first if name in ("sum", "mean") else DATA
    if name == "-" and kinds == [Outputs, Outputs]:
        return Outputs(first.moved | arguments[1].moved)
    is_passed_on = (name in ("abs", "max", "min") and len(kinds) == 1) or name in ("[]", "[:]")
    return first if kinds[0] is Outputs and is_passed_on else DATA


def _compared(node: ir.Call, arguments: list[Any], is_pair_site: bool, single: bool) -> Any:
    (subject, other), name = arguments, node.builtin.name
    if is_number(subject):
        subject, other, name = other, subject, MIRRORED.get(name, name)
    if type(subject) is Moves:
        is_zero_test = name not in (">=", "<") and type(other) in (int, float) and other == 0
        return subject.moved == MOVED_IF[name] if is_zero_test and not node.elementwise else DATA
    if not is_pair_site or type(subject) is not Outputs:
        return DATA
    if type(other) is Outputs and name in ("==", "!="):
        moved = subject.moved | other.moved
    elif is_number(other) and name != "==":
        moved = subject.moved
    else:
        return DATA
    if not node.elementwise:
        return moved == MOVED_IF[name]
    if single:
        return [moved == MOVED_IF[name]]
    return Moves(moved) if MOVED_IF[name] else DATA
