"""The stored form of formats, scalars and arrays.

A pickle names this module and one of its three `load_*` functions, and passes a version number and plain data. So
those names and the meaning of each version must never change; the classes are free to.
"""

from __future__ import annotations

import pickle
from typing import Any

from lanewise.fixedpoint.arrays import FixedArray
from lanewise.fixedpoint.complexes import ComplexFixed, scalar_class
from lanewise.fixedpoint.formats import FixedFormat, format_object
from lanewise.fixedpoint.scalars import EMITTER, Fixed
from lanewise.fixedpoint.storage import Storage
from lanewise.numeric.fixed_format import format_for

VERSION = 1


def reduce_format(format: FixedFormat) -> tuple[Any, ...]:
    return load_format, (VERSION, *format.spec.fields)


def reduce_scalar(x: Fixed | ComplexFixed) -> tuple[Any, ...]:
    return load_scalar, (VERSION, x.format, x.raw, x.declared)


def reduce_array(array: FixedArray) -> tuple[Any, ...]:
    return load_array, (VERSION, array.format, array.storage, array.declared)


def load_format(version: int, *data: Any) -> FixedFormat:
    """Version 1: signed, int_bits, frac_bits, rounding, overflow, the name in `lw.iso` or "".

    An optional seventh item, if true, makes it the complex format with such parts.
    """
    _check(version)
    return format_object(format_for(*data))


def load_scalar(version: int, *data: Any) -> Fixed | ComplexFixed:
    """Version 1: the format, the raw bits as an int, and whether it is declared."""
    _check(version)
    format, raw, declared = data
    return scalar_class(format.spec)(format.spec, EMITTER.from_raw(raw, format.spec).raw, declared)


def load_array(version: int, *data: Any) -> FixedArray:
    """Version 1: the format, the raw bits as an ndarray of the format's storage type, and whether it is declared."""
    _check(version)
    format, storage, declared = data
    return FixedArray(format.spec, _native(storage, format), declared)


def _native(storage: Storage, format: FixedFormat) -> Storage:
    # An unpickled dtype is a copy, and may have the other byte order. Kernels want NumPy's own object.
    return storage.astype(format.spec.dtype, casting="equiv", copy=False).view(format.spec.dtype)


def _check(version: int) -> None:
    if version != VERSION:
        raise pickle.UnpicklingError(
            f"this fixed-point pickle has version {version}, and this lanewise reads version {VERSION}; upgrade it"
        )
