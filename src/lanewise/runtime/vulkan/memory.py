"""A device's buffers, and copies to and from them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import numpy.typing as npt

from lanewise.errors import DeviceError
from lanewise.runtime.vulkan.adapters import Adapter, MemoryType
from lanewise.runtime.vulkan.api import Handle, OutOfMemory, address, check, created, ffi, lib, vk
from lanewise.runtime.vulkan.queue import Queue

Bytes = npt.NDArray[np.uint8]

STAGING_BYTES = 32 << 20
POOL_BYTES = 256 << 20  # of buffers that are kept for later calls
_POOL_BUFFERS = 64
_OWN_BUFFERS = 2  # for staging, and for reports
_SMALLEST = 4096

_LOCAL = vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT
_VISIBLE = vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
_CACHED = _VISIBLE | vk.VK_MEMORY_PROPERTY_HOST_CACHED_BIT  # any other is very slow for the host to read
_USAGE = (
    vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT
    | lib.VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT
    | vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT
    | vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT
)


class Buffer:
    """`mapped` is its content, if the host can reach that."""

    def __init__(
        self, device: Handle, size: int, types: Sequence[MemoryType], wishes: Sequence[int], mapped: bool
    ) -> None:
        """It gets a memory type with the flags of the first of `wishes` that can be met."""
        self._device, self.size, action = device, size, f"hold {size:,} more bytes"
        self.handle = self._memory = ffi.NULL
        self.mapped: Bytes | None = None
        try:
            info = vk.VkBufferCreateInfo(size=size, usage=_USAGE)
            self.handle = created("VkBuffer", action, lib.vkCreateBuffer, device, address(info), ffi.NULL)
            self._allocate(types, wishes, action)
            if mapped:
                start = created("void*", action, lib.vkMapMemory, device, self._memory, 0, size, 0)
                self.mapped = np.frombuffer(ffi.buffer(start, size), np.uint8)
        except DeviceError:
            self.destroy()
            raise
        info = vk.VkBufferDeviceAddressInfo(buffer=self.handle)
        self.address: int = lib.vkGetBufferDeviceAddress(device, address(info))

    def _allocate(self, types: Sequence[MemoryType], wishes: Sequence[int], action: str) -> None:
        needs = ffi.new("VkMemoryRequirements*")
        lib.vkGetBufferMemoryRequirements(self._device, self.handle, needs)
        allowed = [index for index in range(len(types)) if needs.memoryTypeBits >> index & 1]
        type = next(index for wish in wishes for index in allowed if types[index].flags & wish == wish)
        if needs.size > types[type].heap_size:  # a driver need not check that
            check(vk.VK_ERROR_OUT_OF_DEVICE_MEMORY, action)
        addressed = vk.VkMemoryAllocateFlagsInfo(flags=lib.VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT)
        info = vk.VkMemoryAllocateInfo(pNext=address(addressed), allocationSize=needs.size, memoryTypeIndex=type)
        self._memory = created("VkDeviceMemory", action, lib.vkAllocateMemory, self._device, address(info), ffi.NULL)
        check(lib.vkBindBufferMemory(self._device, self.handle, self._memory, 0), action)

    def destroy(self) -> None:
        self.mapped = None
        lib.vkDestroyBuffer(self._device, self.handle, ffi.NULL)
        lib.vkFreeMemory(self._device, self._memory, ffi.NULL)


class Memory:
    """Arrays lie in the device's own memory. Unless the host shares that, they travel through a staging buffer."""

    def __init__(self, adapter: Adapter, device: Handle, queue: Queue) -> None:
        self._adapter, self._device, self._queue = adapter, device, queue
        self._types = adapter.memory_types()
        shared = _LOCAL | _CACHED
        self.is_staged = adapter.kind == "discrete" or not any(flags & shared == shared for flags, _ in self._types)
        self._idle: list[Buffer] = []  # the oldest first
        self._count = 0  # of the buffers for arrays, idle or not
        self._staging: Buffer | None = None
        self._staged = 0  # how much of it is taken by commands that may not have run
        self._copy = ffi.new("VkBufferCopy*")

    def visible(self, size: int) -> Buffer:
        return Buffer(self._device, size, self._types, (_CACHED, _VISIBLE), mapped=True)

    def take(self, size: int) -> Buffer:
        if size > self._adapter.largest_allocation:
            raise OutOfMemory(
                f"an array of {size:,} bytes is more than the {self._adapter.largest_allocation:,} that "
                f"{self._adapter} can allocate at once. Call the kernel on a part at a time."
            )
        step = max(1 << size.bit_length() >> 4, _SMALLEST)  # few sizes, so that buffers are reused
        size = min(max(-(-size // step), 1) * step, self._adapter.largest_allocation)
        for buffer in reversed(self._idle):
            if buffer.size == size:
                self._idle.remove(buffer)
                return buffer
        try:
            return self._new(size)
        except OutOfMemory:
            self.trim(keep_some=False)
            return self._new(size)

    def _new(self, size: int) -> Buffer:
        if self._count >= self._adapter.most_allocations - _OWN_BUFFERS:  # a driver need not check that
            raise OutOfMemory(f"{self._adapter} can't hold more than {self._count:,} arrays. Use fewer, larger ones.")
        wishes = (_LOCAL, 0) if self.is_staged else (_LOCAL | _CACHED, _VISIBLE)
        buffer = Buffer(self._device, size, self._types, wishes, mapped=not self.is_staged)
        self._count += 1
        return buffer

    def give_back(self, buffer: Buffer) -> None:
        """Safe at any moment, as the garbage collector needs."""
        self._idle.append(buffer)

    def trim(self, keep_some: bool = True) -> None:
        limit = POOL_BYTES if keep_some else 0
        while len(self._idle) > _POOL_BUFFERS or sum(buffer.size for buffer in self._idle) > limit:
            self._queue.finish()
            self._idle.pop(0).destroy()
            self._count -= 1

    def write(self, buffer: Buffer, offset: int, data: Bytes) -> None:
        if buffer.mapped is not None:
            buffer.mapped[offset : offset + len(data)] = data
            return
        for start in range(0, len(data), STAGING_BYTES):
            chunk = data[start : start + STAGING_BYTES]
            staging, at, room = self._stage(len(chunk))
            room[:] = chunk
            self._record_copy(staging, at, buffer, offset + start, len(chunk))

    def read(self, buffer: Buffer, offset: int, size: int) -> Bytes:
        """The result may be the buffer's own memory."""
        if buffer.mapped is not None:
            return buffer.mapped[offset : offset + size]
        data = np.empty(size, np.uint8)
        for start in range(0, size, STAGING_BYTES):
            chunk = data[start : start + STAGING_BYTES]
            staging, at, room = self._stage(len(chunk))
            self._record_copy(buffer, offset + start, staging, at, len(chunk))
            self._queue.finish()
            chunk[:] = room
        return data

    def _stage(self, size: int) -> tuple[Buffer, int, Bytes]:
        staging = self._staging = self._staging or self.visible(STAGING_BYTES)
        assert staging.mapped is not None
        if self._staged + size > STAGING_BYTES:
            self._queue.finish()
            self._staged = 0
        at, self._staged = self._staged, self._staged + size
        return staging, at, staging.mapped[at : at + size]

    def _record_copy(self, source: Buffer, source_offset: int, target: Buffer, target_offset: int, size: int) -> None:
        self._copy[0] = (source_offset, target_offset, size)
        lib.vkCmdCopyBuffer(self._queue.commands(), source.handle, target.handle, 1, self._copy)
        self._queue.barrier()
