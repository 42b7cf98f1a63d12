"""The one command buffer through which all work goes to a device."""

from __future__ import annotations

from lanewise.runtime.vulkan.api import Handle, address, check, created, ffi, lib, vk

_WORK = vk.VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | vk.VK_PIPELINE_STAGE_TRANSFER_BIT
_WORK_OR_HOST = _WORK | vk.VK_PIPELINE_STAGE_HOST_BIT
_WRITES = vk.VK_ACCESS_SHADER_WRITE_BIT | vk.VK_ACCESS_TRANSFER_WRITE_BIT
_READS = vk.VK_ACCESS_SHADER_READ_BIT | vk.VK_ACCESS_TRANSFER_READ_BIT | vk.VK_ACCESS_HOST_READ_BIT
_FOREVER = 2**64 - 1


class Queue:
    """Commands collect until `finish`. Each must be followed by `barrier`."""

    def __init__(self, device: Handle, family: int) -> None:
        self._device, self._is_open = device, False
        queue = ffi.new("VkQueue*")
        lib.vkGetDeviceQueue(device, family, 0, queue)
        self._queue = queue[0]
        flags = vk.VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT
        info = vk.VkCommandPoolCreateInfo(flags=flags, queueFamilyIndex=family)
        pool = created("VkCommandPool", "start", lib.vkCreateCommandPool, device, address(info), ffi.NULL)
        info = vk.VkCommandBufferAllocateInfo(commandPool=pool, commandBufferCount=1)
        self._commands = created("VkCommandBuffer", "start", lib.vkAllocateCommandBuffers, device, address(info))
        info = vk.VkFenceCreateInfo()
        self._fences = ffi.new(
            "VkFence[]", [created("VkFence", "start", lib.vkCreateFence, device, address(info), ffi.NULL)]
        )
        self._begin = vk.VkCommandBufferBeginInfo(flags=vk.VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT)
        self._barrier = vk.VkMemoryBarrier(srcAccessMask=_WRITES, dstAccessMask=_WRITES | _READS)
        self._submit = vk.VkSubmitInfo(pCommandBuffers=[self._commands])

    def commands(self) -> Handle:
        if not self._is_open:
            check(lib.vkBeginCommandBuffer(self._commands, address(self._begin)), "record commands")
            self._is_open = True
        return self._commands

    def barrier(self) -> None:
        lib.vkCmdPipelineBarrier(
            self._commands, _WORK, _WORK_OR_HOST, 0, 1, address(self._barrier), 0, ffi.NULL, 0, ffi.NULL
        )

    def finish(self) -> None:
        """Runs the commands, and waits for them."""
        if not self._is_open:
            return
        self._is_open = False
        check(lib.vkEndCommandBuffer(self._commands), "record commands")
        check(lib.vkResetFences(self._device, 1, self._fences), "run a kernel")
        submitted = None
        try:
            submitted = lib.vkQueueSubmit(self._queue, 1, address(self._submit), self._fences[0])
        finally:  # even on Ctrl-C, since memory must not be reused under a running kernel
            waited = 0 if submitted else lib.vkWaitForFences(self._device, 1, self._fences, 1, _FOREVER)
        check(submitted or waited, "run a kernel")
