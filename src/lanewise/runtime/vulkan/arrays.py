"""Arrays that stay on the GPU between calls."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import numpy.typing as npt

from lanewise.numeric.fixed_objects import ArrayObject
from lanewise.numeric.kinds import kind_of
from lanewise.runtime.vulkan.devices import release, using_device
from lanewise.runtime.vulkan.regions import Region
from lanewise.runtime.vulkan.session import require_same_device

if TYPE_CHECKING:
    from lanewise.fixedpoint.arrays import FixedArray

HostArray = npt.NDArray[Any] | ArrayObject


class DeviceArray:
    """An array in the GPU's memory, for kernels with `target="vulkan"`. Make one with `lw.to_device`."""

    __slots__ = ("_region", "_stand_in")

    def __init__(self, region: Region, stand_in: HostArray) -> None:
        """The serial code sees `stand_in`, whose pages are filled only if that code reads them."""
        self._region, self._stand_in = region, stand_in

    @property
    def shape(self) -> tuple[int, ...]:
        return _storage(self._stand_in).shape

    @property
    def dtype(self) -> np.dtype[Any]:
        """For fixed point, that of the raw bits."""
        return _storage(self._stand_in).dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return _storage(self._stand_in).size

    def __len__(self) -> int:
        return len(_storage(self._stand_in))

    def __repr__(self) -> str:
        return f"<lanewise device array {kind_of(self._stand_in)!r} of shape {self.shape}>"

    def __reduce__(self) -> tuple[object, ...]:
        return to_device, (self.to_host(),)

    def to_host(self) -> Any:
        """A copy: an ndarray, or a fixed-point array if it was made from one."""
        region, like = self._region, _storage(self._stand_in)
        if not like.size:
            return _holding(self._stand_in, like.copy())
        with using_device() as device:
            require_same_device(region, device)
            content = region.read(region.low, region.high)
            items = np.ndarray(like.shape, like.dtype, content, like.ctypes.data - region.low, like.strides)
            return _holding(self._stand_in, items.copy(order="K"))

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> npt.NDArray[Any]:
        if copy is False:
            raise ValueError("a device array can't be seen from the host without a copy")
        return np.asarray(self.to_host(), dtype)


def to_device(array: npt.ArrayLike | FixedArray | DeviceArray) -> DeviceArray:
    """Copies an array to the GPU. Kernels with `target="vulkan"` then use it there; `to_host` copies it back."""
    if isinstance(array, DeviceArray):
        return array
    given = array if isinstance(array, ArrayObject) else np.asanyarray(array)
    kind_of(given)  # refuses what no kernel takes
    items = np.asarray(_storage(given), order="F" if np.isfortran(_storage(given)) else "C")
    storage = np.empty_like(items, subok=False)
    with using_device() as device:
        region = Region(device, storage.ctypes.data, storage.ctypes.data + storage.nbytes)
        buffer = region.buffer = device.memory.take(storage.nbytes)
        weakref.finalize(storage, release, device, buffer).atexit = False
        device.memory.write(buffer, 0, items.ravel(order="K").view(np.uint8))
        region.is_on_host, region.is_on_device = False, True
    return DeviceArray(region, _holding(given, storage))


def _storage(array: HostArray) -> npt.NDArray[Any]:
    return array.storage if isinstance(array, ArrayObject) else array


def _holding(like: HostArray, items: npt.NDArray[Any]) -> HostArray:
    return type(like)(like.spec, items, like.declared) if isinstance(like, ArrayObject) else items


def _mapped(value: object, convert: Callable[[object], object]) -> Any:
    """Converts a value, or the items of a tuple at any depth."""
    if not isinstance(value, tuple):
        return convert(value)
    items = [_mapped(item, convert) for item in value]
    if all(new is old for new, old in zip(items, value, strict=True)):
        return value
    return type(value)(*items) if hasattr(value, "_fields") else tuple(items)


class Unwrapped:
    """A call's arguments with each device array replaced by its stand-in."""

    __slots__ = ("_arrays", "arguments", "keywords")

    def __init__(self, arguments: Sequence[object], keywords: Mapping[str, object]) -> None:
        self._arrays: list[DeviceArray] = []
        self.arguments = [_mapped(value, self._unwrap) for value in arguments]
        self.keywords = {name: _mapped(value, self._unwrap) for name, value in keywords.items()}

    @property
    def regions(self) -> list[Region]:
        return [array._region for array in self._arrays]

    def _unwrap(self, value: object) -> object:
        if not isinstance(value, DeviceArray):
            return value
        self._arrays.append(value)
        return value._stand_in

    def wrap(self, result: object) -> object:
        """A device array that is returned, or a view of one, stays on the device."""
        return _mapped(result, self._wrap) if self._arrays else result

    def _wrap(self, value: object) -> object:
        if isinstance(value, np.ndarray | ArrayObject):
            for array in self._arrays:
                if value is array._stand_in:
                    return array
                if np.may_share_memory(_storage(value), _storage(array._stand_in)):
                    return DeviceArray(array._region, value)
        return value


def run_undecorated(
    function: Callable[..., object], arguments: Sequence[object], keywords: Mapping[str, object]
) -> object:
    """For LANEWISE_DISABLE_JIT: brings the device arrays to the host for the length of the call."""
    call = Unwrapped(arguments, keywords)
    if not call.regions:
        return function(*arguments, **keywords)
    with using_device() as device:
        for region in call.regions:
            require_same_device(region, device)
            region.copy_back(region.read(region.low, region.high))
        try:
            return call.wrap(function(*call.arguments, **call.keywords))
        finally:
            for region in call.regions:
                region.is_on_device = False
                region.address_on_device(region.low)
