"""Float operations that Python's floats and NumPy's share. None of them raises."""

from __future__ import annotations

import math
from collections.abc import Callable

from lanewise.analysis.branch_weights import LIKELY_WEIGHTS
from lanewise.frontend import integers
from lanewise.frontend.elementary import elementary
from lanewise.frontend.emitter import Emitter
from lanewise.frontend.scalars import EXACT_IN_DOUBLE, Scalar, constant, narrowest_float, resized
from lanewise.ir import ops
from lanewise.ir import values as ir
from lanewise.ir.ops import Op
from lanewise.ir.types import I32, I64, integer
from lanewise.numeric.kinds import INT, INT32


def like(x: Scalar, value: float) -> ir.Value:
    """A constant of the type of `x`."""
    return ir.const_float(x.ir.type, value)


def arithmetic(e: Emitter, op: Op, a: Scalar, b: Scalar) -> Scalar:
    return Scalar(a.kind, e.apply(op, a.ir, b.ir, flags=e.float_flags))


def applied(e: Emitter, op: Op, x: Scalar, *others: Scalar) -> Scalar:
    return Scalar(x.kind, e.apply(op, x.ir, *(other.ir for other in others)))


def compared(e: Emitter, relation: str, a: Scalar, b: Scalar) -> ir.Value:
    return e.fcmp("une" if relation == "ne" else "o" + relation, a.ir, b.ir)


def is_nan(e: Emitter, x: Scalar) -> ir.Value:
    value = narrowest_float(x.ir)
    return ir.FALSE if _is_finite_constant(x) else e.fcmp("uno", value, value)


def is_infinite(e: Emitter, x: Scalar) -> ir.Value:
    return ir.FALSE if _is_finite_constant(x) else _against_infinity(e, "oeq", x)


def is_finite(e: Emitter, x: Scalar) -> ir.Value:
    return ir.TRUE if _is_finite_constant(x) else _against_infinity(e, "one", x)


def _is_finite_constant(x: Scalar) -> bool:
    return x.constant is not None and math.isfinite(x.constant)


def _against_infinity(e: Emitter, predicate: str, x: Scalar) -> ir.Value:
    value = narrowest_float(x.ir)
    return e.fcmp(predicate, e.apply(ops.FABS, value), ir.const_float(value.type, math.inf))


def sign_bit(e: Emitter, x: Scalar) -> ir.Value:
    bits = e.cast(ops.BITCAST, x.ir, integer(x.kind.bits))
    return e.icmp("slt", bits, ir.zero(bits.type))


def remainder(e: Emitter, a: Scalar, b: Scalar) -> Scalar:
    """Python's `%`, which has the divisor's sign."""
    if b.constant == 1:
        return Scalar(a.kind, e.apply(ops.FSUB, a.ir, e.apply(ops.FLOOR, a.ir)))
    rest, wrong_sign = _truncated_remainder(e, a, b)
    rest = e.select(wrong_sign, e.apply(ops.FADD, rest, b.ir), rest)
    return Scalar(a.kind, e.apply(ops.COPYSIGN, rest, b.ir))


def quotient(e: Emitter, a: Scalar, b: Scalar) -> Scalar:
    """Python's `//`. It isn't floor(a / b), which can round up to a whole number. A zero divisor gives a / b."""
    zero, one = like(a, 0), like(a, 1)
    rest, wrong_sign = _truncated_remainder(e, a, b)
    whole: ir.Value = e.apply(ops.FDIV, e.apply(ops.FSUB, a.ir, rest), b.ir)
    whole = e.select(wrong_sign, e.apply(ops.FSUB, whole, one), whole)
    floor: ir.Value = e.apply(ops.FLOOR, whole)
    rounds_up = e.fcmp("ogt", e.apply(ops.FSUB, whole, floor), like(a, 0.5))
    floor = e.select(rounds_up, e.apply(ops.FADD, floor, one), floor)
    ratio = e.apply(ops.FDIV, a.ir, b.ir)
    floor = e.select(e.fcmp("oeq", whole, zero), e.apply(ops.COPYSIGN, zero, ratio), floor)
    return Scalar(a.kind, e.select(e.fcmp("oeq", b.ir, zero), ratio, floor))


def fmod(e: Emitter, a: Scalar, b: Scalar) -> Scalar:
    """C's fmod. A remainder that lands between zero and the divisor is exact, however the quotient was rounded."""
    if not e.has_fma or (a.constant is not None and b.constant is not None):
        return applied(e, ops.FREM, a, b)
    size, divisor, zero = e.apply(ops.FABS, a.ir), e.apply(ops.FABS, b.ir), like(a, 0)
    whole = e.apply(ops.FTRUNC, e.apply(ops.FDIV, size, divisor))
    rest: ir.Value = e.apply(ops.FMA, e.apply(ops.FNEG, whole), divisor, size)
    rest = e.select(e.fcmp("olt", rest, zero), e.apply(ops.FADD, rest, divisor), rest)
    is_exact = e.both(e.fcmp("oge", rest, zero), e.fcmp("olt", rest, divisor))
    quick = Scalar(a.kind, e.apply(ops.COPYSIGN, rest, a.ir))
    return usually(e, is_exact, quick, lambda: applied(e, ops.FREM, a, b))


def usually(e: Emitter, is_right: ir.Value, quick: Scalar, otherwise: Callable[[], Scalar]) -> Scalar:
    """A quick result, with a slow way round for the rare case that it isn't right."""
    before, slow, after = e.block, e.new_block("rare"), e.new_block()
    e.branch(is_right, after, slow, LIKELY_WEIGHTS)
    e.move_to(slow)
    exact = (otherwise().ir, e.block)
    e.jump(after)
    e.move_to(after)
    return Scalar(quick.kind, e.phi(quick.ir.type, (quick.ir, before), exact))


def _truncated_remainder(e: Emitter, a: Scalar, b: Scalar) -> tuple[ir.Value, ir.Value]:
    """C's fmod, and whether it is nonzero with the sign opposite to the divisor's."""
    zero = like(a, 0)
    rest = fmod(e, a, b).ir
    signs_differ = e.apply(ops.XOR, e.fcmp("olt", rest, zero), e.fcmp("olt", b.ir, zero))
    return rest, e.both(e.fcmp("one", rest, zero), signs_differ)


def power(e: Emitter, base: Scalar, exponent: Scalar) -> Scalar:
    """C's pow."""
    if exponent.constant == 1:
        return base
    if exponent.constant == 2:
        return arithmetic(e, ops.FMUL, base, base)
    if exponent.constant == -1:
        return Scalar(base.kind, e.apply(ops.FDIV, like(base, 1), base.ir))
    if exponent.constant == 0.5:
        # Unlike a square root, pow gives +0 for -0 and +inf for -inf.
        root = e.apply(ops.FABS, e.apply(ops.SQRT, base.ir))
        return Scalar(base.kind, e.select(e.fcmp("oeq", base.ir, like(base, -math.inf)), like(base, math.inf), root))
    return Scalar(base.kind, elementary(e, "pow", base.ir, exponent.ir))


def rounded_to_digits(e: Emitter, x: Scalar, digits: int) -> Scalar:
    """Python's `round(x, digits)`, which rounds the exact value of x. The power of ten must be exact."""
    scale, half = like(x, 10.0**digits), like(x, 0.5)
    product = e.apply(ops.FMUL, x.ir, scale)
    error = e.apply(ops.FMA, x.ir, scale, e.apply(ops.FNEG, product))
    nearest = e.apply(ops.ROUNDEVEN, product)
    # The product may have become a tie by its own rounding, and then its error breaks the tie.
    is_tie = e.fcmp("oeq", e.apply(ops.FABS, e.apply(ops.FSUB, product, nearest)), half)
    toward_error = e.apply(ops.FADD, product, e.apply(ops.COPYSIGN, half, error))
    whole = e.select(e.both(is_tie, e.fcmp("one", error, like(x, 0))), toward_error, nearest)
    rounded = e.apply(ops.COPYSIGN, e.apply(ops.FDIV, whole, scale), x.ir)
    has_digits = e.fcmp("olt", e.apply(ops.FABS, product), like(x, EXACT_IN_DOUBLE))
    return Scalar(x.kind, e.select(has_digits, rounded, x.ir))


def scaled(e: Emitter, x: Scalar, exponent: Scalar) -> Scalar:
    """C's ldexp, for an exponent that is a Python int."""
    limited = integers.clamped_to_int(e, exponent)
    limited = integers.greatest(e, integers.least(e, limited, constant(INT32.high)), constant(INT32.low))
    type = x.ir.type
    function = e.module.declare("ldexp" if type.bits == 64 else "ldexpf", type, [type, I32], pure=True)
    return Scalar(x.kind, e.call(type, function, x.ir, resized(e, limited, I32)))


def fractional_part(e: Emitter, x: Scalar) -> Scalar:
    """Of C's modf."""
    fraction = e.select(is_infinite(e, x), like(x, 0), e.apply(ops.FSUB, x.ir, e.apply(ops.FTRUNC, x.ir)))
    return Scalar(x.kind, e.apply(ops.COPYSIGN, fraction, x.ir))


def split_exponent(e: Emitter, x: Scalar) -> tuple[Scalar, Scalar]:
    """C's frexp."""
    is_ordinary = e.both(is_finite(e, x), x.truth(e))
    whole = e.select(is_ordinary, e.apply(ops.FADD, elementary(e, "logb", x.ir), like(x, 1)), like(x, 0))
    exponent = Scalar(INT, e.cast(ops.FPTOSI, whole, I64), -1073, 1024)
    return scaled(e, x, integers.minus(e, integers.ZERO, exponent)), exponent
