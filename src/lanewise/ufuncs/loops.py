"""Writes the kernel that runs a user's function along a ufunc's operands."""

from __future__ import annotations

import linecache
from collections.abc import Sequence
from types import FunctionType
from typing import Any

from lanewise.kernel import Kernel


def loop_kernel(
    function: Kernel[..., Any], ranks: Sequence[int], inputs: int, fills_outputs: bool
) -> Kernel[..., None]:
    """`ranks` has each operand's number of core axes. The function returns its outputs, unless it `fills_outputs`."""
    names = [f"operand{index}" for index in range(len(ranks))]
    # An input that is the same for every `i` comes without that axis.
    arguments = [
        f"({name}{'' if rank else '[()]'} if {name}.ndim == {rank} else {name}[i])"
        for name, rank in zip(names[:inputs], ranks, strict=False)
    ]
    if not any(ranks):  # and one that is the last output itself comes as None
        arguments = [
            f"({names[-1]}[i] if {name} is None else {each})" for name, each in zip(names, arguments, strict=False)
        ]
    outputs = list(zip(names[inputs:], ranks[inputs:], strict=True))
    if fills_outputs:
        arguments += [f"{name}[i]" if rank else f"{name}[i : i + 1]" for name, rank in outputs]
    targets = "" if fills_outputs else ", ".join(f"{name}[i]" for name, _ in outputs) + " = "
    lines = [
        f"def ufunc_loop({', '.join(names)}):\n",
        f"    for i in range(len({names[-1]})):\n",
        f"        {targets}function({', '.join(arguments)})\n",
    ]
    filename = f"<ufunc loop {list(ranks)} {inputs} {fills_outputs}>"
    linecache.cache[filename] = (sum(map(len, lines)), None, lines, filename)
    namespace: dict[str, object] = {"function": function}
    exec(compile("".join(lines), filename, "exec"), namespace)
    loop = namespace["ufunc_loop"]
    assert isinstance(loop, FunctionType)
    return Kernel(loop, function.options)
