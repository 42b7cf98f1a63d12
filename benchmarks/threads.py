"""`prange`: the gain from threads, and what starting a loop costs, against Numba: `python benchmarks/threads.py`."""

import math
from functools import partial

import numba
import numpy as np
from rich.console import Console
from rich.table import Table
from timing import seconds_per_call

import lanewise as lw
from lanewise.runtime.threads import thread_count


def kernels(prange):
    """The same source for each compiler, and for one thread."""

    def mandelbrot(counts):
        size = len(counts)
        for row in prange(size):
            for column in range(size):
                cx, cy = 3.0 * column / size - 2.0, 3.0 * row / size - 1.5
                x, y, steps = 0.0, 0.0, 0
                while steps < 200 and x * x + y * y <= 4.0:
                    x, y, steps = x * x - y * y + cx, 2.0 * x * y + cy, steps + 1
                counts[row, column] = steps
        return counts

    def potential(points):
        energy = 0.0
        for i in prange(len(points)):
            own = 0.0
            for j in range(len(points)):
                own += 1.0 / math.sqrt((points[i] - points[j]) ** 2 + 0.01)
            energy += own
        return energy

    def integral(steps):
        total = 0.0
        for i in prange(steps):
            x = (i + 0.5) / steps
            total += 4.0 / (1.0 + x * x)
        return total / steps

    def fill(a):
        for i in prange(len(a)):
            a[i] = i
        return a[0]

    def fill_rows(a):
        for i in prange(a.shape[0]):
            for j in range(a.shape[1]):
                a[i, j] = j
        return a[0, 0]

    return {kernel.__name__: kernel for kernel in (mandelbrot, potential, integral, fill, fill_rows)}


CASES = (
    ("Mandelbrot, 500 x 500", "mandelbrot", np.zeros((500, 500), np.int32)),
    ("potential of 2,000 points", "potential", np.linspace(0, 1, 2000)),
    ("integral in 4M steps", "integral", 4_000_000),
    ("start-up: 16 stores", "fill", np.zeros(16)),
    ("start-up: 4,096 stores", "fill", np.zeros(4096)),
    ("start-up: 16 rows of 4", "fill_rows", np.zeros((16, 4))),
)


def main():
    threads = thread_count()
    numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
    table = Table("", "range", f"prange, {threads} threads", "gain", "Numba's prange", "ours / Numba's")
    versions = [(lw.jit, kernels(range)), (lw.jit, kernels(lw.prange))]
    versions.append((numba.njit(parallel=True), kernels(numba.prange)))
    for label, name, argument in CASES:
        compiled = [decorator(functions[name]) for decorator, functions in versions]
        results = [np.array(kernel(argument)) for kernel in compiled]
        for result in results[1:]:
            np.testing.assert_allclose(result, results[0], rtol=1e-9)
        calls = [partial(kernel, argument) for kernel in compiled]
        serial, ours = seconds_per_call(*calls[:2], rounds=150)
        (theirs,) = seconds_per_call(calls[2], rounds=10)  # by itself, since its idle workers keep a core busy
        times = [f"{seconds * 1e6:,.2f} us" for seconds in (serial, ours, theirs)]
        table.add_row(label, *times[:2], f"{serial / ours:.2f}", times[2], f"{ours / theirs:.2f}")
    Console(width=120).print(table)


if __name__ == "__main__":
    main()
