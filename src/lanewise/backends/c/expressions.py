"""C's types and expressions.

An integer expression stands for an IR value if their low bits agree. It carries the bounds of its own value, so most
arithmetic needs neither a cast nor a detour through unsigned types to be free of undefined behaviour.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from lanewise.ir.types import DOUBLE, FLOAT, FloatType, Type, integer
from lanewise.numeric.bits import limits

# How tightly an expression holds together. Bitwise operators share a level, since compilers want them in parentheses.
CHOICE, LOGIC, COMPARISON, BITS, SUM, PRODUCT, UNARY, ATOM = range(8)

Bounds = tuple[int, int]


class CType(NamedTuple):
    name: str
    type: Type
    signed: bool

    @property
    def bits(self) -> int:
        return self.type.bits

    @property
    def is_float(self) -> bool:
        return isinstance(self.type, FloatType)

    @property
    def bounds(self) -> Bounds:
        return limits(self.bits, self.signed)

    def holds(self, *ranges: Bounds) -> bool:
        return all(self.bounds[0] <= low and high <= self.bounds[1] for low, high in ranges)


def c_type(type: Type, signed: bool = True) -> CType:
    if type is FLOAT or type is DOUBLE:
        return CType(type.text, type, True)
    if type.bits == 1:
        return CType("bool", type, False)
    return CType(f"{'' if signed else 'u'}int{type.bits}_t", type, signed)


def c_integer(bits: int, signed: bool = True) -> CType:
    return c_type(integer(bits), signed)


BOOL, INT32, INT64 = c_integer(1), c_integer(32), c_integer(64)


class Expression(NamedTuple):
    text: str
    level: int
    ctype: CType
    bounds: Bounds  # of an integer
    reads_memory: bool = False
    is_literal: bool = False
    uncast: Expression | None = None  # the integer that this one is a cast of
    opposite: tuple[str, int] | None = None  # the text and level of a condition's negation

    def within(self, level: int) -> str:
        return self.text if self.level >= level else f"({self.text})"


def made_of(text: str, level: int, ctype: CType, *parts: Expression, bounds: Bounds | None = None) -> Expression:
    return Expression(text, level, ctype, bounds or ctype.bounds, any(part.reads_memory for part in parts))


def integer_literal(value: int, ctype: CType | None = None) -> Expression:
    """A small one is an `int` whatever is asked for, unless it must make an operation unsigned or wide."""
    if ctype == BOOL:
        return Expression("true" if value else "false", ATOM, BOOL, (value, value), is_literal=True)
    if ctype is None or ctype.bits < 32:
        ctype = next(each for each in (INT32, INT64, c_integer(64, False)) if each.holds((value, value)))
    is_mask = value > 0xFFFF and (not ctype.signed or value & (value + 1) == 0)
    text = f"0x{value:X}" if is_mask else str(value)
    if ctype.signed and value in ctype.bounds:
        text = f"INT{ctype.bits}_{'MIN' if value < 0 else 'MAX'}"
    elif ctype.bits == 64:
        text = f"{'-' * (value < 0)}{'' if ctype.signed else 'U'}INT64_C({text.lstrip('-')})"
    elif not ctype.signed:
        text += "u"
    return Expression(text, UNARY if text[0] == "-" else ATOM, ctype, (value, value), is_literal=True)


def float_text(value: float, ctype: CType) -> str:
    """The shortest digits that give the value. It needs no header, so the others are quotients."""
    suffix = "f" if ctype.bits == 32 else ""
    if not math.isfinite(value):
        return f"({0.0 if math.isnan(value) else math.copysign(1, value)}{suffix} / 0.0{suffix})"
    return f"{np.float32(value)!s}f" if suffix else repr(value)


def cast(value: Expression, ctype: CType) -> Expression:
    """An integer that doesn't fit wraps, as the compilers of all two's complement machines define."""
    if value.ctype == ctype:
        return value
    if ctype.is_float or value.ctype.is_float:
        return made_of(f"({ctype.name}){value.within(UNARY)}", UNARY, ctype, value)
    if value.is_literal:
        low = ctype.bounds[0]
        return integer_literal((value.bounds[0] - low) % (1 << ctype.bits) + low, ctype)
    if value.uncast and ctype.bits <= value.ctype.bits:
        return cast(value.uncast, ctype)
    bounds = value.bounds if ctype.holds(value.bounds) else None
    return made_of(f"({ctype.name}){value.within(UNARY)}", UNARY, ctype, value, bounds=bounds)._replace(uncast=value)


def read_as(value: Expression, bits: int, signed: bool) -> Expression:
    """An expression whose value is that of the low bits, as a signed or an unsigned number."""
    ctype = c_integer(bits, signed)
    if ctype.holds(value.bounds):
        return value
    if value.uncast and value.ctype.bits >= bits and ctype.holds(value.uncast.bounds):
        return value.uncast
    return cast(value, ctype)


def assigned(value: Expression, ctype: CType) -> Expression:
    """For a variable or a parameter. A conversion is spelled out if it narrows."""
    if ctype.is_float or value.ctype == ctype:
        return value
    if ctype.holds(value.bounds) and value.is_literal:
        return integer_literal(value.bounds[0], BOOL if ctype == BOOL else None)
    return value if ctype.holds(value.ctype.bounds) else cast(value, ctype)


def promoted(*values: Expression) -> CType:
    """The type in which C computes with these integers."""
    types = [INT32 if value.ctype.bits < 32 else value.ctype for value in values]
    widest = max(types, key=lambda ctype: (ctype.bits, not ctype.signed))
    return c_integer(widest.bits, widest.signed)


def operands_in(ctype: CType, left: Expression, right: Expression) -> tuple[Expression, Expression]:
    """With as few casts as make C compute in `ctype`, and mix no signs."""

    def fitted(value: Expression) -> Expression:
        if value.is_literal:
            number = cast(value, ctype).bounds[0]
            return integer_literal(number, None if ctype.signed and INT32.holds((number, number)) else ctype)
        return value if ctype.holds(value.ctype.bounds) else cast(value, ctype)

    left, right = fitted(left), fitted(right)
    if promoted(left, right) == ctype:
        return left, right
    return (left, cast(right, ctype)) if left.is_literal else (cast(left, ctype), right)


def infix(left: Expression, symbol: str, right: Expression, level: int) -> str:
    """An operand of a bitwise or logical operator is in parentheses if it has another."""
    if level in (SUM, PRODUCT):
        return f"{left.within(level)} {symbol} {right.within(level + 1)}"
    least = {BITS: UNARY, COMPARISON: SUM, LOGIC: COMPARISON}[level]
    return f"{left.within(least)} {symbol} {right.within(least)}"


def negated(condition: Expression) -> Expression:
    if condition.is_literal:
        return integer_literal(1 - condition.bounds[0], BOOL)
    text, level = condition.opposite or (f"!{condition.within(UNARY)}", UNARY)
    return made_of(text, level, BOOL, condition)._replace(opposite=(condition.text, condition.level))
