"""The `math` module. It takes and gives Python floats, and raises where NumPy would give NaN or infinity."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial, reduce

from lanewise.frontend import floats, operators, python_numbers
from lanewise.frontend.builtins.python import to_float, to_int
from lanewise.frontend.builtins.table import implements
from lanewise.frontend.elementary import elementary
from lanewise.frontend.emitter import Emitter
from lanewise.frontend.integers import ONE, ZERO
from lanewise.frontend.scalars import Scalar, boolean, constant, convert, integer, narrowest_float, number
from lanewise.frontend.tuples import Tuple
from lanewise.frontend.values import Known, Value
from lanewise.ir import ops
from lanewise.ir import values as ir
from lanewise.ir.ops import Op
from lanewise.library import routines
from lanewise.numeric.kinds import BOOL, FLOAT, INT, UINT64

# Where a function is defined, as a comparison that a NaN passes: whether it is of the magnitude, how, and with what.
_DOMAINS = {
    "sqrt": (False, "uge", 0.0),
    "log1p": (False, "ugt", -1.0),
    "acosh": (False, "uge", 1.0),
    "atanh": (True, "ult", 1.0),
    **dict.fromkeys(("log", "log2", "log10"), (False, "ugt", 0.0)),
    **dict.fromkeys(("asin", "acos"), (True, "ule", 1.0)),
    **dict.fromkeys(("sin", "cos", "tan"), (True, "une", math.inf)),
}
_OVERFLOWING = ("exp", "exp2", "expm1", "sinh", "cosh", "gamma", "lgamma")
_TOTAL = ("atan", "asinh", "tanh", "cbrt", "erf", "erfc")


def _real(e: Emitter, x: Value) -> Scalar:
    if isinstance(x, Known):
        raise e.error(f"expected a number, not {x.describe()}")
    return to_float(e, x)


def _require_domain(e: Emitter, name: str, ok: ir.Value, x: Scalar) -> None:
    e.require(ok, ValueError, f"math domain error in {name}({{0}})", x.ir)


def _require_range(e: Emitter, name: str, result: Scalar, x: Scalar) -> Scalar:
    overflows = e.both(floats.is_infinite(e, result), floats.is_finite(e, x))
    e.require(e.negation(overflows), OverflowError, f"math range error in {name}({{0}})", x.ir)
    return result


def _unary(name: str, e: Emitter, value: Value, /) -> Scalar:
    if isinstance(value, Scalar) and (known := operators.folded(e, getattr(math, name), value)):
        return known
    x = _real(e, value)
    if name in _DOMAINS:
        of_magnitude, predicate, limit = _DOMAINS[name]
        tested = e.apply(ops.FABS, narrowest_float(x.ir)) if of_magnitude else narrowest_float(x.ir)
        _require_domain(e, name, e.fcmp(predicate, tested, ir.const_float(tested.type, limit)), x)
    elif name in ("gamma", "lgamma"):
        pole = e.both(e.fcmp("ole", x.ir, floats.like(x, 0)), e.fcmp("oeq", x.ir, e.apply(ops.FLOOR, x.ir)))
        _require_domain(e, name, e.negation(pole if name == "gamma" else e.both(pole, floats.is_finite(e, x))), x)
    if name == "sqrt":
        return floats.applied(e, ops.SQRT, x)
    result = Scalar(FLOAT, elementary(e, "tgamma" if name == "gamma" else name, x.ir))
    return _require_range(e, name, result, x) if name in _OVERFLOWING else result


for _name in (*_DOMAINS, *_OVERFLOWING, *_TOTAL):
    implements(getattr(math, _name))(partial(_unary, _name))


@implements(math.log)
def _log(e: Emitter, x: Value, base: Value | None = None, /) -> Value:
    natural = _unary("log", e, x)
    return natural if base is None else operators.binary(e, "/", natural, _unary("log", e, base))


def _on_floats(function: Callable[..., object]) -> Callable[[Callable[..., Value]], None]:
    """Register a handler whose arguments are all converted to floats, and folded if they are constants."""

    def register(handler: Callable[..., Value]) -> None:
        count = handler.__code__.co_argcount - 1

        def converted(e: Emitter, *values: Value) -> Value:
            if len(values) != count:
                raise e.error(f"math.{function.__name__}() takes {count} argument{'s' * (count > 1)}")
            operands = [_real(e, value) for value in values]
            return operators.folded(e, function, *operands) or handler(e, *operands)

        implements(function)(converted)

    return register


_on_floats(math.fabs)(lambda e, x: floats.applied(e, ops.FABS, x))
_on_floats(math.copysign)(lambda e, x, y: floats.applied(e, ops.COPYSIGN, x, y))
_on_floats(math.isnan)(lambda e, x: boolean(BOOL, floats.is_nan(e, x)))
_on_floats(math.isinf)(lambda e, x: boolean(BOOL, floats.is_infinite(e, x)))
_on_floats(math.isfinite)(lambda e, x: boolean(BOOL, floats.is_finite(e, x)))
_on_floats(math.degrees)(lambda e, x: floats.arithmetic(e, ops.FMUL, x, constant(180 / math.pi)))
_on_floats(math.radians)(lambda e, x: floats.arithmetic(e, ops.FMUL, x, constant(math.pi / 180)))
_on_floats(math.atan2)(lambda e, y, x: Scalar(FLOAT, elementary(e, "atan2", y.ir, x.ir)))
_on_floats(math.nextafter)(lambda e, x, y: Scalar(FLOAT, elementary(e, "nextafter", x.ir, y.ir)))
_on_floats(math.pow)(lambda e, x, y: python_numbers.float_power(e, x, y, ValueError))


@_on_floats(math.fmod)
def _fmod(e: Emitter, x: Scalar, y: Scalar) -> Value:
    result = floats.fmod(e, x, y)
    _require_domain(e, "fmod", e.either(e.fcmp("uno", x.ir, y.ir), e.negation(floats.is_nan(e, result))), x)
    return result


@_on_floats(math.modf)
def _modf(e: Emitter, x: Scalar) -> Value:
    return Tuple([floats.fractional_part(e, x), floats.applied(e, ops.FTRUNC, x)])


@_on_floats(math.frexp)
def _frexp(e: Emitter, x: Scalar) -> Value:
    fraction, exponent = floats.split_exponent(e, x)
    return Tuple([fraction, convert(e, exponent, INT)])


@implements(math.ldexp)
def _ldexp(e: Emitter, x: Value, exponent: Value, /) -> Value:
    real = _real(e, x)
    return _require_range(e, "ldexp", floats.scaled(e, real, integer(e, exponent, "ldexp()'s exponent")), real)


@implements(math.hypot)
def _hypot(e: Emitter, first: Value, /, *rest: Value) -> Value:
    lengths = [_real(e, each).ir for each in (first, *rest)]
    if len(lengths) == 1:
        return Scalar(FLOAT, e.apply(ops.FABS, lengths[0]))
    return Scalar(FLOAT, reduce(partial(elementary, e, "hypot"), lengths))


def _whole(name: str, op: Op | None, e: Emitter, x: Value, /) -> Value:
    if isinstance(x, Scalar) and (x.kind is INT or x.kind is BOOL):
        return to_int(e, x)
    if (own := x.unary(e, name if op else "int")) is not None:
        return own
    real = _real(e, x)
    return operators.folded(e, getattr(math, name), real) or to_int(e, floats.applied(e, op, real) if op else real)


implements(math.floor)(partial(_whole, "floor", ops.FLOOR))
implements(math.ceil)(partial(_whole, "ceil", ops.CEIL))
implements(math.trunc)(partial(_whole, "trunc", None))


@implements(math.isclose)
def _isclose(e: Emitter, a: Value, b: Value, *, rel_tol: Value | None = None, abs_tol: Value = ZERO) -> Value:
    return e.inline(routines.is_close, *(_real(e, each) for each in (a, b, rel_tol or constant(1e-9), abs_tol)))


@implements(math.gcd)
def _gcd(e: Emitter, *values: Value) -> Value:
    magnitudes: list[Value] = [convert(e, _magnitude(e, value), UINT64) for value in values]
    return to_int(e, reduce(partial(e.inline, routines.gcd), magnitudes)) if values else ZERO


@implements(math.lcm)
def _lcm(e: Emitter, *values: Value) -> Value:
    magnitudes: list[Value] = [_magnitude(e, value) for value in values]
    return reduce(partial(e.inline, routines.lcm), magnitudes) if values else ONE


def _magnitude(e: Emitter, value: Value) -> Scalar:
    return number(e, operators.unary(e, "abs", integer(e, value, "the argument")))


@implements(math.isqrt)
def _isqrt(e: Emitter, n: Value, /) -> Value:
    whole = integer(e, n, "the argument")
    return operators.folded(e, math.isqrt, whole) or e.inline(routines.integer_square_root, whole)


@implements(math.factorial)
def _factorial(e: Emitter, n: Value, /) -> Value:
    return e.inline(routines.factorial, integer(e, n, "the argument"))


@implements(math.comb)
def _comb(e: Emitter, n: Value, k: Value, /) -> Value:
    return e.inline(routines.combinations, integer(e, n, "the argument"), integer(e, k, "the argument"))
