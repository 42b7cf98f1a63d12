"""Resident memory over a million calls that allocate, and a million that raise (Linux): python benchmarks/memory.py"""

import mmap
from contextlib import suppress
from pathlib import Path

import numpy as np

import lanewise as lw

CALLS = 1_000_000


@lw.jit
def pieces(a, position, depth):
    doubled, large = np.sort(a * 2), [x for x in a if x > 40]
    if depth:
        return pieces(doubled, position, depth - 1)
    return doubled[1:], large, doubled[position]


def resident_kilobytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE // 1024


def call(times, *arguments):
    for _ in range(times):
        with suppress(IndexError):
            pieces(*arguments)


def main():
    a = np.arange(50.0)
    for name, position in (("allocate", 0), ("raise", len(a))):
        call(10_000, a, position, 2)
        before = resident_kilobytes()
        call(CALLS, a, position, 2)
        print(f"{CALLS:,} calls that {name}: resident memory grew by {resident_kilobytes() - before} KB")


if __name__ == "__main__":
    main()
