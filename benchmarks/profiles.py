"""What profiling costs, and what compiling with a profile gains.

"profiling" is the time of `kernel.profile` over that of the kernel with simd=False. "guided" is the time without a
profile over the time with one, so above 1 the profile helps; "same code" means that it changed no instruction.
"""

import argparse
import functools
import importlib
import re
import runpy
import statistics
from pathlib import Path

import numpy as np
from cases import Cases, floats, integers, zeros
from rich.console import Console
from rich.table import Table
from timing import seconds_per_call

import lanewise as lw

CASES = Cases()
Q15, Acc = lw.Q(1, 15), lw.Q(10, 30)


def rare(random, size, share=0.0002):
    return np.where(random.random(size) < share, 5, random.random(size)).astype(np.float32)


@CASES.add("skewed", lambda random, size: (rare(random, size), zeros(size)))
def repair_outliers(x, out):
    for i in range(len(x)):
        v = x[i]
        if v > 4:
            v = np.log(v) / np.sqrt(v + 1)
        out[i] = v


@CASES.add("skewed", lambda random, size: (rare(random, size), zeros(size)))
def peak_hold(x, out):
    level = np.float32(0)
    for i in range(len(x)):
        level *= np.float32(0.999)
        if x[i] > 4:
            level = (level + x[i]) * np.float32(0.5)
        out[i] = level + x[i]


@CASES.add("skewed", lambda random, size: (integers(random, size, dtype=np.uint8, low=1),))
def checksum_with_escapes(data):
    h = np.uint32(1)
    for byte in data:
        if byte == 0:
            h = (h * np.uint32(31)) ^ (h >> np.uint32(7))
        h += byte
    return h


def q15(random, *shape):
    return Q15.array(0.3 * floats(random, *shape))


@CASES.add("fixed", lambda random, size: (q15(random, size), Q15.array(0.1 * floats(random, 32)), Q15.zeros(size - 31)))
def fixed_fir(x, taps, y):
    for i in range(len(y)):
        acc = Acc(0)
        for k in range(len(taps)):
            acc += x[i + k] * taps[k]
        y[i] = acc


@CASES.add("fixed", lambda random, size: (q15(random, size), lw.Q(3, 13)(2.7), Q15.zeros(size)))
def fixed_gain(x, gain, y):
    for i in range(len(x)):
        y[i] = x[i] * gain


@CASES.add("fixed", lambda random, size: (q15(random, size), lw.Q(2, 14).array([0.07, 0.13, 0.07, 1.14, -0.41])))
def fixed_biquad(x, c):
    y = Q15.zeros(len(x))
    x1 = x2 = y1 = y2 = Q15(0)
    for n in range(len(x)):
        y[n] = c[0] * x[n] + c[1] * x1 + c[2] * x2 + c[3] * y1 + c[4] * y2
        x1, x2, y1, y2 = x[n], x1, y[n], y1
    return y


def receiver_and_samples(random, size):
    x, step = EXAMPLE["two_carriers"](size)
    return EXAMPLE["DownConverter"](EXAMPLE["Mixer"](step)), x


EXAMPLE = runpy.run_path(str(Path(__file__).parent.parent / "examples" / "down_converter.py"))
CASES.add("down_converter", receiver_and_samples)(EXAMPLE["DownConverter"].process.py_func)


def instructions(assembly):
    return [re.sub(r"\.L\w+", "", line) for line in assembly.splitlines() if re.match(r"\t[a-z]", line)]


def measure(case, size):
    arguments = case.arguments(np.random.default_rng(1), size)
    plain, scalar = (lw.jit(case.kernel, simd=simd, cache=False) for simd in (True, False))
    guided = lw.jit(case.kernel, cache=False, profile=plain.profile(*arguments))
    calls = [functools.partial(each, *arguments) for each in (plain, guided, scalar, plain.profile)]
    for call in calls:
        call()
    unguided, with_profile, without_simd, profiling = seconds_per_call(*calls)
    is_same = instructions(plain.asm(*arguments)) == instructions(guided.asm(*arguments))
    return profiling / without_simd, unguided / with_profile, is_same


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="run only the kernels whose name or group holds one of these")
    parser.add_argument("--cases", help="a module of this folder with other kernels, such as `kernels`")
    parser.add_argument("--size", type=int, default=1 << 18, help="elements in each input (default: %(default)s)")
    options = parser.parse_args()
    cases = importlib.import_module(options.cases).CASES if options.cases else CASES
    cases = [case for case in cases if any(name in case.kernel.__name__ + case.group for name in options.names or [""])]
    rows = [measure(case, options.size) for case in cases]
    table = Table("kernel", "profiling", "guided", "", box=None)
    for case, (cost, gain, is_same) in zip(cases, rows, strict=True):
        table.add_row(case.kernel.__name__, f"{cost:.2f}", f"{gain:.2f}", "same code" if is_same else "")
    table.add_row("geomean", *(f"{statistics.geometric_mean(row[column] for row in rows):.2f}" for column in (0, 1)))
    Console(width=120).print(table)


if __name__ == "__main__":
    main()
