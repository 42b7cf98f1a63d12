"""NumPy's ufuncs on scalars. Operators on NumPy numbers are these too. They keep the dtype, wrap, and give NaN."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import partial

import numpy as np

from lanewise.frontend import floats, integers
from lanewise.frontend.elementary import elementary
from lanewise.frontend.emitter import Emitter
from lanewise.frontend.integers import ZERO, chosen, compared, is_equal
from lanewise.frontend.promotion import loop_dtypes
from lanewise.frontend.scalars import Scalar, boolean, constant, convert, number
from lanewise.ir import ops
from lanewise.ir import values as ir
from lanewise.ir.ops import Op
from lanewise.library import routines
from lanewise.numeric.kinds import BOOL_, INT, UINT8, UINT64, ScalarKind, dtype_kind

# Takes the emitter and operands that have been converted to the kinds of the ufunc's loop.
Loop = Callable[..., Scalar]

RELATIONS = {"less": "lt", "less_equal": "le", "greater": "gt", "greater_equal": "ge", "equal": "eq", "not_equal": "ne"}
_LOGICAL = {"logical_and": ops.AND, "logical_or": ops.OR, "logical_xor": ops.XOR}


def is_supported(ufunc: np.ufunc) -> bool:
    name = ufunc.__name__
    tables = (_FLOAT_LOOPS, _INTEGER_LOOPS, RELATIONS, _LOGICAL, ("logical_not",))
    return getattr(np, name, None) is ufunc and any(name in table for table in tables)


def loop_kinds(e: Emitter, ufunc: np.ufunc, kinds: tuple[ScalarKind, ...]) -> list[ScalarKind] | None:
    """The kinds of the operands and then of the result. None if NumPy refuses these operands."""
    dtypes = loop_dtypes(ufunc, kinds)
    if dtypes is None:
        return None
    if any(dtype == np.float16 for dtype in dtypes):
        raise e.error(
            f"NumPy computes np.{ufunc.__name__} of {' and '.join(map(repr, kinds))} in float16, which kernels lack",
            fix="convert the operand with np.float32(...) or float(...)",
        )
    found = [kind for dtype in dtypes if (kind := dtype_kind(dtype)) is not None]
    return found if len(found) == len(dtypes) else None


def apply(e: Emitter, ufunc: np.ufunc, *operands: Scalar) -> Scalar | None:
    """None if NumPy refuses these operands."""
    name = ufunc.__name__
    if name in _LOGICAL or (name in RELATIONS and any(x.kind is BOOL_ for x in operands)):
        operands = tuple(convert(e, x, INT) if x.kind is INT else x for x in operands)  # NumPy wants a C long here
    if name in _LOGICAL:
        return Scalar(BOOL_, e.apply(_LOGICAL[name], *(x.truth(e) for x in operands)))
    if name == "logical_not":
        return boolean(BOOL_, e.negation(operands[0].truth(e)))
    if any(x.kind.is_complex for x in operands):
        from lanewise.frontend import complex_arithmetic

        return complex_arithmetic.apply(e, ufunc, *operands)
    if name in RELATIONS and not any(x.kind.is_float for x in operands):
        return boolean(BOOL_, compared(e, RELATIONS[name], *operands))
    if len(operands) == 1 and operands[0].kind is INT and operands[0].low > INT.high:
        operands = (convert(e, operands[0], UINT64),)
    kinds = loop_kinds(e, ufunc, tuple(x.kind for x in operands))
    if kinds is None:
        return None
    converted = [convert(e, x, kind) for x, kind in zip(operands, kinds, strict=False)]
    if name in RELATIONS:
        return Scalar(BOOL_, floats.compared(e, RELATIONS[name], *converted))
    tables = {"f": (_FLOAT_LOOPS,), "b": (_BOOL_LOOPS, _INTEGER_LOOPS)}.get(kinds[0].category, (_INTEGER_LOOPS,))
    loop = next((table[name] for table in tables if name in table), None)
    if loop is None:
        return None
    result = loop(e, *converted)
    if name in _KEEPS_WRAP and result.wrapped is None and all(result is not x for x in converted):
        result.wrapped = next((x.wrapped for x in converted if x.wrapped), None) if result.constant is None else None
    return result


def _wrapping(e: Emitter, kind: ScalarKind, value: ir.Value) -> Scalar:
    """The result of arithmetic that may have wrapped."""
    result = Scalar(kind, value)
    if kind.bits <= 16 and not e.in_library:
        result.wrapped = e.loc
    return result


def _ring(op: Op, e: Emitter, a: Scalar, b: Scalar) -> Scalar:
    if integers.cannot_wrap(op, a, b):
        return integers.unfailing(e, op, a, b)
    return _wrapping(e, a.kind, e.apply(op, a.ir, b.ir))


def _negative(e: Emitter, x: Scalar) -> Scalar:
    return _ring(ops.SUB, e, constant(x.kind.cls(0)), x)


def _absolute(e: Emitter, x: Scalar) -> Scalar:
    if x.low >= 0:
        return x
    value = e.apply(ops.ABS, x.ir, ir.FALSE)
    return Scalar(x.kind, value) if x.low == x.kind.low else Scalar(x.kind, value, 0, max(-x.low, x.high))


def _inverted(e: Emitter, x: Scalar) -> Scalar:
    all_ones = -1 if x.kind.category == "i" else x.kind.high
    return Scalar(x.kind, e.invert(x.ir), all_ones - x.high, all_ones - x.low)


def _left_shift(e: Emitter, a: Scalar, count: Scalar) -> Scalar:
    value = integers.shifted_left(e, a, count)
    if count.within(0, a.kind.bits - 1):
        low, high = integers.bounds(operator.lshift, a, count)
        if a.kind.low <= low and high <= a.kind.high:
            return Scalar(a.kind, value, low, high)
    return _wrapping(e, a.kind, value)


def _safe_divisor(e: Emitter, a: Scalar, b: Scalar) -> Scalar:
    """1 in place of the divisors on which the machine would trap."""
    traps = e.either(is_equal(e, b, 0), is_equal(e, b, -1) if integers.may_overflow_dividing(a, b) else ir.FALSE)
    return chosen(e, traps, constant(b.kind.cls(1)), b)


def _floor_divide(e: Emitter, a: Scalar, b: Scalar) -> Scalar:
    result = integers.quotient(e, a, _safe_divisor(e, a, b))
    if integers.may_overflow_dividing(a, b):
        result = chosen(e, is_equal(e, b, -1), _negative(e, a), result)
    return chosen(e, is_equal(e, b, 0), constant(a.kind.cls(0)), result)


def _fmod(e: Emitter, a: Scalar, b: Scalar) -> Scalar:
    return Scalar(a.kind, e.apply(ops.UREM if integers.is_unsigned(a) else ops.SREM, a.ir, _safe_divisor(e, a, b).ir))


def _integer_power(e: Emitter, base: Scalar, exponent: Scalar) -> Scalar:
    e.require(compared(e, "ge", exponent, ZERO), ValueError, "Integers to negative integer powers are not allowed.")
    result = constant(base.kind.cls(1))
    if exponent.constant is None:
        return number(e, e.inline(routines.integer_power, base, exponent, result))
    for bit in bin(abs(exponent.low))[2:]:
        result = _ring(ops.MUL, e, result, result)
        result = _ring(ops.MUL, e, result, base) if bit == "1" else result
    return result


def _integer_sign(e: Emitter, x: Scalar) -> Scalar:
    floor = integers.greatest(e, x, constant(x.kind.cls(max(x.kind.low, -1))))
    return integers.least(e, floor, constant(x.kind.cls(1)))


def _on_magnitudes(routine: Callable[[int, int], int], e: Emitter, a: Scalar, b: Scalar) -> Scalar:
    unsigned = dtype_kind(np.dtype(f"u{a.kind.itemsize}"))
    assert unsigned is not None
    result = e.inline(routine, *(convert(e, _absolute(e, x), unsigned) for x in (a, b)))
    return convert(e, number(e, result), a.kind)


def _bitwise_count(e: Emitter, x: Scalar) -> Scalar:
    return convert(e, Scalar(x.kind, e.apply(ops.CTPOP, _absolute(e, x).ir), 0, x.kind.bits), UINT8)


def _float_sign(e: Emitter, x: Scalar) -> Scalar:
    zero = floats.like(x, 0)
    unit = e.apply(ops.COPYSIGN, floats.like(x, 1), x.ir)
    return Scalar(x.kind, e.select(e.fcmp("one", x.ir, zero), unit, e.apply(ops.FABS, x.ir)))


def _extreme(predicate: str, keeps_nan: bool, e: Emitter, a: Scalar, b: Scalar) -> Scalar:
    """np.minimum and np.maximum keep a NaN and give the second of equal zeros; np.fmin and np.fmax do neither."""
    first = e.either(e.fcmp(predicate, a.ir, b.ir), floats.is_nan(e, a if keeps_nan else b))
    return chosen(e, first, a, b)


def _heaviside(e: Emitter, x: Scalar, at_zero: Scalar) -> Scalar:
    zero = floats.like(x, 0)
    step = e.select(e.fcmp("olt", x.ir, zero), zero, e.select(floats.is_nan(e, x), x.ir, floats.like(x, 1)))
    return Scalar(x.kind, e.select(e.fcmp("oeq", x.ir, zero), at_zero.ir, step))


def _rescaled(numerator: float, denominator: float, e: Emitter, x: Scalar) -> Scalar:
    return floats.arithmetic(e, ops.FMUL, x, constant(x.kind.cls(numerator) / x.kind.cls(denominator)))


def _elementary(name: str, e: Emitter, *operands: Scalar) -> Scalar:
    return Scalar(operands[0].kind, elementary(e, name, *(x.ir for x in operands)))


def _float_op(op: Op) -> Loop:
    return lambda e, *operands: floats.applied(e, op, *operands)


def _arithmetic(op: Op) -> Loop:
    return lambda e, a, b: floats.arithmetic(e, op, a, b)


def _bitwise(op: Op) -> Loop:
    return lambda e, a, b: integers.bitwise(e, op, a, b)


def _test(test: Callable[[Emitter, Scalar], ir.Value]) -> Loop:
    return lambda e, x: boolean(BOOL_, test(e, x))


def _same(e: Emitter, x: Scalar) -> Scalar:
    return x


_ELEMENTARY = (
    *("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "cbrt", "hypot", "nextafter"),
    *("sin", "cos", "tan", "sinh", "cosh", "tanh"),
)
_INVERSES = ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")

_FLOAT_LOOPS: dict[str, Loop] = {
    "add": _arithmetic(ops.FADD),
    "subtract": _arithmetic(ops.FSUB),
    "multiply": _arithmetic(ops.FMUL),
    "divide": _arithmetic(ops.FDIV),
    "floor_divide": floats.quotient,
    "remainder": floats.remainder,
    "fmod": floats.fmod,
    "power": floats.power,
    "float_power": floats.power,
    "square": lambda e, x: floats.arithmetic(e, ops.FMUL, x, x),
    "reciprocal": lambda e, x: floats.arithmetic(e, ops.FDIV, constant(x.kind.cls(1)), x),
    "sqrt": _float_op(ops.SQRT),
    "negative": _float_op(ops.FNEG),
    "positive": _same,
    "conjugate": _same,
    "absolute": _float_op(ops.FABS),
    "fabs": _float_op(ops.FABS),
    "sign": _float_sign,
    "copysign": _float_op(ops.COPYSIGN),
    "heaviside": _heaviside,
    "floor": _float_op(ops.FLOOR),
    "ceil": _float_op(ops.CEIL),
    "trunc": _float_op(ops.FTRUNC),
    "rint": _float_op(ops.ROUNDEVEN),
    "minimum": partial(_extreme, "olt", True),
    "maximum": partial(_extreme, "ogt", True),
    "fmin": partial(_extreme, "ole", False),
    "fmax": partial(_extreme, "oge", False),
    "isnan": _test(floats.is_nan),
    "isinf": _test(floats.is_infinite),
    "isfinite": _test(floats.is_finite),
    "signbit": _test(floats.sign_bit),
    "logaddexp": lambda e, a, b: number(e, e.inline(routines.log_add_exp, a, b)),
    "logaddexp2": lambda e, a, b: number(e, e.inline(routines.log_add_exp2, a, b)),
    "ldexp": lambda e, x, exponent: floats.scaled(e, x, convert(e, exponent, INT)),
    "spacing": lambda e, x: number(e, e.inline(routines.spacing, x)),
    **dict.fromkeys(("radians", "deg2rad"), partial(_rescaled, math.pi, 180)),
    **dict.fromkeys(("degrees", "rad2deg"), partial(_rescaled, 180, math.pi)),
    **{name: partial(_elementary, name) for name in _ELEMENTARY},
    **{"arc" + name: partial(_elementary, "a" + name) for name in _INVERSES},
}

_INTEGER_LOOPS: dict[str, Loop] = {
    "add": partial(_ring, ops.ADD),
    "subtract": partial(_ring, ops.SUB),
    "multiply": partial(_ring, ops.MUL),
    "floor_divide": _floor_divide,
    "remainder": lambda e, a, b: integers.remainder(e, a, _safe_divisor(e, a, b)),
    "fmod": _fmod,
    "power": _integer_power,
    "square": lambda e, x: _ring(ops.MUL, e, x, x),
    "negative": _negative,
    "absolute": _absolute,
    "sign": _integer_sign,
    "invert": _inverted,
    "bitwise_and": _bitwise(ops.AND),
    "bitwise_or": _bitwise(ops.OR),
    "bitwise_xor": _bitwise(ops.XOR),
    "bitwise_count": _bitwise_count,
    "left_shift": _left_shift,
    "right_shift": integers.shifted_right,
    "gcd": partial(_on_magnitudes, routines.gcd),
    "lcm": partial(_on_magnitudes, routines.lcm),
    "isnan": _test(lambda e, x: ir.FALSE),
    "isinf": _test(lambda e, x: ir.FALSE),
    "isfinite": _test(lambda e, x: ir.TRUE),
    **dict.fromkeys(("minimum", "fmin"), integers.least),
    **dict.fromkeys(("maximum", "fmax"), integers.greatest),
    **dict.fromkeys(("positive", "conjugate", "floor", "ceil", "trunc"), _same),
}

_BOOL_LOOPS: dict[str, Loop] = {
    **dict.fromkeys(("add", "maximum", "fmax"), _bitwise(ops.OR)),
    **dict.fromkeys(("multiply", "minimum", "fmin"), _bitwise(ops.AND)),
}

# After these, a wrapped value is still wrong. Masking it, on the other hand, shows that the wrap was meant.
_KEEPS_WRAP = ("add", "subtract", "multiply", "floor_divide", "right_shift", "absolute", "minimum", "maximum")
