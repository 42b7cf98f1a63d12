"""A fixed-point array's bits and parts in kernels, and arrays made from bits or from other values."""

from __future__ import annotations

from lanewise.frontend.allocation import for_each_of, new_array
from lanewise.frontend.arrays import Array, ArrayLike, Element, Memory, NumberElement
from lanewise.frontend.assignment import array_from
from lanewise.frontend.builtins.arguments import array_argument
from lanewise.frontend.elementwise import copied, mapped
from lanewise.frontend.emitter import Emitter
from lanewise.frontend.fixed import FixedElement, number_from_raw
from lanewise.frontend.integers import is_equal
from lanewise.frontend.scalars import Scalar, constant
from lanewise.frontend.tuples import Tuple
from lanewise.frontend.values import Known, Method, Value
from lanewise.ir.builder import i64
from lanewise.ir.types import I8
from lanewise.numeric.fixed_format import Format, part_of
from lanewise.numeric.kinds import Layout, dtype_kind


def attribute(e: Emitter, array: ArrayLike, element: FixedElement, name: str) -> Value | None:
    spec = element.spec
    if name == "raw":
        return _raw(e, array.in_memory(e), spec)
    if name == "real" and not spec.part:
        return array
    if name in ("real", "imag") and spec.part:
        part, items = FixedElement(spec.part, element.is_declared), array.in_memory(e)
        return _laid_over(e, items, part, items.shape, items.strides(e), offset=part.kind.itemsize * (name == "imag"))
    if name == "imag":
        return new_array(e, FixedElement(spec), array.shape, zeroed=True)
    if name in ("conj", "conjugate") and not spec.part:
        return Method(name, copied, array)
    if name in ("conj", "conjugate", "bits", "reinterpret", "leading_signs"):
        return Method(name, _of_each_item, "conjugate" if name == "conj" else name, array)
    if name == "to_complex":
        return Method(name, lambda e: mapped(e, lambda item: e.invoke(Known(complex), [item], {}), [array]))
    return None


def _of_each_item(e: Emitter, name: str, array: ArrayLike, *arguments: Value) -> Value:
    return mapped(e, lambda item: e.invoke(e.attribute(item, name), list(arguments), {}), [array])


def _raw(e: Emitter, array: Array, spec: Format) -> Array:
    kind = dtype_kind(part_of(spec).dtype)
    if kind is None:
        raise e.error(f"no NumPy integer holds the bits of {spec}", "take bits of an item: a[i].bits(63, 0)")
    if not spec.part:
        return array.with_element(NumberElement(kind))
    shape, strides = [*array.shape, constant(2)], [*array.strides(e), constant(kind.itemsize)]
    return _laid_over(e, array, NumberElement(kind), shape, strides, "C" if array.layout == "C" else "strided")


def _laid_over(
    e: Emitter,
    array: Array,
    element: Element,
    shape: list[Scalar],
    strides: list[Scalar],
    layout: Layout = "strided",
    offset: int = 0,
) -> Array:
    """The same memory, in items of another size."""
    first, memory = array.first_address(e), array.memory
    base = e.gep(I8, first, i64(offset)) if offset else first
    return Array(element, Memory(base, shape, strides, layout, memory.owner, memory.writable, memory.disjoint))


def array_from_raw(e: Emitter, spec: Format, bits: ArrayLike) -> Value:
    part, array = part_of(spec), bits.in_memory(e)
    if array.element.kind is not dtype_kind(part.dtype):
        array = array_argument(e, mapped(e, lambda item: number_from_raw(e, part, item), [array])).in_memory(e)
    elif part.width != part.storage_bits:

        def require_fit(indices: list[Scalar]) -> None:
            number_from_raw(e, part, array.load(e, indices))

        for_each_of(e, array, require_fit)
    if not spec.part:
        return array.with_element(FixedElement(spec))
    if array.layout != "C" or not array.shape:
        raise e.error(f"in a kernel, {spec}.from_raw() takes a contiguous array", "pass bits.copy()")
    e.require(is_equal(e, array.shape[-1], 2), ValueError, "I and Q must lie along a last axis of 2")
    return _laid_over(e, array, FixedElement(spec), array.shape[:-1], array.strides(e)[:-1], "C")


def quantized_array(e: Emitter, spec: Format, values: Value) -> Value:
    """`fmt.array(values)`."""
    element = FixedElement(spec)
    items = array_from(e, values, element) if isinstance(values, Tuple) else values.as_array(e, element)
    if items is not values:
        return items
    return copied(e, values, element) if isinstance(values, ArrayLike) else array_from(e, values, element)
