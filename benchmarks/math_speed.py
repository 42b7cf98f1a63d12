"""Times each math function against the C library's, which Numba calls: over an array, and in a scalar recurrence.

Each figure is Numba's time over lanewise's, so above 1 lanewise is faster.
"""

import argparse
import math
from functools import partial

import numba
import numpy as np
from rich.console import Console
from rich.table import Table
from timing import seconds_per_call

import lanewise as lw
from lanewise.library.catalog import MODULE_OF

SIZE = 4096
BINARY = ("pow", "atan2", "hypot")
INTERVALS = {
    **dict.fromkeys(("log", "log2", "log10", "log1p", "pow"), (0.1, 10)),
    **dict.fromkeys(("asin", "acos"), (-1, 1)),
    "erf": (-3, 3),
}


def loops(name):
    """In the recurrence each call waits for the last, whose result is scaled down too far to change the argument."""
    function = math.erf if name == "erf" else getattr(np, name)
    if name in BINARY:

        def over_array(x, y, out, tiny):
            for i in range(len(x)):
                out[i] = function(x[i], y[i])

        def recurrence(x, y, out, tiny):
            for i in range(1, len(x)):
                out[i] = function(x[i] + tiny * out[i - 1], y[i])

    else:

        def over_array(x, y, out, tiny):
            for i in range(len(x)):
                out[i] = function(x[i])

        def recurrence(x, y, out, tiny):
            for i in range(1, len(x)):
                out[i] = function(x[i] + tiny * out[i - 1])

    return over_array, recurrence


def speed_up(loop, name, dtype):
    x, y = np.random.default_rng(0).uniform(*INTERVALS.get(name, (-10, 10)), (2, SIZE)).astype(dtype)
    outputs = np.zeros((2, SIZE), dtype)
    kernels = lw.jit(loop), numba.njit(loop)
    calls = [partial(kernel, x, y, out, dtype(2.0**-60)) for kernel, out in zip(kernels, outputs, strict=True)]
    for call in calls:
        call()
    np.testing.assert_allclose(*outputs, rtol=16 * np.finfo(dtype).eps)
    ours, theirs = seconds_per_call(*calls)
    return theirs / ours


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(MODULE_OF), help="the functions to time (default: all)")
    table = Table("Function", "Array, f32", "Array, f64", "Recurrence, f32", "Recurrence, f64")
    for name in parser.parse_args().names:
        ratios = [speed_up(loop, name, dtype) for loop in loops(name) for dtype in (np.float32, np.float64)]
        table.add_row(name, *(f"{ratio:.2f}" for ratio in ratios))
    Console().print(table)


if __name__ == "__main__":
    main()
