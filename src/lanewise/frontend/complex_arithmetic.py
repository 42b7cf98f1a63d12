"""Operators and ufuncs of which an operand is complex. Python's numbers raise where NumPy's give NaN or infinity."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from lanewise.frontend import floats, ufuncs
from lanewise.frontend.complexes import PART_KINDS, Complex, as_complex, conjugate, from_parts
from lanewise.frontend.elementary import elementary
from lanewise.frontend.emitter import Emitter
from lanewise.frontend.joins import either_way
from lanewise.frontend.promotion import truth_kind
from lanewise.frontend.scalars import Scalar, boolean, constant, convert, number
from lanewise.frontend.tuples import Tuple
from lanewise.ir import ops
from lanewise.ir import values as ir
from lanewise.ir.ops import Op
from lanewise.ir.types import DOUBLE, struct
from lanewise.library import complex_math
from lanewise.numeric.kinds import COMPLEX, COMPLEX128, FLOAT64


def binary(e: Emitter, ufunc: np.ufunc, a: Scalar, b: Scalar) -> Scalar | None:
    """The operator that stands for this ufunc."""
    # An np.float64 is also a float, so Python's complex takes it before NumPy is asked.
    if not (a.kind.is_python and (b.kind.is_python or b.kind is FLOAT64)):
        return apply(e, ufunc, a, b)
    loop = _LOOPS.get(ufunc.__name__)
    return loop and loop(e, as_complex(e, a, COMPLEX), as_complex(e, b, COMPLEX))


def unary(e: Emitter, ufunc: np.ufunc, x: Scalar) -> Scalar | None:
    loop = _LOOPS.get(ufunc.__name__)
    return loop and loop(e, x)


def apply(e: Emitter, ufunc: np.ufunc, *operands: Scalar) -> Scalar | None:
    kinds = ufuncs.loop_kinds(e, ufunc, tuple(x.kind for x in operands))
    loop = _LOOPS.get(ufunc.__name__)
    if kinds is None or loop is None:
        return None
    return loop(e, *(as_complex(e, x, kind) for x, kind in zip(operands, kinds, strict=False)))


def _by_parts(op: Op, e: Emitter, a: Complex, b: Complex) -> Complex:
    return Complex(a.kind, floats.arithmetic(e, op, a.real, b.real), floats.arithmetic(e, op, a.imag, b.imag))


def _each_part(op: Op, e: Emitter, z: Complex) -> Complex:
    return Complex(z.kind, floats.applied(e, op, z.real), floats.applied(e, op, z.imag))


def multiply(e: Emitter, a: Complex, b: Complex) -> Complex:
    times = partial(floats.arithmetic, e, ops.FMUL)
    real = floats.arithmetic(e, ops.FSUB, times(a.real, b.real), times(a.imag, b.imag))
    return Complex(a.kind, real, floats.arithmetic(e, ops.FADD, times(a.real, b.imag), times(a.imag, b.real)))


def divide(e: Emitter, a: Complex, b: Complex) -> Complex:
    if a.kind is COMPLEX:
        e.require(b.truth(e), ZeroDivisionError, "complex division by zero")
    return by_routine(e, complex_math.python_quotient if a.kind is COMPLEX else complex_math.numpy_quotient, a, b)


def by_routine(e: Emitter, routine: Callable[..., object], *operands: Complex) -> Complex:
    """The routine takes each operand's parts as NumPy floats, and gives the result's."""
    kind = operands[0].kind
    wanted = FLOAT64 if kind is COMPLEX else PART_KINDS[kind]
    result = e.inline(routine, *(convert(e, part, wanted) for z in operands for part in (z.real, z.imag)))
    assert isinstance(result, Tuple)
    return from_parts(e, kind, *result.items)


def from_c_library(name: str, e: Emitter, *operands: Complex) -> Complex:
    """C's `csqrt` and the like, which NumPy calls too. A 64-bit CPU passes a complex double as two doubles."""
    pair = struct((DOUBLE, DOUBLE), False)
    parts = [convert(e, part, FLOAT64).ir for z in operands for part in (z.real, z.imag)]
    result = e.call(pair, e.module.declare("c" + name, pair, [DOUBLE] * len(parts), pure=True), *parts)
    real, imag = (Scalar(FLOAT64, e.emit(ops.EXTRACTVALUE, DOUBLE, (result,), (index,))) for index in (0, 1))
    return from_parts(e, operands[0].kind, real, imag)


def magnitude(e: Emitter, z: Complex) -> Scalar:
    result = Scalar(z.real.kind, elementary(e, "hypot", z.real.ir, z.imag.ir))
    if z.kind is COMPLEX:
        fits = e.either(floats.is_finite(e, result), e.negation(is_finite(e, z)))
        e.require(fits, OverflowError, "absolute value too large")
    return result


def phase(e: Emitter, z: Complex) -> Scalar:
    return Scalar(z.real.kind, elementary(e, "atan2", z.imag.ir, z.real.ir))


def _power(e: Emitter, base: Complex, exponent: Complex) -> Scalar:
    """Both Python and NumPy multiply out a small whole exponent."""
    if exponent.constant is not None and exponent.constant in range(1, 100):
        result = _multiplied_out(e, base, int(exponent.constant.real))
    else:
        routine = complex_math.python_power if base.kind is COMPLEX else complex_math.numpy_power
        general = partial(from_c_library, "pow", e, base, exponent)
        is_special = e.inline(complex_math.is_special_power, base, exponent).truth(e)
        either = either_way(e, is_special, lambda: e.inline(routine, base, exponent), general)
        result = as_complex(e, number(e, either), base.kind)
    if base.kind is COMPLEX:
        e.require(e.negation(is_infinite(e, result)), OverflowError, "complex exponentiation")
    return result


def _multiplied_out(e: Emitter, base: Complex, exponent: int) -> Complex:
    """A product that starts from 1 differs in infinities and the signs of zeros. NumPy's does from the 4th power on."""
    result = as_complex(e, constant(1), base.kind) if base.kind is COMPLEX or exponent > 3 else None
    while exponent:
        if exponent & 1:
            result = base if result is None else multiply(e, result, base)
        exponent >>= 1
        base = multiply(e, base, base) if exponent else base
    assert result is not None
    return result


def _logarithm(scale: float, e: Emitter, z: Complex) -> Complex:
    natural = from_c_library("log", e, as_complex(e, z, COMPLEX128))
    parts = (floats.arithmetic(e, ops.FMUL, part, constant(scale)) for part in (natural.real, natural.imag))
    return from_parts(e, z.kind, *parts)


def is_nan(e: Emitter, z: Complex) -> ir.Value:
    return e.either(floats.is_nan(e, z.real), floats.is_nan(e, z.imag))


def is_infinite(e: Emitter, z: Complex) -> ir.Value:
    return e.either(floats.is_infinite(e, z.real), floats.is_infinite(e, z.imag))


def is_finite(e: Emitter, z: Complex) -> ir.Value:
    return e.both(floats.is_finite(e, z.real), floats.is_finite(e, z.imag))


def _are_equal(e: Emitter, a: Complex, b: Complex) -> ir.Value:
    return e.both(floats.compared(e, "eq", a.real, b.real), floats.compared(e, "eq", a.imag, b.imag))


def _test(test: Callable[..., ir.Value]) -> ufuncs.Loop:
    return lambda e, *operands: boolean(truth_kind(operands[0].kind), test(e, *operands))


_CIRCULAR = ("sin", "cos", "tan", "sinh", "cosh", "tanh")

# Of one complex number, by the names that `cmath` has for them. They never raise.
FUNCTIONS: dict[str, Callable[[Emitter, Complex], Complex]] = {
    "exp": lambda e, z: by_routine(e, complex_math.exponential, z),
    "log10": partial(_logarithm, 1 / np.log(10)),
    **{name: partial(from_c_library, name) for name in ("sqrt", "log", *_CIRCULAR)},
    **{"a" + name: partial(from_c_library, "a" + name) for name in _CIRCULAR},
}

_LOOPS: dict[str, ufuncs.Loop] = {
    "add": partial(_by_parts, ops.FADD),
    "subtract": partial(_by_parts, ops.FSUB),
    "multiply": multiply,
    "divide": divide,
    "power": _power,
    "square": lambda e, z: multiply(e, z, z),
    "reciprocal": lambda e, z: divide(e, as_complex(e, constant(1), z.kind), z),
    "negative": partial(_each_part, ops.FNEG),
    "positive": lambda e, z: z,
    "conjugate": conjugate,
    "absolute": magnitude,
    "rint": partial(_each_part, ops.ROUNDEVEN),
    "log2": partial(_logarithm, 1 / np.log(2)),
    "equal": _test(_are_equal),
    "not_equal": _test(lambda e, a, b: e.negation(_are_equal(e, a, b))),
    "isnan": _test(is_nan),
    "isinf": _test(is_infinite),
    "isfinite": _test(is_finite),
    **{"arc" + name[1:] if name[0] == "a" else name: function for name, function in FUNCTIONS.items()},
}
