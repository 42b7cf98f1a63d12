"""Python's own arithmetic, on its ints and floats. An int result is exact, or an OverflowError."""

from __future__ import annotations

import math
import operator

from lanewise.frontend import floats, integers
from lanewise.frontend.emitter import Emitter, truth_constant
from lanewise.frontend.integers import ONE, ZERO, compared, is_equal
from lanewise.frontend.scalars import EXACT_IN_DOUBLE, Scalar, constant, convert, number
from lanewise.ir import ops
from lanewise.ir import values as ir
from lanewise.ir.flags import NSW, NUW
from lanewise.ir.instructions import Site
from lanewise.ir.ops import Op
from lanewise.ir.predicates import swapped
from lanewise.ir.types import I64
from lanewise.library import routines
from lanewise.numeric.bits import is_power_of_two
from lanewise.numeric.kinds import BOOL, FLOAT, INT, UINT64

BITWISE = {"&": ops.AND, "|": ops.OR, "^": ops.XOR}
RING = {"+": ops.ADD, "-": ops.SUB, "*": ops.MUL}
_CHECKED = {"+": ops.ADD_CHECKED, "-": ops.SUB_CHECKED, "*": ops.MUL_CHECKED}
_FLOAT_OPS = {"+": ops.FADD, "-": ops.FSUB, "*": ops.FMUL, "/": ops.FDIV}
_TOO_LARGE = "doesn't fit in the 64 bits that a kernel holds a Python int in"


def binary(e: Emitter, symbol: str, a: Scalar, b: Scalar) -> Scalar | None:
    """None if Python has no such operation."""
    if a.kind is BOOL and b.kind is BOOL and symbol in BITWISE:
        return integers.bitwise(e, BITWISE[symbol], a, b)
    if a.kind is FLOAT or b.kind is FLOAT or (symbol == "**" and b.high < 0):
        return _float_binary(e, symbol, convert(e, a, FLOAT), convert(e, b, FLOAT))
    a, b = (convert(e, x, INT) if x.kind is BOOL else x for x in (a, b))
    if symbol in RING:
        return _ring(e, symbol, a, b)
    if symbol in BITWISE:
        return _bitwise(e, BITWISE[symbol], a, b)
    if symbol in ("//", "%"):
        return _floor_division(e, symbol, a, b)
    if symbol in ("<<", ">>"):
        count = shift_count(e, b)
        return _shifted_left(e, a, count) if symbol == "<<" else integers.shifted_right(e, _held(e, a), count)
    if symbol == "/":
        return _true_division(e, a, b)
    return _power(e, a, b) if symbol == "**" else None


def unary(e: Emitter, symbol: str, x: Scalar) -> Scalar | None:
    if x.kind is FLOAT:
        if symbol == "~":
            return None
        return x if symbol == "+" else floats.applied(e, ops.FNEG if symbol == "-" else ops.FABS, x)
    if x.kind is BOOL:
        x = convert(e, x, INT)
    if symbol == "+" or (symbol == "abs" and x.low >= 0):
        return x
    x = convert(e, x, INT)
    if symbol == "~":
        return Scalar(INT, e.invert(x.ir), ~x.high, ~x.low)
    if symbol == "-":
        return _ring(e, "-", ZERO, x)
    return Scalar(INT, e.apply(ops.ABS, x.ir, ir.FALSE), 0, max(-x.low, x.high))


def compared_exactly(e: Emitter, relation: str, a: Scalar, b: Scalar) -> ir.Value:
    """Compare an int with a float. Python doesn't round the int first, as NumPy does."""
    if a.kind is FLOAT:
        return compared_exactly(e, swapped(relation), b, a)
    if b.constant is not None and math.isfinite(b.constant) and b.constant == int(b.constant):
        return compared(e, relation, a, constant(int(b.constant)))
    holds = integers.RELATIONS[relation]
    nearest = constant(min(max(a.low, -(2**1023)), 2**1023)) if a.constant is not None else a
    rounded = convert(e, nearest, FLOAT)
    answer = floats.compared(e, relation, rounded, b)
    if a.within(-EXACT_IN_DOUBLE, EXACT_IN_DOUBLE) or b.constant is not None:
        return answer
    # Rounding keeps the order, but can make a tie. Then the float is whole, and integers decide.
    if rounded.constant is not None:
        tie = truth_constant(bool(holds(a.low, rounded.constant)))
    else:
        kind, op = (UINT64, ops.FPTOUI) if a.high > INT.high else (INT, ops.FPTOSI)
        whole = Scalar(kind, e.apply(ops.FREEZE, e.cast(op, b.ir, I64)))
        beyond = e.fcmp("oge", b.ir, floats.like(b, kind.high + 1))
        tie = e.select(beyond, truth_constant(bool(holds(0, 1))), compared(e, relation, a, whole))
    return e.select(floats.compared(e, "eq", rounded, b), tie, answer)


def shift_count(e: Emitter, count: Scalar) -> Scalar:
    e.require(compared(e, "ge", count, ZERO), ValueError, "negative shift count")
    return integers.bounded(integers.clamped_to_int(e, count), 0, INT.high)


def _held(e: Emitter, x: Scalar) -> Scalar:
    """An int whose 64 bits are all of it, read as signed or as unsigned."""
    return x if x.fits(UINT64) else convert(e, x, INT)


def _ring(e: Emitter, symbol: str, a: Scalar, b: Scalar) -> Scalar:
    op = RING[symbol]
    low, high = integers.exact_bounds(op, a, b)
    if min(a.low, b.low, low) >= 0 and INT.high < max(a.high, b.high, high) <= UINT64.high:
        return Scalar(INT, e.apply(op, a.ir, b.ir, flags=NUW), low, high)
    a, b = convert(e, a, INT), convert(e, b, INT)
    if integers.cannot_wrap(op, a, b):
        return integers.unfailing(e, op, a, b)
    value = e.checked(_CHECKED[symbol], a.ir, b.ir, Site("OverflowError", f"{{0}} {symbol} {{1}} {_TOO_LARGE}"))
    return integers.bounded(Scalar(INT, value), *integers.exact_bounds(op, a, b))


def _bitwise(e: Emitter, op: Op, a: Scalar, b: Scalar) -> Scalar:
    unsigned = (a.fits(UINT64), b.fits(UINT64))
    if any(unsigned) if op is ops.AND else all(unsigned):
        return integers.bitwise(e, op, a, b)
    return integers.bitwise(e, op, convert(e, a, INT), convert(e, b, INT))


def _floor_division(e: Emitter, symbol: str, a: Scalar, b: Scalar) -> Scalar:
    if b.low == b.high and is_power_of_two(b.low) and b.low <= 1 << 64:
        if symbol == "%":
            return _bitwise(e, ops.AND, a, constant(b.low - 1))
        return integers.shifted_right(e, _held(e, a), constant(b.low.bit_length() - 1))
    message = "integer division or modulo by zero" if symbol == "//" else "integer modulo by zero"
    e.require(compared(e, "ne", b, ZERO), ZeroDivisionError, message)
    if not (a.fits(UINT64) and b.fits(UINT64)):
        a, b = convert(e, a, INT), convert(e, b, INT)
    if symbol == "%":
        if integers.may_overflow_dividing(a, b):
            b = integers.chosen(e, is_equal(e, b, -1), ONE, b)
        return integers.remainder(e, a, b)
    if integers.may_overflow_dividing(a, b):
        overflows = e.both(is_equal(e, a, INT.low), is_equal(e, b, -1))
        e.require(e.negation(overflows), OverflowError, f"{{0}} // -1 {_TOO_LARGE}", a.ir)
    return integers.quotient(e, a, b)


def _shifted_left(e: Emitter, a: Scalar, count: Scalar) -> Scalar:
    if count.high < 64:
        low, high = integers.bounds(operator.lshift, a, count)
        signed = INT.low <= low and high <= INT.high
        if signed or (low >= 0 and high <= UINT64.high):
            return Scalar(INT, e.apply(ops.SHL, a.ir, count.ir, flags=NSW if signed else NUW), low, high)
        if count.low == count.high < 63:
            return _ring(e, "*", a, constant(1 << count.low))
    a = convert(e, a, INT)
    shifted = Scalar(INT, integers.shifted_left(e, a, count))
    restored = integers.shifted_right(e, shifted, count)
    e.require(compared(e, "eq", restored, a), OverflowError, f"{{0}} << {{1}} {_TOO_LARGE}", a.ir, count.ir)
    return integers.bounded(shifted, a.low if a.low >= 0 else INT.low, INT.high)


def _true_division(e: Emitter, a: Scalar, b: Scalar) -> Scalar:
    e.require(compared(e, "ne", b, ZERO), ZeroDivisionError, "division by zero")
    rounds_once = b.low == b.high and is_power_of_two(b.low) and b.low < 1 << 900
    operands = [convert(e, x, FLOAT) for x in (a, b)]
    quotient = floats.arithmetic(e, ops.FDIV, *operands)
    is_exact: ir.Value = ir.TRUE
    for x, rounded in zip((a, b), operands, strict=True):
        if not rounds_once and not x.within(-EXACT_IN_DOUBLE, EXACT_IN_DOUBLE):
            size = e.apply(ops.FABS, rounded.ir)
            is_exact = e.both(is_exact, e.fcmp("olt", size, floats.like(rounded, EXACT_IN_DOUBLE)))
    if is_exact is ir.TRUE:
        return quotient
    held = _held(e, a), _held(e, b)
    return floats.usually(e, is_exact, quotient, lambda: number(e, e.inline(routines.divide_integers, *held)))


def _power(e: Emitter, base: Scalar, exponent: Scalar) -> Scalar:
    if exponent.low < 0:
        negative = compared(e, "lt", exponent, ZERO)
        pole = e.both(negative, is_equal(e, base, 0))
        e.require(e.negation(pole), ZeroDivisionError, "0.0 cannot be raised to a negative power")
        message = "an int to the power {0} would be a float: convert the base with float() first"
        e.require(e.negation(negative), ValueError, message, exponent.ir)
    exponent = integers.bounded(_held(e, exponent), 0, UINT64.high)
    if exponent.constant is not None:
        result = ONE
        for bit in bin(exponent.low)[2:]:
            result = _ring(e, "*", result, result)
            result = _ring(e, "*", result, base) if bit == "1" else result
        return result
    if base.constant == 2:
        return _shifted_left(e, ONE, shift_count(e, exponent))
    return number(e, e.inline(routines.integer_power, base, exponent, ONE))


def _float_binary(e: Emitter, symbol: str, a: Scalar, b: Scalar) -> Scalar | None:
    if symbol in ("/", "//", "%"):
        message = {"/": "float division by zero", "//": "float floor division by zero", "%": "float modulo by zero"}
        e.require(b.truth(e), ZeroDivisionError, message[symbol])
    if symbol in _FLOAT_OPS:
        return floats.arithmetic(e, _FLOAT_OPS[symbol], a, b)
    if symbol in ("//", "%"):
        return floats.quotient(e, a, b) if symbol == "//" else floats.remainder(e, a, b)
    return float_power(e, a, b, ZeroDivisionError) if symbol == "**" else None


def float_power(e: Emitter, base: Scalar, exponent: Scalar, at_pole: type[Exception]) -> Scalar:
    """`base ** exponent` and `math.pow`, which differ only in what zero to a negative power raises."""
    finite = floats.is_finite(e, exponent)
    if not base.constant and (exponent.constant is None or exponent.constant < 0):
        negative = e.both(finite, e.fcmp("olt", exponent.ir, floats.like(base, 0)))
        pole = e.both(negative, e.negation(base.truth(e)))
        e.require(e.negation(pole), at_pole, "0.0 cannot be raised to a negative power")
    finite = e.both(finite, floats.is_finite(e, base))
    if not _is_whole(exponent) and (base.constant is None or base.constant < 0):
        fractional = e.fcmp("one", exponent.ir, e.apply(ops.FLOOR, exponent.ir))
        imaginary = e.both(finite, e.both(fractional, e.fcmp("olt", base.ir, floats.like(base, 0))))
        e.require(e.negation(imaginary), ValueError, "{0} to the power {1} isn't a real number", base.ir, exponent.ir)
    result = floats.power(e, base, exponent)
    if exponent.constant is None or not 0 <= exponent.constant <= 1:
        overflows = e.both(floats.is_infinite(e, result), finite)
        e.require(e.negation(overflows), OverflowError, "{0} to the power {1} is too large", base.ir, exponent.ir)
    return result


def _is_whole(x: Scalar) -> bool:
    if x.constant is not None:
        return float(x.constant).is_integer()
    return getattr(x.ir, "op", None) in (ops.SITOFP, ops.UITOFP)
