"""Object files, with the same functions as the C of an export has."""

from __future__ import annotations

from typing import NamedTuple

from lanewise.analysis.alias import accessed_type, address_of, underlying_objects
from lanewise.backends.llvm.lowering import frame_argument, lower
from lanewise.backends.llvm.machine import Machine
from lanewise.firmware.cortex_m import optimize_for_cortex_m
from lanewise.firmware.data import Struct, parts_of
from lanewise.firmware.header import Statuses
from lanewise.firmware.interface import Interface
from lanewise.ir import ops
from lanewise.ir.builder import Builder, i64
from lanewise.ir.instructions import Function, Module
from lanewise.ir.printer import print_module
from lanewise.ir.types import I8, I32, I64, array, integer
from lanewise.ir.values import Argument, ConstInt, GlobalVariable, const_aggregate, const_int
from lanewise.optimizer import optimize
from lanewise.runtime.processor import check_known, chosen_model
from lanewise.targets.cpu import target_for
from lanewise.transforms.dce import eliminate_dead_code
from lanewise.vectorizer.driver import Options, vectorize


class Processor(NamedTuple):
    machine: Machine
    size_bits: int


# llvmlite takes a triple as it comes: with a part left out, it picks the soft-float convention without a word.
_PROCESSORS = {
    "aarch64": Processor(Machine("aarch64-unknown-linux-gnu", "generic", "+neon"), 64),
    "riscv64": Processor(Machine("riscv64-unknown-linux-gnu", "generic-rv64", "+m,+a,+f,+d,+c"), 64),
    "cortex-m4": Processor(Machine("thumbv7em-unknown-none-eabihf", "cortex-m4"), 32),
    "cortex-m55": Processor(Machine("thumbv8.1m.main-unknown-none-eabihf", "cortex-m55"), 32),
}


def processor_for(target: str) -> Processor:
    if target == "host":
        check_known(chosen_model())
        return Processor(chosen_model(), 64)
    return _PROCESSORS[target]


def optimize_for(function: Function, processor: Processor, simd: bool) -> None:
    target = target_for(*processor.machine)
    if processor.size_bits == 32:
        optimize_for_cortex_m(function, target, simd, has_helium=processor.machine.cpu == "cortex-m55")
    else:
        optimize(function, lambda function: bool(vectorize(function, target, Options(simd=simd))))


def object_code(interface: Interface, statuses: Statuses, processor: Processor) -> bytes:
    """The function must have been optimized."""
    function, module = interface.function, interface.example.translation.module
    failures = lower(module, [function], target_for(*processor.machine))
    for user in list(frame_argument(function).users):  # a status has no room for the values of a message
        for store in [*user.users, user]:
            store.erase()
    for end in [block.terminator for block in function.blocks if block.terminator.op is ops.RET]:
        if isinstance(number := end.operands[0], ConstInt) and number.unsigned:
            end.set_operand(0, const_int(I32, statuses.numbers[failures[number.unsigned - 1].exception]))
    _align_accesses(interface)
    _take_parameters(interface, module)
    eliminate_dead_code(function)
    del module.functions[function.name]
    function.name = interface.name
    module.add(function)
    return processor.machine.object_code(print_module(module))


def _align_accesses(interface: Interface) -> None:
    """Unlike NumPy's, C's arrays are aligned. Without that, some targets would move a byte at a time."""
    units = {datum.root: datum.number.ctype.bits // 8 for datum in interface.data}
    for instr in interface.function.instructions():
        if instr.op in (ops.LOAD, ops.STORE) and (address := address_of(instr)):
            size = max(accessed_type(instr).bits // 8, 1)
            instr.attr = min(size & -size, *(units.get(root, 1) for root in underlying_objects(address)))


def _take_parameters(interface: Interface, module: Module) -> None:
    function = interface.function
    code = Builder(function.entry, function.entry.instructions[0])
    function.arguments = []
    for parameter in interface.parameters:
        argument = parameter.argument
        if parameter.role in ("length", "capacity"):
            argument = Argument(interface.size_type.type, parameter.name)
            parameter.argument.replace_uses(code.resize(argument, I64, signed=False))
        elif isinstance(parameter.subject, Struct):
            for datum, offset in parameter.subject.offsets()[0].items():
                assert isinstance(datum.root, Argument)
                datum.root.replace_uses(code.gep(I8, argument, i64(offset)))
        function.arguments.append(argument)
    for datum in interface.locals:
        assert isinstance(datum.root, Argument)
        datum.root.replace_uses(code.alloca(array(datum.number.ctype.type, max(datum.length, 1)), 8))
    for datum, value in interface.tables:
        assert isinstance(datum.root, Argument)
        type = integer(datum.number.ctype.bits)
        words = parts_of(value, datum.number, datum.order).view(f"u{type.bits // 8}").tolist() or [0]
        content = const_aggregate(array(type, len(words)), tuple(const_int(type, word) for word in words))
        table = GlobalVariable(f"table.{datum.name}", content.type, content, is_constant=True, alignment=8)
        module.variables[table.name] = table
        datum.root.replace_uses(table)
