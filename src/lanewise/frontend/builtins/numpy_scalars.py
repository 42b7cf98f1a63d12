"""NumPy's scalar types and ufuncs, and `lw.med3`."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from lanewise.frontend import floats, integers, operators, ufuncs
from lanewise.frontend.array_operators import ufunc_call
from lanewise.frontend.arrays import ArrayLike
from lanewise.frontend.assignment import store_result
from lanewise.frontend.builtins.arguments import array_argument, dtype_argument, function_and_method, number_kind_of
from lanewise.frontend.builtins.table import implements, method_of
from lanewise.frontend.elementwise import mapped
from lanewise.frontend.emitter import Emitter
from lanewise.frontend.integers import ZERO
from lanewise.frontend.joins import RESULT, common_form
from lanewise.frontend.promotion import promoted
from lanewise.frontend.scalars import Scalar, as_numpy, constant, convert, integer, number
from lanewise.frontend.tuples import Tuple
from lanewise.frontend.values import NONE, Known, Value
from lanewise.ir import ops
from lanewise.numeric.kinds import NUMPY_KINDS, ScalarKind


def _construct(kind: ScalarKind, e: Emitter, value: Value = ZERO, /) -> Value:
    if isinstance(value, ArrayLike):
        return value if value.element.kind is kind and value.shape else mapped(e, partial(_construct, kind, e), [value])
    if not isinstance(value, Scalar):
        value = number(e, e.invoke(Known(int if kind.is_integer else float), [value], {}))
    if value.kind is kind and value.wrapped is not None:
        return Scalar(kind, value.ir, value.low, value.high)  # the user has said that it is meant to wrap
    return operators.folded(e, kind.cls, value) or convert(e, value, kind)


for _kind in NUMPY_KINDS:
    implements(_kind.cls)(partial(_construct, _kind))


@implements(np.ufunc)
def _ufunc(e: Emitter, ufunc: np.ufunc, *operands: Value, out: Value = NONE) -> Value:
    if ufunc.nout == 2 and (len(operands) != ufunc.nin or out is not NONE):
        raise e.error(f"np.{ufunc.__name__}() takes {ufunc.nin} operands")
    if ufunc in (np.modf, np.frexp):
        return Tuple([mapped(e, partial(_split, e, ufunc, position), operands) for position in range(2)])
    if ufunc is not np.divmod and not ufuncs.is_supported(ufunc):
        raise e.error(f"the ufunc {ufunc.__name__} isn't supported in a kernel", fix="write it as a Python function")
    if len(operands) == ufunc.nin + 1 and out is NONE:
        operands, out = operands[:-1], operands[-1]
    if len(operands) != ufunc.nin:
        raise e.error(f"np.{ufunc.__name__}() takes {ufunc.nin} operands")
    if ufunc is np.divmod:
        return Tuple([_ufunc(e, each, *operands) for each in (np.floor_divide, np.remainder)])
    if ufunc is np.power and isinstance(operands[1], Scalar) and operands[1].constant == 0.5:
        # For this exponent the ufunc, unlike `**` on numbers, takes a plain square root.
        return _into(e, out, _ufunc(e, np.sqrt, _ufunc(e, np.multiply, operands[0], constant(operands[1].kind.cls(1)))))
    return _into(e, out, ufunc_call(e, ufunc, *operands))


def _split(e: Emitter, ufunc: np.ufunc, position: int, value: Value) -> Value:
    """One of the two results of np.modf or np.frexp."""
    kinds = ufuncs.loop_kinds(e, ufunc, (as_numpy(e, number(e, value)).kind,))
    if kinds is None:
        raise e.error(f"np.{ufunc.__name__}() isn't supported for {value.describe()}")
    x = convert(e, number(e, value), kinds[0])
    if ufunc is np.frexp:
        return convert(e, floats.split_exponent(e, x)[position], kinds[1 + position])
    return floats.applied(e, ops.FTRUNC, x) if position else floats.fractional_part(e, x)


implements(np.fix)(lambda e, x: _ufunc(e, np.trunc, x))


def _into(e: Emitter, out: Value, result: Value) -> Value:
    if out is NONE:
        return result
    target = array_argument(e, out).in_memory(e)
    target.require_writable(e)
    return store_result(e, target, result)


@function_and_method("round", "around")
def _round(e: Emitter, a: Value, decimals: Value = ZERO, out: Value = NONE) -> Value:
    return _into(e, out, mapped(e, lambda x: _round_number(e, x, decimals), [a]))


def _round_number(e: Emitter, a: Value, decimals: Value) -> Value:
    x = as_numpy(e, number(e, a))
    digits = e.constant_of(integer(e, decimals, "decimals"))
    if not isinstance(digits, int) or (digits < 0 and not x.kind.is_float) or abs(digits) > 22:
        raise e.error("in a kernel, np.round() needs constant decimals from -22 to 22, and 0 or more for an integer")
    if x.kind.is_integer:
        return x
    if digits == 0:
        return _ufunc(e, np.rint, x)
    scale = constant(10.0 ** abs(digits))
    there, back = ("*", "/") if digits > 0 else ("/", "*")
    return operators.binary(e, back, _ufunc(e, np.rint, operators.binary(e, there, x, scale)), scale)


@implements(np.clip)
def _clip(
    e: Emitter,
    a: Value,
    a_min: Value = NONE,
    a_max: Value = NONE,
    out: Value = NONE,
    *,
    min: Value = NONE,
    max: Value = NONE,
) -> Value:
    a_min, a_max = (min, max) if a_min is a_max is NONE else (a_min, a_max)
    return _into(e, out, mapped(e, partial(_clip_number, e), [a, a_min, a_max]))


method_of(ArrayLike, "clip")(lambda e, a, min=NONE, max=NONE, out=NONE: _clip(e, a, min, max, out))


def _clip_number(e: Emitter, a: Value, a_min: Value, a_max: Value) -> Value:
    if not all(isinstance(each, Scalar | Known) for each in (a, a_min, a_max)):  # fixed point
        a = a if a_min is NONE else ufunc_call(e, np.maximum, a, a_min)
        return a if a_max is NONE else ufunc_call(e, np.minimum, a, a_max)
    x = as_numpy(e, number(e, a))
    low, high = (None if limit is NONE else number(e, limit) for limit in (a_min, a_max))
    kind = promoted([each.kind for each in (x, low, high) if each is not None])
    if x.kind.is_integer and kind.is_integer:
        # NumPy ignores a Python int that lies beyond the type's own limit.
        low = integers.greatest(e, low, constant(x.kind.low)) if low and low.kind.cls is int else low
        high = integers.least(e, high, constant(x.kind.high)) if high and high.kind.cls is int else high
    x = convert(e, x, kind)
    for limit, ufunc in ((low, np.maximum), (high, np.minimum)):
        if limit is not None:
            # With both limits, a value that equals one is kept, which matters for the sign of a zero.
            operands = (convert(e, limit, kind), x) if low and high else (x, convert(e, limit, kind))
            x = number(e, _ufunc(e, ufunc, *operands))
    return x


def _dtype_of(e: Emitter, value: Value) -> object:
    if isinstance(value, Scalar):
        return value.kind.cls()
    return (number_kind_of(e, value) if isinstance(value, ArrayLike) else dtype_argument(e, value)).dtype


def _of_constants(function: Callable[..., object], e: Emitter, *arguments: Value) -> Value:
    """A function of dtypes, which is run at compile time."""
    dtypes = [_dtype_of(e, each) for each in arguments]
    try:
        return e.lift(function(*dtypes))
    except (TypeError, ValueError) as error:
        raise e.error(str(error)) from None


for _function in (np.dtype, np.finfo, np.iinfo, np.promote_types, np.result_type):
    implements(_function)(partial(_of_constants, _function))


implements(np.isscalar)(lambda e, element: constant(isinstance(element, Scalar)))


@implements(np.issubdtype)
def _issubdtype(e: Emitter, arg1: Value, arg2: Value) -> Value:
    general = e.constant_of(arg2)
    if not (isinstance(general, type) and issubclass(general, np.generic)):
        general = dtype_argument(e, arg2).cls
    return constant(issubclass(dtype_argument(e, arg1).cls, general))


@implements("lanewise.med3")
def _med3(e: Emitter, a: Value, b: Value, c: Value) -> Value:
    if any(isinstance(each, ArrayLike) for each in (a, b, c)):
        raise e.error("lw.med3() takes three numbers, not an array", fix="call it in a loop")
    if not all(isinstance(each, Scalar) for each in (a, b, c)):  # fixed point
        return _clip_number(e, c, ufunc_call(e, np.minimum, a, b), ufunc_call(e, np.maximum, a, b))
    form = common_form(e, RESULT, [number(e, each) for each in (a, b, c)])
    x, y, z = (number(e, form.unpack(e, iter(form.pack(e, each)))) for each in (a, b, c))
    if x.kind.is_float:
        return floats.applied(e, ops.MED3, x, y, z)
    return integers.greatest(e, integers.least(e, x, y), integers.least(e, integers.greatest(e, x, y), z))
