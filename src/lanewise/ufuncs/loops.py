"""Writes the kernel that runs a user's function along a ufunc's operands."""

from __future__ import annotations

import linecache
from types import FunctionType
from typing import Any, NamedTuple

from lanewise.kernel import Kernel, prange


class Convention(NamedTuple):
    """How the function is called."""

    inputs: tuple[int, ...]  # each one's number of core axes
    outputs: tuple[int, ...]
    boxed: tuple[int, ...]  # the scalar inputs that it takes as arrays of one element
    fills_outputs: bool  # or else it returns them
    is_parallel: bool


def loop_kernel(function: Kernel[..., Any], convention: Convention) -> Kernel[..., None]:
    lines = [f"{line}\n" for line in _source(convention)]
    filename = f"<ufunc loop {tuple(convention)}>"
    linecache.cache[filename] = (sum(map(len, lines)), None, lines, filename)
    namespace: dict[str, object] = {"function": function, "prange": prange}
    exec(compile("".join(lines), filename, "exec"), namespace)
    loop = namespace["ufunc_loop"]
    assert isinstance(loop, FunctionType)
    return Kernel(loop, function.options)


def _source(convention: Convention) -> list[str]:
    """`runtime.ufunc` says in what forms the operands come."""
    ranks = convention.inputs + convention.outputs
    names = [f"operand{index}" for index in range(len(ranks))]
    arguments, targets = [], []
    for index, (name, rank) in enumerate(zip(names, ranks, strict=True)):
        is_output = index >= len(convention.inputs)
        is_passed = convention.fills_outputs or not is_output
        if rank:
            whole, part = name, "[i]"
        elif index in convention.boxed or (is_output and is_passed):
            whole, part = f"{name}[None]", "[i : i + 1]"
        else:
            whole, part = f"{name}[()]", "[i]"
        each = f"({whole} if {name}.ndim == {rank} else {name}{part})"
        if not any(ranks) and not is_output:
            each = f"({each.replace(name, names[-1])} if {name} is None else {each})"
        if is_passed:
            arguments.append(each)
        else:
            targets.append(f"{name}[i if {name}.ndim else ()]")
    step = f"        {', '.join(targets)}{' = ' * bool(targets)}function({', '.join(arguments)})"
    lines = [f"def ufunc_loop({', '.join(names)}):"]
    if ranks == (0, 0, 0):
        lines += ["  if operand2.ndim == 0:", "    for i in range(len(operand1)):", step, "    return"]
    return [*lines, f"  for i in {'prange' if convention.is_parallel else 'range'}(len({names[-1]})):", step]
