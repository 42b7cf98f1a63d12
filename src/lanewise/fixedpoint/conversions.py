"""Fixed-point arrays from other data, and to and from APyTypes."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from lanewise.fixedpoint import arrays, elementwise, storage
from lanewise.fixedpoint.formats import FixedFormat
from lanewise.numeric.bits import mask, to_signed
from lanewise.numeric.fixed_growth import expression_format
from lanewise.numeric.fixed_objects import ArrayObject


def quantize_array(values: object, format: FixedFormat) -> arrays.FixedArray:
    if type(values) is np.ndarray and values.dtype is elementwise.FLOAT:
        result: arrays.FixedArray = elementwise.apply(elementwise.same, format.spec, values)
        return result
    # Whoever holds one of its arrays has imported it.
    if "apytypes" in sys.modules and isinstance(values, sys.modules["apytypes"].APyFixedArray):
        values = from_apytypes(values)
    if not isinstance(values, ArrayObject):
        numbers = _ndarray_of(values)
        if numbers.dtype.kind == "c" and format.spec.part:
            array = format.zeros(numbers.shape)
            array.real[...], array.imag[...] = numbers.real, numbers.imag
            return array
        if numbers.dtype.kind not in "biuf" or numbers.itemsize > 8:
            raws = [format(item).raw for item in numbers.flat]
            return arrays.FixedArray(format.spec, storage.pack(raws, format.spec, numbers.shape))
        values = numbers
    quantized: arrays.FixedArray = (
        elementwise.converted(values, format.spec)
        if isinstance(values, ArrayObject)
        else elementwise.apply(elementwise.same, format.spec, values)
    )
    return quantized


def _ndarray_of(values: object) -> storage.Storage:
    """The values unchanged. Left to itself, NumPy would round a long int that stands in a list with floats."""
    if isinstance(values, np.ndarray):
        return elementwise.native_array(values)
    items = np.array(values, object)
    classes = set(map(type, items.flat))
    if classes & {list, tuple, np.ndarray}:
        raise ValueError("the rows of an array must all have the same length")
    return items.astype(np.float64) if classes <= {float, np.float64} else items


def from_apytypes(values: Any) -> arrays.FixedArray:
    """An `APyFixedArray` as an array of `Q(values.int_bits, values.frac_bits)`, with the same bits."""
    spec = expression_format(True, values.int_bits, values.frac_bits)
    if spec.width > 64:
        raws = [to_signed(bits, spec.width) for bits in np.array(values.to_bits(), object).flat]
        return arrays.FixedArray(spec, storage.pack(raws, spec, values.shape))
    spare = spec.storage_bits - spec.width
    return arrays.FixedArray(spec, (values.to_bits(numpy=True).astype(spec.dtype) << spare) >> spare)


def to_apytypes(array: arrays.FixedArray) -> Any:
    """APyTypes has only signed formats, so an unsigned one gains an integer bit."""
    import apytypes

    spec = array.spec
    int_bits = spec.int_bits + (not spec.signed)
    width = int_bits + spec.frac_bits
    patterns = (array.raw.astype(object) & mask(width)).tolist() if width > 64 else array.raw.astype(np.uint64)
    return apytypes.APyFixedArray(patterns, int_bits=int_bits, frac_bits=spec.frac_bits)
