"""Does it pay to keep SSA form in SPIR-V? `python benchmarks/gpu_phis.py`.

Each kernel runs as we emit it, with `OpPhi`, and with every phi rewritten as a function variable that the predecessors
store to. The figures are the module's size, the time to make its pipeline, and the time of a call.
"""

import os
import time
from statistics import geometric_mean
from unittest import mock

from gpu_kernels import CASES
from rich.console import Console
from rich.progress import track
from rich.table import Table
from timing import seconds_per_call

import lanewise as lw
from lanewise.backends.spirv.emitter import emit
from lanewise.backends.spirv.module import Id, Instruction
from lanewise.runtime.vulkan.devices import summary, using_device

ROUNDS = 15
ENDINGS = ("OpSelectionMerge", "OpLoopMerge", "OpBranch", "OpBranchConditional")


def without_phis(module):
    """Each phi is loaded at the top of its block, ahead of any store, so none disturbs another."""
    stores, variables, code, entry = {}, {}, [], None
    for previous, instruction in zip([None, *module.code], module.code, strict=False):
        if instruction.op == "OpLabel" and previous.op in ("OpFunction", "OpFunctionParameter"):
            entry = instruction.result
        if instruction.op == "OpPhi":
            variable, storage = Id(), "StorageClass.Function"
            declaration = Instruction("OpVariable", [storage], variable, module.pointer(instruction.type, storage))
            variables.setdefault(entry, []).append(declaration)
            for value, block in zip(instruction.operands[::2], instruction.operands[1::2], strict=True):
                stores.setdefault(block, []).append(Instruction("OpStore", [variable, value]))
            instruction = instruction._replace(op="OpLoad", operands=[variable])
        code.append(instruction)
    module.code, block = [], None
    for instruction in code:
        module.code += stores.pop(block, []) if instruction.op in ENDINGS else []
        module.code.append(instruction)
        if instruction.op == "OpLabel":
            block = instruction.result
            module.code += variables.get(block, [])
    return module


def prepared(function, arguments, rewrite, device):
    """A call that is ready, its module's size, and the median time that making its pipeline takes."""
    kernel, launches = lw.jit(target="vulkan", cache=False)(function), []
    compile, run = device._compile, device.run
    with (
        mock.patch("lanewise.gpu.pipeline.emit", lambda *given: rewrite(emit(*given))),
        mock.patch.object(device, "_pipelines", {}),
        mock.patch.object(device, "_compile", lambda program: launches.append(program) or compile(program)),
        mock.patch.object(device, "run", lambda *given: launches.append(given[2]) or run(*given)),
    ):
        kernel(*arguments)
    program, parameters = launches
    times = []
    for _ in range(ROUNDS // 3):  # a driver may put off generating code until the first launch
        start = time.perf_counter()
        pipeline = compile(program)
        run(pipeline, 1, parameters)
        first = time.perf_counter()
        run(pipeline, 1, parameters)
        times.append(2 * first - start - time.perf_counter())
    return lambda: kernel(*arguments), len(program.code), sorted(times)[len(times) // 2]


def main():
    os.environ["MESA_SHADER_CACHE_DISABLE"] = "true"
    table = Table("kernel", "bytes", "pipeline, ms", "call, ms", title="OpPhi / variables", caption=summary())
    ratios = []
    for function, make in track(CASES.items(), console=Console(stderr=True), transient=True):
        arguments = [lw.to_device(each) if getattr(each, "ndim", 0) else each for each in make()]
        with using_device() as device:
            variants = [prepared(function, arguments, rewrite, device) for rewrite in (lambda same: same, without_phis)]
        calls, sizes, pipelines = zip(*variants, strict=True)
        times = (pipelines, seconds_per_call(*calls, rounds=ROUNDS))
        cells = (" / ".join(f"{1e3 * each:.1f}" for each in pair) for pair in times)
        table.add_row(function.__name__, " / ".join(map(str, sizes)), *cells)
        ratios.append([with_phis / without for with_phis, without in (sizes, *times)])
    table.add_section()
    table.add_row("mean ratio", *(f"{geometric_mean(column):.2f}" for column in zip(*ratios, strict=True)))
    Console().print(table)


if __name__ == "__main__":
    main()
