"""An open Vulkan device, which runs programs."""

from __future__ import annotations

import struct
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from lanewise.runtime.vulkan.adapters import FULL_SUBGROUPS, Adapter
from lanewise.runtime.vulkan.api import Handle, address, created, ffi, lib, vk
from lanewise.runtime.vulkan.memory import Memory
from lanewise.runtime.vulkan.program import (
    CELLS_PER_FIELD,
    ENTRY_POINT,
    FIRST_GROUP,
    MOST_GROUPS,
    NO_FAILURE,
    REPORT,
    Program,
)
from lanewise.runtime.vulkan.queue import Queue
from lanewise.targets.gpu import PUSHED_SLOTS

_MOST_PIPELINES = 256
_SCRATCH_BYTES = 1 << 16
_COMPUTE = vk.VK_SHADER_STAGE_COMPUTE_BIT


class Pipeline(NamedTuple):
    handle: Handle
    roles: str
    failure_fields: int


class Device:
    def __init__(self, adapter: Adapter) -> None:
        self.adapter = adapter
        features, family = adapter.enabled_features(), adapter.compute_queue()
        queues = vk.VkDeviceQueueCreateInfo(queueFamilyIndex=family, pQueuePriorities=[1.0])
        info = vk.VkDeviceCreateInfo(
            pNext=address(features[0]),
            pQueueCreateInfos=[queues],
            ppEnabledExtensionNames=adapter.extensions or None,
        )
        self._handle = created("VkDevice", "start", lib.vkCreateDevice, adapter.handle, address(info), ffi.NULL)
        self.queue = Queue(self._handle, family)
        self.memory = Memory(adapter, self._handle, self.queue)
        constants = vk.VkPushConstantRange(stageFlags=_COMPUTE, size=8 * PUSHED_SLOTS)
        info = vk.VkPipelineLayoutCreateInfo(pPushConstantRanges=[constants])
        self._layout = self._create("VkPipelineLayout", lib.vkCreatePipelineLayout, info)
        self._pipelines: dict[bytes, Pipeline] = {}  # the last used comes last

        # The first half takes a failure's report, and the second the parameters that don't fit in push constants.
        scratch = self.memory.visible(2 * _SCRATCH_BYTES)
        assert scratch.mapped is not None
        self.anywhere = scratch.address  # for an empty array
        self._report, self._report_address = scratch.mapped[:_SCRATCH_BYTES].view(np.uint32), scratch.address
        self._spill, self._spill_address = (
            scratch.mapped[_SCRATCH_BYTES:].view(np.uint64),
            scratch.address + _SCRATCH_BYTES,
        )

    def _create(self, type: str, command: object, info: object) -> Handle:
        return created(type, "compile a kernel", command, self._handle, address(info), ffi.NULL)

    def pipeline(self, key: bytes, program: Callable[[], Program]) -> Pipeline:
        pipeline = self._pipelines.pop(key) if key in self._pipelines else self._compile(program())
        self._pipelines[key] = pipeline
        while len(self._pipelines) > _MOST_PIPELINES:
            lib.vkDestroyPipeline(self._handle, self._pipelines.pop(next(iter(self._pipelines))).handle, ffi.NULL)
        return pipeline

    def _compile(self, program: Program) -> Pipeline:
        self.adapter.require(program.capabilities)
        info = vk.VkShaderModuleCreateInfo(codeSize=len(program.code), pCode=program.code)
        shader = self._create("VkShaderModule", lib.vkCreateShaderModule, info)
        try:
            # A reduction numbers its invocations by their subgroups, which Vulkan doesn't otherwise promise to fill.
            is_filled = "Capability.GroupNonUniform" in program.capabilities and FULL_SUBGROUPS in self.adapter.features
            flags = lib.VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT if is_filled else 0
            stage = vk.VkPipelineShaderStageCreateInfo(flags=flags, stage=_COMPUTE, module=shader, pName=ENTRY_POINT)
            info = vk.VkComputePipelineCreateInfo(stage=stage, layout=self._layout)
            arguments = (self._handle, ffi.NULL, 1, address(info), ffi.NULL)
            handle = created("VkPipeline", "compile a kernel", lib.vkCreateComputePipelines, *arguments)
        finally:
            lib.vkDestroyShaderModule(self._handle, shader, ffi.NULL)
        return Pipeline(handle, program.roles, program.failure_fields)

    def run(
        self, pipeline: Pipeline, groups: int, parameters: Sequence[int], at_once: int = MOST_GROUPS
    ) -> Sequence[int]:
        """Waits for the result: the fields of the lowest failure, or none."""
        words, roles = list(parameters), pipeline.roles
        report = self._report[: CELLS_PER_FIELD * pipeline.failure_fields]
        if pipeline.failure_fields:
            report.fill(NO_FAILURE)
            words[roles.index(REPORT)] = self._report_address
        for first in range(0, groups, at_once):
            if FIRST_GROUP in roles:
                words[roles.index(FIRST_GROUP)] = first
            self._dispatch(pipeline, min(groups - first, at_once), words)
            if pipeline.failure_fields and report[0] != NO_FAILURE:
                return struct.unpack(f"<{pipeline.failure_fields}Q", report.astype(np.uint8).tobytes())
        return ()

    def _dispatch(self, pipeline: Pipeline, groups: int, words: list[int]) -> None:
        if len(words) > PUSHED_SLOTS:
            pushed, spilled = words[: PUSHED_SLOTS - 1], words[PUSHED_SLOTS - 1 :]
            self._spill[: len(spilled)] = spilled
            words = [*pushed, self._spill_address]
        commands, constants = self.queue.commands(), ffi.new(f"uint64_t[{PUSHED_SLOTS}]", words)
        lib.vkCmdBindPipeline(commands, vk.VK_PIPELINE_BIND_POINT_COMPUTE, pipeline.handle)
        lib.vkCmdPushConstants(commands, self._layout, _COMPUTE, 0, 8 * PUSHED_SLOTS, constants)
        lib.vkCmdDispatch(commands, groups, 1, 1)
        self.queue.barrier()
        self.queue.finish()
