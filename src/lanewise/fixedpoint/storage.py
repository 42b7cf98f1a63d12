"""Raw bits in and out of the ndarray that holds a fixed-point array."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from lanewise.fixed.emitter import raw_message
from lanewise.numeric.exact import INTS
from lanewise.numeric.fixed_format import Format, part_of

Storage = npt.NDArray[Any]


def pack(raws: Sequence[int], spec: Format, shape: tuple[int, ...]) -> Storage:
    """Storage for raw values that fit."""
    if spec.width <= 64:
        return np.array(raws, spec.dtype).reshape(shape)
    size = spec.dtype.itemsize
    return np.array([raw.to_bytes(size, "little", signed=spec.signed) for raw in raws], spec.dtype).reshape(shape)


def unpack_item(item: Any, spec: Format) -> int:
    """Only the format's own bits count, as in kernels: a write through `.raw` may have set others."""
    raw = int.from_bytes(item.tobytes(), "little") if spec.width > 64 else operator.index(item)
    return raw if spec.low <= raw <= spec.high else INTS.wrap(raw, spec.width, spec.signed)


def integers(storage: Storage, spec: Format) -> Storage:
    """The storage itself where NumPy has such integers, and otherwise a read-only array of Python ints."""
    if spec.part:
        return integers(pairs(storage, spec), spec.part)
    if spec.width <= 64:
        return storage
    copy = np.array([unpack_item(item, spec) for item in storage.flat], object).reshape(storage.shape)
    copy.flags.writeable = False
    return copy


def pairs(storage: Storage, spec: Format) -> Storage:
    """A complex array's storage as that of its parts, along one more axis."""
    return storage[..., np.newaxis].view(part_of(spec).dtype)


def from_pairs(parts: Storage, spec: Format) -> Storage:
    if parts.shape[-1:] != (2,):
        raise ValueError(f"I and Q must lie along a last axis of 2, not in shape {parts.shape}; use .reshape(-1, 2)")
    interleaved = parts if parts.strides[-1] == parts.itemsize else np.ascontiguousarray(parts)
    return interleaved.view(spec.dtype)[..., 0]


def from_raw(bits: object, spec: Format) -> Storage:
    # NumPy would make floats of a list that mixes large and negative ints.
    array = plain_array(bits) if isinstance(bits, np.ndarray) else np.array(bits, object)
    if array.dtype.kind == "O":
        strays = (type(item).__name__ for item in array.flat if not isinstance(item, int | np.integer))
        stray = next(strays, None)
    else:
        stray = None if array.dtype.kind in "iu" else str(array.dtype)
    if stray is not None:
        raise TypeError(f"from_raw takes integers, not {stray}; to quantize values, call {spec} or its .array(...)")
    if array.dtype != spec.dtype or spec.width != spec.storage_bits:
        for extreme in (array.min(), array.max()) if array.size else ():
            if not spec.low <= int(extreme) <= spec.high:
                raise ValueError(f"got {extreme}, but {raw_message(spec)}")
    if spec.width > 64:
        return pack([int(item) for item in array.flat], spec, array.shape)
    return array.astype(spec.dtype, copy=False).view(spec.dtype)


def plain_array(array: Storage) -> Storage:
    """A subclass's data as an ndarray. Dropping a mask would change its meaning."""
    if type(array) is not np.ndarray and hasattr(array, "mask"):
        raise TypeError("a fixed-point array has no mask; fill the masked array first, with .filled(...)")
    return np.asarray(array)
