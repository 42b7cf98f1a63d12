"""Splits a kernel into its serial code and a stage for each outermost `prange` loop."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from lanewise.backends.refusal import unsupported
from lanewise.frontend.translation import Translation
from lanewise.gpu.fields import read_fields_ahead
from lanewise.gpu.grid import Axis, Grid, hoist_for_host
from lanewise.gpu.limits import refuse_unfit
from lanewise.gpu.stage import Stage
from lanewise.ir import ops
from lanewise.ir.instructions import Function, Instr, Module
from lanewise.ir.values import Argument, GlobalVariable, Value
from lanewise.numeric.kinds import ArrayKind, ConstantKind, Kind, RecordKind, TupleKind
from lanewise.parallel.obstacles import Serial
from lanewise.parallel.preparation import prepare
from lanewise.runtime.unboxing import ArrayArgument
from lanewise.transforms.cloning import clone_blocks
from lanewise.transforms.inlining import callees_first
from lanewise.transforms.loop_form import simple_loops


class Inputs:
    """A kernel's IR arguments, in the terms of its source."""

    def __init__(self, translation: Translation, names: Sequence[str], kinds: Sequence[Kind]) -> None:
        self.arrays: list[ArrayArgument] = []
        self.names: dict[Value, str] = {}  # as Python would spell them: `x.shape[0]`
        self._remaining: Iterator[Argument] = iter(translation.function.arguments)
        for name, kind in zip(names, kinds, strict=False):
            self._add(name, kind)
        for capture in translation.captures:
            if capture.kind is not None:
                steps = (f"[{key}]" if how == "item" else f".{key}" for how, key in capture.path)
                self._add("".join(steps).lstrip("."), capture.kind)

    def _add(self, name: str, kind: Kind) -> None:
        if isinstance(kind, TupleKind):
            for index, item in enumerate(kind.items):
                self._add(f"{name}[{index}]", item)
        elif isinstance(kind, RecordKind):
            for field, item in zip(kind.names, kind.items, strict=True):
                self._add(f"{name}.{field}", item)
        elif isinstance(kind, ArrayKind):
            data, axes = self._take(name), range(kind.ndim)
            extents = [self._take(f"{name}.shape[{axis}]") for axis in axes]
            strides = [self._take(f"{name}.strides[{axis}]") for axis in axes if kind.layout == "strided"]
            self.arrays.append(ArrayArgument(kind, data, data, data, extents, strides))
        elif not isinstance(kind, ConstantKind):
            self._take(name)

    def _take(self, name: str) -> Value:
        argument = next(self._remaining)
        self.names[argument] = name
        return argument


def offload(translation: Translation, inputs: Inputs, name: str, overlapping: bool, verifying: bool) -> list[Stage]:
    """The stages come in the order of the code."""
    function, origins = translation.function, {loop.origin for loop in translation.loops if loop.parallel}
    prepare(function, verifying)
    stages: list[Stage] = []
    while True:
        dominators, loops = simple_loops(function)
        loop = next((loop for loop in loops.all if loop.header.origin in origins), None)
        if loop is None:
            return stages
        assert loop.header.origin is not None
        read_fields_ahead(loop)
        refuse_unfit(loop, [array.data for array in inputs.arrays])
        hoist_for_host(loop, origins)
        try:
            grid = Grid(Axis(loop, loop.header.origin, loops, dominators), origins, loops, dominators, overlapping)
        except Serial as reason:
            raise unsupported(loop.header.terminator, f"this prange loop can't run on a GPU: {reason}") from None
        suspects = inputs.arrays if overlapping else []
        stages.append(Stage(translation.module, grid, f"{name}_{len(stages)}", suspects, verifying))


def isolated(kernel: Function, name: str) -> Function:
    """A copy of a function and of all that it uses, in a module of their own, for a back end to change."""
    module, twins = Module(), dict[Value, Value]()
    if kernel.module:
        module.data_layout = kernel.module.data_layout
        module.preamble = [line for line in kernel.module.preamble if line.startswith("%")]  # the named types
    defined = callees_first([kernel])
    declared = [instr.callee for each in defined for instr in each.instructions() if instr.callee]
    for function in dict.fromkeys((*declared, *defined)):
        arguments = [Argument(each.type, each.name, each.noalias, each.range) for each in function.arguments]
        copy = module.add(Function(name if function is kernel else function.name, function.return_type, arguments))
        copy.linkage = "internal" if function.blocks and function is not kernel else "external"
        copy.reads, copy.writes, copy.attributes = function.reads, function.writes, dict(function.attributes)
        twins[function] = copy
        twins.update(zip(function.arguments, arguments, strict=True))
    for function in defined:
        copy = module.functions[name if function is kernel else function.name]
        clone_blocks(function.blocks, copy, twins)
        for instr in copy.instructions():
            _strip(instr)
        used = (value for instr in copy.instructions() for value in instr.operands)
        module.variables |= {value.name: value for value in used if isinstance(value, GlobalVariable)}
    return module.functions[name]


def _strip(instr: Instr) -> None:
    """Drops what LLVM text said of an instruction, which refers to parts of the module that are left behind."""
    instr.metadata = instr.block.origin = None
    instr.loc = instr.loc and instr.loc._replace(debug="", hints=None)
    if instr.op is ops.CALL:
        instr.attr = None
