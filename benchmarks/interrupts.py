"""What looking for Ctrl-C costs, with polls and without: `python benchmarks/interrupts.py [SUITE...]`."""

import functools
import importlib
import statistics
import sys
from unittest import mock

import numpy as np
from rich.console import Console
from rich.table import Table
from timing import seconds_per_call

import lanewise as lw
from lanewise import pipeline
from lanewise.backends.llvm.frame import POLL

SUITES = ("kernels", "everyday", "sequential")
SIZE = 16384


def slowdown(case):
    """None for a kernel that has no poll."""
    arguments = case.arguments(np.random.default_rng(1), SIZE)
    polling, deaf = (lw.jit(case.kernel, cache=False) for _ in range(2))
    if POLL not in polling.asm(*arguments):
        return None
    polling(*arguments)
    with mock.patch.object(pipeline, "add_polls"):
        deaf(*arguments)
    with_polls, without = seconds_per_call(*(functools.partial(kernel, *arguments) for kernel in (polling, deaf)))
    return with_polls / without


def main():
    table = Table("suite", "kernels", "that poll", "time with polls, geomean", "worst")
    for suite in sys.argv[1:] or SUITES:
        found = {case.kernel.__name__: slowdown(case) for case in importlib.import_module(suite).CASES}
        polled = {name: ratio for name, ratio in found.items() if ratio}
        mean = statistics.geometric_mean(ratio or 1 for ratio in found.values())
        worst = ", ".join(f"{name} {polled[name]:.2f}" for name in sorted(polled, key=polled.get, reverse=True)[:4])
        table.add_row(suite, str(len(found)), str(len(polled)), f"{mean:.3f}", worst)
    Console().print(table)


if __name__ == "__main__":
    main()
