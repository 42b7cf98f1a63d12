"""From a Python function to machine code that carries SPIR-V for its `prange` loops, and launches it."""

from __future__ import annotations

import struct
from typing import TYPE_CHECKING

from lanewise.backends.spirv.emitter import emit
from lanewise.backends.spirv.flavours import Vulkan
from lanewise.backends.spirv.module import Module
from lanewise.errors import CompileError
from lanewise.gpu.confinement import confine_shared_loads
from lanewise.gpu.entry import ordered_entry, parallel_entry
from lanewise.gpu.limits import refuse_recursive_launches
from lanewise.gpu.offloading import Inputs, isolated, offload
from lanewise.gpu.parts import part_types
from lanewise.gpu.residency import keep_coherent
from lanewise.gpu.stage import Stage
from lanewise.ir.builder import i64
from lanewise.ir.instructions import Function, Location
from lanewise.ir.printer import print_module
from lanewise.ir.types import I64, array
from lanewise.ir.values import const_aggregate
from lanewise.pipeline import Optimized
from lanewise.runtime.compiled import Compiled
from lanewise.runtime.vulkan.program import ENTRY_POINT, Program

if TYPE_CHECKING:
    from lanewise.explain import Explanation


class Offloaded(Optimized):
    _stages: list[Stage] | None = None

    def _has_fma(self) -> bool:
        return False  # Vulkan's `fma` may round twice

    def _translated(self) -> None:
        super()._translated()
        refuse_recursive_launches(self.translation)

    def _outline(self, origins: set[Location]) -> None:
        code = self.kernel.definition.function.__code__
        inputs = Inputs(self.translation, code.co_varnames, self.kinds)
        self._stages = offload(self.translation, inputs, "loop", self.overlapping, self.verifying)
        self.functions += [function for stage in self._stages for function in stage.functions]
        sent = [store for stage in self._stages for store in stage.sent]
        keep_coherent(self.function, inputs.arrays, self.translation.written, sent)

    @property
    def stages(self) -> list[Stage]:
        if self._stages is None:
            code = self.kernel.definition.function.__code__
            raise CompileError(
                f"{code.co_qualname} has no prange loop, so none of it would run on the GPU",
                fix='loop over lw.prange where the iterations are independent, or leave out target="vulkan"',
                filename=code.co_filename,
                line=code.co_firstlineno,
            )
        return self._stages

    def compiled(self) -> Compiled:
        for stage in self.stages:
            roles = "".join(each.role * len(part_types(each.type)) for each in stage.work.parameters)
            for in_order, variable in stage.programs.items():
                module = _spirv(stage, in_order)
                data = Program(module.binary(), [*module.capabilities], roles, len(stage.work.failure_types)).pack()
                words = tuple(i64(word) for (word,) in struct.iter_unpack("<Q", data))
                variable.content_type, variable.linkage = array(I64, len(words)), "internal"
                variable.initializer = const_aggregate(variable.content_type, words)
                self.module.variables[variable.name] = variable
        return super().compiled()

    def ir(self) -> str:
        """The serial code, and then a module for each launch."""
        modules = [_entry(stage, in_order).module for stage in self.stages for in_order in stage.programs]
        return "\n".join([super().ir(), *(print_module(module) for module in modules if module)])

    def assembly(self) -> str:
        return "\n".join(_spirv(stage, in_order).text() for stage in self.stages for in_order in stage.programs)

    def explanation(self) -> Explanation:
        from lanewise.gpu.reports import GpuLoopReport

        explanation = super().explanation()
        explanation.processor = f"Vulkan, with the serial code on {explanation.processor}"
        for stage in self.stages:
            for index, (loop, report) in enumerate(zip(self.translation.loops, explanation.loops, strict=True)):
                if verdict := stage.verdict(loop.origin):
                    explanation.loops[index] = GpuLoopReport(*report._replace(parallel=verdict[0], reason=verdict[1]))
        return explanation


def _entry(stage: Stage, in_order: bool) -> Function:
    entry = isolated(ordered_entry(stage.work) if in_order else parallel_entry(stage.work, None), ENTRY_POINT)
    assert entry.module is not None
    iteration = entry.module.functions[stage.work.iteration.function.name]
    confine_shared_loads(iteration, [] if in_order else iteration.arguments[:1])
    return entry


def _spirv(stage: Stage, in_order: bool) -> Module:
    return emit(_entry(stage, in_order), Vulkan())
