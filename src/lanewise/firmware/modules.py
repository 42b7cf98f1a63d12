"""An object file from LLVM text, whose functions keep their signatures."""

from __future__ import annotations

from lanewise.backends.llvm.lowering import lower
from lanewise.backends.refusal import unsupported
from lanewise.firmware.objects import Processor, optimize_for
from lanewise.ir import ops
from lanewise.ir.annotations import forget_moved_variables
from lanewise.ir.instructions import Function, Module
from lanewise.ir.printer import print_module
from lanewise.targets.cpu import target_for
from lanewise.transforms.inlining import callees_first, inline_calls
from lanewise.transforms.mem2reg import promote_slots

# The second part of an intrinsic's name, for each family of processors that has its own.
_FAMILIES = {
    *("x86", "aarch64", "arm", "riscv", "amdgcn", "r600", "nvvm", "spv", "dx", "ppc", "s390", "mips", "hexagon"),
    *("wasm", "loongarch", "bpf", "ve", "xcore"),
}


def module_code(module: Module, processor: Processor) -> bytes:
    machine, functions = processor.machine, [function for function in module.functions.values() if function.blocks]
    if not functions and not any(function.verbatim for function in module.functions.values()):
        raise ValueError("the LLVM text defines no function")
    module.triple, module.data_layout = machine.triple, machine.data_layout
    for function in module.functions.values():
        for name in ('"target-cpu"', '"target-features"', '"tune-cpu"'):
            function.attributes.pop(name, None)
    for function in callees_first(functions):
        if not {"optnone", "naked"} & function.attributes.keys():
            promote_slots(function)
            if inline_calls(function):
                promote_slots(function)
            optimize_for(function, processor, simd=True)
            forget_moved_variables(function)
        _refuse_foreign_intrinsics(function, processor)
    # Lowering assumes NumPy's arrays, which needn't be aligned. LLVM text says what is.
    accesses = [instr for each in functions for instr in each.instructions() if instr.op in (ops.LOAD, ops.STORE)]
    alignments = {access: access.attr for access in accesses}
    lower(module, [], target_for(*machine))
    for access, alignment in alignments.items():
        access.attr = alignment
    return machine.object_code(print_module(module))


def _refuse_foreign_intrinsics(function: Function, processor: Processor) -> None:
    """LLVM would end the process."""
    architecture = processor.machine.triple.partition("-")[0]
    own = next(name for name in (*sorted(_FAMILIES), "") if architecture.replace("thumb", "arm").startswith(name))
    for instr in function.instructions():
        name = instr.callee.name if instr.callee else instr.op.name
        if name.startswith("llvm.") and name.split(".")[1] in _FAMILIES - {own}:
            raise unsupported(instr, f"`{name}` is an instruction of another processor than {architecture}")
