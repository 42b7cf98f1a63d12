"""Matches a pattern against instructions."""

from __future__ import annotations

from lanewise.ir.instructions import Instr
from lanewise.ir.types import FloatType, IntType
from lanewise.ir.values import ConstAggregate, ConstFloat, ConstInt, Poison, Value
from lanewise.transforms.combine.terms import Application, Literal, Term, literal_value

_NUMBERS = (ConstInt, ConstFloat)


def match(pattern: Application, root: Instr) -> dict[str, Value] | None:
    """The value of each name in the pattern, and `root` under the name `result`."""
    bindings: dict[str, Value] = {"result": root}
    return bindings if _matches(pattern, root, bindings, root.type.lanes) else None


def _matches(term: Term, value: Value, bindings: dict[str, Value], lanes: int) -> bool:
    if isinstance(term, Application):
        if not isinstance(value, Instr) or value.op is not term.op or term.flags & ~value.flags:
            return False
        if (term.predicate and value.attr != term.predicate) or (term.single_use and not moves_freely(value)):
            return False
        if term.label and bindings.setdefault(term.label, value) is not value:
            return False
        for argument, operand in zip(term.arguments, value.operands, strict=True):
            if not _matches(argument, operand, bindings, lanes):
                return False
        return True
    if isinstance(term, Literal):
        if term.name == "poison":
            return isinstance(value, Poison)
        return isinstance(value, _NUMBERS) and value is literal_value(term.name, value.type)
    if term.name in bindings:
        return bindings[term.name] is value
    if term.name != "_":
        bindings[term.name] = value
    if term.name.isupper() and not _is_number(value):
        return False
    if term.name == "_" or term.annotation == "any":
        return True
    # Rules are proved for one lane of numbers: not for pointers, nor for a scalar condition over vectors.
    type = value.type
    if type.lanes != lanes or not isinstance(type.scalar, (IntType, FloatType)):
        return False
    return term.annotation != "i1" or type.bits == 1


def moves_freely(instr: Instr) -> bool:
    """Whether it has one user, in its own block. Redoing its work there then costs nothing, and enters no loop."""
    return len(instr.users) == 1 and next(iter(instr.users)).block is instr.block


def _is_number(value: Value) -> bool:
    if isinstance(value, ConstAggregate):
        return all(isinstance(element, _NUMBERS) for element in value.elements)
    return isinstance(value, _NUMBERS)
