"""Exports for a GPU: a file of code for each launch, and one description of them all."""

from __future__ import annotations

import json
from collections.abc import Sequence

from lanewise.backends.refusal import unsupported
from lanewise.errors import CompileError
from lanewise.export import Files, Request, identifier
from lanewise.frontend.translate import translate
from lanewise.gpu.description import Description, Json
from lanewise.gpu.entry import Parameter, Work, ordered_entry, parallel_entry
from lanewise.gpu.formats import Format, format_for
from lanewise.gpu.limits import refuse_recursive_launches
from lanewise.gpu.offloading import Inputs, isolated, offload
from lanewise.gpu.routines import Check, Routine
from lanewise.ir import ops
from lanewise.ir.builder import Builder, i64
from lanewise.ir.instructions import Function, Module
from lanewise.ir.types import I64, PTR, VOID, PointerType
from lanewise.ir.values import Argument, Value
from lanewise.optimizer import optimize, tidy
from lanewise.runtime.vulkan import program
from lanewise.transforms.inlining import callees_first, inline_calls
from lanewise.transforms.mem2reg import promote_slots

# A function that calls one of these knows which invocation it is.
_IDENTITY_PREFIXES = ("gpu.", "llvm.amdgcn.workitem.", "llvm.amdgcn.workgroup.", "llvm.nvvm.read.ptx.sreg.")
_KEPT_APART = ("noinline", "optnone")
_HINTS = ("llvm.lifetime.", "llvm.assume", "llvm.experimental.noalias.")


def export_kernel(request: Request, target: str) -> Files:
    format = format_for(target)
    translation = translate(request.definition, request.arguments, request.kinds, has_fma=format.has_fma)
    names = request.definition.function.__code__.co_varnames
    inputs = Inputs(translation, names, request.kinds)
    description = Description(inputs.names, format)
    refuse_recursive_launches(translation)
    format.prepare(translation.module)
    stages = offload(translation, inputs, request.name, overlapping=False, verifying=False)
    files: Files = {}
    if stages:
        tidy(translation.function)
        for stage in stages:
            name = request.name if len(stages) == 1 else stage.work.name
            in_order = True in stage.programs
            entry = ordered_entry(stage.work) if in_order else parallel_entry(stage.work, format.subgroup_size)
            files |= (made := format.files(isolated(entry, name)))
            description.add_stage(stage, name, list(made))
        description.add_serial_code(translation.function, stages)
    else:
        files = _export_whole(translation.function, request.name, format, description)
    arguments = {name: repr(kind) for name, kind in zip(names, request.kinds, strict=False)}
    facts: Json = {
        "kernel": request.name,
        "target": target,
        "arguments": arguments,
        "returns": repr(translation.result),
    }
    return files | _described(request.name, facts, description)


def export_module(module: Module, name: str, target: str) -> Files:
    """Each function that the module offers to others becomes a launch."""
    format = format_for(target)
    for function in module.functions.values():
        if function.verbatim:
            raise CompileError(f"{function.name} can't be compiled for a GPU: it uses {function.verbatim.reason}")
    offered = [
        each for each in module.functions.values() if each.blocks and each.linkage not in ("internal", "private")
    ]
    if not offered:
        raise CompileError("the module defines no function that can be called from outside it")
    format.prepare(module)
    files: Files = {}
    description = Description({}, format)
    for function in offered:
        symbol = identifier(function.name)
        while any(file.partition(".")[0] == symbol for file in files):
            symbol += "_"
        files |= _export_whole(isolated(function, symbol), symbol, format, description)
    return files | _described(name, {"module": name, "target": target}, description)


def _described(name: str, facts: Json, description: Description) -> Files:
    return {f"{name}.json": json.dumps(facts | description.content(), indent=2).encode() + b"\n"}


def _export_whole(function: Function, name: str, format: Format, description: Description) -> Files:
    """One invocation runs the function, unless the function itself asks which invocation it is."""
    for each in callees_first([function]):
        _drop_hints(each)
        inline_calls(each)
        promote_slots(each)
        optimize(each)
    instructions = [instr for each in callees_first([function]) for instr in each.instructions()]
    for instr in instructions:
        if instr.callee is function or (instr.op.checks and instr.block.function is not function):
            raise unsupported(
                instr, "on a GPU, a function can't be recursive, or be called and raise", "rewrite it as a loop"
            )
    is_parallel = any(instr.callee and instr.callee.name.startswith(_IDENTITY_PREFIXES) for instr in instructions)
    _store_result(function)
    inputs: Sequence[Value] = list(function.arguments)
    parameters = [
        Parameter(each.name or f"argument{index}", each.type, _role(each), each)
        for index, each in enumerate(function.arguments)
    ]
    function.name, function.arguments = f"{name}.body", [Argument(I64, "slot"), *function.arguments]
    checks: list[Check] = []
    routine = Routine(function, [], checks)
    parameters += [Parameter("first_group", I64, program.FIRST_GROUP, None)] * is_parallel
    parameters += [Parameter("report", PTR, program.REPORT, None)] * bool(checks)
    work = Work(name, None, parameters, routine, [*inputs], i64(1))
    files = format.files(isolated(parallel_entry(work, 1) if is_parallel else ordered_entry(work), name))
    description.add_whole(work, checks, list(files), is_parallel)
    return files


def _drop_hints(function: Function) -> None:
    """Also those against inlining: SPIR-V can't pass the address of a variable."""
    function.attributes = {name: value for name, value in function.attributes.items() if name not in _KEPT_APART}
    for instr in list(function.instructions()):
        if instr.callee and instr.callee.name.startswith(_HINTS):
            instr.erase()


def _role(argument: Argument) -> str:
    return program.WRITTEN if isinstance(argument.type, PointerType) else program.VALUE


def _store_result(function: Function) -> None:
    if function.return_type is VOID:
        return
    function.arguments.append(result := Argument(PTR, "result"))
    function.return_type, function.writes = VOID, True
    for end in [block.terminator for block in function.blocks if block.terminator.op is ops.RET]:
        Builder.ahead_of(end).store(end.operands[0], result, 1)
        end.set_operands(())
