"""Cortex-M objects use the DSP instructions, and give the same bits with them, on buffers aligned to 2 bytes only."""

import re
import runpy
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from support.export_kernels import SHORTS, crc, fir, positive
from support.firmware import as_one_program, exported, instructions, run_on_board
from support.loop_shapes import Data

import lanewise as lw

Q15, Acc, Short = lw.Q(1, 15), lw.Q(10, 30), lw.Q(2, 30, overflow="wrap")


def signal(length):
    """Half of it is extreme, so that sums leave 32 bits."""
    data = Data(length)
    return Q15.from_raw(np.where(data.ints(length) > 0, data.extreme(length), np.resize(SHORTS, length)))


@lw.jit
def convolve(x, taps, y):
    for n in range(len(y)):
        acc = Short(0)
        for k in range(len(taps)):
            acc += x[n + len(taps) - 1 - k] * taps[k]
        y[n] = acc


@lw.jit
def decimate(x, taps, y):
    for n in range(len(y)):
        acc = Acc(0)
        for k in range(len(taps)):
            acc += x[3 * n + k] * taps[k]
        y[n] = acc


@lw.jit
def correlate(a, b):
    cross = power = 0
    for k in range(len(a)):
        cross += int(a[k]) * int(b[k])
        power += int(a[k]) * int(a[k])
    return cross, power


@dataclass
class Biquad:
    c: lw.FixedArray
    x1: lw.Fixed = Q15(0.25)
    x2: lw.Fixed = Q15(-1)
    y1: lw.Fixed = Q15(-0.5)
    y2: lw.Fixed = Q15(0.75)

    @lw.jit
    def run(self, x):
        c = self.c
        for n in range(len(x)):
            y = Q15(c[0] * x[n] + c[1] * self.x1 + c[2] * self.x2 + c[3] * self.y1 + c[4] * self.y2)
            self.x1, self.x2, self.y1, self.y2 = x[n], self.x1, y, self.y1
            x[n] = y


# Each with the instruction that it should have on the Cortex-M4, and on the M55.
CASES = [
    (fir, (signal(50), signal(19)), "smlald", "vmlalv"),
    (convolve, (signal(30), signal(21), Q15.zeros(11)), "smladx", "smladx"),  # the last output is out of bounds
    (decimate, (signal(40), signal(11), Q15.zeros(10)), "smlald", "vmlalv"),
    (correlate, (signal(45).raw, signal(46).raw), "smlald", "vmlalv"),
    (Biquad.run, (Biquad(Q15.array([0.3, -1, 0.7, 0.9, -0.6])), signal(20)), "smlald", "smlald"),
    (crc, (SHORTS.view(np.uint8),), "eor", "eor"),
    (positive, (SHORTS,), "ldr", "ldr"),
]


def misalign(self_test):
    def padded(match):
        type, name, length, values = match.groups()
        declaration = f"static _Alignas(4) {type} {name}_padded[{length} + 1] = {{0, {values or ''}}};"
        return f"{declaration} {type} *{name} = {name}_padded + 1;"

    pattern = r"static ((?:const )?int16_t) (\w+)\[(\d+)\](?: = \{([^}]*)\})?;"
    self_test.write_text(re.sub(pattern, padded, self_test.read_text()))


@pytest.mark.parametrize("target", ["cortex-m4", "cortex-m55"])
def test_filters(target, tmp_path, tool):
    exports = [exported(kernel, tmp_path, *arguments, target=target) for kernel, arguments, *_ in CASES]
    for (code, _, self_test), (*_, dsp, helium) in zip(exports, CASES, strict=True):
        wanted = dsp if target == "cortex-m4" else helium
        assert any(line.startswith(wanted) for line in instructions(code, tool)), code.name
        misalign(self_test)
    run_on_board(as_one_program(exports, tmp_path), target, tool)


def test_instructions_executed_beside_plain_c(tmp_path, tool):
    for name in ("clang-22", "ld.lld-22", "qemu-system-arm"):
        tool(name)
    benchmark = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "cortex_m.py"))
    for name, coefficients, share in (("fir", signal(32), 0.5), ("biquad", lw.Q(2, 14).array(np.ones(5) / 4), 1)):
        ours, theirs = benchmark["per_sample"](benchmark[name], coefficients, tmp_path)
        assert 0 < ours <= share * theirs


def test_simd_false_leaves_the_loops_alone(tmp_path, tool):
    code, *_ = lw.jit(fir, simd=False).export(tmp_path, signal(9), signal(3), target="cortex-m4")
    assert not any(line.startswith("smlald") for line in instructions(code, tool))
