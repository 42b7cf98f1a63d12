"""A stretch of the host's memory that has a twin on the device, and which of the two is up to date."""

from __future__ import annotations

import ctypes
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import numpy.typing as npt

if TYPE_CHECKING:
    from lanewise.runtime.vulkan.device import Device
    from lanewise.runtime.vulkan.memory import Buffer, Bytes

_MOST_PATCHES = 256
_WORD = 8


class View(NamedTuple):
    """The elements of an array, by their addresses on the host."""

    data: int
    item_size: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    def span(self) -> tuple[int, int]:
        """The address of its lowest byte, and the one after its highest."""
        low, high = self.data, self.data + self.item_size
        for extent, stride in zip(self.shape, self.strides, strict=True):
            if stride < 0:
                low += (extent - 1) * stride
            else:
                high += (extent - 1) * stride
        return low, high

    def within(self, memory: Bytes, start: int) -> npt.NDArray[np.generic]:
        """The same elements in a copy of the host's memory from the address `start` on."""
        dtype = f"u{self.item_size}" if self.item_size <= _WORD else f"V{self.item_size}"
        return np.ndarray(self.shape, dtype, memory, self.data - start, self.strides)

    def is_aligned_with(self, start: int) -> bool:
        steps = (stride for extent, stride in zip(self.shape, self.strides, strict=True) if extent > 1)
        return not any(offset % min(self.item_size, _WORD) for offset in (self.data - start, *steps))


def host_bytes(low: int, high: int) -> Bytes:
    return np.frombuffer(memoryview((ctypes.c_char * (high - low)).from_address(low)), np.uint8)


class Region:
    """The buffer is taken when the device first needs it."""

    __slots__ = (
        "_origin",
        "_patches",
        "buffer",
        "changing",
        "device",
        "high",
        "is_handed_out",
        "is_on_device",
        "is_on_host",
        "low",
        "views",
    )

    def __init__(self, device: Device, low: int, high: int) -> None:
        self.device, self.low, self.high = device, low, high
        self.buffer: Buffer | None = None
        self.is_on_host, self.is_on_device = True, False
        self.is_handed_out = False  # a new array that a field holds, which the caller gets however the call ends
        self.views: list[View] = []  # of the arguments that lie in it
        self.changing: list[View] = []  # those of them that the kernel may write: no other byte is copied back
        self._origin = low  # the host address that the buffer's first byte stands for
        self._patches: dict[tuple[int, int], None] = {}  # elements in which the host is ahead of the device

    def absorb(self, other: Region) -> None:
        """Takes in the arguments of an overlapping region, before either has a buffer."""
        self.low, self.high = min(self.low, other.low), max(self.high, other.high)
        self.views += other.views
        self.changing += other.changing

    def may_change(self, pointer: int) -> bool:
        return any(low <= pointer < high for low, high in map(View.span, self.changing))

    def address_on_device(self, pointer: int) -> int:
        buffer, memory = self._buffer(), self.device.memory
        for low, high in self._patches if self.is_on_device else [(self.low, self.high)]:
            memory.write(buffer, low - self._origin, host_bytes(low, high))
        self._patches.clear()
        self.is_on_device = True
        return buffer.address + pointer - self._origin

    def _buffer(self) -> Buffer:
        if self.buffer is None:
            if self.views:
                widest = max(self.views, key=lambda view: view.item_size)
                self._origin = self.low - (self.low - widest.data) % _WORD
            if not all(view.is_aligned_with(self._origin) for view in self.views):
                raise ValueError("a GPU needs an array's items to be aligned, and this one's aren't: pass a copy of it")
            self.buffer = self.device.memory.take(self.high - self._origin)
        return self.buffer

    def read(self, low: int, high: int) -> Bytes:
        """From the device."""
        self.address_on_device(low)
        return self.device.memory.read(self._buffer(), low - self._origin, high - low)

    def copy_back(self, content: Bytes) -> None:
        """`content` is what `read` gave for the whole region."""
        host = host_bytes(self.low, self.high)
        if not self.views:
            host[:] = content
        for view in self.changing:
            view.within(host, self.low)[...] = view.within(content, self.low)
        self.is_on_host = True

    def patch(self, low: int, high: int) -> None:
        """The host is about to write these bytes."""
        if len(self._patches) >= _MOST_PATCHES:
            self.address_on_device(low)
        if self.is_on_device:
            self._patches[low, high] = None
