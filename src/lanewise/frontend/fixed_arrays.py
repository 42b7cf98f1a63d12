"""The exact sums and the conversions of whole fixed-point arrays in kernels."""

from __future__ import annotations

from functools import partial, reduce
from itertools import permutations

from lanewise.fixed.emitter import Scaled
from lanewise.frontend import integers, operators, reshaping
from lanewise.frontend.allocation import new_array
from lanewise.frontend.arrays import Array, ArrayLike, size_of
from lanewise.frontend.builtins.arguments import array_argument, axes_argument, axis_argument, with_any_axis
from lanewise.frontend.builtins.numpy_formulas import with_new_axis
from lanewise.frontend.builtins.numpy_products import convolution_operands, inner_extent
from lanewise.frontend.builtins.numpy_reductions import along, reduced
from lanewise.frontend.elementwise import Computed, load, mapped
from lanewise.frontend.emitter import Emitter
from lanewise.frontend.fixed import FixedElement, FormatValue
from lanewise.frontend.fixed_complex import ComplexValue
from lanewise.frontend.fixed_values import SAME_SCALE, FixedValue, reporting
from lanewise.frontend.integers import ZERO, compared
from lanewise.frontend.joins import either_way
from lanewise.frontend.ranges import MINUS_ONE
from lanewise.frontend.scalars import Scalar, constant
from lanewise.frontend.values import NONE, Handler, Known, Value
from lanewise.library import reductions
from lanewise.numeric.fixed_format import Format, complex_format, format_for, part_of
from lanewise.numeric.fixed_growth import MOST_TERMS, common_format, total_format
from lanewise.numeric.kinds import FixedKind


class _Sum:
    """Python sizes a sum's format by the number of terms, so only its value and its scale are the same in a kernel."""

    __slots__ = ("accumulator", "exact")

    def __init__(self, e: Emitter, terms: ArrayLike, count: Scalar) -> None:
        assert isinstance(terms.element, FixedElement)
        message = "a kernel sums at most 2**32 fixed-point numbers, not {0}"
        e.require(compared(e, "le", count, constant(MOST_TERMS)), OverflowError, message, count.ir)
        with reporting(e):
            self.exact = total_format(terms.element.spec, min(count.high, MOST_TERMS))
        # It can't overflow, so it may as well wrap, which costs nothing.
        self.accumulator = FormatValue(_like(self.exact, "wrap"))

    def result(self, total: Value) -> Value:
        """What has been accumulated, as an expression's result."""
        if isinstance(total, Array):
            return total.with_element(FixedElement(self.exact, is_declared=False))
        if isinstance(total, ComplexValue):
            return ComplexValue(self._part(total.real), self._part(total.imag))
        return self._part(total)

    def _part(self, total: Value) -> FixedValue:
        assert isinstance(total, FixedValue)
        return FixedValue(Scaled(part_of(self.exact), total.number.raw, False), SAME_SCALE)


def _like(spec: Format, overflow: str) -> Format:
    part = part_of(spec)
    return format_for(part.signed, part.int_bits, part.frac_bits, overflow=overflow, is_complex=part is not spec)


def _total(e: Emitter, a: ArrayLike, axis: Value = NONE, *, keepdims: Value = NONE) -> Value:
    terms = _exact(e, a)
    total = _Sum(e, terms, size_of(e, [a.shape[k] for k in axes_argument(e, axis, len(a.shape))]))

    def whole(x: ArrayLike, _: Known) -> Value:
        return e.inline(reductions.sum_in_place, x, total.accumulator)

    return total.result(reduced(e, terms, axis, keepdims, FixedElement(total.accumulator.value), whole))


def _running_total(e: Emitter, a: ArrayLike, axis: Value = NONE) -> Value:
    terms, axis = (reshaping.flat(e, _exact(e, a)), ZERO) if axis is NONE else (_exact(e, a), axis)
    position = axis_argument(e, axis, len(terms.shape))
    total = _Sum(e, terms, terms.shape[position])
    result = new_array(e, FixedElement(total.accumulator.value), terms.shape)
    along(e, [terms, result], position, partial(e.inline, reductions.accumulate_in_place, total.accumulator))
    return total.result(result)


def dot(e: Emitter, a: Value, other: Value) -> Value:
    left, right = (_factor(e, each) for each in (a, other))
    if not left.shape or len(right.shape) not in (1, 2):
        raise e.error("in a kernel, a fixed-point product takes a vector or a matrix on the right", fix="use a loop")
    shape = [*right.shape[1:], inner_extent(e, left, right)]
    columns = Computed(e, right.element, shape, lambda at, is_regular: load(e, right, at[::-1], is_regular), [right])
    rows: ArrayLike = Computed(e, left.element, [*left.shape[:-1], shape[-1]], partial(load, e, left), [left])
    rows = with_new_axis(e, rows, len(left.shape) - 1) if len(shape) == 2 else rows
    return _total(e, array_argument(e, operators.binary(e, "*", rows, columns)), MINUS_ONE)


def convolve(e: Emitter, a: Value, other: Value, mode: Value | None = None) -> Value:
    first, second, name = convolution_operands(e, _factor(e, a), _factor(e, other), mode)
    products = array_argument(e, operators.binary(e, "*", with_new_axis(e, first, 1), second))
    total = _Sum(e, products, integers.least(e, first.shape[0], second.shape[0]))
    tools = name, e.attribute(total.accumulator, "zeros"), total.accumulator
    given, swapped = (
        partial(e.inline, reductions.convolution, *pair, *tools) for pair in permutations((first, second))
    )
    return total.result(either_way(e, compared(e, "ge", first.shape[0], second.shape[0]), given, swapped))


def _factor(e: Emitter, value: Value) -> ArrayLike:
    array = array_argument(e, value)
    return _exact(e, array) if isinstance(array.element, FixedElement) else array


def _exact(e: Emitter, a: ArrayLike) -> ArrayLike:
    """The sums and products of C's types wouldn't be exact."""
    assert isinstance(a.element, FixedElement)
    return (
        array_argument(e, _astype(e, a, FormatValue(_like(a.element.spec, "wrap")))) if a.element.spec.iso_name else a
    )


def common_element(e: Emitter, kinds: list[FixedKind]) -> FixedElement:
    """Of arrays that are joined. It holds all of them exactly."""
    specs = [kind.format for kind in kinds if isinstance(kind.format, Format)]
    if all(spec is specs[0] for spec in specs):
        return FixedElement(specs[0], all(kind.declared for kind in kinds))
    with reporting(e):
        part = reduce(common_format, map(part_of, specs))
    return FixedElement(complex_format(part) if any(spec.part for spec in specs) else part, is_declared=False)


def _astype(e: Emitter, a: ArrayLike, format: Value) -> Value:
    if not isinstance(format, FormatValue):
        raise e.error(f"astype takes a fixed-point format, not {format.describe()}", fix="use .to_float() or .raw")
    return mapped(e, lambda item: format.call(e, [item], {}), [a])


def _to_float(e: Emitter, a: ArrayLike) -> Value:
    return mapped(e, lambda item: e.invoke(Known(float), [item], {}), [a])


METHODS: dict[str, Handler] = {
    "sum": partial(with_any_axis, _total),
    "cumsum": partial(with_any_axis, _running_total),
    "dot": dot,
    "convolve": convolve,
    "astype": _astype,
    "to_float": _to_float,
}
