"""Exports for a processor: the code as C or as an object, its header, and its self-test."""

from __future__ import annotations

import re

from lanewise.backends.c.names import external_name
from lanewise.export import Files, Request, identifier
from lanewise.firmware import objects
from lanewise.firmware.example import Example
from lanewise.firmware.header import Statuses, header
from lanewise.firmware.interface import Interface
from lanewise.firmware.modules import module_code
from lanewise.firmware.results import Results
from lanewise.firmware.self_test import self_test
from lanewise.firmware.source import prepare_source, source
from lanewise.ir.flags import FAST
from lanewise.ir.instructions import Instr, Module

_EXACT_FUNCTIONS = ("ldexp", "ldexpf")


def export_kernel(request: Request, target: str) -> Files:
    name, example = c_name(request), Example(request, calls_math=target == "c")
    processor = None if target == "c" else objects.processor_for(target)
    interface = Interface(name, example, processor.size_bits if processor else 64)
    results = Results(interface)
    is_exact = all(map(_is_exact, interface.function.instructions()))
    if processor:
        objects.optimize_for(interface.function, processor, request.options.simd)
    else:
        prepare_source(interface)
    outcome = example.run()
    statuses = Statuses(interface, outcome.exception)
    if processor:
        code = {f"{name}.o": objects.object_code(interface, statuses, processor)}
    else:
        code = {f"{name}.c": source(interface, statuses).encode()}
    return code | {
        f"{name}.h": header(interface, statuses).encode(),
        f"{name}_test.c": self_test(results, statuses, outcome, is_exact).encode(),
    }


def export_module(module: Module, name: str, target: str) -> Files:
    if target == "c":
        raise ValueError("C is written from kernels only: LLVM text doesn't say what its pointers point to")
    return {f"{name}.o": module_code(module, objects.processor_for(target))}


def c_name(request: Request) -> str:
    """A method's starts with its class's."""
    *outer, _ = request.definition.function.__qualname__.split(".")
    if outer and outer[-1] != "<locals>":
        owner = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", outer[-1].strip("_")).lower()
        return external_name(identifier(f"{owner}_{request.definition.function.__name__.strip('_')}"), "kernel")
    return external_name(request.name, "kernel")


def _is_exact(instr: Instr) -> bool:
    """Whether every machine gives it the same bits."""
    callee = instr.callee
    return not instr.flags & FAST and not (callee and not callee.blocks and callee.name not in _EXACT_FUNCTIONS)
