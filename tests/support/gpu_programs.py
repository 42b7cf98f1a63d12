"""Random `prange` kernels, run on Vulkan and undecorated.

Usage: PYTHONPATH=tests python -m support.gpu_programs FIRST_SEED COUNT
"""

import math
import sys
import warnings
from contextlib import suppress
from unittest import mock

import numpy as np
from rich.console import Console
from rich.progress import track

import lanewise as lw
from support.generator.choices import Choices
from support.generator.comparison import define, first_fault
from support.generator.parallel_loops import PrangeProgram

_SPECIAL_FLOATS = (math.nan, math.inf, -math.inf, 0.0, -0.0, 1e-4, 1e9, -1e9)  # these seldom lead to a subnormal
_FAILURES = (ArithmeticError, IndexError, ValueError)


def program_for(seed):
    """The first program from this seed on whose answer the order of iterations has no bearing."""
    for attempt in range(100):
        program = PrangeProgram(Choices(1000 * seed + attempt), is_portable=True)
        if not program.depends_on_order:
            return program
    raise AssertionError("every program depends on its order")


def fault_of(program):
    """Empty if the GPU agrees with Python. None if the loop is refused as it is on the CPU."""
    plain = define(program.source)
    kernel = lw.jit(target="vulkan", cache=False)(plain)

    def call(*arguments):
        arrays = [each for each in arguments if isinstance(each, np.ndarray)]
        before = [array.copy() for array in arrays]
        try:
            return kernel(*arguments)
        except _FAILURES:  # later iterations may have run, so only the exception is compared
            for array, content in zip(arrays, before, strict=True):
                array[...] = content
            with suppress(*_FAILURES), np.errstate(all="ignore"):
                plain(*arguments)
            raise

    with (
        mock.patch("support.generator.inputs._SPECIAL_FLOATS", _SPECIAL_FLOATS),
        warnings.catch_warnings(action="ignore"),
    ):
        try:
            return first_fault(program, call)[0]
        except lw.CompileError as error:
            if "prange loop" not in error.cause or "GPU" in error.cause:
                raise
            return None


def main(first, count):
    faults = refused = 0
    for seed in track(range(first, first + count), console=Console(stderr=True), transient=True):
        fault = fault_of(program := program_for(seed))
        refused += fault is None
        if fault:
            faults += 1
            print(f"--- seed {seed}: {fault}\n{program}", flush=True)
    print(f"{count - faults - refused} of {count} programs agree, {refused} are refused as dependent, {faults} differ")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
