"""The forms in which code is exported for GPUs."""

from __future__ import annotations

from lanewise.backends.llvm.gpus import Amd, Gpu, Nvidia, without_fmed3
from lanewise.backends.spirv.copies import spell_out_copies
from lanewise.backends.spirv.emitter import emit
from lanewise.backends.spirv.flavours import OpenCL, Vulkan
from lanewise.export import Files
from lanewise.ir.instructions import Function, Module


class Format:
    has_fma = True
    subgroup_size: int | None
    pushes_constants = False

    def prepare(self, module: Module) -> None:
        """Runs ahead of the optimizer."""

    def files(self, entry: Function) -> Files:
        raise NotImplementedError


class _Spirv(Format):
    def __init__(self, is_vulkan: bool) -> None:
        self.pushes_constants = is_vulkan
        self.has_fma = not is_vulkan  # Vulkan's `fma` may round twice
        self.subgroup_size = None if is_vulkan else 1  # subgroups are optional in OpenCL

    def prepare(self, module: Module) -> None:
        without_fmed3(module)
        for function in module.functions.values():
            spell_out_copies(function)

    def files(self, entry: Function) -> Files:
        module = emit(entry, Vulkan() if self.pushes_constants else OpenCL())
        return {f"{entry.name}.spv": module.binary(), f"{entry.name}.spvasm": module.text().encode()}


class _Native(Format):
    subgroup_size = 32

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu

    def prepare(self, module: Module) -> None:
        self._gpu.prepare(module)

    def files(self, entry: Function) -> Files:
        return {entry.name + suffix: content for suffix, content in self._gpu.compile(entry).items()}


def format_for(target: str) -> Format:
    family, _, variant = target.partition("-")
    if family == "spirv":
        return _Spirv(variant == "vulkan")
    return _Native(Amd(variant) if family == "amdgcn" else Nvidia())
