"""The methods of whole fixed-point arrays in kernels."""

from __future__ import annotations

from lanewise.fixed.emitter import Scaled
from lanewise.frontend import operators
from lanewise.frontend.arrays import ArrayLike, size_of
from lanewise.frontend.elementwise import mapped, versions
from lanewise.frontend.emitter import Emitter
from lanewise.frontend.fixed import FixedElement, FormatValue
from lanewise.frontend.fixed_values import SAME_SCALE, FixedValue, reporting
from lanewise.frontend.integers import compared
from lanewise.frontend.scalars import constant
from lanewise.frontend.values import Handler, Known, Value
from lanewise.library import reductions
from lanewise.numeric.fixed_format import format_for
from lanewise.numeric.fixed_growth import total_format

# A sum's format has room for this many terms. With more, that of 16-bit products would no longer fit in 64 bits.
_MOST_TERMS = 1 << 32


def total(e: Emitter, a: ArrayLike) -> Value:
    """Exact. Python sizes the format by the number of terms, so only the value and its scale are the same."""
    assert isinstance(a.element, FixedElement)
    if a.element.spec.part:
        raise e.error("a kernel can't sum a whole array of complex fixed point", fix="write it as a loop")
    count = size_of(e, a.shape)
    message = "a kernel sums at most 2**32 fixed-point numbers, not {0}"
    e.require(compared(e, "le", count, constant(_MOST_TERMS)), OverflowError, message, count.ir)
    with reporting(e):
        exact = total_format(a.element.spec, min(count.high, _MOST_TERMS))
        wrapping = FormatValue(format_for(exact.signed, exact.int_bits, exact.frac_bits, overflow="wrap"))
    result = versions(e, a, lambda version: e.inline(reductions.sum_in_place, version, wrapping))
    assert isinstance(result, FixedValue)
    return FixedValue(Scaled(exact, result.number.raw, False), SAME_SCALE)


def dot(e: Emitter, a: ArrayLike, other: Value) -> Value:
    if not isinstance(other, ArrayLike) or len(a.shape) != 1 or len(other.shape) != 1:
        raise e.error("in a kernel, a fixed-point product takes two 1-D arrays", fix="loop over the rows")
    if any(isinstance(each.element, FixedElement) and each.element.spec.iso_name for each in (a, other)):
        raise e.error("a kernel can't take the exact product of arrays of C's types", fix="write it as a loop")
    lengths = a.shape[0], other.shape[0]
    message = "shapes not aligned: {0} and {1} elements"
    e.require(compared(e, "eq", *lengths), ValueError, message, *(length.ir for length in lengths))
    products = operators.binary(e, "*", a, other)
    assert isinstance(products, ArrayLike)
    return total(e, products)


def _astype(e: Emitter, a: ArrayLike, format: Value) -> Value:
    if not isinstance(format, FormatValue):
        raise e.error(f"astype takes a fixed-point format, not {format.describe()}", fix="use .to_float() or .raw")
    return mapped(e, lambda item: format.call(e, [item], {}), [a])


def _to_float(e: Emitter, a: ArrayLike) -> Value:
    return mapped(e, lambda item: e.invoke(Known(float), [item], {}), [a])


METHODS: dict[str, Handler] = {"sum": total, "dot": dot, "astype": _astype, "to_float": _to_float}
