"""The functions of Python and NumPy that make complex numbers or take them apart, and `cmath`."""

from __future__ import annotations

import cmath
from functools import partial

import numpy as np

from lanewise.frontend import complex_arithmetic as arithmetic
from lanewise.frontend import floats, operators
from lanewise.frontend.array_operators import ufunc_call
from lanewise.frontend.arrays import Array, ArrayLike
from lanewise.frontend.builtins.arguments import flag
from lanewise.frontend.builtins.table import attribute_of, implements, method_of
from lanewise.frontend.complexes import Complex, as_complex, from_parts, part_views
from lanewise.frontend.elementwise import mapped
from lanewise.frontend.emitter import Emitter
from lanewise.frontend.integers import ZERO
from lanewise.frontend.scalars import Scalar, as_numpy, boolean, constant, convert, number
from lanewise.frontend.tuples import Tuple
from lanewise.frontend.values import NONE, Known, Value
from lanewise.ir import ops
from lanewise.numeric.kinds import BOOL, COMPLEX, COMPLEX64, COMPLEX128, FLOAT, ScalarKind

# An infinite result of these is a pole, which `cmath` counts as outside the domain.
_WITH_POLES = ("log", "log10", "atan", "atanh")


def _construct(kind: ScalarKind, e: Emitter, real: Value = ZERO, imag: Value | None = None) -> Value:
    if imag is not None:
        return from_parts(e, kind, real, imag)
    if isinstance(real, ArrayLike) and not kind.is_python:
        return mapped(e, partial(_construct, kind, e), [real])
    if not isinstance(real, Scalar):  # fixed point
        return from_parts(e, kind, *(e.invoke(Known(float), [e.attribute(real, x)], {}) for x in ("real", "imag")))
    return as_complex(e, real, kind)


for _kind in (COMPLEX, COMPLEX64, COMPLEX128):
    implements(_kind.cls)(partial(_construct, _kind))


def _is_complex(value: Value) -> bool:
    kind = value.element.kind if isinstance(value, ArrayLike) else getattr(value, "kind", None)
    return isinstance(kind, ScalarKind) and kind.is_complex


def _part(name: str, e: Emitter, val: Value) -> Value:
    if (own := val.attribute(e, name)) is not None:
        return own
    if isinstance(val, Array) and _is_complex(val):
        return part_views(val)[name == "imag"]
    if isinstance(val, ArrayLike) and name == "real" and not _is_complex(val):
        return val
    return mapped(e, lambda x: e.attribute(x, name), [val])


for _name in ("real", "imag"):
    implements(getattr(np, _name))(partial(_part, _name))
    attribute_of(ArrayLike, _name)(partial(_part, _name))


@method_of(ArrayLike, "conj")
@method_of(ArrayLike, "conjugate")
def _conjugate(e: Emitter, a: Value) -> Value:
    return ufunc_call(e, np.conjugate, a) if _is_complex(a) else a


@implements(np.angle)
def _angle(e: Emitter, z: Value, deg: Value = NONE) -> Value:
    def angle(x: Value) -> Value:
        x = as_numpy(e, number(e, x))
        radians = ufunc_call(e, np.arctan2, e.attribute(x, "imag"), e.attribute(x, "real"))
        return operators.binary(e, "*", radians, constant(180 / np.pi)) if flag(e, deg, "deg") else radians

    return mapped(e, angle, [z])


implements(np.iscomplexobj)(lambda e, x: constant(_is_complex(x)))
implements(np.isrealobj)(lambda e, x: constant(not _is_complex(x)))
implements(np.iscomplex)(lambda e, x: ufunc_call(e, np.not_equal, _part("imag", e, x), ZERO))
implements(np.isreal)(lambda e, x: operators.binary(e, "==", _part("imag", e, x), ZERO))


def _argument(e: Emitter, z: Value) -> Complex:
    return as_complex(e, number(e, z), COMPLEX)


def _function(name: str, e: Emitter, z: Value, /) -> Complex:
    given = _argument(e, z)
    result = arithmetic.FUNCTIONS[name](e, given)
    is_defined = e.either(arithmetic.is_nan(e, given), e.negation(arithmetic.is_nan(e, result)))
    e.require(is_defined, ValueError, "math domain error")
    fits = e.either(arithmetic.is_finite(e, result), e.negation(arithmetic.is_finite(e, given)))
    e.require(
        fits, *((ValueError, "math domain error") if name in _WITH_POLES else (OverflowError, "math range error"))
    )
    return result


for _name in arithmetic.FUNCTIONS.keys() - {"log"}:
    implements(getattr(cmath, _name))(partial(_function, _name))


@implements(cmath.log)
def _log(e: Emitter, z: Value, base: Value | None = None, /) -> Value:
    natural = _function("log", e, z)
    if base is None:
        return natural
    divisor = _function("log", e, base)
    e.require(divisor.truth(e), ValueError, "math domain error")
    return arithmetic.divide(e, natural, divisor)


@implements(cmath.phase)
def _phase(e: Emitter, z: Value, /) -> Scalar:
    return arithmetic.phase(e, _argument(e, z))


@implements(cmath.polar)
def _polar(e: Emitter, z: Value, /) -> Value:
    return Tuple([arithmetic.magnitude(e, _argument(e, z)), _phase(e, z)])


@implements(cmath.rect)
def _rect(e: Emitter, r: Value, phi: Value, /) -> Value:
    radius, angle = (convert(e, number(e, each), FLOAT) for each in (r, phi))
    cosine, sine = (number(e, e.invoke(Known(function), [angle], {})) for function in (np.cos, np.sin))
    has_direction = e.either(e.negation(floats.is_infinite(e, angle)), e.fcmp("ueq", radius.ir, floats.like(radius, 0)))
    e.require(has_direction, ValueError, "math domain error")
    return from_parts(e, COMPLEX, *(floats.arithmetic(e, ops.FMUL, radius, each) for each in (cosine, sine)))


implements(cmath.isnan)(lambda e, z, /: boolean(BOOL, arithmetic.is_nan(e, _argument(e, z))))
implements(cmath.isinf)(lambda e, z, /: boolean(BOOL, arithmetic.is_infinite(e, _argument(e, z))))
implements(cmath.isfinite)(lambda e, z, /: boolean(BOOL, arithmetic.is_finite(e, _argument(e, z))))
