"""What a call costs beyond its work, against Numba: `python benchmarks/latency.py`.

The start-up rows each run in a new process. Each figure is the best of several, with the two compilers taking turns.
"""

import compileall
import os
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

import numba
import numpy as np
from rich.console import Console
from rich.table import Table

import lanewise as lw

ROUNDS = 7
DECORATORS = {"lanewise": "lanewise.jit", "numba": "numba.njit(cache=True)"}

PROGRAM = """
from time import perf_counter
began = perf_counter()
import numpy as np
x, y = np.ones(1000), np.ones(1000)
with_numpy = perf_counter()

import {package}

@{decorator}
def saxpy(a, x, y):
    for i in range(len(x)):
        y[i] += a * x[i]

saxpy(2.0, x, y)
first = perf_counter()

@{decorator}
def largest_step(x):
    largest = 0.0
    for i in range(1, len(x)):
        largest = max(largest, abs(x[i] - x[i - 1]))
    return largest

assert largest_step(y) == 0 and y[0] == 3
print(first - with_numpy, first - began, perf_counter() - first)
"""
STAGES = ("import and first call", "the same, with NumPy's import", "first call of a later kernel")


def saxpy(a, x, y):
    for i in range(len(x)):
        y[i] += a * x[i]


def scaled(x, factor=2.0):
    out = np.empty(len(x))
    for i in range(len(x)):
        out[i] = factor * x[i]
    return out


def hypotenuse(a, b):
    return (a * a + b * b) ** 0.5


CALLS = {
    "two arrays and a scalar": (saxpy, "kernel(2.0, x, y)"),
    "the same, by keyword": (saxpy, "kernel(a=2.0, x=x, y=y)"),
    "two floats": (hypotenuse, "kernel(3.0, 4.0)"),
    "returning a new array": (scaled, "kernel(x, 2.0)"),
}


def call_times(function, statement, calls=20_000):
    """By `timeit`, since a wrapper around the call would cost more than the call."""
    timers = []
    for decorator in (lw.jit(cache=False), numba.njit):
        names = {"kernel": decorator(function), "x": np.ones(1), "y": np.ones(1)}
        timers.append(timeit.Timer(statement, globals=names))
        timers[-1].timeit(1)
    rounds = [[timer.timeit(calls) / calls for timer in timers] for _ in range(5 * ROUNDS)]
    return np.min(rounds, axis=0)


def start_up_times(package):
    """The times of each stage with an empty cache, and then with a full one."""
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "program.py")
        program.write_text(PROGRAM.format(package=package, decorator=DECORATORS[package]))
        environment = os.environ | {"LANEWISE_CACHE_DIR": folder, "NUMBA_CACHE_DIR": folder}
        runs = [subprocess.check_output([sys.executable, program], env=environment) for _ in range(2)]
    return [float(seconds) for output in runs for seconds in output.split()]


def main():
    compileall.compile_dir(Path(lw.__file__).parent, quiet=1)  # as pip has done for Numba
    table = Table("", "lanewise", "Numba", "ratio")

    def add(label, ours, theirs, unit, scale):
        table.add_row(label, f"{ours * scale:.1f} {unit}", f"{theirs * scale:.1f} {unit}", f"{ours / theirs:.2f}")

    for label, call in CALLS.items():
        add(f"call: {label}", *call_times(*call), "ns", 1e9)
    best = np.min([[start_up_times(package) for package in DECORATORS] for _ in range(ROUNDS)], axis=0)
    labels = [f"{cache}: {stage}" for cache in ("empty cache", "from the cache") for stage in STAGES]
    for label, times in zip(labels, best.T, strict=True):
        add(label, *times, "ms", 1e3)
    Console().print(table)


if __name__ == "__main__":
    main()
